//! Reading Slack's events.

use lull_core::ConversationId;
use serde_json::{Value, json};

use super::{NAME, Slack, press};
use crate::draft::{Draft, attachment};
use crate::inbox::conversation;
use crate::payload::Field;
use crate::{Answer, Inbound, Inbox, Route};

/// The users under whose names Slack itself writes.
const SYSTEM: [&str; 2] = ["USLACKBOT", "USLACK"];
/// The fields of a message that have a place of their own, or say the same again.
const CARRIED: [&str; 10] =
    ["blocks", "channel_type", "client_msg_id", "event_ts", "files", "team", "text", "ts", "type", "user"];

impl Inbound for Slack {
    fn read(&self, body: &[u8]) -> Inbox {
        // A press of a button comes as a form, with JSON in one field.
        if body.starts_with(b"payload=") {
            let payload = form_urlencoded::parse(body).next().unwrap_or_default().1;
            return Inbox::from_json(payload.as_bytes(), press::read);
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
        let grant = payload["authorizations"].items().iter().find(|grant| grant["is_bot"] != false);
        let (bot, user) = (grant.and_then(|grant| grant["user_id"].text()), message["user"].text());
        let is_own = (user.is_some() && user == bot)
            || (message["app_id"].is_string() && message["app_id"] == payload["api_app_id"]);
        // A message with replies is not removed, but replaced with one by Slack.
        let is_gone = subtype == Some("message_deleted") || message["subtype"] == "tombstone";
        if is_own || (!is_gone && user.is_none_or(|user| SYSTEM.contains(&user))) {
            return Some(());
        }

        let ts = message["ts"].id().or_else(|| event["deleted_ts"].id())?;
        let (chat, route) = chat(&team(payload)?, &event["channel"].id()?, &ts, message["thread_ts"].id())?;
        let written = message["text"].text().unwrap_or_default();
        let text = written.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
        let names_bot = event["type"] == "app_mention" || bot.is_some_and(|bot| names(written, bot));
        let is_operator = self.operators.iter().any(|id| Some(id.trim()) == user);
        let is_direct = is_direct(&route.to);
        // A person who posts through an app is marked as a bot is. Only whom they write to tells them apart.
        let is_human =
            message["bot_id"].is_null() || is_operator || names_bot || (is_direct && bot.is_some());
        match subtype {
            _ if !is_human && !is_gone => {}
            _ if is_gone => inbox.delete(&chat, ts),
            // A link's preview changes a message too.
            Some("message_changed") if message["text"] == event["previous_message"]["text"] => {}
            Some("message_changed") => inbox.edit(&chat, ts, &text),
            _ if is_operator && !names_bot && !is_direct && route.thread.as_ref() != Some(&ts) => {
                inbox.echo(&chat, ts, &text);
            }
            _ => {
                let mut metadata = message.without(&CARRIED);
                metadata.insert("mentioned".into(), names_bot.into());
                let is_bots_thread = bot.is_some() && message["parent_user_id"].text() == bot;
                let draft = Draft {
                    mentioned: (!is_direct).then_some(names_bot || is_bots_thread),
                    at: message["ts"].instant(),
                    author: json!({ "id": user }),
                    attachments: attachments(message),
                    metadata,
                    ..Draft::new(ts, &text, route)
                };
                inbox.message(&chat, draft);
            }
        }
        Some(())
    }
}

/// The workspace that the app is installed in. In a shared channel, `team_id` is the writer's.
fn team(payload: &Value) -> Option<String> {
    let installed = payload["authorizations"].items().iter().find_map(|grant| grant["team_id"].id());
    // An app that is installed for a whole organization has no workspace of its own.
    let context = || payload["context_team_id"].id().filter(|_| payload["is_ext_shared_channel"] == true);
    installed.or_else(context).or_else(|| payload["team_id"].id())
}

fn names(written: &str, user: &str) -> bool {
    written.split("<@").skip(1).any(|mention| mention.split(['>', '|']).next() == Some(user))
}

pub(super) fn is_direct(channel: &str) -> bool {
    channel.starts_with('D')
}

/// Outside direct messages, a post starts a thread, and the answer goes there.
pub(super) fn chat(
    team: &str,
    channel: &str,
    ts: &str,
    parent: Option<String>,
) -> Option<(ConversationId, Route)> {
    let thread =
        parent.filter(|parent| parent != ts).or_else(|| (!is_direct(channel)).then(|| ts.to_owned()));
    let id = conversation([NAME, team, channel].into_iter().chain(thread.as_deref()))?;
    Some((id, Route { thread, ..Route::new(NAME, "", channel) }))
}

fn attachments(message: &Value) -> Vec<Value> {
    // With no words of its own, a message may be all in what it forwards or holds.
    let is_bare = message["text"].text().is_none();
    let held = message["attachments"].items().iter().filter(|_| is_bare);
    message["files"].items().iter().map(file).chain(held.map(|held| attachment("attachment", held))).collect()
}

/// Leaves out the dozens of thumbnails.
fn file(file: &Value) -> Value {
    let fields = ["id", "name", "mimetype", "size", "url_private", "subtype", "is_external"]
        .map(|name| (name, file[name].clone()));
    fields.into_iter().chain([("type", "file".into())]).collect()
}
