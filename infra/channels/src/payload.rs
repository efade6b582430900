//! Reading a provider's JSON loosely, so that one odd field never costs a message.

use lull_core::Timestamp;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

/// Longer than any provider's ids, and short enough that three fit a route or a conversation's id.
const ID_BYTES: usize = 160;

pub(crate) trait Field {
    /// A string, unless it is empty, which is how some providers leave one out.
    fn text(&self) -> Option<&str>;
    /// A string or a number that names something. One that is too long gives way to its hash.
    fn id(&self) -> Option<String>;
    /// The items of an array; none of anything else.
    fn items(&self) -> &[Value];
    /// Epoch seconds, with or without a fraction and quotes, or RFC 3339.
    fn instant(&self) -> Option<Timestamp>;
    /// An object's fields, but for those named and those that hold nothing.
    fn without(&self, names: &[&str]) -> Map<String, Value>;
}

impl Field for Value {
    fn text(&self) -> Option<&str> {
        self.as_str().filter(|text| !text.is_empty())
    }

    fn id(&self) -> Option<String> {
        match self.text() {
            Some(id) if id.len() > ID_BYTES => Some(hex::encode(Sha256::digest(id))),
            Some(id) => Some(id.to_owned()),
            None => self.as_number().map(ToString::to_string),
        }
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn instant(&self) -> Option<Timestamp> {
        self.id()?.parse().ok()
    }

    fn without(&self, names: &[&str]) -> Map<String, Value> {
        let fields = self.as_object().into_iter().flatten();
        let kept = fields.filter(|(name, value)| !names.contains(&name.as_str()) && !is_empty(value));
        kept.map(|(name, value)| (name.clone(), value.clone())).collect()
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Parses a body. Half an emoji, as a provider leaves when it shortens a name, becomes U+FFFD.
pub(crate) fn parse(body: &[u8]) -> Option<Value> {
    let mended = || serde_json::from_str(&mend_surrogates(&String::from_utf8_lossy(body))).ok();
    serde_json::from_slice(body).ok().or_else(mended)
}

fn mend_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(backslash) = rest.find('\\') {
        let (plain, escape) = rest.split_at(backslash);
        let (length, replacement) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, None),
            (Some(0xD800..=0xDFFF), _) => (6, Some("\u{fffd}")),
            _ if escape.starts_with(r"\\") => (2, None),
            _ => (1, None),
        };
        mended.extend([plain, replacement.unwrap_or(&escape[..length])]);
        rest = &escape[length..];
    }
    mended + rest
}
