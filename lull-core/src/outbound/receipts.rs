//! Matching what a provider reports about outbound messages to the parts that caused them.
//!
//! A provider names a message only in its answer to the call that sends it, and its webhooks can
//! overtake that answer. So a report that names nothing known waits for as long as a call is open.

use std::mem;

use minicbor::{Decode, Encode};

use super::gist;
use crate::Status;
use crate::id::Key;
use crate::stored::is_default;
use crate::text::line;

/// Messages that are remembered.
const KNOWN: usize = 16;
/// Reports that wait for an open call.
const EARLY: usize = 8;
/// Messages without an id whose echoes are recognised.
const UNNAMED: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub(crate) struct Receipts {
    #[n(0)]
    known: Vec<Known>,
    /// Some message of ours is not in `known`, so a failure that names nothing may be ours.
    #[cbor(n(1), skip_if = "is_default")]
    incomplete: bool,
    /// The gists of the last calls that ended without an id.
    #[cbor(n(2), skip_if = "is_default")]
    unnamed: Vec<Key>,
    #[cbor(n(3), skip_if = "is_default")]
    early: Vec<Report>,
}

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
struct Known {
    #[n(0)]
    name: Key,
    /// Of the `send`, where that is known.
    #[n(1)]
    sequence: Option<u64>,
    /// Its failure has been reported, or it is not lull's.
    #[cbor(n(2), skip_if = "is_default")]
    closed: bool,
    #[cbor(n(3), skip_if = "is_default")]
    not_by_agent: bool,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Report {
    #[n(0)]
    name: Key,
    #[n(1)]
    word: Word,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(flat)]
enum Word {
    #[n(0)]
    Out,
    #[n(1)]
    Failed(#[n(0)] String),
    #[n(2)]
    Echo(#[n(0)] String),
}

/// What a report amounts to.
pub(super) enum Heard {
    Nothing(Status),
    /// One of lull's messages has gone out.
    Out,
    Failed {
        sequence: Option<u64>,
        by_agent: bool,
        error: String,
    },
    /// Somebody else wrote this in the business's name.
    Human(String),
}

impl Report {
    pub(super) fn status(message_id: &str, error: Option<&str>) -> Self {
        Self { name: Key::of(message_id), word: error.map_or(Word::Out, |error| Word::Failed(line(error))) }
    }

    pub(super) fn echo(message_id: &str, text: &str) -> Self {
        Self { name: Key::of(message_id), word: Word::Echo(line(text.trim())) }
    }

    pub(super) fn name(&self) -> Key {
        self.name
    }
}

impl Receipts {
    /// Remembers one of lull's messages, unless it does already.
    pub(super) fn remember(&mut self, name: Key, sequence: Option<u64>, by_agent: bool) {
        if self.known.iter().all(|known| known.name != name) {
            self.push(Known { name, sequence, closed: false, not_by_agent: !by_agent });
        }
    }

    fn push(&mut self, message: Known) {
        self.known.push(message);
        if self.known.len() > KNOWN {
            self.incomplete |= !self.known.remove(0).closed;
        }
    }

    /// A message with this gist may have gone out, under an id that lull does not know.
    pub(super) fn expect_unnamed(&mut self, gist: Key) {
        self.incomplete = true;
        self.unnamed.insert(0, gist);
        self.unnamed.truncate(UNNAMED);
    }

    /// The reports that waited. Good news sends the next part, so whatever would prevent that comes first.
    pub(super) fn take_early(&mut self) -> Vec<Report> {
        let mut early = mem::take(&mut self.early);
        early.sort_by_key(|report| report.word == Word::Out);
        early
    }

    pub(super) fn receive(&mut self, report: Report, call_is_open: bool) -> Heard {
        if let Some(known) = self.known.iter_mut().find(|known| known.name == report.name) {
            return match report.word {
                Word::Out => Heard::Out,
                Word::Failed(error) if !mem::replace(&mut known.closed, true) => {
                    Heard::Failed { sequence: known.sequence, by_agent: !known.not_by_agent, error }
                }
                Word::Failed(_) | Word::Echo(_) => Heard::Nothing(Status::Duplicate),
            };
        }
        if self.early.contains(&report) {
            return Heard::Nothing(Status::Duplicate);
        }
        if call_is_open && self.early.len() < EARLY {
            self.early.push(report);
            return Heard::Nothing(Status::Accepted);
        }
        let heard = match report.word {
            Word::Failed(error) if self.incomplete => {
                Heard::Failed { sequence: None, by_agent: false, error }
            }
            Word::Echo(text) if !self.unnamed.contains(&gist(&text)) => Heard::Human(text),
            _ => return Heard::Nothing(Status::Ignored),
        };
        self.push(Known { name: report.name, sequence: None, closed: true, not_by_agent: false });
        heard
    }

    pub(super) fn forget(self) -> Self {
        let known = self.known.into_iter().map(|known| Known { sequence: None, closed: true, ..known });
        Self { known: known.collect(), unnamed: self.unnamed, ..Self::default() }
    }

    /// Takes in an alias's, whose sequence numbers mean nothing here.
    pub(super) fn absorb(&mut self, other: Self) {
        let own = mem::take(&mut self.known);
        let theirs = other.known.into_iter().map(|known| Known { sequence: None, ..known });
        theirs.chain(own).for_each(|known| self.push(known));
        other.unnamed.into_iter().for_each(|gist| self.expect_unnamed(gist));
        self.incomplete |= other.incomplete;
        self.early.extend(other.early);
        self.early.truncate(EARLY);
    }
}
