//! Reading WhatsApp's webhooks.

use std::collections::HashMap;

use lull_core::ConversationId;
use serde_json::{Value, json};

use super::send::describe;
use super::{NAME, UNSUPPORTED, WhatsApp};
use crate::draft::{Draft, attachment};
use crate::inbox::conversation;
use crate::payload::Field;
use crate::{Inbound, Inbox, Route};

impl Inbound for WhatsApp {
    fn read(&self, body: &[u8]) -> Inbox {
        Inbox::from_json(body, |inbox, payload| {
            for change in payload["entry"].as_array()?.iter().flat_map(|entry| entry["changes"].items()) {
                if matches!(change["field"].as_str(), Some("messages" | "smb_message_echoes")) {
                    inbox.attempt(|inbox| self.read_change(inbox, &change["value"]));
                }
            }
            Some(())
        })
    }
}

impl WhatsApp {
    fn read_change(&self, inbox: &mut Inbox, value: &Value) -> Option<()> {
        let names = value["contacts"].items().iter().flat_map(|contact| {
            ["user_id", "wa_id"].into_iter().filter_map(move |key| Some((contact[key].text()?, contact)))
        });
        let change = Change { line: value["metadata"]["phone_number_id"].id()?, contacts: names.collect() };
        for message in value["messages"].items() {
            inbox.attempt(|inbox| change.read_message(inbox, message));
        }
        for echo in value["message_echoes"].items() {
            if !self.automatic_replies.include(text(echo)) {
                inbox.attempt(|inbox| change.read_echo(inbox, echo));
            }
        }
        for status in value["statuses"].items() {
            inbox.attempt(|inbox| change.read_status(inbox, status));
        }
        Some(())
    }
}

/// What the items of one change share.
struct Change<'a> {
    line: String,
    /// By user id and by phone number.
    contacts: HashMap<&'a str, &'a Value>,
}

struct Person<'a> {
    user_id: Option<String>,
    phone: Option<String>,
    profile: &'a Value,
}

impl Change<'_> {
    fn person(&self, user_id: &Value, phone: &Value) -> Person<'_> {
        let contact = [user_id, phone].into_iter().find_map(|name| self.contacts.get(name.text()?).copied());
        let contact = contact.unwrap_or(&Value::Null);
        Person {
            user_id: user_id.id().or_else(|| contact["user_id"].id()),
            phone: phone.id().or_else(|| contact["wa_id"].id()),
            profile: &contact["profile"],
        }
    }

    fn conversation(&self, name: &str) -> Option<ConversationId> {
        conversation([NAME, &self.line, name])
    }

    fn conversation_with(&self, person: &Person<'_>) -> Option<ConversationId> {
        self.conversation(person.user_id.as_ref().or(person.phone.as_ref())?)
    }

    fn read_message(&self, inbox: &mut Inbox, message: &Value) -> Option<()> {
        let (person, group) =
            (self.person(&message["from_user_id"], &message["from"]), message["group_id"].id());
        let chat = match &group {
            Some(group) => self.conversation(group)?,
            None => self.conversation_with(&person)?,
        };
        let kind = message["type"].text().unwrap_or_default();
        let content = &message[kind];
        match kind {
            _ if is_notice(message) => {}
            "edit" => inbox.edit(&chat, content["original_message_id"].id()?, text(&content["message"])),
            "revoke" => inbox.delete(&chat, content["original_message_id"].id()?),
            _ => {
                let attachments = match kind {
                    "image" | "video" | "audio" | "document" | "sticker" | "location" | "order" => {
                        vec![attachment(kind, content)]
                    }
                    "contacts" => content.items().iter().map(|card| attachment("contact", card)).collect(),
                    _ => Vec::new(),
                };
                let carried = if attachments.is_empty() { "text" } else { kind };
                let Person { user_id, phone, profile } = &person;
                let to = group.as_ref().or(phone.as_ref()).or(user_id.as_ref())?;
                let route = Route { group: group.is_some(), ..Route::new(NAME, &self.line, to) };
                let id = message["id"].id()? + if kind == "unsupported" { UNSUPPORTED } else { "" };
                let draft = Draft {
                    at: message["timestamp"].instant(),
                    author: json!({
                        "id": user_id.as_ref().or(phone.as_ref()),
                        "phone": phone,
                        "name": profile["name"],
                        "username": profile["username"],
                    }),
                    attachments,
                    metadata: message.without(&["id", "from", "from_user_id", "timestamp", carried]),
                    alias: phone
                        .as_ref()
                        .filter(|_| group.is_none())
                        .and_then(|phone| self.conversation(phone)),
                    ..Draft::new(id, text(message), route)
                };
                inbox.message(&chat, draft);
            }
        }
        Some(())
    }

    /// Someone wrote from the WhatsApp Business app. The API's own sends have no echo.
    fn read_echo(&self, inbox: &mut Inbox, echo: &Value) -> Option<()> {
        if !is_notice(echo) && !matches!(echo["type"].as_str(), Some("edit" | "revoke")) {
            let chat = self.conversation_with(&self.person(&echo["to_user_id"], &echo["to"]))?;
            inbox.echo(&chat, echo["id"].id()?, text(echo));
        }
        Some(())
    }

    fn read_status(&self, inbox: &mut Inbox, status: &Value) -> Option<()> {
        let error = match status["status"].as_str()? {
            "sent" | "delivered" | "read" => None,
            "failed" => Some(describe(&status["errors"][0])),
            _ => return Some(()),
        };
        let chat = match status["recipient_type"].as_str() {
            Some("group") => self.conversation(&status["recipient_id"].id()?),
            _ => self.conversation_with(&self.person(&status["recipient_user_id"], &status["recipient_id"])),
        };
        inbox.status(&chat?, status["id"].id()?, error);
        Some(())
    }
}

/// Whether it only tells of something that was done, and says nothing.
fn is_notice(message: &Value) -> bool {
    let kind = message["type"].text().unwrap_or_default();
    match (kind, message[kind]["type"].text().unwrap_or_default()) {
        ("reaction" | "system" | "request_welcome" | "ephemeral" | "pin", _) => true,
        ("interactive", inner) => inner == "call_permission_reply",
        ("unsupported", inner) => {
            matches!(inner, "edit" | "keep_in_chat" | "pin" | "poll_update" | "reaction" | "revoke")
        }
        _ => false,
    }
}

/// What was written, or the label of what was pressed.
fn text(message: &Value) -> &str {
    let content = &message[message["type"].text().unwrap_or_default()];
    let choice = &content[content["type"].text().unwrap_or_default()];
    let places = [
        &content["body"],
        &content["caption"],
        &content["text"],
        &choice["title"],
        &choice["body"],
        &choice["response_json"],
    ];
    places.into_iter().find_map(Field::text).unwrap_or_default()
}
