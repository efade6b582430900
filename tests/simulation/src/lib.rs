//! The real engine on a virtual clock, under seeded faults, judged from the person's side.
//!
//! A seed becomes a [`Story`]. Its inputs reach engines whose table, queue, bus, agent and provider fail
//! as the [`Weather`] says; then comes a calm in which all must drain with no new message.

mod agenda;
mod author;
mod bus;
mod cast;
mod judge;
mod log;
mod process;
mod queue;
mod servers;
mod story;
mod table;
mod tally;
mod weather;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use lull_core::{Input, Millis, Output, Phase, Request, Timer};

use crate::agenda::{START, Tasks};
use crate::judge::{Verdict, ensure, judge};
pub use crate::story::{Mode, Safeguard, Story};
pub use crate::tally::Tally;
pub use crate::weather::{Fault, Outage, Service, Weather};
use crate::world::World;

/// A run that has taken this many steps for each input will never end.
const STEPS: usize = 200_000;

/// A run in which every promise held.
#[derive(Debug, PartialEq)]
pub struct Report {
    /// What happened.
    pub tally: Tally,
    /// Each output, and how long after the start it first reached the bus.
    pub published: Vec<(Millis, Output)>,
}

/// Plays a story to its end, and names a promise that was broken.
pub fn play(story: Story) -> Result<Report, &'static str> {
    let world = World::new(story);
    if world.story.mode == Mode::Queue {
        drive(&world, async || ()).now_or_never().expect("only the agenda is waited for");
    } else {
        world.agenda.spawn(servers::supervise(world.clone()));
        let tokio = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        // Tokio's paused clock moves only once all of the runtime's own tasks are waiting.
        let settle = async || tokio::time::sleep(Duration::from_millis(1)).await;
        tokio.expect("a runtime without I/O always starts").block_on(drive(&world, settle));
    }
    world.servers.lock().clear();
    world.agenda.clear();

    let at_rest = is_at_rest(&world);
    let (mut log, mut tally) = (world.log.lock(), world.tally.lock().clone());
    log.verdict.and_then(|()| judge(&world.story, &log)).and(at_rest)?;
    tally.taken = log.calls.iter().filter(|call| call.taken.is_some()).count() as u64;
    let published =
        log.decisions.drain(..).filter_map(|known| Some((known.published? - START, known.output)));
    let published: Vec<_> = published.collect();
    published.iter().for_each(|(_, output)| tally.note_output(output));
    ensure(tally.wakeups_are_bounded(log.calls.len() as u64), "wake-ups multiplied")?;
    Ok(Report { tally, published })
}

async fn drive(world: &Arc<World>, settle: impl AsyncFn()) {
    for (after, request) in world.story.inputs.iter().cloned() {
        let sender = world.clone();
        world.agenda.spawn(async move {
            sender.agenda.sleep(after).await;
            cast::client::send(&sender, request).await;
        });
    }
    world.story.weather.outages.iter().for_each(|outage| world.agenda.spawn(world.clone().observe(*outage)));
    if world.story.policy.history.is_some() {
        world.agenda.spawn(read_history(world.clone()));
    }
    let mut tasks = Tasks::default();
    for _ in 0..STEPS * world.story.inputs.len() {
        settle().await;
        if world.log.lock().verdict.is_err() || !tasks.run(&world.agenda) && !world.agenda.advance() {
            return;
        }
    }
    world.log.lock().note(Err("it never came to rest"));
}

/// Reads it once the faults have blown over, and before retention ends.
async fn read_history(world: Arc<World>) {
    world.agenda.sleep(Millis(world.story.calm_after.0 + Millis::hours(12).0)).await;
    let lines = world.history(&request(story::PERSON, Input::Tick).conversation);
    let read = world.moment();
    world.trace(format_args!("history: {lines:?}"));
    world.log.lock().history = Some((read, lines));
}

/// No wake-up is left, so no conversation may still need one, or hold what retention cannot erase.
fn is_at_rest(world: &Arc<World>) -> Verdict {
    let table = world.table.lock().clone();
    table.iter().try_for_each(|(id, (item, _))| {
        let view = world.view(id);
        let is_cut_short = world.story.mode == Mode::Index && view.next_timer == Some(Timer::Erasure);
        ensure(
            view.phase == Phase::Idle && (view.next_timer.is_none() || is_cut_short),
            "a timer never fired",
        )?;
        ensure(item.undelivered().is_ok_and(|outputs| outputs.is_empty()), "an outbox was never cleared")
    })
}

/// Plays the story of each seed. The error says which failed, and how to replay them.
pub fn explore(mode: Mode, seeds: Range<u64>) -> Result<Tally, String> {
    let (mut tally, mut broken) = (Tally::default(), BTreeMap::<_, Vec<_>>::new());
    for seed in seeds {
        match catch_unwind(|| play(Story::draw(mode, seed))).unwrap_or(Err("it panicked")) {
            Ok(report) => tally.add(&report.tally),
            Err(promise) => broken.entry(promise).or_default().push(seed),
        }
    }
    let list = |(promise, seeds): (&&str, &Vec<u64>)| {
        format!("{promise}: {} in all, seeds {seeds:?}\n", seeds.len())
    };
    let (list, mode) = (broken.iter().map(list).collect::<String>(), format!("{mode:?}").to_lowercase());
    if broken.is_empty() {
        Ok(tally)
    } else {
        Err(format!("{list}Replay one with: cargo run -p lull-simulation -- {mode} SEED"))
    }
}

/// An input for the conversation of that name.
pub fn request(conversation: &str, input: impl Into<Input>) -> Request {
    Request { conversation: conversation.parse().expect("a valid conversation id"), input: input.into() }
}

fn pick<T: Copy, const N: usize>(rng: &mut fastrand::Rng, choices: [T; N]) -> T {
    choices[usize::from(rng.u8(..N as u8))]
}

/// One thread runs everything. The lock is only there because the engine's ports must be `Sync`.
#[derive(Default)]
struct Shared<T>(Mutex<T>);

impl<T> Shared<T> {
    fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
