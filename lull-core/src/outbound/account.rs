//! What became of the agent's words since its last turn, so that the next can be told the truth.

use std::mem;

use minicbor::{Decode, Encode};

use crate::id::Key;
use crate::session::Era;
use crate::stored::is_default;
use crate::text::cut;
use crate::{Interrupted, Interruption, Policy, Reply, limits};

/// Parts that are listed. Of more, the first are.
const ENTRIES: usize = 2 * limits::REPLY_PARTS;
/// The text of each of the three lists.
const LIST_BYTES: usize = limits::CONTEXT_BYTES / 2;

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub(crate) struct Account {
    #[n(0)]
    entries: Vec<Entry>,
    /// Without one, all is well so far.
    #[n(1)]
    reason: Option<Interruption>,
    /// A part that counts as sent could yet turn out not to be.
    #[cbor(n(2), skip_if = "is_default")]
    revocable: bool,
    #[cbor(n(3), skip_if = "is_default")]
    era: Era,
    /// The turn that a human cut into. Its reply is listed, if one still comes.
    #[n(4)]
    forestalled: Option<Key>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
struct Entry {
    #[n(0)]
    text: String,
    #[n(1)]
    reach: Reach,
    #[n(2)]
    key: Option<Key>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub(super) enum Reach {
    #[n(0)]
    Sent,
    #[n(1)]
    Cancelled,
    #[n(2)]
    Unsure,
}

fn brief(text: &str, policy: &Policy) -> String {
    cut(text, policy.replies().cancelled_message_max_length as usize, LIST_BYTES)
}

impl Account {
    pub(super) fn era(&self) -> Era {
        self.era
    }

    pub(super) fn is_whole(&self) -> bool {
        self.reason.is_none()
    }

    fn clear(&mut self) -> Self {
        mem::replace(self, Self { era: self.era, ..Self::default() })
    }

    pub(super) fn drop_before(&mut self, era: Era) {
        if self.era < era {
            *self = Self { era, ..Self::default() };
        }
    }

    /// A new reply begins. If the last went well, there is nothing more to say of it.
    pub(super) fn begin(&mut self) {
        if self.is_whole() {
            self.clear();
        }
    }

    /// The reply is over. If it went well, only as much text stays as a late failure would show.
    pub(super) fn end(&mut self, policy: &Policy) {
        match (self.is_whole(), self.revocable) {
            (true, true) => self.entries.iter_mut().for_each(|entry| entry.text = brief(&entry.text, policy)),
            (true, false) => drop(self.clear()),
            (false, _) => {}
        }
    }

    pub(super) fn keep(&mut self) {
        self.revocable = true;
    }

    pub(super) fn record(&mut self, era: Era, key: Option<Key>, text: &str, reach: Reach, policy: &Policy) {
        self.drop_before(era);
        if era != self.era || key.is_some_and(|key| self.revoke(key, reach, policy).is_some()) {
            return;
        }
        let text = if reach == Reach::Cancelled { brief(text, policy) } else { text.to_owned() };
        self.push(Entry { text, reach, key });
    }

    fn push(&mut self, entry: Entry) {
        let listed = self.entries.iter().filter(|other| other.reach == entry.reach);
        let room = LIST_BYTES.saturating_sub(listed.map(|other| other.text.len()).sum());
        if self.entries.len() < ENTRIES {
            self.entries.push(Entry { text: cut(&entry.text, usize::MAX, room), ..entry });
        }
    }

    /// Corrects what was recorded of a part, and gives its text.
    pub(super) fn revoke(&mut self, key: Key, reach: Reach, policy: &Policy) -> Option<String> {
        let entry = self.entries.iter_mut().find(|entry| entry.key == Some(key))?;
        let text = entry.text.clone();
        entry.reach = reach;
        if reach == Reach::Cancelled {
            entry.text = brief(&text, policy);
        }
        Some(text)
    }

    pub(super) fn interrupt(&mut self, era: Era, reason: Interruption) {
        self.drop_before(era);
        if era == self.era {
            self.reason.get_or_insert(reason);
        }
    }

    pub(super) fn forestall(&mut self, turn: Key, era: Era) {
        self.interrupt(era, Interruption::Takeover);
        self.forestalled = Some(turn).filter(|_| era == self.era);
    }

    pub(super) fn discard(&mut self, reply: &Reply, policy: &Policy) {
        if self.forestalled.take_if(|turn| *turn == reply.event_id.key()).is_some() {
            for part in &reply.messages {
                self.record(self.era, None, &part.describe(), Reach::Cancelled, policy);
            }
        }
    }

    pub(super) fn take(&mut self, era: Era) -> Option<Self> {
        self.drop_before(era);
        (era == self.era).then(|| self.clear()).filter(|account| !account.is_whole())
    }

    /// Puts an earlier account in front of this one.
    pub(super) fn restore(&mut self, earlier: Self) {
        self.drop_before(earlier.era);
        if earlier.era == self.era {
            let later = mem::replace(self, earlier);
            later.entries.into_iter().for_each(|entry| self.push(entry));
            self.reason = self.reason.or(later.reason);
            self.revocable |= later.revocable;
        }
    }

    pub fn moved_to(self, era: Era) -> Self {
        Self { era, ..self }
    }

    pub fn into_interrupted(self) -> Option<Interrupted> {
        let list = |reach| {
            self.entries.iter().filter(|entry| entry.reach == reach).map(|entry| entry.text.clone()).collect()
        };
        let [sent, cancelled, unsure] = [Reach::Sent, Reach::Cancelled, Reach::Unsure].map(list);
        Some(Interrupted { reason: self.reason?, sent, cancelled, unsure })
    }
}
