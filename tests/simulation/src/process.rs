//! A process: its own clock, its own end of the network, and its own death.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;

use lull_core::{Millis, Timestamp};
use lull_runtime::{Cause, Clock, Engine, Meter, Metric, Stamp, Wakeup, async_trait};

use crate::judge::ensure;
use crate::world::World;
use crate::{Fault, Service, Shared};

#[derive(Clone)]
pub struct Process {
    pub world: Arc<World>,
    /// Also its engine's seed.
    pub id: u64,
    /// Of the wake-up that it was started for.
    pub tag: Option<Stamp>,
    pub life: Arc<Life>,
    /// It only reads, for the judge, and meets no weather.
    pub is_observer: bool,
    born: Timestamp,
    skew: i64,
}

#[derive(Default)]
pub struct Life {
    over: AtomicBool,
    /// Used only to take out [`ArmBeforeCommit`](crate::Safeguard::ArmBeforeCommit).
    pub held_back: Shared<Option<Wakeup>>,
}

impl Process {
    pub fn start(world: &Arc<World>, tag: Option<Stamp>) -> Self {
        let most = world.story.weather.skew.0;
        let skew = world.number(0..=2 * most).cast_signed() - most.cast_signed();
        Self { id: world.number(0..=u64::MAX), tag, is_observer: false, skew, ..Self::observer(world) }
    }

    pub fn observer(world: &Arc<World>) -> Self {
        let (life, born) = (Arc::default(), world.now());
        Self { world: world.clone(), id: 0, tag: None, life, is_observer: true, born, skew: 0 }
    }

    pub fn engine(&self) -> Engine {
        let this = Arc::new(self.clone());
        let engine = Engine::new(this.clone(), this.clone(), this.clone(), self.world.story.policy.clone());
        engine.with_meter(this.clone()).with_clock(this).with_seed(self.id)
    }

    pub fn is_dead(&self) -> bool {
        self.life.over.load(Ordering::Relaxed) || self.world.was_down(Service::Lull, self.born)
    }

    pub fn kill(&self) {
        self.life.over.store(true, Ordering::Relaxed);
    }

    /// The result of the work, unless the process dies first.
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        poll_fn(|context| match work.as_mut().poll(context) {
            _ if self.is_dead() => Poll::Ready(None),
            poll => poll.map(Some),
        })
        .await
    }

    /// A call to a service, with all that can go wrong on the way there and back.
    pub async fn call<T>(&self, effect: impl FnOnce(&Self) -> T + Send + 'static) -> Result<T, Cause> {
        let world = &self.world;
        self.travel().await;
        self.crash_on(Fault::CrashBefore).await;
        if world.strikes(Fault::Throttle) {
            return Err("throttled".into());
        }
        if world.strikes(Fault::LateEffect) {
            let this = self.clone();
            world.agenda.spawn(async move {
                this.world.hold_up(Millis::seconds(20)).await;
                effect(&this);
            });
            return Err("timed out".into());
        }
        let answer = effect(self);
        self.crash_on(Fault::CrashAfter).await;
        self.travel().await;
        if world.strikes(Fault::LostAnswer) { Err("connection reset".into()) } else { Ok(answer) }
    }

    async fn travel(&self) {
        let world = &self.world;
        if world.strikes(Fault::Stall) {
            world.hold_up(Millis::seconds(45)).await;
        }
        let (shortest, longest) = world.story.weather.latency;
        self.sleep(Millis(world.number(shortest.0..=longest.0))).await;
    }

    async fn crash_on(&self, fault: Fault) {
        if self.world.strikes(fault) {
            self.kill();
            pending().await
        }
    }
}

#[async_trait]
impl Clock for Process {
    fn now(&self) -> Timestamp {
        Timestamp(self.world.now().0.saturating_add_signed(self.skew))
    }

    async fn sleep(&self, duration: Millis) {
        self.world.agenda.sleep(duration).await;
        if self.is_dead() {
            pending().await
        }
    }
}

impl Meter for Process {
    fn record(&self, metric: Metric) {
        if let Metric::Late(late) = metric {
            let (now, mut log) = (self.world.now(), self.world.log.lock());
            let in_time = now <= log.allowance(Timestamp(now.0 - late.0));
            log.note(ensure(in_time, "a timer was left to a later wake-up"));
        }
    }
}
