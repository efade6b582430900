//! Reading Telegram's updates.

use lull_core::Quote;
use lull_core::host::{News, OptOut};
use serde_json::{Value, json};

use super::chat::is_ephemeral;
use super::{Telegram, content};
use crate::draft::{DAY, Draft, choice, fit_text};
use crate::payload::Field;
use crate::route::Prompt;
use crate::{Answer, Inbound, Inbox, Route};

impl Inbound for Telegram {
    fn read(&self, body: &[u8]) -> Inbox {
        Inbox::from_json(body, |inbox, update| {
            let (kind, event) = update.as_object()?.iter().find(|(kind, _)| *kind != "update_id")?;
            match kind.as_str() {
                "message" | "business_message" => self.read_message(inbox, event)?,
                "callback_query" => self.read_press(inbox, event)?,
                "edited_message" | "edited_business_message" => {
                    // A live location is edited as it moves.
                    if let Some(text) = content::text(event) {
                        inbox.edit(&self.chat(event, &event["from"])?.0, message_id(event)?, &text);
                    }
                }
                "deleted_business_messages" => {
                    let (chat, _) = self.chat(event, &Value::Null)?;
                    for id in event["message_ids"].items().iter().filter_map(Field::id) {
                        inbox.delete(&chat, id);
                    }
                }
                "my_chat_member" if event["chat"]["type"] == "private" => self.read_block(inbox, event)?,
                _ => {}
            }
            Some(())
        })
    }
}

impl Telegram {
    fn read_message(&self, inbox: &mut Inbox, message: &Value) -> Option<()> {
        let ((chat, mut route), id) = (self.chat(message, &message["from"])?, message_id(message)?);
        if content::is_notice(message) {
            return Some(());
        }
        let (text, at) = (content::text(message).unwrap_or_default(), message["date"].instant());
        match speaker(message, &route) {
            Speaker::Machine => {}
            Speaker::Staff => inbox.echo(&chat, id, &text),
            Speaker::Person => {
                if let Some(ephemeral) = &mut route.ephemeral {
                    let command = message["ephemeral_message_id"].as_i64().zip(at);
                    ephemeral.prompt = command.map(|(id, at)| Prompt::Message { id, at });
                }
                let draft = Draft {
                    at,
                    author: author(&message["from"]),
                    attachments: content::attachments(message),
                    metadata: content::metadata(message),
                    mentioned: is_shared(message, &route).then(|| self.is_addressed_by(message)),
                    quote: quote(message),
                    window: (!route.from.is_empty()).then_some(DAY),
                    ..Draft::new(id, &text, route)
                };
                inbox.message(&chat, draft);
            }
        }
        Some(())
    }

    fn read_press(&self, inbox: &mut Inbox, press: &Value) -> Option<()> {
        let (id, message) = (press["id"].id()?, &press["message"]);
        // Without this the button spins. Telegram runs a method that is named in the response.
        let body = json!({ "method": "answerCallbackQuery", "callback_query_id": id }).to_string();
        inbox.answer = Some(Answer { content_type: "application/json", body });

        let (chat, mut route) = self.chat(message, &press["from"])?;
        if let Some(ephemeral) = &mut route.ephemeral {
            ephemeral.prompt = Some(Prompt::Press { id: id.clone() });
        }
        let data = press["data"].text().or(press["game_short_name"].text()).unwrap_or_default();
        let mut buttons = message["reply_markup"]["inline_keyboard"].items().iter().flat_map(Field::items);
        let label =
            buttons.find(|button| button["callback_data"] == data).and_then(|button| button["text"].text());
        let label = label.unwrap_or(data);
        let draft = Draft {
            author: author(&press["from"]),
            metadata: json!({ "data": press["data"], "message_id": message["message_id"] }).without(&[]),
            mentioned: is_shared(message, &route).then_some(true),
            choice: choice(&press["data"], label),
            ..Draft::new(format!("press:{id}"), label, route)
        };
        inbox.message(&chat, draft);
        Some(())
    }

    /// Whoever writes again has lifted the block, so a question is answered even if that news is missed.
    fn read_block(&self, inbox: &mut Inbox, change: &Value) -> Option<()> {
        let (chat, _) = self.chat(change, &change["from"])?;
        if change["new_chat_member"]["status"] == "kicked" {
            inbox.push(&chat, News::OptedOut(OptOut::Unprompted).into());
        } else if change["old_chat_member"]["status"] == "kicked" {
            inbox.push(&chat, News::OptedIn.into());
        }
        Some(())
    }
}

/// Whether several people take part in its conversation.
fn is_shared(message: &Value, route: &Route) -> bool {
    matches!(message["chat"]["type"].as_str(), Some("group" | "supergroup" | "channel"))
        && route.direct_topic.is_none()
        && route.ephemeral.is_none()
}

/// The person may have picked out a part of the original.
fn quote(message: &Value) -> Option<Quote> {
    let original = content::replied_to(message)?;
    let text = message["quote"]["text"].text().map(str::to_owned).or_else(|| content::text(original));
    Some(Quote { id: message_id(original)?, text: text.as_deref().map(fit_text) })
}

enum Speaker {
    Person,
    /// A human on the business's side.
    Staff,
    Machine,
}

fn speaker(message: &Value, route: &Route) -> Speaker {
    let (user, on_behalf) = (&message["from"], !message["sender_chat"].is_null());
    // Whoever writes on behalf of a chat has a stand-in bot as `from`.
    if (user["is_bot"] == true && !on_behalf) || message["is_automatic_forward"] == true {
        return Speaker::Machine;
    }
    let customer = match &route.direct_topic {
        Some(_) => &message["direct_messages_topic"]["user"]["id"],
        None if !route.from.is_empty() => &message["chat"]["id"],
        None => &Value::Null,
    };
    // A person who is away answers automatically too, and that is a message like any other.
    if customer.is_null() || *customer == user["id"] {
        Speaker::Person
    } else if message["is_from_offline"] == true || !message["sender_business_bot"].is_null() {
        Speaker::Machine
    } else {
        Speaker::Staff
    }
}

fn message_id(message: &Value) -> Option<String> {
    if !is_ephemeral(message) {
        return message["message_id"].id();
    }
    // Telegram uses the id of an ephemeral message again.
    let id = message["ephemeral_message_id"].id().unwrap_or_default();
    Some(format!("ephemeral:{id}:{}", message["date"].id()?))
}

fn author(user: &Value) -> Value {
    let names: Vec<_> =
        [&user["first_name"], &user["last_name"]].into_iter().filter_map(Field::text).collect();
    json!({
        "id": user["id"].id(),
        "name": names.join(" "),
        "username": user["username"],
        "language": user["language_code"],
    })
}
