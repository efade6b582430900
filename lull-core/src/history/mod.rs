//! What was really said, as a log that is only added to.
//!
//! An entry is written with the change that causes it, so it can be neither lost nor invented. The engine
//! later files the entries that a record holds as one page, under the number of the last. Filing twice
//! gives the same page, and a reader takes pages and record together, so the history is always complete.

mod transcript;

use std::mem;

use minicbor::{Decode, Encode};

pub use self::transcript::{Shelf, Transcript};
use crate::host::Erasure;
use crate::id::Key;
use crate::journal::Step;
use crate::stored::is_default;
use crate::{ConversationId, DropReason, FailureReason, Json, Millis, Role, Timestamp, limits};

/// By then no writer is still filing what it read before the history was erased.
const SWEEP_AFTER: Millis = Millis::minutes(2);
/// The ids, beside its own, under which a conversation can have history.
const FORMER: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub(crate) struct History {
    /// The numbers of the entries that are filed under this conversation's id.
    #[n(0)]
    filed: Span,
    /// The entries after those.
    #[cbor(n(1), skip_if = "is_default")]
    unfiled: Vec<Entry>,
    /// What was filed under aliases, before they were known to be.
    #[cbor(n(2), skip_if = "is_default")]
    former: Vec<(ConversationId, Span)>,
    /// Pages that are to go, and when to see to it again.
    #[n(3)]
    sweep: Option<(Timestamp, Vec<(ConversationId, u64)>)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
struct Span {
    #[n(0)]
    from: u64,
    #[n(1)]
    below: u64,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
struct Entry {
    #[n(0)]
    at: Timestamp,
    #[n(1)]
    happened: Happening,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(flat)]
pub(crate) enum Happening {
    #[n(0)]
    Said {
        #[n(0)]
        role: Role,
        #[n(1)]
        text: String,
        #[n(2)]
        message_id: Option<String>,
        /// Of the `send`.
        #[n(3)]
        key: Option<Key>,
        /// The names of its files, which an edit leaves alone.
        #[n(4)]
        files: String,
        #[n(5)]
        author: Option<Json>,
    },
    /// The person's message has this text now, or with none is deleted.
    #[n(1)]
    Amended(#[n(0)] String, #[n(1)] Option<String>),
    /// A `send` has this id too.
    #[n(2)]
    Named(#[n(0)] Key, #[n(1)] String),
    #[n(3)]
    Unsaid(#[n(0)] Key),
    #[n(4)]
    Dropped(#[n(0)] String, #[n(1)] DropReason),
    #[n(5)]
    Failed(#[n(0)] FailureReason, #[n(1)] String),
}

impl Happening {
    /// Words from the business's side.
    pub fn words(role: Role, text: String, message_id: Option<String>, key: Option<Key>) -> Self {
        Self::Said { role, text, message_id, key, files: String::new(), author: None }
    }
}

/// Entries that a record holds, ready to be filed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unfiled {
    /// The number of its first entry.
    pub first: u64,
    /// That of its last, under which it is filed.
    pub number: u64,
    /// The page.
    pub body: Vec<u8>,
    /// The pages below this number are past the limit, and may go.
    pub prune_below: Option<u64>,
}

impl History {
    /// Adds an entry if the policy keeps any, and says whether it does.
    pub fn log(&mut self, happened: impl FnOnce() -> Happening, step: &Step<'_>) -> bool {
        let keeps = step.policy.history.is_some();
        if keeps {
            self.begin(step.now);
            self.unfiled.push(Entry { at: step.now, happened: happened() });
        }
        keeps
    }

    /// Numbers start from the time, so they lie above any that an earlier life of the record left behind.
    fn begin(&mut self, now: Timestamp) {
        if self.filed.below == 0 {
            let first = now.min(Timestamp::MAX).0 * 32 + 1;
            self.filed = Span { from: first, below: first };
        }
    }

    fn next(&self) -> u64 {
        self.filed.below + self.unfiled.len() as u64
    }

    pub fn unfiled(&self) -> Option<Unfiled> {
        const PRUNE_EVERY: u64 = 1_000;
        let body = (!self.unfiled.is_empty()).then(|| minicbor::to_vec(&self.unfiled))?.ok()?;
        let prunes = self.next() / PRUNE_EVERY != self.filed.below / PRUNE_EVERY;
        let oldest = self.next().saturating_sub(limits::HISTORY_ENTRIES);
        let prune_below = Some(oldest).filter(|oldest| prunes && *oldest > self.filed.from);
        Some(Unfiled { first: self.filed.below, number: self.next() - 1, body, prune_below })
    }

    pub fn note_filed(&mut self, number: u64) {
        if (self.filed.below..self.next()).contains(&number) {
            self.unfiled.drain(..=(number - self.filed.below) as usize);
            self.filed.below = number + 1;
        }
    }

    /// Erases it all. Pages go now, and once more after any writer that was filing one has finished.
    pub fn erase(&mut self, step: &mut Step<'_>) {
        if self.filed.below == 0 {
            return;
        }
        let (next, old) = (self.next(), mem::take(self));
        let mut shelves = old.sweep.map_or_else(Vec::new, |(_, shelves)| shelves);
        let own = (step.journal.id().clone(), next);
        // An alias files nothing more, but its last page may reach past what its record knew to be filed.
        for (id, below) in old.former.into_iter().map(|(id, _)| (id, next.max(step.now.0 * 32))).chain([own])
        {
            shelves.retain(|(known, _)| *known != id);
            shelves.push((id, below));
        }
        step.chores.erase = Some(Erasure { shelves: shelves.clone(), is_final: false });
        self.filed = Span { from: next, below: next };
        self.sweep = Some((step.now + SWEEP_AFTER, shelves));
    }

    pub fn due(&self) -> Option<Timestamp> {
        self.sweep.as_ref().map(|(due, _)| *due)
    }

    pub fn fire(&mut self, step: &mut Step<'_>) {
        if let Some((due, shelves)) = self.sweep.as_mut().filter(|(due, _)| *due <= step.now) {
            *due = step.now + SWEEP_AFTER;
            step.chores.erase = Some(Erasure { shelves: shelves.clone(), is_final: true });
        }
    }

    pub fn note_swept(&mut self) {
        self.sweep = None;
        if self.next() == self.filed.from && self.former.is_empty() {
            *self = Self::default();
        }
    }

    /// Takes in an alias's history. Its pages stay where they are.
    pub fn absorb(&mut self, alias: &ConversationId, other: Self, now: Timestamp) {
        if other.filed.below == 0 {
            return;
        }
        self.begin(now);
        self.former.retain(|(id, _)| id != alias);
        self.former.push((alias.clone(), other.filed));
        self.former.drain(..self.former.len().saturating_sub(FORMER));
        self.unfiled.extend(other.unfiled);
    }
}
