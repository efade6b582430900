//! How items, pages and waiting entries are spelled in Redis.

use lull_core::{ConversationId, Timestamp};
use lull_runtime::{Item, Page, Stamp};

use super::RedisError;

/// The `version`, `token` and `body` of a hash. A missing one has none of them.
pub(super) type Fields = (Option<u64>, Option<u64>, Option<Vec<u8>>);

pub(super) fn item(fields: Fields) -> Result<Option<Item>, RedisError> {
    match fields {
        (Some(version), Some(token), Some(body)) => Ok(Some(Item { stamp: Stamp { version, token }, body })),
        (None, None, None) => Ok(None),
        _ => Err(RedisError::Unreadable),
    }
}

/// Sorts as text, because Redis can seek to a member but not to a place among equal scores.
pub(super) fn waiting_member(since: Timestamp, id: &ConversationId) -> String {
    format!("{:020}:{id}", since.0)
}

pub(super) fn waiting_entry(member: &str) -> Result<(Timestamp, ConversationId), RedisError> {
    let entry = |(since, id): (&str, &str)| Some((Timestamp(since.parse().ok()?), id.parse().ok()?));
    member.split_once(':').and_then(entry).ok_or(RedisError::Unreadable)
}

/// The number keeps apart pages that have the same body.
pub(super) fn page_member(page: &Page) -> Vec<u8> {
    [&page.number.to_be_bytes(), page.body.as_slice()].concat()
}

pub(super) fn page(member: &[u8]) -> Result<Page, RedisError> {
    let (number, body) = member.split_first_chunk().ok_or(RedisError::Unreadable)?;
    Ok(Page { number: u64::from_be_bytes(*number), body: body.to_vec() })
}

/// A pattern for the keys that start with exactly this.
pub(super) fn starting_with(prefix: &str) -> String {
    prefix.chars().flat_map(|character| ['\\', character]).chain(['*']).collect()
}
