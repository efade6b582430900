//! The stored format in DynamoDB. Names count toward the billed size of every write.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue;
use lull_core::{ConversationId, Timestamp};
use xxhash_rust::xxh3::xxh3_64;

use crate::Error;

pub const ID: &str = "id";
pub const VERSION: &str = "v";
pub const TOKEN: &str = "t";
pub const BODY: &str = "b";
pub const TTL: &str = "ttl";
/// A page's number.
pub const NUMBER: &str = "n";
/// The keys of the waiting index, which only a waiting item has: the one [`line`], and a [`place`] in it.
pub const LINE: &str = "w";
pub const PLACE: &str = "p";

pub type Attributes = HashMap<String, AttributeValue>;

pub fn key(id: &ConversationId) -> AttributeValue {
    AttributeValue::S(id.to_string())
}

pub fn number(value: u64) -> AttributeValue {
    AttributeValue::N(value.to_string())
}

/// In seconds, and never early.
pub fn ttl(discard_at: Timestamp) -> AttributeValue {
    number(discard_at.0.div_ceil(1_000))
}

pub fn line() -> AttributeValue {
    number(1)
}

/// A hash breaks ties, since the fullest item has no room for its id twice.
pub fn place(since: Timestamp, id: &ConversationId) -> AttributeValue {
    AttributeValue::S(format!("{:020}:{:016x}", since.0, xxh3_64(id.as_str().as_bytes())))
}

pub fn read_id(item: &Attributes) -> Result<ConversationId, Error> {
    read(item, ID, |value| value.as_s().ok()?.parse().ok())
}

pub fn read_number(item: &Attributes, name: &'static str) -> Result<u64, Error> {
    read(item, name, |value| value.as_n().ok()?.parse().ok())
}

pub fn read_since(item: &Attributes) -> Result<Timestamp, Error> {
    read(item, PLACE, |value| value.as_s().ok()?.split_once(':')?.0.parse().ok().map(Timestamp))
}

pub fn read_body(mut item: Attributes) -> Result<Vec<u8>, Error> {
    match item.remove(BODY) {
        Some(AttributeValue::B(body)) => Ok(body.into_inner()),
        _ => Err(Error::ForeignItem(BODY)),
    }
}

fn read<T>(
    item: &Attributes,
    name: &'static str,
    parse: impl FnOnce(&AttributeValue) -> Option<T>,
) -> Result<T, Error> {
    item.get(name).and_then(parse).ok_or(Error::ForeignItem(name))
}
