//! The names of conversations and outputs.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use minicbor::{Decode, Decoder, Encode, Encoder, decode, encode};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use xxhash_rust::xxh3::xxh3_64;

use crate::{OutputKind, Refusal, Timestamp, limits};

/// A short stand-in for a name. Stored, so it must never change.
pub(crate) fn fingerprint(name: &str) -> u64 {
    xxh3_64(name.as_bytes())
}

/// A still shorter stand-in, for a name among a few dozen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(transparent)]
pub(crate) struct Key(u32);

impl Key {
    pub fn of(name: &str) -> Self {
        Self(fingerprint(name) as u32)
    }
}

/// Names a conversation: any text of up to [`limits::ID_BYTES`].
///
/// It is often a phone number, so `Debug` does not show it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConversationId(Arc<str>);

impl ConversationId {
    /// The id in clear.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for ConversationId {
    type Err = Refusal;

    fn from_str(id: &str) -> Result<Self, Refusal> {
        Refusal::check_name("conversationId", id, limits::ID_BYTES)?;
        Ok(Self(id.into()))
    }
}

impl fmt::Debug for ConversationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ConversationId(..)")
    }
}

impl fmt::Display for ConversationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Serialize for ConversationId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for ConversationId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        lenient(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl JsonSchema for ConversationId {
    fn schema_name() -> Cow<'static, str> {
        "ConversationId".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "minLength": 1, "maxLength": limits::ID_BYTES })
    }
}

impl<C> Encode<C> for ConversationId {
    fn encode<W: encode::Write>(&self, e: &mut Encoder<W>, _: &mut C) -> Result<(), encode::Error<W::Error>> {
        e.str(&self.0)?.ok()
    }
}

impl<C> Decode<'_, C> for ConversationId {
    fn decode(d: &mut Decoder<'_>, _: &mut C) -> Result<Self, decode::Error> {
        Ok(Self(d.str()?.into()))
    }
}

/// Names an output. Both copies of an output that is delivered twice have the same id.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, Encode, Decode,
)]
#[cbor(transparent)]
pub struct EventId(String);

impl EventId {
    /// The id as it appears in an output.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `origin` tells apart the lives of a record that was removed and made again.
    pub(crate) fn new(kind: OutputKind, sequence: u64, conversation: &ConversationId, origin: u64) -> Self {
        // Not as the seed: XXH3 only adds that to a short input, so neighbours in id and time would collide.
        let check = xxh3_64(&[&origin.to_le_bytes(), conversation.0.as_bytes()].concat());
        Self(format!("{}-{sequence}-{check:016x}", kind.name()))
    }

    pub(crate) fn is_turn(&self) -> bool {
        self.0.starts_with(OutputKind::Turn.name())
    }

    /// Tells it from the few dozen others that a record mentions. Every write is billed by size.
    pub(crate) fn key(&self) -> Key {
        Key::of(&self.0)
    }

    /// The kind and sequence number, if this life of the conversation could have made the id.
    pub(crate) fn open(&self, conversation: &ConversationId, origin: Timestamp) -> Option<(OutputKind, u64)> {
        let mut fields = self.0.split('-');
        let name = fields.next()?;
        let kind = OutputKind::ALL.into_iter().find(|kind| kind.name() == name)?;
        let sequence = fields.next()?.parse().ok()?;
        (*self == Self::new(kind, sequence, conversation, origin.0)).then_some((kind, sequence))
    }
}

impl From<&str> for EventId {
    fn from(id: &str) -> Self {
        Self(id.to_owned())
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// An id as gateways send it: a string or a whole number.
#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "only its schema is used")]
pub(crate) enum LenientId {
    Text(String),
    Number(i64),
}

/// Reads a [`LenientId`] as text.
pub(crate) fn lenient<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    struct Visitor;

    impl de::Visitor<'_> for Visitor {
        type Value = String;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string, or a whole number of up to 64 bits")
        }

        fn visit_str<E>(self, id: &str) -> Result<String, E> {
            Ok(id.to_owned())
        }

        fn visit_u64<E>(self, id: u64) -> Result<String, E> {
            Ok(id.to_string())
        }

        fn visit_i64<E>(self, id: i64) -> Result<String, E> {
            Ok(id.to_string())
        }
    }

    deserializer.deserialize_any(Visitor)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn neighbours_that_start_at_about_the_same_time_share_no_id() {
        for first in [100, 10_000, 15_550_100_000_u64] {
            let mut ids = HashSet::new();
            for number in first..first + 100 {
                let conversation = number.to_string().parse().unwrap();
                for origin in 1_800_000_000_000..1_800_000_000_300 {
                    assert!(ids.insert(EventId::new(OutputKind::Turn, 1, &conversation, origin)), "{number}");
                }
            }
        }
    }
}
