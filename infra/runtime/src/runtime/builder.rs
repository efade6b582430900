//! Describing a runtime.

use std::sync::Arc;

use lull_core::{Body, ConversationId, Dropped, Overrides, Policy, Turn};
use tokio_util::task::TaskTracker;

use super::handlers::{ErrorHandler, Handler, Handlers};
use super::scheduler::Scheduler;
use super::{Delivery, Runtime};
use crate::clock::SteadyClock;
use crate::{Cause, Clock, DueIndex, Engine, Error, Meter, Outlet};

type MakeOutlet = Box<dyn FnOnce(Runtime) -> Arc<dyn Outlet> + Send>;

/// Describes a [`Runtime`].
///
/// Handlers run in the order that they were added. An output leaves the store only after they have
/// all returned, so one that a crash cut short runs again. One that fails or panics does not: its error
/// goes to [`on_error`](Self::on_error).
#[must_use = "nothing runs until start is called"]
pub struct Builder {
    store: Arc<dyn DueIndex>,
    policy: Policy,
    settings: Vec<Box<dyn FnOnce(Engine) -> Engine + Send>>,
    outlet: Option<MakeOutlet>,
    handlers: Vec<Handler>,
    on_error: ErrorHandler,
}

impl Builder {
    pub(super) fn new(store: Arc<dyn DueIndex>, policy: Policy) -> Self {
        let on_error =
            Arc::new(|error: Error| tracing::error!(error = %error.chain(), "background work failed"));
        Self { store, policy, settings: Vec::new(), outlet: None, handlers: Vec::new(), on_error }
    }

    /// Replaces the system's clock.
    pub fn clock(mut self, clock: impl Clock) -> Self {
        self.settings.push(Box::new(|engine| engine.with_clock(Arc::new(clock))));
        self
    }

    /// Makes tokens and retry delays repeatable. No two runtimes on one store may share a seed.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.push(Box::new(move |engine| engine.with_seed(seed)));
        self
    }

    /// Reports what the engine does.
    pub fn meter(mut self, meter: Arc<dyn Meter>) -> Self {
        self.settings.push(Box::new(|engine| engine.with_meter(meter)));
        self
    }

    /// Asks for a conversation's policy each time it is touched.
    ///
    /// ```
    /// # use lull_runtime::core::{Millis, Overrides, Policy};
    /// # use lull_runtime::{MemoryStore, Runtime};
    /// let builder = Runtime::builder(MemoryStore::default(), Policy::default()).policy_for(|id| async move {
    ///     let slow = id.as_str().starts_with("sms:");
    ///     Ok(Overrides { quiet_ms: slow.then_some(Millis::seconds(10)), ..Overrides::default() })
    /// });
    /// ```
    pub fn policy_for<F, Fut>(mut self, hook: F) -> Self
    where
        F: Fn(ConversationId) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<Overrides, Cause>> + Send + 'static,
    {
        self.settings.push(Box::new(|engine| engine.with_policy_hook(hook)));
        self
    }

    /// Receives each turn.
    pub fn on_turn<F, Fut>(self, handler: F) -> Self
    where
        F: Fn(Delivery, Turn) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<(), Cause>> + Send + 'static,
    {
        self.on(|body| if let Body::Turn(turn) = body { Some(turn.clone()) } else { None }, handler)
    }

    /// Receives each message that will be in no turn.
    pub fn on_drop<F, Fut>(self, handler: F) -> Self
    where
        F: Fn(Delivery, Dropped) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<(), Cause>> + Send + 'static,
    {
        self.on(|body| if let Body::Drop(dropped) = body { Some(dropped.clone()) } else { None }, handler)
    }

    /// Receives every output, of whatever type.
    pub fn on_output<F, Fut>(self, handler: F) -> Self
    where
        F: Fn(Delivery, Body) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<(), Cause>> + Send + 'static,
    {
        self.on(|body| Some(body.clone()), handler)
    }

    fn on<T: 'static, Fut>(
        mut self,
        pick: fn(&Body) -> Option<T>,
        handler: impl Fn(Delivery, T) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = Result<(), Cause>> + Send + 'static,
    {
        self.handlers.push(Box::new(move |runtime, output| {
            let picked = pick(&output.body)?;
            Some(Box::pin(handler(Delivery::new(runtime, output), picked)))
        }));
        self
    }

    /// Receives what fails in the background: handlers, and timers that will be retried. By default it is logged.
    pub fn on_error(self, handler: impl Fn(Error) + Send + Sync + 'static) -> Self {
        Self { on_error: Arc::new(handler), ..self }
    }

    /// Publishes outputs to an outlet, ahead of any handlers. Unlike a handler, it is retried until it succeeds.
    pub fn outlet<O: Outlet>(self, make: impl FnOnce(Runtime) -> O + Send + 'static) -> Self {
        Self { outlet: Some(Box::new(|runtime| Arc::new(make(runtime)))), ..self }
    }

    /// Starts the runtime, with whatever deadlines the store already holds.
    ///
    /// # Panics
    ///
    /// Outside a Tokio runtime.
    pub fn start(self) -> Runtime {
        let Self { store, policy, settings, outlet, handlers, on_error } = self;
        let tasks = TaskTracker::new();
        let scheduler = Arc::new_cyclic(|scheduler| {
            let runtime = Runtime { scheduler: scheduler.clone(), tasks: tasks.clone() };
            let outlet = outlet.map(|make| make(runtime.clone()));
            let handlers = Handlers { runtime, outlet, handlers, on_error: on_error.clone() };
            let engine = Engine::indexed(store.clone(), Arc::new(handlers), policy);
            let engine = engine.with_clock(Arc::new(SteadyClock::default()));
            let engine = settings.into_iter().fold(engine, |engine, setting| setting(engine));
            Scheduler::new(engine, store, tasks.clone(), on_error)
        });
        scheduler.start();
        Runtime { scheduler: Arc::downgrade(&scheduler), tasks }
    }
}
