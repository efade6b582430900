//! Reading WhatsApp's webhooks.

use std::collections::HashMap;

use lull_core::host::{News, OptOut};
use lull_core::{Choice, ConversationId};
use serde_json::{Value, json};

use super::send::describe;
use super::{NAME, UNSUPPORTED, WhatsApp};
use crate::draft::{DAY, Draft, attachment, choice, quote};
use crate::inbox::conversation;
use crate::payload::Field;
use crate::{Inbound, Inbox, Route};

/// The error of a message to someone who has turned offers off.
const MARKETING_STOPPED: u64 = 131_050;

impl Inbound for WhatsApp {
    fn read(&self, body: &[u8]) -> Inbox {
        Inbox::from_json(body, |inbox, payload| {
            for change in payload["entry"].as_array()?.iter().flat_map(|entry| entry["changes"].items()) {
                if matches!(
                    change["field"].as_str(),
                    Some("messages" | "smb_message_echoes" | "user_preferences")
                ) {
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
        let change = Change {
            line: value["metadata"]["phone_number_id"].id()?,
            number: value["metadata"]["display_phone_number"].text().and_then(whole_number),
            contacts: names.collect(),
        };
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
        for preference in value["user_preferences"].items() {
            inbox.attempt(|inbox| change.read_preference(inbox, preference));
        }
        Some(())
    }
}

/// What the items of one change share.
struct Change<'a> {
    line: String,
    /// The line's phone number, by which a group knows it.
    number: Option<String>,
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
                    mentioned: group.as_ref().map(|_| self.is_addressed_by(message)),
                    choice: pressed(message),
                    quote: quote(&message["context"]["id"]),
                    window: Some(DAY),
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

    fn is_addressed_by(&self, message: &Value) -> bool {
        let is_named = |number: &str| {
            let mut mentions = text(message).split('@').skip(1);
            message["context"]["from"] == number
                || mentions
                    .any(|after| after.split(|mark: char| !mark.is_ascii_digit()).next() == Some(number))
        };
        pressed(message).is_some() || self.number.as_deref().is_some_and(is_named)
    }

    /// Tells both of a person's ids, which are linked only once they have written.
    fn tell(&self, inbox: &mut Inbox, person: &Person<'_>, news: &News) -> Option<()> {
        let names = [&person.user_id, &person.phone].into_iter().flatten();
        let chats: Vec<_> = names.filter_map(|name| self.conversation(name)).collect();
        chats.iter().for_each(|chat| inbox.push(chat, news.clone().into()));
        chats.first().map(drop)
    }

    /// The person's switch for offers and announcements.
    fn read_preference(&self, inbox: &mut Inbox, preference: &Value) -> Option<()> {
        let news = match (preference["category"].as_str()?, preference["value"].as_str()?) {
            ("marketing_messages", "stop") => News::OptedOut(OptOut::Unprompted),
            ("marketing_messages", "resume" | "signup") => News::OptedIn,
            _ => return Some(()),
        };
        self.tell(inbox, &self.person(&preference["user_id"], &preference["wa_id"]), &news)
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
        if status["recipient_type"] == "group" {
            inbox.status(&self.conversation(&status["recipient_id"].id()?)?, status["id"].id()?, error);
            return Some(());
        }
        let person = self.person(&status["recipient_user_id"], &status["recipient_id"]);
        inbox.status(&self.conversation_with(&person)?, status["id"].id()?, error);
        if status["errors"][0]["code"] == MARKETING_STOPPED {
            self.tell(inbox, &person, &News::OptedOut(OptOut::Unprompted))?;
        }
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

/// A template's button, or one of an interactive message, or a row of a list.
fn pressed(message: &Value) -> Option<Choice> {
    let (reply, button) = (&message["interactive"], &message["button"]["payload"]);
    let ids = [&reply["button_reply"]["id"], &reply["list_reply"]["id"], button];
    ids.into_iter().find_map(|id| choice(id, text(message)))
}

/// Meta may lay a number out for display.
fn whole_number(displayed: &str) -> Option<String> {
    Some(displayed.replace(|mark: char| !mark.is_ascii_digit(), "")).filter(|digits| !digits.is_empty())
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
