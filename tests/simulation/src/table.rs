//! The table, with a conditional write, a TTL, pages of history and a due index.

use std::sync::Arc;

use futures_util::FutureExt;
use lull_core::{ConversationId, HistoryLine, Input, Timestamp, View};
use lull_runtime::{Cause, Conversations, DueIndex, Item, Page, Saved, Stamp, Store, Timers, async_trait};

use crate::judge::ensure;
use crate::process::Process;
use crate::story::SAID;
use crate::world::World;
use crate::{Fault, Safeguard, Service};

#[async_trait]
impl Store for Process {
    async fn load(&self, id: &ConversationId) -> Result<Option<Item>, Cause> {
        let id = id.clone();
        self.world.tally.lock().reads += 1;
        self.query(move |this| this.world.item(&id)).await
    }

    async fn save(
        &self,
        id: &ConversationId,
        expected: Option<Stamp>,
        item: &Item,
        timers: Timers,
    ) -> Result<Saved, Cause> {
        let (id, item, job) = (id.clone(), item.clone(), *self.world.acting.lock());
        self.world.tally.lock().writes += 1;
        let saved = self.query(move |this| this.put(&id, expected, (item, timers), job)).await;
        self.send_held_back().await;
        saved
    }

    async fn put_page(&self, id: &ConversationId, page: &Page, _: Timestamp) -> Result<(), Cause> {
        let (key, body) = ((id.clone(), page.number), page.body.clone());
        self.world.tally.lock().writes += 1;
        if self.world.story.without == Some(Safeguard::Pages) {
            return Ok(());
        }
        self.query(move |this| drop(this.world.pages.lock().insert(key, body))).await
    }

    async fn pages(&self, id: &ConversationId, below: u64, limit: usize) -> Result<Vec<Page>, Cause> {
        let shelf = (id.clone(), 0)..(id.clone(), below);
        let page = |((_, number), body): (&(_, u64), &Vec<u8>)| Page { number: *number, body: body.clone() };
        self.query(move |this| this.world.pages.lock().range(shelf).rev().take(limit).map(page).collect())
            .await
    }

    async fn erase_pages(&self, id: &ConversationId, below: u64) -> Result<(), Cause> {
        let shelf = (id.clone(), 0)..(id.clone(), below);
        self.query(move |this| this.world.pages.lock().retain(|key, _| !shelf.contains(key))).await
    }
}

impl Process {
    /// A call to the table. An outage may begin on the way there, or on the way back.
    async fn query<T>(&self, effect: impl FnOnce(&Self) -> T + Send + 'static) -> Result<T, Cause> {
        if self.is_observer {
            return Ok(effect(self));
        }
        let is_up = |this: &Self| !this.world.is_down(Service::Store);
        let answer = self.call(move |this| is_up(this).then(|| effect(this))).await?;
        answer.filter(|_| is_up(self)).ok_or_else(|| "the store is down".into())
    }

    fn put(
        &self,
        id: &ConversationId,
        expected: Option<Stamp>,
        row: (Item, Timers),
        job: Option<usize>,
    ) -> Saved {
        let (world, without) = (&self.world, self.world.story.without);
        let current = world.item(id);
        if current.as_ref().map(|item| item.stamp) != expected && without != Some(Safeguard::VersionCheck) {
            world.tally.lock().conflicts += 1;
            return Saved::Conflict(current.filter(|_| world.chance(0.5)));
        }
        if self.tag.is_some_and(|tag| tag.version >= row.0.stamp.version) {
            world.tally.lock().fences += 1;
            if without == Some(Safeguard::Fence) {
                return Saved::Done;
            }
        }
        let mut log = world.log.lock();
        let first_write_of = job.map(|job| &log.tries[job]).filter(|job| job.writes.is_none());
        if first_write_of.is_some_and(|job| job.request.input == Input::Forget) && !world.story.has_alias() {
            let holds_text = row.0.body.windows(SAID.len()).any(|bytes| bytes == SAID.as_bytes());
            log.note(ensure(!holds_text, "text outlived a forget"));
        }
        world.trace(format_args!("{id}: version {} is stored for try {job:?}", row.0.stamp.version));
        for decision in log.commit(world.now(), self.id, &row.0, job) {
            world.trace(format_args!("{id}: decided {:?}", decision.output));
        }
        world.table.lock().insert(id.clone(), row);
        Saved::Done
    }
}

impl World {
    /// TTL removes a record at no set time, so it is made to do so at the worst: between two calls.
    fn item(&self, id: &ConversationId) -> Option<Item> {
        let (item, timers) = self.table.lock().get(id).cloned()?;
        if timers.discard_at.is_some_and(|time| time <= self.now()) && self.strikes(Fault::Removal) {
            self.table.lock().remove(id);
            self.log.lock().remove(id);
            return None;
        }
        Some(item)
    }

    /// What an operator would be shown now.
    pub fn view(self: &Arc<Self>, id: &ConversationId) -> View {
        let inspection = Process::observer(self).engine().inspect(id).now_or_never();
        inspection.expect("an observer never waits").expect("the engine reads what it wrote").view
    }

    pub fn history(self: &Arc<Self>, id: &ConversationId) -> Vec<HistoryLine> {
        let history = Process::observer(self).engine().history(id).now_or_never();
        history.expect("an observer never waits").expect("the engine reads what it wrote")
    }
}

/// Polls are too many to suffer the faults of other calls: no instance would live to do anything else.
#[async_trait]
impl DueIndex for Process {
    async fn due(&self, until: Timestamp, limit: usize) -> Result<Vec<(Timestamp, ConversationId)>, Cause> {
        if self.world.is_down(Service::Store) || self.world.chance(0.1) && self.world.strikes(Fault::Throttle)
        {
            return Err("throttled".into());
        }
        let table = self.world.table.lock();
        let listed = table.iter().filter_map(|(id, (_, timers))| Some((timers.due?, id.clone())));
        let mut due: Vec<_> = listed.filter(|(due, _)| *due <= until).collect();
        due.sort();
        due.truncate(limit);
        Ok(due)
    }

    async fn discard(&self, _: Timestamp) -> Result<(), Cause> {
        Ok(())
    }
}
