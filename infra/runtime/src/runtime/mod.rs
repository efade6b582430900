//! The engine as a long-running service.

mod builder;
mod handlers;
mod scheduler;

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use lull_core::{ConversationId, Incoming, Input, Policy, Request, Status, Takeover};
use tokio_util::task::TaskTracker;
use tracing::Instrument;

pub use self::builder::Builder;
pub use self::handlers::Delivery;
use self::scheduler::Scheduler;
use crate::{Conversations, DueIndex, Error, Inspection};

/// A handle on a running lull. Clone it freely; it runs until [`stop`](Self::stop).
///
/// An input returns once it is stored. Outputs are delivered in the background: in order within a
/// conversation, and independently of all others.
#[derive(Clone)]
pub struct Runtime {
    /// Only its tasks own the scheduler, so a handler may keep a handle without keeping the store open.
    scheduler: Weak<Scheduler>,
    tasks: TaskTracker,
}

impl Runtime {
    /// Starts describing a runtime over this store.
    pub fn builder(store: impl DueIndex, policy: Policy) -> Builder {
        Builder::new(Arc::new(store), policy)
    }

    /// Takes a message from the person.
    pub async fn ingest(&self, conversation: &str, message: Incoming) -> Result<Status, Error> {
        self.input(conversation, Input::Message(message)).await
    }

    /// Holds an open turn open while the person composes.
    pub async fn typing(&self, conversation: &str) -> Result<Status, Error> {
        self.input(conversation, Input::Typing).await
    }

    /// Silences the bot for the policy's `takeoverTtlMs`.
    pub async fn takeover(&self, conversation: &str) -> Result<Status, Error> {
        self.input(conversation, Input::Takeover(Takeover::default())).await
    }

    /// Ends a takeover, if there is one.
    pub async fn release(&self, conversation: &str) -> Result<Status, Error> {
        self.input(conversation, Input::Release).await
    }

    /// Applies any input.
    pub async fn input(&self, conversation: &str, input: Input) -> Result<Status, Error> {
        self.submit(Request { conversation: conversation.parse()?, input }).await
    }

    /// Stops firing timers, and waits for the handlers that are running, so do not await it inside one.
    ///
    /// Deadlines and undelivered outputs stay in the store, and resume at the next start.
    pub async fn stop(&self) {
        if let Some(scheduler) = self.scheduler.upgrade() {
            scheduler.stop();
        }
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn scheduler(&self) -> Result<Arc<Scheduler>, Error> {
        self.scheduler.upgrade().ok_or(Error::Stopped)
    }
}

#[async_trait]
impl Conversations for Runtime {
    async fn submit(&self, request: Request) -> Result<Status, Error> {
        let scheduler = self.scheduler()?;
        let span = scheduler.engine.span(&request.conversation);
        let applied = scheduler.engine.apply(request).instrument(span).await?;
        scheduler.expect(applied.due());
        if applied.has_outputs || !applied.passing.is_empty() {
            scheduler.deliver(applied.conversation().clone(), applied.has_outputs, applied.passing);
        }
        Ok(applied.status)
    }

    async fn inspect(&self, id: &ConversationId) -> Result<Inspection, Error> {
        self.scheduler()?.engine.inspect(id).await
    }

    async fn probe(&self) -> Result<(), Error> {
        self.scheduler()?.engine.probe().await
    }
}
