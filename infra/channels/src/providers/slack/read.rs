//! Reading Slack's webhooks.

use lull_core::ConversationId;
use serde_json::{Value, json};

use super::{NAME, Slack};
use crate::draft::Draft;
use crate::inbox::conversation;
use crate::payload::Field;
use crate::{Answer, Inbound, Inbox, Route};

impl Inbound for Slack {
    fn read(&self, body: &[u8]) -> Inbox {
        // A press of a button comes as a form, with JSON in one field.
        if body.starts_with(b"payload=") {
            let payload = form_urlencoded::parse(body).next().unwrap_or_default().1;
            return Inbox::from_json(payload.as_bytes(), read_press);
        }
        Inbox::from_json(body, |inbox, payload| {
            if payload["type"].as_str()? == "url_verification" {
                let body = payload["challenge"].text()?.to_owned();
                inbox.answer = Some(Answer { content_type: "text/plain", body });
            } else if matches!(payload["event"]["type"].as_str(), Some("message" | "app_mention")) {
                self.read_event(inbox, payload)?;
            }
            Some(())
        })
    }
}

impl Slack {
    /// A mention comes as a `message` and as an `app_mention`. Both are read alike, so either can be first.
    fn read_event(&self, inbox: &mut Inbox, payload: &Value) -> Option<()> {
        let (event, subtype) = (&payload["event"], payload["event"]["subtype"].as_str());
        let message = match subtype {
            None | Some("file_share" | "thread_broadcast" | "me_message") => event,
            Some("message_changed") => &event["message"],
            Some("message_deleted") => &event["previous_message"],
            Some(_) => return Some(()),
        };
        let bot = payload["authorizations"].items().iter().find(|grant| grant["is_bot"] != false);
        let (bot, user) = (bot.and_then(|grant| grant["user_id"].text()), message["user"].text());
        if !message["bot_id"].is_null() || user == Some("USLACKBOT") || (user.is_some() && user == bot) {
            return Some(());
        }

        let ts = message["ts"].id().or_else(|| event["deleted_ts"].id())?;
        let (chat, route) = chat(&payload["team_id"], &event["channel"], &ts, message)?;
        let text = message["text"].text().unwrap_or_default();
        let text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
        let is_reply = !is_direct(&route.to) && route.thread.as_ref() != Some(&ts);
        match subtype {
            Some("message_deleted") => inbox.delete(&chat, ts),
            // A message with replies is not removed, but replaced.
            Some("message_changed") if message["subtype"] == "tombstone" => inbox.delete(&chat, ts),
            // A link's preview changes a message too.
            Some("message_changed") if message["text"] == event["previous_message"]["text"] => {}
            Some("message_changed") => inbox.edit(&chat, ts, &text),
            _ if is_reply && self.operators.iter().any(|id| Some(id.trim()) == user) => {
                inbox.echo(&chat, ts, &text)
            }
            _ => {
                let mut metadata = message.without(&[
                    "blocks",
                    "channel_type",
                    "client_msg_id",
                    "event_ts",
                    "files",
                    "team",
                    "text",
                    "ts",
                    "type",
                    "user",
                ]);
                let mentioned = bot.is_some_and(|bot| text.contains(&format!("<@{bot}>")));
                metadata.insert("mentioned".into(), (mentioned || event["type"] == "app_mention").into());
                let (at, author) = (message["ts"].instant(), json!({ "id": user }));
                let attachments = message["files"].items().iter().map(file).collect();
                inbox.message(
                    &chat,
                    Draft { id: ts, text, at, author, attachments, metadata, route, alias: None },
                );
            }
        }
        Some(())
    }
}

fn is_direct(channel: &str) -> bool {
    channel.starts_with('D')
}

/// Outside direct messages, a post starts a thread, and the answer goes there.
fn chat(team: &Value, channel: &Value, ts: &str, message: &Value) -> Option<(ConversationId, Route)> {
    let (team, channel) = (team.id()?, channel.id()?);
    let parent = message["thread_ts"].id().filter(|parent| parent != ts);
    let thread = parent.or_else(|| (!is_direct(&channel)).then(|| ts.to_owned()));
    let id = conversation([NAME, &team, &channel].into_iter().chain(thread.as_deref()))?;
    Some((id, Route { thread, ..Route::new(NAME, "", &channel) }))
}

/// Leaves out the dozens of thumbnails.
fn file(file: &Value) -> Value {
    let fields = ["id", "name", "mimetype", "size", "url_private"].map(|name| (name, file[name].clone()));
    fields.into_iter().chain([("type", "file".into())]).collect()
}

fn read_press(inbox: &mut Inbox, press: &Value) -> Option<()> {
    let (action, message) = (&press["actions"][0], &press["message"]);
    if press["type"] != "block_actions" || message.is_null() {
        return Some(());
    }
    let (chat, route) = chat(&press["team"]["id"], &press["channel"]["id"], &message["ts"].id()?, message)?;
    let labels = [&action["selected_option"]["text"]["text"], &action["text"]["text"], &action["value"]];
    let draft = Draft {
        id: format!("press:{}", action["action_ts"].id()?),
        text: labels.into_iter().find_map(Field::text).unwrap_or_default().to_owned(),
        at: action["action_ts"].instant(),
        author: json!({ "id": press["user"]["id"], "username": press["user"]["username"] }),
        attachments: Vec::new(),
        metadata: action.without(&["action_ts", "text"]),
        route,
        alias: None,
    };
    inbox.message(&chat, draft);
    Some(())
}
