//! What the engine needs of a database.

use async_trait::async_trait;
use lull_core::{ConversationId, Timestamp};

use crate::Cause;

/// The id that a default probe reads.
const PROBED: &str = "lull:health";

/// Identifies one write. Both numbers fit an `i64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, minicbor::Encode, minicbor::Decode)]
pub struct Stamp {
    /// Counts the item's writes, from 1.
    #[n(0)]
    pub version: u64,
    /// Random, so that it tells apart two writers of one version.
    #[n(1)]
    pub token: u64,
}

/// A conversation as a store holds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// The write that made it.
    pub stamp: Stamp,
    /// Opaque, and at most [`RECORD_BYTES`](crate::RECORD_BYTES) long.
    pub body: Vec<u8>,
}

/// The times that go with an item. Each write replaces them all, atomically with the item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timers {
    /// When a [`DueIndex`] should list the conversation. Other stores have no use for it.
    pub due: Option<Timestamp>,
    /// When the item may be deleted; until then, or without it, never.
    pub discard_at: Option<Timestamp>,
    /// Since when the person has waited for a human, which puts the conversation in [`Store::waiting`].
    pub waiting_since: Option<Timestamp>,
}

/// A piece of a conversation's history, which is kept apart from its [`Item`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    /// Orders the pages of one conversation. It is below 2^53, and there may be gaps.
    pub number: u64,
    /// Opaque, and at most [`RECORD_BYTES`](crate::RECORD_BYTES) long.
    pub body: Vec<u8>,
}

/// How a conditional write ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Saved {
    /// It is durable.
    Done,
    /// It certainly did not land. With the item that was there, if the store gets that for free.
    Conflict(Option<Item>),
}

/// Holds one item for each conversation. [`conformance`](crate::conformance) tests an implementation.
///
/// Only `load` and `save` are required. A feature that needs one of the others fails without it, and says so.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// The item as of the last write that finished. A stale read can lose a timer.
    async fn load(&self, id: &ConversationId) -> Result<Option<Item>, Cause>;

    /// Atomically replaces the item, if its stamp is `expected`; `None` expects no item.
    ///
    /// An error means that the write may have landed. Do not retry inside: a retry would
    /// meet its own first attempt and call that a conflict.
    async fn save(
        &self,
        id: &ConversationId,
        expected: Option<Stamp>,
        item: &Item,
        timers: Timers,
    ) -> Result<Saved, Cause>;

    /// Called after a `forget`, for a store that keeps overwritten bytes in a log of its own.
    async fn scrub(&self) -> Result<(), Cause> {
        Ok(())
    }

    /// Up to `limit` conversations that have a [`Timers::waiting_since`], oldest first, from strictly `after`
    /// an entry, which need not be listed any more. Equal times come in any order that never changes.
    ///
    /// It must read an index, which costs nothing for other items. It may lag behind the writes.
    async fn waiting(
        &self,
        after: Option<&(Timestamp, ConversationId)>,
        limit: usize,
    ) -> Result<Vec<(Timestamp, ConversationId)>, Cause> {
        let _ = (after, limit);
        Err(lacks("index of who is waiting", "waiting"))
    }

    /// Durably stores a page of history, in place of any that has its number.
    ///
    /// With a [`DueIndex`], pages last as long as their item, and `discard_at` counts only while there is
    /// none. Any other store may delete the page from then on.
    async fn put_page(&self, id: &ConversationId, page: &Page, discard_at: Timestamp) -> Result<(), Cause> {
        let _ = (id, page, discard_at);
        Err(lacks("history", "put_page"))
    }

    /// The pages numbered `below` this, newest first, as of the last write that finished. There are fewer
    /// than `limit` only if there are no more.
    async fn pages(&self, id: &ConversationId, below: u64, limit: usize) -> Result<Vec<Page>, Cause> {
        let _ = (id, below, limit);
        Err(lacks("history", "pages"))
    }

    /// Deletes the pages numbered `below` this. A store with no history has none to delete.
    async fn erase_pages(&self, id: &ConversationId, below: u64) -> Result<(), Cause> {
        let _ = (id, below);
        Ok(())
    }

    /// Some ids, a few hundred at most, and the cursor for more. Only a cursor of `None` is the end.
    ///
    /// A scan that starts from `None` lists every item that exists throughout, perhaps more than once.
    async fn scan(&self, cursor: Option<String>) -> Result<(Vec<ConversationId>, Option<String>), Cause> {
        let _ = cursor;
        Err(lacks("list of its conversations", "scan"))
    }

    /// Succeeds if a write would land now. It must be cheap enough to call each second.
    ///
    /// The default only tries a read.
    async fn probe(&self) -> Result<(), Cause> {
        self.load(&PROBED.parse()?).await.map(drop)
    }
}

/// A store that knows which conversations are due, so that a [`Runtime`](crate::Runtime) needs no queue.
#[async_trait]
pub trait DueIndex: Store {
    /// Up to `limit` conversations whose [`Timers::due`] is at most `until`, earliest first.
    async fn due(&self, until: Timestamp, limit: usize) -> Result<Vec<(Timestamp, ConversationId)>, Cause>;

    /// Deletes the items whose [`Timers::discard_at`] is at most `now`, and their pages.
    async fn discard(&self, now: Timestamp) -> Result<(), Cause>;
}

/// What a store answers when asked for something that it has not implemented.
#[derive(Debug, thiserror::Error)]
#[error("this store has no {feature}; implement Store::{method}")]
pub(crate) struct Lacking {
    feature: &'static str,
    method: &'static str,
}

fn lacks(feature: &'static str, method: &'static str) -> Cause {
    Lacking { feature, method }.into()
}
