//! Watches the due index, and gives each conversation that has work a task of its own.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::mem;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lull_core::host::Event;
use lull_core::{ConversationId, Millis, Timestamp};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::handlers::ErrorHandler;
use crate::engine::Written;
use crate::store::Lacking;
use crate::{DueIndex, Engine, Error};

/// The longest between two looks at the index, which other processes write too.
const POLL: Millis = Millis(100);
/// The pause after a failure, and between rounds of discarding.
const REST: Millis = Millis::seconds(1);
/// Conversations taken on in one look.
const BATCH: usize = 256;
/// Conversations whose timers are dealt with at once. Behind stalled handlers, the rest wait in the store.
const AT_ONCE: usize = 10_000;
/// Duplicates' drops that may wait behind a slow handler.
const PASSING: usize = 1_000;

pub(super) struct Scheduler {
    pub engine: Engine,
    index: Arc<dyn DueIndex>,
    /// Has an entry for as long as the conversation has a task.
    backlogs: Mutex<HashMap<ConversationId, Backlog>>,
    /// How far ahead the last look at the index reached.
    horizon: AtomicU64,
    look_now: Notify,
    room: Arc<Semaphore>,
    stopping: CancellationToken,
    tasks: TaskTracker,
    on_error: ErrorHandler,
}

/// What a conversation's task has yet to do.
#[derive(Default)]
struct Backlog {
    look: bool,
    passing: Vec<Event>,
}

impl Scheduler {
    pub fn new(engine: Engine, index: Arc<dyn DueIndex>, tasks: TaskTracker, on_error: ErrorHandler) -> Self {
        let (backlogs, horizon, look_now, stopping) = Default::default();
        let room = Arc::new(Semaphore::new(AT_ONCE));
        Self { engine, index, backlogs, horizon, look_now, room, stopping, tasks, on_error }
    }

    pub fn start(self: &Arc<Self>) {
        let this = self.clone();
        self.tasks.spawn(async move {
            let forever = async { tokio::join!(this.watch(), this.discard()) };
            this.stopping.run_until_cancelled(forever).await;
        });
    }

    pub fn stop(&self) {
        self.stopping.cancel();
    }

    /// Makes sure that the index is looked at by `due`.
    fn expect(&self, due: Option<Timestamp>) {
        if due.is_some_and(|due| due.0 <= self.horizon.load(Ordering::SeqCst)) {
            self.look_now.notify_one();
        }
    }

    /// Has each conversation's task publish what has just been decided there.
    pub fn deliver(self: &Arc<Self>, written: Vec<Written>) {
        for record in written {
            self.expect(record.due());
            if !record.has_outputs && record.passing.is_empty() {
                continue;
            }
            let mut backlogs = self.backlogs();
            let backlog = backlogs.entry(record.conversation().clone()).or_insert_with_key(|id| {
                self.spawn(id.clone(), None);
                Backlog::default()
            });
            backlog.look |= record.has_outputs;
            let room = PASSING - backlog.passing.len();
            backlog.passing.extend(record.passing.into_iter().take(room));
        }
    }

    async fn watch(self: &Arc<Self>) {
        let clock = self.engine.clock();
        loop {
            let horizon = clock.now() + POLL;
            // A write that lands during the look may be missed by it, and must be able to call for another.
            self.horizon.store(horizon.0, Ordering::SeqCst);
            // Conversations that already have a task may head the list, and must not hide the rest.
            let limit = self.backlogs().len() + BATCH;
            let (listed, next_look) = match self.index.due(horizon, limit).await {
                Ok(listed) if listed.len() == limit => (listed, clock.now()),
                Ok(listed) => (listed, horizon),
                Err(cause) => {
                    (self.on_error)(Error::Store(cause));
                    (Vec::new(), clock.now() + REST)
                }
            };
            tokio::select! {
                biased;
                () = self.start_each(listed, next_look) => {}
                () = self.look_now.notified() => {}
            }
        }
    }

    /// Starts a task for each conversation as it falls due. One whose deadline has moved costs a read.
    async fn start_each(self: &Arc<Self>, listed: Vec<(Timestamp, ConversationId)>, next_look: Timestamp) {
        let clock = self.engine.clock();
        for (due, id) in listed {
            if due > clock.now() {
                clock.sleep(due - clock.now()).await;
            }
            let place = self.room.clone().acquire_owned().await.ok();
            if let Entry::Vacant(entry) = self.backlogs().entry(id) {
                self.spawn(entry.key().clone(), place);
                entry.insert(Backlog { look: true, ..Backlog::default() });
            }
        }
        clock.sleep(next_look - clock.now()).await;
    }

    async fn discard(&self) {
        let clock = self.engine.clock();
        let mut last_round = Timestamp::MAX;
        loop {
            // At the start the policy may be new, and nothing may go by the old one's dates. After the
            // clock has been set back, deadlines may lie far ahead.
            if last_round - clock.now() > REST {
                self.retime().await;
            }
            last_round = clock.now();
            if let Err(cause) = self.index.discard(last_round).await {
                (self.on_error)(Error::Store(cause));
            }
            clock.sleep(REST).await;
        }
    }

    async fn retime(&self) {
        let mut cursor = None;
        loop {
            match self.engine.retime(cursor.clone()).await {
                Ok(None) => return,
                Ok(next) => cursor = next,
                Err(Error::Store(cause)) if cause.is::<Lacking>() => return,
                Err(error) => {
                    (self.on_error)(error);
                    self.engine.clock().sleep(REST).await;
                }
            }
        }
    }

    fn spawn(self: &Arc<Self>, id: ConversationId, place: Option<OwnedSemaphorePermit>) {
        let (this, span) = (self.clone(), self.engine.span(&id));
        self.tasks.spawn(async move {
            this.work(&id).instrument(span).await;
            drop(place);
        });
    }

    async fn work(self: &Arc<Self>, id: &ConversationId) {
        let mut next = None;
        while let Some(Backlog { look, passing }) = self.take_backlog(id) {
            if let Err(error) = self.engine.publish_passing(id, &passing).await {
                (self.on_error)(error);
            }
            if !look {
                continue;
            }
            match Box::pin(self.engine.look(id, None)).await {
                Ok(looked) => {
                    next = looked.next;
                    self.deliver(looked.others);
                }
                // The outbox's lease says when to try again.
                Err(error @ Error::Outlet(_)) => (self.on_error)(error),
                Err(error) => {
                    // The index still lists the conversation. Resting keeps that from becoming a busy loop.
                    (self.on_error)(error);
                    self.stopping.run_until_cancelled(self.engine.clock().sleep(REST)).await;
                }
            }
        }
        self.expect(next);
    }

    /// The work that has piled up. If there is none, the task is over.
    fn take_backlog(&self, id: &ConversationId) -> Option<Backlog> {
        let mut backlogs = self.backlogs();
        let backlog = mem::take(backlogs.get_mut(id)?);
        if backlog.look || !backlog.passing.is_empty() {
            return Some(backlog);
        }
        backlogs.remove(id);
        None
    }

    fn backlogs(&self) -> MutexGuard<'_, HashMap<ConversationId, Backlog>> {
        self.backlogs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
