//! One conversation on an engine whose clock, queue and bus the test works by hand.

use std::mem;
use std::sync::{Arc, Mutex, MutexGuard};

use lull_runtime::core::{ConversationId, Input, Millis, Output, Policy, Request, Status, Timestamp};
use lull_runtime::{
    Cause, Clock, Conversations, Engine, Error, Item, MemoryStore, Outlet, Rejected, Store, Wakeup, Wakeups,
    async_trait,
};
use serde_json::{Value, json};

#[derive(Default)]
pub struct Outside {
    pub now: Timestamp,
    pub queue: Vec<Wakeup>,
    pub bus: Vec<Output>,
    pub bus_is_down: bool,
    /// The bus refuses for good any output that holds this.
    pub poison: Option<&'static str>,
    /// Passes just after the next look at the clock.
    pub stall: Millis,
}

#[derive(Default)]
struct Ports(Mutex<Outside>);

pub struct Rig {
    pub id: ConversationId,
    pub engine: Engine,
    pub store: MemoryStore,
    ports: Arc<Ports>,
}

impl Rig {
    pub fn new(id: &str, policy: Policy) -> Self {
        let outside = Outside { now: Timestamp(1_800_000_000_000), ..Outside::default() };
        let (store, ports) = (MemoryStore::default(), Arc::new(Ports(Mutex::new(outside))));
        let engine = Engine::new(Arc::new(store.clone()), ports.clone(), ports.clone(), policy);
        Self { id: id.parse().unwrap(), engine: engine.with_clock(ports.clone()).with_seed(1), store, ports }
    }

    pub fn outside(&self) -> MutexGuard<'_, Outside> {
        self.ports.0.lock().unwrap()
    }

    pub async fn item(&self) -> Item {
        self.store.load(&self.id).await.unwrap().unwrap()
    }

    pub async fn submit(&self, input: impl Into<Input>) -> Result<Status, Error> {
        self.engine.submit(Request { conversation: self.id.clone(), input: input.into() }).await
    }

    pub async fn post(&self, kind: &str, mut body: Value) -> Status {
        body["conversationId"] = json!(self.id);
        let request = Request::parse(kind.parse().unwrap(), body.to_string().as_bytes()).unwrap();
        self.engine.submit(request).await.unwrap()
    }

    /// An input about the latest output of a type.
    pub async fn answer(&self, output: &str, kind: &str, mut body: Value) -> Status {
        body["eventId"] = json!(self.published(output).last().unwrap().id);
        self.post(kind, body).await
    }

    pub async fn waiting(&self) -> Value {
        json!(self.engine.waiting(None, 10).await.unwrap().conversations)
    }

    pub fn published(&self, kind: &str) -> Vec<Output> {
        self.outside().bus.iter().filter(|output| output.body.kind().name() == kind).cloned().collect()
    }

    /// Lets time pass. Every wake-up that falls due must succeed.
    pub async fn wait(&self, duration: Millis) {
        let until = self.outside().now + duration;
        while let Some(wakeup) = self.next_wakeup(until) {
            self.engine.tick(&wakeup).await.unwrap();
        }
        self.outside().now = until;
    }

    fn next_wakeup(&self, until: Timestamp) -> Option<Wakeup> {
        let mut outside = self.outside();
        outside.queue.sort_by_key(|wakeup| wakeup.due);
        let due = outside.queue.first().map(|wakeup| wakeup.due).filter(|due| *due <= until)?;
        outside.now = outside.now.max(due);
        Some(outside.queue.remove(0))
    }
}

impl Clock for Ports {
    fn now(&self) -> Timestamp {
        let mut outside = self.0.lock().unwrap();
        let later = outside.now + mem::take(&mut outside.stall);
        mem::replace(&mut outside.now, later)
    }
}

#[async_trait]
impl Wakeups for Ports {
    async fn arm(&self, wakeup: &Wakeup) -> Result<(), Cause> {
        self.0.lock().unwrap().queue.push(wakeup.clone());
        Ok(())
    }
}

#[async_trait]
impl Outlet for Ports {
    async fn publish(&self, outputs: &[Output]) -> Result<(), Cause> {
        let mut outside = self.0.lock().unwrap();
        if outside.bus_is_down {
            return Err("the bus is down".into());
        }
        let is_poisoned =
            |output: &Output| outside.poison.is_some_and(|poison| json!(output).to_string().contains(poison));
        let (refused, taken): (Vec<_>, Vec<_>) = outputs.iter().cloned().partition(is_poisoned);
        outside.bus.extend(taken);
        let outputs: Vec<_> = refused.into_iter().map(|output| output.id).collect();
        if outputs.is_empty() {
            Ok(())
        } else {
            Err(Rejected { outputs, error: "MalformedDetail".into() }.into())
        }
    }
}
