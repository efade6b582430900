//! How far outputs have got on their way to one destination.
//!
//! The engine keeps a conversation's outputs until it is told that all are out, and until then hands
//! over all of them again and again. This is what keeps each from going twice.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lull_core::Output;

use crate::serve::tally::Tally;

/// Between this many and twice as many outputs are remembered. One that is not goes out again.
const REMEMBERED: usize = 200_000;

pub struct Progress {
    keys: RandomState,
    state: Mutex<State>,
    /// Outputs whose last try failed.
    pub lost: Tally,
}

/// Whether the engine is going to hand an output over again, should this try fail.
#[derive(Clone, Copy, PartialEq)]
pub enum Try {
    Repeatable,
    Last,
}

#[derive(Default)]
struct State {
    underway: HashMap<u64, Try>,
    done: HashSet<u64>,
    done_earlier: HashSet<u64>,
}

impl State {
    fn is_done(&mut self, key: u64) -> bool {
        if self.done_earlier.remove(&key) {
            self.finish(key);
        }
        self.done.contains(&key)
    }

    fn finish(&mut self, key: u64) {
        if self.done.len() >= REMEMBERED {
            self.done_earlier = mem::take(&mut self.done);
        }
        self.done.insert(key);
    }
}

/// One try at one output. Unless it is finished, it has failed.
pub struct Attempt {
    progress: Arc<Progress>,
    key: u64,
    is_out: bool,
}

impl Progress {
    /// `alarm` is logged when outputs are lost.
    pub fn new(alarm: &'static str) -> Arc<Self> {
        Arc::new(Self { keys: RandomState::new(), state: Mutex::default(), lost: Tally::new(1, alarm) })
    }

    /// Starts a try, unless the output is out or on its way.
    pub fn begin(self: &Arc<Self>, output: &Output, kind: Try) -> Option<Attempt> {
        // A duplicate's drop is handed over once, and each is news.
        let key = if output.is_duplicate_drop() { fastrand::u64(..) } else { self.key(output) };
        let mut state = self.state();
        let is_new = !state.is_done(key) && state.underway.insert(key, kind).is_none();
        is_new.then(|| Attempt { progress: self.clone(), key, is_out: false })
    }

    pub fn is_done(&self, output: &Output) -> bool {
        self.state().is_done(self.key(output))
    }

    pub fn is_underway(&self, output: &Output) -> bool {
        self.state().underway.contains_key(&self.key(output))
    }

    /// Whether the engine is holding an output for a try that is under way.
    pub fn is_awaited(&self) -> bool {
        self.state().underway.values().any(|kind| *kind == Try::Repeatable)
    }

    /// Lets the output go out again, should it be announced again.
    pub fn forget(&self, output: &Output) {
        let (key, mut state) = (self.key(output), self.state());
        state.done.remove(&key);
        state.done_earlier.remove(&key);
    }

    fn key(&self, output: &Output) -> u64 {
        self.keys.hash_one((output.id.as_str(), output.at.0))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Attempt {
    pub fn finish(mut self) {
        self.is_out = true;
    }

    /// No other try would fare better.
    pub fn give_up(self) {
        self.progress.state().underway.insert(self.key, Try::Last);
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        let mut state = self.progress.state();
        let is_lost = state.underway.remove(&self.key) == Some(Try::Last) && !self.is_out;
        if self.is_out || is_lost {
            state.finish(self.key);
        }
        if is_lost {
            self.progress.lost.add();
        }
    }
}
