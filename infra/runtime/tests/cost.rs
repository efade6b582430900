//! What a burst is billed for on AWS: calls to the ports, and the size of each write.
//!
//! These are exact. If a change moves one, `tests/bench` says what that does to the bill.

use std::mem;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use lull_runtime::core::{
    ConversationId, Delivered, EventId, Incoming, Input, Millis, Output, Policy, Reply, Request, Timestamp,
};
use lull_runtime::{
    Cause, Clock, Conversations, Engine, Item, MemoryStore, Outlet, Saved, Stamp, Store, Timers, TokioClock,
    Wakeup, Wakeups, async_trait,
};
use tokio::sync::mpsc;

use self::Call::{Arm, Load, Publish, Save};

const CONVERSATION: &str = "whatsapp:+15550000000";
/// Of 40 characters each.
const TEXTS: [&str; 6] = [
    "hello, I wanted to ask about your advert",
    "is that flat downtown still up for rent?",
    "we are two adults with one very calm dog",
    "could somebody show us round on Friday 9",
    "any time after lunch would suit me best.",
    "oh, and does the price include heating??",
];
/// What DynamoDB counts beside the body: the key, three numbers and the attributes' names.
const ATTRIBUTES: usize = CONVERSATION.len() + 29;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    Load,
    /// An item of this many KB, which is how writes are billed.
    Save(usize),
    Arm,
    Publish,
}

#[derive(Default)]
struct Log {
    calls: Vec<Call>,
    largest: usize,
    last_output: Option<EventId>,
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
        let size = ATTRIBUTES + item.body.len();
        self.log(|log| {
            log.calls.push(Save(size.div_ceil(1024)));
            log.largest = log.largest.max(size);
        });
        self.store.save(id, expected, item, timers).await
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
            log.last_output = outputs.last().map(|output| output.id.clone());
        });
        Ok(())
    }
}

struct Chat {
    engine: Arc<Engine>,
    ports: Arc<Ports>,
    sent: usize,
}

impl Chat {
    fn new(policy: &str) -> Self {
        let (queue, mut wakeups) = mpsc::unbounded_channel::<Wakeup>();
        let ports = Arc::new(Ports { store: MemoryStore::default(), queue, log: Mutex::default() });
        let clock = TokioClock::starting_at(Timestamp(1_800_000_000_000));
        let policy = Policy::parse(policy).expect("a valid policy");
        let engine = Engine::new(ports.clone(), ports.clone(), ports.clone(), policy);
        let engine = Arc::new(engine.with_clock(Arc::new(clock)).with_seed(1));

        let ticker = engine.clone();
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
        Self { engine, ports, sent: 0 }
    }

    /// With its dedupe window full.
    async fn long(policy: &str) -> Self {
        let mut chat = Self::new(policy);
        for _ in 0..Policy::default().dedupe_window {
            chat.write().await;
            chat.wait(300_000).await;
        }
        chat.largest_item();
        chat
    }

    async fn submit(&self, input: Input) -> Vec<Call> {
        let conversation = CONVERSATION.parse().expect("a valid id");
        self.engine.submit(Request { conversation, input }).await.expect("an accepted input");
        self.calls()
    }

    async fn write(&mut self) -> Vec<Call> {
        self.sent += 1;
        self.submit(self.last_message()).await
    }

    /// Its id has 62 characters, like WhatsApp's.
    fn last_message(&self) -> Input {
        let mut random = fastrand::Rng::with_seed(self.sent as u64);
        let id: String = (0..56).map(|_| random.alphanumeric()).collect();
        Incoming::new(format!("wamid.{id}"), TEXTS[self.sent % TEXTS.len()]).into()
    }

    fn last_output(&self) -> EventId {
        self.ports.log(|log| log.last_output.clone()).expect("an output")
    }

    async fn wait(&self, millis: u64) -> Vec<Call> {
        tokio::time::sleep(Duration::from_millis(millis)).await;
        self.calls()
    }

    fn calls(&self) -> Vec<Call> {
        self.ports.log(|log| mem::take(&mut log.calls))
    }

    /// In bytes, since the last time of asking.
    fn largest_item(&self) -> usize {
        self.ports.log(|log| mem::take(&mut log.largest))
    }
}

#[tokio::test(start_paused = true)]
async fn a_lone_message_takes_one_wakeup_and_three_writes() {
    let mut chat = Chat::new("{}");
    assert_eq!(chat.write().await, [Load, Arm, Save(1)]);
    assert_eq!(chat.wait(3_600_000).await, [Load, Save(1), Publish, Save(1)]);
}

#[tokio::test(start_paused = true)]
async fn a_burst_takes_two_calls_a_later_message_and_two_wakeups_in_all() {
    let mut chat = Chat::long("{}").await;
    assert_eq!(chat.write().await, [Load, Arm, Save(2)]);
    for _ in 0..3 {
        assert_eq!(chat.wait(700).await, []);
        assert_eq!(chat.write().await, [Load, Save(2)]);
    }
    assert_eq!(chat.wait(3_600_000).await, [Load, Arm, Load, Save(2), Publish, Save(2)]);
}

#[tokio::test(start_paused = true)]
async fn a_deadline_that_moved_by_under_a_second_takes_no_second_wakeup() {
    let mut chat = Chat::new("{}");
    chat.write().await;
    chat.wait(700).await;
    chat.write().await;
    assert_eq!(chat.wait(3_600_000).await, [Load, Load, Save(1), Publish, Save(1)]);
}

#[tokio::test(start_paused = true)]
async fn a_redelivery_takes_no_write() {
    let mut chat = Chat::new("{}");
    chat.write().await;
    assert_eq!(chat.submit(chat.last_message()).await, [Load, Publish]);
}

#[tokio::test(start_paused = true)]
async fn the_largest_item_of_a_burst_by_its_length() {
    let mut chat = Chat::long("{}").await;
    let mut sizes = Vec::new();
    for length in 1..=6 {
        for _ in 0..length {
            chat.write().await;
            chat.wait(700).await;
        }
        chat.wait(60_000).await;
        sizes.push(chat.largest_item());
    }
    assert_eq!(sizes, [1582, 1701, 1812, 1920, 2032, 2148]);
}

#[tokio::test(start_paused = true)]
async fn a_reply_of_one_part() {
    let mut chat = Chat::new(r#"{"reply": {}}"#);
    chat.write().await;
    assert_eq!(chat.wait(6_000).await, [Load, Arm, Save(1), Publish, Save(1)]);

    let reply = Reply::new(chat.last_output(), [TEXTS[0]]);
    assert_eq!(chat.submit(Input::Reply(reply)).await, [Load, Arm, Save(1), Publish, Save(1)]);
    let delivered = Delivered { event_id: chat.last_output(), error: None };
    assert_eq!(chat.submit(Input::Delivered(delivered)).await, [Load, Save(1)]);
    assert_eq!(chat.wait(3_600_000).await, [Load, Load]);
}
