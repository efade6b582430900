//! The outputs that wait for one far end: the agent, or one account with a provider.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lull_core::{Body, Cause, ConversationId, Output, Timestamp};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};

use crate::pace::Pace;
use crate::relay::Throttled;

/// Lets calls begin in order, a few at a time, at the pace that the far end takes.
///
/// What waits here is unclaimed. If the process dies, the conversation announces it again.
pub(crate) struct Lane {
    places: Arc<Semaphore>,
    line: Mutex<Line>,
}

#[derive(Default)]
struct Line {
    waiting: BTreeMap<Rank, Box<Output>>,
    /// A conversation has one output of a type in the line at most.
    ranks: HashMap<(ConversationId, &'static str), Rank>,
    arrivals: u64,
    pace: Pace,
    /// Somebody is calling [`Lane::next`] until the line is empty.
    is_served: bool,
}

/// The least goes first. An output that is announced again keeps its time, and so its place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    can_wait: bool,
    decided_at: Timestamp,
    arrival: u64,
}

/// Whether no person is waiting for it. Once a reminder has begun, the rest of it does not wait.
pub(crate) fn can_wait(output: &Output) -> bool {
    match &output.body {
        Body::Send(part) => part.cause == Cause::Business && part.part == 1,
        body => matches!(body, Body::Nudge(_) | Body::Expire(_)),
    }
}

fn key(output: &Output) -> (ConversationId, &'static str) {
    (output.conversation_id.clone(), output.body.kind().name())
}

impl Lane {
    pub fn new(places: usize) -> Self {
        Self { places: Arc::new(Semaphore::new(places)), line: Mutex::default() }
    }

    fn line(&self) -> MutexGuard<'_, Line> {
        self.line.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds an output, or puts it in the place of the one that it replaces. Says whether the caller
    /// must now serve the lane.
    pub fn push(&self, output: &Output) -> bool {
        let line = &mut *self.line();
        line.arrivals += 1;
        let rank = Rank { can_wait: can_wait(output), decided_at: output.at, arrival: line.arrivals };
        let rank = *line.ranks.entry(key(output)).or_insert(rank);
        if line.waiting.get(&rank).is_none_or(|earlier| earlier.sequence <= output.sequence) {
            line.waiting.insert(rank, Box::new(output.clone()));
        }
        if !can_wait(output) {
            line.hurry(key(output));
        }
        !std::mem::replace(&mut line.is_served, true)
    }

    /// The person has written, and their answer will queue behind any part that waits here.
    pub fn hurry(&self, conversation: &ConversationId) {
        self.line().hurry((conversation.clone(), "send"));
    }

    /// Leaves to the next start what `unwanted` picks.
    pub fn shed(&self, unwanted: impl Fn(&Output) -> bool) {
        let Line { waiting, ranks, .. } = &mut *self.line();
        waiting.retain(|_, output| !unwanted(output));
        ranks.retain(|_, rank| waiting.contains_key(rank));
    }

    /// Waits until a call may begin. Without one, the lane is no longer served.
    pub async fn next(&self) -> Option<(Box<Output>, OwnedSemaphorePermit)> {
        let place = self.places.clone().acquire_owned().await.ok()?;
        loop {
            let wait_until = {
                let (mut line, now) = (self.line(), Instant::now());
                match line.pace.next().filter(|next| *next > now && !line.waiting.is_empty()) {
                    Some(next) => next,
                    None => return line.pop(now).map(|output| (output, place)),
                }
            };
            sleep_until(wait_until).await;
        }
    }

    pub fn slow_down(&self, throttled: Throttled) {
        self.line().pace.slow_down(throttled, Instant::now());
    }
}

impl Line {
    fn pop(&mut self, now: Instant) -> Option<Box<Output>> {
        let next = self.waiting.pop_first();
        self.is_served = next.is_some();
        let (_, output) = next?;
        self.ranks.remove(&key(&output));
        self.pace.begin(now);
        Some(output)
    }

    fn hurry(&mut self, key: (ConversationId, &'static str)) {
        if let Some(rank) = self.ranks.get_mut(&key).filter(|rank| rank.can_wait)
            && let Some(output) = self.waiting.remove(rank)
        {
            rank.can_wait = false;
            self.waiting.insert(*rank, output);
        }
    }
}
