//! A store that lives and dies with the process.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use lull_core::{ConversationId, Timestamp};

use crate::{Cause, DueIndex, Item, Page, Saved, Stamp, Store, Timers};

/// Ids in one step of a scan.
const SCAN: usize = 256;

/// A store that lives and dies with the process. Its clones share their contents.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(Arc<Mutex<Contents>>);

#[derive(Debug, Default)]
struct Contents {
    items: BTreeMap<ConversationId, Item>,
    pages: BTreeMap<ConversationId, BTreeMap<u64, Vec<u8>>>,
    due: Index,
    discard: Index,
    waiting: Index,
}

/// Conversations in order of a time, which each has at most one of.
#[derive(Debug, Default)]
struct Index {
    times: BTreeMap<ConversationId, Timestamp>,
    order: BTreeSet<(Timestamp, ConversationId)>,
}

impl Index {
    fn set(&mut self, id: &ConversationId, time: Option<Timestamp>) {
        if let Some(old) = self.times.remove(id) {
            self.order.remove(&(old, id.clone()));
        }
        self.times.extend(time.map(|time| (id.clone(), time)));
        self.order.extend(time.map(|time| (time, id.clone())));
    }

    fn until(&self, until: Timestamp) -> impl Iterator<Item = (Timestamp, ConversationId)> {
        self.order.iter().take_while(move |(time, _)| *time <= until).cloned()
    }
}

impl Contents {
    fn index(&mut self, id: &ConversationId, timers: Timers) {
        self.due.set(id, timers.due);
        self.discard.set(id, timers.discard_at);
        self.waiting.set(id, timers.waiting_since);
    }
}

impl MemoryStore {
    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn load(&self, id: &ConversationId) -> Result<Option<Item>, Cause> {
        Ok(self.contents().items.get(id).cloned())
    }

    async fn save(
        &self,
        id: &ConversationId,
        expected: Option<Stamp>,
        item: &Item,
        timers: Timers,
    ) -> Result<Saved, Cause> {
        let mut contents = self.contents();
        let current = contents.items.get(id);
        if current.map(|item| item.stamp) != expected {
            return Ok(Saved::Conflict(current.cloned()));
        }
        contents.items.insert(id.clone(), item.clone());
        contents.index(id, timers);
        Ok(Saved::Done)
    }

    async fn waiting(
        &self,
        after: Option<&(Timestamp, ConversationId)>,
        limit: usize,
    ) -> Result<Vec<(Timestamp, ConversationId)>, Cause> {
        let rest = (after.map_or(Unbounded, Excluded), Unbounded);
        Ok(self.contents().waiting.order.range(rest).take(limit).cloned().collect())
    }

    async fn put_page(&self, id: &ConversationId, page: &Page, discard_at: Timestamp) -> Result<(), Cause> {
        let mut contents = self.contents();
        contents.pages.entry(id.clone()).or_default().insert(page.number, page.body.clone());
        if !contents.items.contains_key(id) {
            let latest = contents.discard.times.get(id).copied().max(Some(discard_at));
            contents.discard.set(id, latest);
        }
        Ok(())
    }

    async fn pages(&self, id: &ConversationId, below: u64, limit: usize) -> Result<Vec<Page>, Cause> {
        let contents = self.contents();
        let pages = contents.pages.get(id).into_iter().flat_map(|pages| pages.range(..below).rev());
        Ok(pages.take(limit).map(|(&number, body)| Page { number, body: body.clone() }).collect())
    }

    async fn erase_pages(&self, id: &ConversationId, below: u64) -> Result<(), Cause> {
        if let Some(pages) = self.contents().pages.get_mut(id) {
            *pages = pages.split_off(&below);
        }
        Ok(())
    }

    async fn scan(&self, cursor: Option<String>) -> Result<(Vec<ConversationId>, Option<String>), Cause> {
        let after: Option<ConversationId> = cursor.map(|id| id.parse()).transpose()?;
        let rest = (after.map_or(Unbounded, Excluded), Unbounded);
        let ids: Vec<_> = self.contents().items.range(rest).take(SCAN).map(|(id, _)| id.clone()).collect();
        let next = ids.get(SCAN - 1).map(ToString::to_string);
        Ok((ids, next))
    }
}

#[async_trait]
impl DueIndex for MemoryStore {
    async fn due(&self, until: Timestamp, limit: usize) -> Result<Vec<(Timestamp, ConversationId)>, Cause> {
        Ok(self.contents().due.until(until).take(limit).collect())
    }

    async fn discard(&self, now: Timestamp) -> Result<(), Cause> {
        let mut contents = self.contents();
        let expired: Vec<_> = contents.discard.until(now).collect();
        for (_, id) in expired {
            contents.items.remove(&id);
            contents.pages.remove(&id);
            contents.index(&id, Timers::default());
        }
        Ok(())
    }
}
