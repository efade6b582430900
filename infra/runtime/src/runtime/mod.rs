//! The engine as a long-running service.

mod builder;
mod delivery;
mod handlers;
mod scheduler;

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use lull_core::{
    ConversationId, HistoryLine, Incoming, Input, Outgoing, Output, Policy, Request, Said, Status, Takeover,
    Timestamp,
};
use tokio_util::task::TaskTracker;
use tracing::Instrument;

pub use self::builder::Builder;
pub use self::delivery::Delivery;
use self::scheduler::Scheduler;
use crate::{Applied, Conversations, DueIndex, Error, Inspection, WaitingPage};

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

    /// Says something that answers no turn. Each part comes back as a `send`.
    pub async fn send(&self, conversation: &str, outgoing: Outgoing) -> Result<Status, Error> {
        self.input(conversation, Input::Send(outgoing)).await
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
    async fn apply(&self, request: Request) -> Result<Applied, Error> {
        let scheduler = self.scheduler()?;
        let span = scheduler.engine.span(&request.conversation);
        let (applied, written) = scheduler.engine.commit(request).instrument(span).await?;
        scheduler.deliver(written);
        Ok(applied)
    }

    async fn history(&self, id: &ConversationId) -> Result<Vec<HistoryLine>, Error> {
        self.scheduler()?.engine.history(id).await
    }

    async fn brief(&self, output: &mut Output, max_lines: usize) -> Result<Vec<Said>, Error> {
        self.scheduler()?.engine.brief(output, max_lines).await
    }

    async fn waiting(
        &self,
        after: Option<(Timestamp, ConversationId)>,
        limit: usize,
    ) -> Result<WaitingPage, Error> {
        self.scheduler()?.engine.waiting(after, limit).await
    }

    async fn inspect(&self, id: &ConversationId) -> Result<Inspection, Error> {
        self.scheduler()?.engine.inspect(id).await
    }

    async fn probe(&self) -> Result<(), Error> {
        self.scheduler()?.engine.probe().await
    }
}
