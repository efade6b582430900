//! Fitting what a person sent into lull's limits, since refusing it would only bring it back.

use lull_core::host::Keyword;
use lull_core::{Choice, ConversationId, Incoming, Json, Millis, Quote, Timestamp, limits};
use serde_json::{Map, Value};

use crate::Route;
use crate::payload::Field;

/// The text of a message that holds nothing lull can read.
pub(crate) const PLACEHOLDER: &str = "[unsupported message]";
/// Ends a text that was cut short.
const CUT: &str = " [cut short]";
/// Marks an object that has lost fields, or a message that has lost attachments.
const TRUNCATED: &str = "truncated";

/// How long Meta's networks, and Telegram's business chats, take free-form text after the person's.
pub(crate) const DAY: Millis = Millis(24 * 60 * 60 * 1_000);

/// A message as a provider gave it, of any size.
pub(crate) struct Draft {
    pub id: String,
    pub text: String,
    pub at: Option<Timestamp>,
    pub author: Value,
    pub attachments: Vec<Value>,
    /// The provider's other fields.
    pub metadata: Map<String, Value>,
    pub route: Route,
    pub alias: Option<ConversationId>,
    pub mentioned: Option<bool>,
    pub choice: Option<Choice>,
    pub quote: Option<Quote>,
    pub keyword: Option<Keyword>,
    pub window: Option<Millis>,
}

impl Draft {
    /// A text, about which nothing else is known.
    pub fn new(id: String, text: &str, route: Route) -> Self {
        Self {
            id,
            text: text.to_owned(),
            at: None,
            author: Value::Null,
            attachments: Vec::new(),
            metadata: Map::new(),
            route,
            alias: None,
            mentioned: None,
            choice: None,
            quote: None,
            keyword: None,
            window: None,
        }
    }

    /// The message, and whether all that the person sent is in it.
    pub fn fit(self) -> (Incoming, bool) {
        let Self { id, text, at, author, attachments, mut metadata, route, alias, .. } = self;
        let unreadable = text.is_empty() && attachments.is_empty();
        let fitted = if unreadable { PLACEHOLDER.to_owned() } else { fit_text(&text) };
        let whole = fitted == text && attachments.len() <= limits::ATTACHMENTS;
        if !whole && !unreadable {
            metadata.insert(TRUNCATED.into(), true.into());
        }

        let attachments = &attachments[..attachments.len().min(limits::ATTACHMENTS)];
        let share = limits::ATTACHMENTS_BYTES / attachments.len().max(1);
        let message = Incoming {
            message_id: id,
            text: fitted,
            at,
            author: fit_object(author.without(&[]), limits::AUTHOR_BYTES),
            attachments: attachments.iter().filter_map(|item| fit_object(item.without(&[]), share)).collect(),
            metadata: fit_object(metadata, limits::METADATA_BYTES),
            route: route.to_json(),
            alias,
            mentioned: self.mentioned,
            // An id that was cut would name another choice. The label is still the text.
            choice: self.choice.filter(|choice| limits::json_len(choice) <= limits::CHOICES_BYTES),
            quote: self.quote,
            keyword: self.keyword,
            window: self.window,
            media: Vec::new(),
            agent_time: None,
        };
        (message, whole)
    }
}

/// An attachment: the provider's object, under a `type`.
pub(crate) fn attachment(kind: &str, object: &Value) -> Value {
    let mut fields = object.without(&["caption"]);
    if let Some(own) = fields.insert("type".into(), kind.into()) {
        fields.insert("subtype".into(), own);
    }
    fields.into()
}

/// A press, if it has an id.
pub(crate) fn choice(id: &Value, label: &str) -> Option<Choice> {
    let id = id.text().map(str::to_owned).or_else(|| id.id())?;
    Some(Choice { id, label: label.to_owned() })
}

/// A quote, of which the webhook has only the id.
pub(crate) fn quote(id: &Value) -> Option<Quote> {
    Some(Quote { id: id.id()?, text: None })
}

/// Counts control characters as JSON writes them, or a text of them would not fit a turn.
pub(crate) fn fit_text(text: &str) -> String {
    const QUOTES: usize = 2;
    let mut size = 0;
    let overflow = text.char_indices().find(|(_, character)| {
        size += limits::json_len(character) - QUOTES;
        size > limits::TEXT_BYTES - CUT.len()
    });
    overflow.map_or_else(|| text.to_owned(), |(end, _)| format!("{}{CUT}", &text[..end]))
}

/// Keeps the smallest fields that fit, which are the ids and types.
fn fit_object(fields: Map<String, Value>, limit: usize) -> Option<Json> {
    if fields.is_empty() {
        return None;
    }
    // What is nested too deeply has no size that fits.
    let size = |value: Value| Json::try_from(value).map_or(usize::MAX, |json| limits::json_len(&json));
    let whole = Json::try_from(Value::Object(fields.clone())).ok();
    whole.filter(|json| json.as_str().len() <= limit).or_else(|| {
        let mut fields: Vec<_> =
            fields.into_iter().map(|field| (size(Value::from_iter([field.clone()])), field)).collect();
        fields.sort_by_key(|(size, _)| *size);
        let mut kept = Map::from_iter([(TRUNCATED.to_owned(), true.into())]);
        let mut room = limit.saturating_sub(size(kept.clone().into()));
        for (size, (name, value)) in fields {
            let Some(left) = room.checked_sub(size) else { break };
            room = left;
            kept.insert(name, value);
        }
        Json::try_from(Value::Object(kept)).ok()
    })
}
