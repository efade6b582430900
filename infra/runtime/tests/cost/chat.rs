//! One conversation on an engine whose ports keep a list of their calls.

use std::mem;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use lull_runtime::core::host::Duties;
use lull_runtime::core::{
    ConversationId, EventId, Incoming, Input, Millis, Output, Policy, Request, Timestamp,
};
use lull_runtime::{
    Cause, Clock, Conversations, Engine, Item, MemoryStore, Outlet, Page, Saved, Stamp, Store, Timers,
    TokioClock, Wakeup, Wakeups, async_trait,
};
use serde_json::json;
use tokio::sync::mpsc;

use self::Call::{Arm, File, Load, Publish, Recall, Save};

/// Of 40 characters each.
pub const TEXTS: [&str; 6] = [
    "hello, I wanted to ask about your advert",
    "is that flat downtown still up for rent?",
    "we are two adults with one very calm dog",
    "could somebody show us round on Friday 9",
    "any time after lunch would suit me best.",
    "oh, and does the price include heating??",
];
/// What DynamoDB counts beside the body and the key: three numbers and the attributes' names.
const ATTRIBUTES: usize = 29;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Load,
    /// An item of this many KB, which is how writes are billed.
    Save(usize),
    Arm,
    Publish,
    /// A page of history of this many KB is written.
    File(usize),
    /// Pages of history are read.
    Recall,
}

#[derive(Default)]
struct Log {
    calls: Vec<Call>,
    largest: usize,
    last_output: Option<Output>,
}

struct Ports {
    store: MemoryStore,
    queue: mpsc::UnboundedSender<Wakeup>,
    log: Mutex<Log>,
}

impl Ports {
    fn log<T>(&self, note: impl FnOnce(&mut Log) -> T) -> T {
        note(&mut self.log.lock().expect("no test has panicked"))
    }
}

#[async_trait]
impl Store for Ports {
    async fn load(&self, id: &ConversationId) -> Result<Option<Item>, Cause> {
        self.log(|log| log.calls.push(Load));
        self.store.load(id).await
    }

    async fn save(
        &self,
        id: &ConversationId,
        expected: Option<Stamp>,
        item: &Item,
        timers: Timers,
    ) -> Result<Saved, Cause> {
        let size = ATTRIBUTES + id.as_str().len() + item.body.len();
        self.log(|log| {
            log.calls.push(Save(size.div_ceil(1024)));
            log.largest = log.largest.max(size);
        });
        self.store.save(id, expected, item, timers).await
    }

    async fn put_page(&self, id: &ConversationId, page: &Page, discard_at: Timestamp) -> Result<(), Cause> {
        self.log(|log| {
            log.calls.push(File((ATTRIBUTES + id.as_str().len() + page.body.len()).div_ceil(1024)))
        });
        self.store.put_page(id, page, discard_at).await
    }

    async fn pages(&self, id: &ConversationId, below: u64, limit: usize) -> Result<Vec<Page>, Cause> {
        self.log(|log| log.calls.push(Recall));
        self.store.pages(id, below, limit).await
    }
}

#[async_trait]
impl Wakeups for Ports {
    async fn arm(&self, wakeup: &Wakeup) -> Result<(), Cause> {
        self.log(|log| log.calls.push(Arm));
        Ok(self.queue.send(wakeup.clone())?)
    }
}

#[async_trait]
impl Outlet for Ports {
    async fn publish(&self, outputs: &[Output]) -> Result<(), Cause> {
        self.log(|log| {
            log.calls.push(Publish);
            log.last_output = outputs.last().cloned();
        });
        Ok(())
    }
}

/// The function that an input reaches.
#[derive(Clone, Copy)]
pub enum Function {
    Ingest,
    Relay,
}

pub struct Chat {
    /// As on AWS, each function has its own.
    engines: [Engine; 2],
    ports: Arc<Ports>,
    has_provider: bool,
    sent: usize,
}

