//! The one part that is on its way.

use minicbor::{Decode, Encode};

use super::{Batch, gist};
use crate::agent::{GRACE, PICK_UP};
use crate::host::Leave;
use crate::id::{Key, fingerprint};
use crate::journal::{Event, Fault, Step, Ticket, What};
use crate::stored::is_default;
use crate::{Content, Millis, Policy, Timestamp};

/// How long a call may stay open. The relay gives up on a provider well before this.
const CALL_TIME: Millis = Millis::seconds(30);
/// How often its report is waited for a little longer.
const GRACES: u8 = 4;

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Flight {
    #[n(0)]
    pub(super) ticket: Ticket,
    #[n(1)]
    pub(super) content: Content,
    /// The parts behind it.
    #[n(2)]
    pub(super) batch: Batch,
    #[n(3)]
    pub(super) stage: Stage,
    /// The stage's timer runs from here.
    #[n(4)]
    pub(super) since: Timestamp,
    /// It has a route, and the relay has not left it to subscribers.
    #[n(5)]
    pub(super) routed: bool,
    /// The rest of the conversation has been told that it went out.
    #[n(6)]
    pub(super) said: bool,
    /// How many of its messages the provider has taken.
    #[cbor(n(7), skip_if = "is_default")]
    pub(super) piece: usize,
    /// Of the next message, after the first.
    #[n(8)]
    pub(super) next_gist: Option<Key>,
    /// Calls in a row that certainly did not send it, and when the first ended.
    #[n(9)]
    failures: Option<(u32, Timestamp)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
#[cbor(flat)]
pub(crate) enum Stage {
    #[n(0)]
    Offered,
    /// A subscriber has it.
    #[n(1)]
    Claimed,
    /// The relay has it, and is calling the provider.
    #[n(2)]
    Calling {
        #[n(0)]
        caller: u64,
        #[n(1)]
        graces: u8,
    },
    /// It is announced again after this long.
    #[n(3)]
    Resting(#[n(0)] Millis),
    /// The provider has it under this id, and has yet to say that it has gone out.
    #[n(4)]
    Accepted(#[n(0)] Key),
}

impl Flight {
    pub(super) fn announce(content: Content, batch: Batch, step: &mut Step<'_>) -> Self {
        Self {
            ticket: step.emit(What::Send(batch.announcement(content.clone()))),
            content,
            batch,
            stage: Stage::Offered,
            since: step.now,
            routed: step.journal.route().is_some(),
            said: false,
            piece: 0,
            next_gist: None,
            failures: None,
        }
    }

    pub(super) fn announce_again(&mut self, step: &mut Step<'_>) {
        step.repeat(&mut self.ticket, What::Send(self.batch.announcement(self.content.clone())));
        self.enter(Stage::Offered, step.now);
    }

    pub(super) fn enter(&mut self, stage: Stage, now: Timestamp) {
        (self.stage, self.since) = (stage, now);
    }

    pub(super) fn awaits_relay(&self, policy: &Policy) -> bool {
        self.stage == Stage::Offered && self.routed && policy.duties.providers
    }

    pub(super) fn is_calling(&self) -> bool {
        matches!(self.stage, Stage::Calling { .. })
    }

    /// Whether some of it may be with the provider, so that it cannot go back to the queue.
    pub(super) fn has_begun(&self) -> bool {
        self.is_calling() || self.piece > 0
    }

    pub(super) fn is_called_by(&self, who: u64) -> bool {
        matches!(self.stage, Stage::Calling { caller, .. } if caller == who)
    }

    pub(super) fn due(&self, policy: &Policy) -> Timestamp {
        self.since
            + match self.stage {
                _ if self.awaits_relay(policy) => PICK_UP,
                Stage::Offered | Stage::Claimed | Stage::Accepted(_) => policy.replies().delivery_timeout_ms,
                Stage::Calling { graces: 0, .. } => CALL_TIME,
                Stage::Calling { .. } => GRACE,
                Stage::Resting(wait) => wait,
            }
    }

    /// The report of an overdue call may be held up by an outage of the store that has only just ended.
    pub(super) fn deserves_grace(&self, now: Timestamp) -> bool {
        let was_down = now - (self.since + GRACE) > GRACE;
        matches!(self.stage, Stage::Calling { graces, .. } if graces == 0 || (was_down && graces < GRACES))
    }

    pub(super) fn extend_call(&mut self, now: Timestamp) {
        if let Stage::Calling { caller, graces } = self.stage {
            self.enter(Stage::Calling { caller, graces: graces + 1 }, now);
        }
    }

    /// The provider has certainly not sent it. Sets it to rest, or says why it is given up on.
    pub(super) fn rest(&mut self, asked: Option<Millis>, step: &Step<'_>) -> Result<(), String> {
        let (count, first) = self.failures.map_or((1, step.now), |(count, first)| (count + 1, first));
        let end = first + step.policy.replies().patience_ms;
        let asked = asked.unwrap_or_default();
        // The last call starts as patience ends, so that any shorter outage is outlasted.
        if self.since >= end {
            return Err(format!("tries made: {count}"));
        }
        if asked > end - first {
            return Err(format!("it asked for a wait of {asked}, which is past reply.patienceMs"));
        }
        let backoff = Millis::backoff(count, fingerprint(self.ticket.id.as_str()).rotate_left(count));
        self.failures = Some((count, first));
        self.enter(Stage::Resting(backoff.min(end - step.now).max(asked)), step.now);
        Ok(())
    }

    /// By which an echo of the message that is being sent can be known.
    pub(super) fn echo(&self) -> Key {
        self.next_gist.unwrap_or_else(|| gist(&self.content.text))
    }

    pub(super) fn leave(&self, step: &Step<'_>) -> Leave {
        let what = What::Send(self.batch.announcement(self.content.clone()));
        let event = Event { ticket: self.ticket.clone(), what, route: step.journal.route().cloned() };
        Leave { send: event.into_output(step.journal.id()), piece: self.piece }
    }

    /// A failure that lists it, and the parts behind it.
    pub(super) fn fault(&self, error: &str) -> Fault {
        let mut fault = self.batch.fault(error, Some(self.ticket.id.clone()));
        fault.parts.insert(0, self.content.describe());
        fault
    }

    pub(super) fn into_batch(mut self) -> Batch {
        self.batch.parts.push_front(self.content);
        self.batch
    }
}
