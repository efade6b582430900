//! Saying which session something belongs to.

use minicbor::{Decode, Encode};

use crate::stored::is_default;
use crate::{ConversationId, Millis, Session, SessionStatus, Timestamp};

/// Counts resets. Nothing that was said in one era reaches a turn of the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
#[cbor(transparent)]
pub(crate) struct Era(u32);

impl Era {
    pub(super) fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

/// A session as it stood at some moment.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Mark {
    #[n(0)]
    pub(super) number: u32,
    #[n(1)]
    pub(super) status: SessionStatus,
    #[n(2)]
    pub(super) started_at: Timestamp,
    /// Nudges and expiry count from here.
    #[n(3)]
    pub(super) last_message_at: Timestamp,
    #[n(4)]
    pub(super) nudge_count: u32,
    #[cbor(n(5), skip_if = "is_default")]
    pub(super) era: Era,
}

impl Mark {
    pub(super) fn after(last: Option<Self>, era: Era, now: Timestamp) -> Self {
        Self {
            number: last.map_or(1, |last| last.number.saturating_add(1)),
            status: SessionStatus::Active,
            // The start names the session, and time stands still behind a clock that runs fast.
            started_at: last.map_or(now, |last| now.max(last.started_at + Millis(1))),
            last_message_at: now,
            nudge_count: 0,
            era,
        }
    }

    pub fn era(self) -> Era {
        self.era
    }

    pub fn moved_to(self, era: Era) -> Self {
        Self { era, ..self }
    }

    pub fn last_message_at(self) -> Timestamp {
        self.last_message_at
    }

    pub fn is_same(self, other: Self) -> bool {
        self.number == other.number
    }

    pub fn show(self, conversation: &ConversationId) -> Session {
        Session {
            id: format!("{conversation}#{}", self.started_at.0),
            number: self.number,
            status: self.status,
            started_at: self.started_at,
            last_activity_at: self.last_message_at,
            nudge_count: self.nudge_count,
        }
    }
}