impl Chat {
    pub fn new(policy: &str, duties: Duties) -> Self {
        let (queue, mut wakeups) = mpsc::unbounded_channel::<Wakeup>();
        let ports = Arc::new(Ports { store: MemoryStore::default(), queue, log: Mutex::default() });
        let clock = TokioClock::starting_at(Timestamp(1_800_000_000_000));
        let policy = Policy::parse(policy).expect("a valid policy").with_relay(duties);
        let [ticker, engines @ ..] = [1, 2, 3].map(|seed| {
            let engine = Engine::new(ports.clone(), ports.clone(), ports.clone(), policy.clone());
            engine.with_clock(Arc::new(clock)).with_seed(seed)
        });

        let ticker = Arc::new(ticker);
        tokio::spawn(async move {
            while let Some(wakeup) = wakeups.recv().await {
                let engine = ticker.clone();
                tokio::spawn(async move {
                    // As in SQS, a delay is whole seconds.
                    clock.sleep(Millis::seconds((wakeup.due - clock.now()).0 / 1_000)).await;
                    engine.tick(&wakeup).await.expect("the ports never fail");
                });
            }
        });
        Self { engines, ports, has_provider: duties.providers, sent: 0 }
    }

    /// Goes through `exchange` until the dedupe window is full, and with it all else that has a bound.
    pub async fn age(&mut self, exchange: impl AsyncFn(&mut Self)) {
        for _ in 0..Policy::default().dedupe_window {
            exchange(self).await;
            self.wait(300_000).await;
        }
        self.largest_item();
    }

    pub async fn submit(&self, to: Function, input: impl Into<Input>) -> Vec<Call> {
        let id = match self.has_provider {
            true => "whatsapp:106540352242922:US.13491208655302741918",
            false => "whatsapp:+15550000000",
        };
        let request = Request { conversation: id.parse().expect("a valid id"), input: input.into() };
        self.engines[to as usize].submit(request).await.expect("an accepted input");
        self.calls()
    }

    /// Reads the history, as the relay does before it calls the agent.
    pub async fn brief(&self) -> Vec<Call> {
        let mut turn = self.ports.log(|log| log.last_output.clone()).expect("a turn");
        self.engines[Function::Relay as usize].brief(&mut turn, 100).await.expect("a history");
        self.calls()
    }

    pub async fn write(&mut self) -> Vec<Call> {
        self.sent += 1;
        self.submit(Function::Ingest, self.last_message()).await
    }

    /// With a provider, it has all that WhatsApp's webhook gives a text.
    pub fn last_message(&self) -> Incoming {
        let message = Incoming::new(self.provider_id(0), TEXTS[self.sent % TEXTS.len()]);
        if !self.has_provider {
            return message;
        }
        let json = |value: serde_json::Value| value.try_into().ok();
        Incoming {
            author: json(
                json!({ "id": "US.13491208655302741918", "phone": "12025550143", "name": "Customer" }),
            ),
            metadata: json(json!({ "type": "text" })),
            route: json(json!({ "via": "whatsapp", "from": "106540352242922", "to": "12025550143" })),
            alias: "whatsapp:106540352242922:12025550143".parse().ok(),
            ..message
        }
    }

    /// Of the last message, or from 1 of a part of its answer. It has 62 characters, like WhatsApp's.
    pub fn provider_id(&self, part: usize) -> String {
        let mut random = fastrand::Rng::with_seed((10 * self.sent + part) as u64);
        "wamid.".chars().chain((0..56).map(|_| random.alphanumeric())).collect()
    }

    pub fn last_output(&self) -> EventId {
        self.ports.log(|log| log.last_output.clone()).expect("an output").id
    }

    pub async fn wait(&self, millis: u64) -> Vec<Call> {
        tokio::time::sleep(Duration::from_millis(millis)).await;
        self.calls()
    }

    fn calls(&self) -> Vec<Call> {
        self.ports.log(|log| mem::take(&mut log.calls))
    }

    /// In bytes, since the last time of asking.
    pub fn largest_item(&self) -> usize {
        self.ports.log(|log| mem::take(&mut log.largest))
    }
}
