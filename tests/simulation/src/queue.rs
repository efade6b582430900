//! The queue of wake-ups: SQS, with EventBridge Scheduler in front of it for long waits.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lull_core::Millis;
use lull_runtime::{Cause, Clock, Wakeup, Wakeups, async_trait};

use crate::agenda::START;
use crate::judge::ensure;
use crate::process::Process;
use crate::world::World;
use crate::{Fault, Safeguard};

const LONGEST_DELAY: Millis = Millis::minutes(15);
const LONGEST_QUEUED: Millis = Millis::minutes(30);
const VISIBILITY: Millis = Millis::seconds(30);
/// Failed receives before the dead-letter queue.
const RECEIVES: u32 = 3;
/// So many wake-ups at once end the run, before they fill the machine's memory.
const SWARM: u64 = 10_000;

#[async_trait]
impl Wakeups for Process {
    async fn arm(&self, wakeup: &Wakeup) -> Result<(), Cause> {
        if self.world.story.without == Some(Safeguard::ArmBeforeCommit) && self.tag != Some(wakeup.tag) {
            *self.life.held_back.lock() = Some(wakeup.clone());
            return Ok(());
        }
        self.send(wakeup.clone()).await
    }
}

impl Process {
    pub async fn send_held_back(&self) {
        let Some(wakeup) = self.life.held_back.lock().take() else { return };
        while self.send(wakeup.clone()).await.is_err() {}
    }

    async fn send(&self, wakeup: Wakeup) -> Result<(), Cause> {
        self.world.tally.lock().wakeups += 1;
        self.call(move |this| {
            let delay = match wakeup.due - this.now() {
                wait if wait <= LONGEST_QUEUED => Millis::seconds(wait.0 / 1_000).min(LONGEST_DELAY),
                // A schedule is only good to the minute, so it is set early and the queue does the rest.
                wait => Millis(wait.0 - this.world.number(120_000..=180_000)),
            };
            this.world.agenda.spawn(carry(this.world.clone(), wakeup, delay));
        })
        .await
    }
}

struct Message {
    wakeup: Wakeup,
    acknowledged: AtomicBool,
}

/// A queue message, from its sending to its acknowledgement.
async fn carry(world: Arc<World>, wakeup: Wakeup, mut delay: Millis) {
    world.trace(format_args!("queued for {}: {wakeup:?}", (wakeup.due - START).0));
    *world.in_flight.lock() += 1;
    let in_flight = *world.in_flight.lock();
    world.tally.lock().note_in_flight(in_flight);
    world.log.lock().note(ensure(in_flight <= SWARM, "wake-ups multiplied"));

    let message = Arc::new(Message { wakeup, acknowledged: AtomicBool::new(false) });
    if world.strikes(Fault::Early) {
        delay = Millis(world.number(0..=delay.0));
    }
    world.agenda.sleep(delay).await;
    if world.strikes(Fault::Late) {
        world.suffer(world.a_while(Millis::minutes(3))).await;
    }
    for (fault, longest) in [(Fault::Duplicate, Millis(300)), (Fault::Straggler, Millis::days(9))] {
        if world.strikes(fault) {
            let (copy, message) = (world.clone(), message.clone());
            world.agenda.spawn(async move {
                copy.agenda.sleep(copy.a_while(longest)).await;
                receive(&copy, &message).await;
            });
        }
    }
    for receives in 0.. {
        if receives > 0 && receives % RECEIVES == 0 || world.strikes(Fault::DeadLetter) {
            world.suffer(world.a_while(Millis::minutes(120))).await;
        }
        if !message.acknowledged.load(Ordering::Relaxed) {
            receive(&world, &message).await;
        }
        if message.acknowledged.load(Ordering::Relaxed) {
            break;
        }
        world.suffer(VISIBILITY).await;
    }
    *world.in_flight.lock() -= 1;
}

async fn receive(world: &Arc<World>, message: &Message) {
    let wakeup = &message.wakeup;
    let process = Process::start(world, Some(wakeup.tag));
    world.trace(format_args!("received at {}: {wakeup:?}", (process.now() - START).0));
    let ticked = process.run(process.engine().tick(wakeup)).await;
    world.trace(format_args!("{ticked:?} for {:?}", wakeup.tag));
    if matches!(ticked, Some(Ok(()))) && !world.strikes(Fault::LostAcknowledgement) {
        message.acknowledged.store(true, Ordering::Relaxed);
    }
}
