//! Whether a message in a Telegram group addresses the bot.

use serde_json::Value;

use super::{Telegram, content};
use crate::payload::Field;

impl Telegram {
    pub(super) fn is_addressed_by(&self, message: &Value) -> bool {
        let text = message["text"].text().or(message["caption"].text()).unwrap_or_default();
        let units: Vec<_> = text.encode_utf16().collect();
        let mut entities = message["entities"].items().iter().chain(message["caption_entities"].items());
        content::replied_to(message).is_some_and(|original| self.is_self(&original["from"]))
            || entities.any(|entity| self.is_meant(entity, &marked(&units, entity).unwrap_or_default()))
            || self.is_meant_within(&message["rich_message"])
    }

    /// `words` are those that the entity marks.
    fn is_meant(&self, entity: &Value, words: &str) -> bool {
        match (entity["type"].as_str(), words.split_once('@')) {
            (Some("text_mention"), _) => self.is_self(&entity["user"]),
            (Some("mention" | "bot_command"), Some((_, name))) => self.is_called(name),
            // A command that names no bot is for all of them.
            (Some("bot_command"), None) => entity["offset"].as_u64().is_none_or(|offset| offset == 0),
            _ => false,
        }
    }

    /// A rich message has its entities among its words.
    fn is_meant_within(&self, rich: &Value) -> bool {
        match rich {
            Value::Array(items) => items.iter().any(|item| self.is_meant_within(item)),
            Value::Object(fields) => {
                self.is_meant(rich, rich["text"].text().unwrap_or_default())
                    || fields.values().any(|field| self.is_meant_within(field))
            }
            _ => false,
        }
    }

    /// Without a `username`, any bot's name will do. Each ends in `bot`.
    fn is_called(&self, name: &str) -> bool {
        match &self.username {
            Some(own) => own.trim().trim_start_matches('@').eq_ignore_ascii_case(name),
            None => name.to_ascii_lowercase().ends_with("bot"),
        }
    }

    /// Without a `botToken`, any bot will do.
    fn is_self(&self, user: &Value) -> bool {
        self.token_parts().map_or(user["is_bot"] == true, |(id, _)| user["id"].id().as_deref() == Some(id))
    }
}

/// Telegram counts in UTF-16 code units.
fn marked(text: &[u16], entity: &Value) -> Option<String> {
    let number = |field: &str| usize::try_from(entity[field].as_u64()?).ok();
    Some(String::from_utf16_lossy(text.get(number("offset")?..)?.get(..number("length")?)?))
}
