//! Load, reduce, commit, publish.

mod input;
mod lock;
mod publish;
mod query;
mod tick;
mod write;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use lull_core::host::UsualAgentTime;
use lull_core::{
    ConversationId, EventId, HistoryLine, Millis, Output, Overrides, Policy, Request, Said, Timestamp,
};
use sha2::{Digest, Sha256};
use tracing::Instrument;

pub(crate) use self::input::Written;
use self::lock::Locks;
use crate::record::Snapshot;
use crate::{
    Applied, Cause, Clock, Conversations, Error, Inspection, Meter, Metric, Outlet, Store, SystemClock,
    WaitingPage, Wakeups,
};

/// How long outputs may lie unpublished before someone else looks, in case their writer died.
const BACKSTOP: Millis = Millis::seconds(3);

type PolicyHook = dyn Fn(ConversationId) -> BoxFuture<'static, Result<Overrides, Cause>> + Send + Sync;

/// Runs the reducer against a store, so that nothing accepted is lost whenever the process dies.
///
/// It keeps no state of its own: any number of engines may share a store.
pub struct Engine {
    store: Arc<dyn Store>,
    waker: Waker,
    outlet: Arc<dyn Outlet>,
    policy: Policy,
    policy_hook: Option<Box<PolicyHook>>,
    clock: Arc<dyn Clock>,
    meter: Option<Arc<dyn Meter>>,
    log_salt: Vec<u8>,
    random: Mutex<fastrand::Rng>,
    locks: Locks,
    agent_time: Mutex<UsualAgentTime>,
    /// Outputs that it has published and left in their outbox, for its next write there to clear.
    uncleared: Mutex<VecDeque<EventId>>,
}

/// What has the engine look at a conversation when something is due.
enum Waker {
    /// A queue, on which a wake-up is put before the write that needs it.
    Queue(Arc<dyn Wakeups>),
    /// The store's due index, which is written with the record. Its watcher takes leases under this name.
    Index { holder: u64 },
}

impl Engine {
    /// An engine that is woken by a queue.
    pub fn new(
        store: Arc<dyn Store>,
        wakeups: Arc<dyn Wakeups>,
        outlet: Arc<dyn Outlet>,
        policy: Policy,
    ) -> Self {
        Self { waker: Waker::Queue(wakeups), ..Self::indexed(store, outlet, policy) }
    }

    /// An engine whose owner watches the store's due index.
    pub(crate) fn indexed(store: Arc<dyn Store>, outlet: Arc<dyn Outlet>, policy: Policy) -> Self {
        // Tokens must differ between processes, and fastrand's own seed is only the time and thread.
        let seed = || std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0);
        Self {
            store,
            waker: Waker::Index { holder: seed() },
            outlet,
            policy,
            policy_hook: None,
            clock: Arc::new(SystemClock),
            meter: None,
            log_salt: seed().to_le_bytes().into(),
            random: Mutex::new(fastrand::Rng::with_seed(seed())),
            locks: Locks::default(),
            agent_time: Mutex::default(),
            uncleared: Mutex::default(),
        }
    }

    /// Replaces the system's clock.
    #[must_use]
    pub fn with_clock(self, clock: Arc<dyn Clock>) -> Self {
        Self { clock, ..self }
    }

    /// Makes tokens and retry delays repeatable. No two engines on one store may share a seed.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        let waker = match self.waker {
            Waker::Index { .. } => Waker::Index { holder: seed },
            queue => queue,
        };
        Self { waker, random: Mutex::new(fastrand::Rng::with_seed(seed)), ..self }
    }

    /// Reports what the engine does.
    #[must_use]
    pub fn with_meter(self, meter: Arc<dyn Meter>) -> Self {
        Self { meter: Some(meter), ..self }
    }

    /// Gives a conversation the same log reference in every process that has this salt.
    #[must_use]
    pub fn with_log_salt(self, salt: impl Into<Vec<u8>>) -> Self {
        Self { log_salt: salt.into(), ..self }
    }

    /// Asks for a conversation's policy each time it is touched. Its own `policy` input goes on top.
    #[must_use]
    pub fn with_policy_hook<F, Fut>(self, hook: F) -> Self
    where
        F: Fn(ConversationId) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<Overrides, Cause>> + Send + 'static,
    {
        Self { policy_hook: Some(Box::new(move |id| Box::pin(hook(id)))), ..self }
    }

    /// What the logs call a conversation. Salted, since a phone number's bare hash is soon reversed.
    pub fn log_reference(&self, id: &ConversationId) -> String {
        let digest = Sha256::new().chain_update(&self.log_salt).chain_update(id.as_str()).finalize();
        format!("{:012x}", digest.iter().take(6).fold(0_u64, |number, byte| number << 8 | u64::from(*byte)))
    }

    pub(crate) fn span(&self, id: &ConversationId) -> tracing::Span {
        tracing::error_span!("conversation", conversation = %self.log_reference(id))
    }

    pub(crate) fn clock(&self) -> &dyn Clock {
        &*self.clock
    }

    async fn policy(&self, id: &ConversationId) -> Result<Policy, Error> {
        let Some(hook) = &self.policy_hook else { return Ok(self.policy.clone()) };
        let overrides = hook(id.clone()).await.map_err(Error::PolicyHook)?;
        self.policy.with(&overrides).map_err(|refusal| Error::PolicyHook(refusal.into()))
    }

    async fn load(&self, id: &ConversationId) -> Result<Snapshot, Error> {
        Snapshot::decode(id, self.store.load(id).await.map_err(Error::Store)?)
    }

    fn count(&self, metric: Metric) {
        if let Some(meter) = &self.meter {
            meter.record(metric);
        }
    }

    fn agent_time(&self) -> MutexGuard<'_, UsualAgentTime> {
        self.agent_time.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn draw(&self, below: u64) -> u64 {
        self.random.lock().unwrap_or_else(PoisonError::into_inner).u64(..below.max(1))
    }
}

#[async_trait]
impl Conversations for Engine {
    async fn apply(&self, request: Request) -> Result<Applied, Error> {
        let span = self.span(&request.conversation);
        let apply_and_deliver = async {
            let (applied, written) = self.commit(request).await?;
            self.deliver_each(written).await;
            Ok(applied)
        };
        apply_and_deliver.instrument(span).await
    }

    async fn inspect(&self, id: &ConversationId) -> Result<Inspection, Error> {
        let (state, policy) = self.find(id).await?;
        let log_reference = self.log_reference(state.id());
        Ok(Inspection { view: state.view(self.clock.now(), &policy), log_reference })
    }

    async fn history(&self, id: &ConversationId) -> Result<Vec<HistoryLine>, Error> {
        Ok(self.read_history(id, |_| false).await?.lines())
    }

    async fn brief(&self, output: &mut Output, max_lines: usize) -> Result<Vec<Said>, Error> {
        let transcript =
            self.read_history(&output.conversation_id, |read| read.suffices(output, max_lines)).await?;
        Ok(transcript.brief(output, max_lines))
    }

    async fn waiting(
        &self,
        after: Option<(Timestamp, ConversationId)>,
        limit: usize,
    ) -> Result<WaitingPage, Error> {
        self.list_waiting(after, limit).await
    }

    async fn probe(&self) -> Result<(), Error> {
        self.store.probe().await.map_err(Error::Store)
    }
}
