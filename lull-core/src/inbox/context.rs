//! What was said outside any turn, kept for the next.

use minicbor::{Decode, Encode};

use super::Received;
use crate::id::Key;
use crate::session::Era;
use crate::text::line;
use crate::{ContextLine, Json, Policy, Role, Timestamp, limits};

/// A line for the next turn's `context`.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Note {
    #[n(0)]
    role: Role,
    #[n(1)]
    text: String,
    #[n(2)]
    at: Timestamp,
    #[cbor(n(3), default)]
    keep: Keep,
    #[cbor(n(4), default)]
    era: Era,
    /// Of the part or the message, in case it is taken back.
    #[n(5)]
    key: Option<Key>,
    #[n(6)]
    author: Option<Json>,
}

/// How long a note waits for a turn. When room runs out, the least of these go first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
#[cbor(index_only)]
pub(crate) enum Keep {
    /// As long as a session would last.
    #[default]
    #[n(0)]
    Session,
    /// However long the person takes.
    #[n(1)]
    Always,
    /// Likewise, and it still wants an answer.
    #[n(2)]
    Unanswered,
}

impl Note {
    pub fn new(role: Role, text: &str, at: Timestamp, keep: Keep, era: Era, key: Option<Key>) -> Self {
        Self { role, text: line(text), at, keep, era, key, author: None }
    }

    pub fn of(message: &Received, keep: Keep, era: Era) -> Self {
        let key = Some(Key::of(&message.id));
        let note = Self::new(Role::Person, &message.describe(), message.received_at, keep, era, key);
        Self { author: message.group_author(), ..note }
    }

    pub fn move_to(&mut self, era: Era) {
        self.era = era;
    }

    fn weight(&self) -> usize {
        self.text.len() + self.author.as_ref().map_or(0, |author| author.as_str().len())
    }
}

impl From<Note> for ContextLine {
    fn from(Note { role, text, at, keep, author, .. }: Note) -> Self {
        Self { role, text, at, author, unanswered: keep == Keep::Unanswered }
    }
}

/// Notes, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(transparent)]
pub(crate) struct Context(Vec<Note>);

impl Context {
    pub fn add(&mut self, notes: impl IntoIterator<Item = Note>) {
        self.0.extend(notes.into_iter().filter(|note| !note.text.is_empty()));
        self.0.sort_by_key(|note| note.at);
        while self.0.len() > limits::CONTEXT_LINES
            || self.0.iter().map(Note::weight).sum::<usize>() > limits::CONTEXT_BYTES
        {
            let least = (0..self.0.len()).min_by_key(|index| self.0[*index].keep);
            self.0.remove(least.unwrap_or_default());
        }
    }

    /// Changes a line, or with no text removes it. Says whether there was one.
    pub fn amend(&mut self, key: Key, text: Option<&str>) -> bool {
        let Some(index) = self.0.iter().position(|note| note.key == Some(key)) else { return false };
        let note = self.0.remove(index);
        self.add(text.map(|text| Note { text: line(text), ..note }));
        true
    }

    /// No human took up what the person has written since then.
    pub fn leave_unanswered(&mut self, since: Timestamp) {
        for note in self.0.iter_mut().filter(|note| note.role == Role::Person && note.at >= since) {
            note.keep = Keep::Unanswered;
        }
    }

    /// The notes for a turn of this era. Those of a later one stay.
    pub fn take(&mut self, era: Era, now: Timestamp, policy: &Policy) -> Vec<Note> {
        let reach = policy.expire.map_or(policy.session_ttl_ms, |expire| expire.after);
        let taken = self.0.extract_if(.., |note| note.era <= era);
        taken
            .filter(|note| note.era == era && (note.keep != Keep::Session || now - note.at <= reach))
            .collect()
    }

    pub fn drop_before(&mut self, era: Era) {
        self.0.retain(|note| note.era >= era);
    }

    /// Takes in the notes of an alias.
    pub fn absorb(&mut self, other: Self, era: Era) {
        self.add(other.0.into_iter().map(|note| Note { era, ..note }));
    }
}
