//! A stretch in which the bot keeps out.

use minicbor::{Decode, Encode};

use crate::inbox::Received;
use crate::journal::Fault;
use crate::session::Mark;
use crate::{FailureReason, Millis, PauseReason, Policy, Timestamp, limits};

/// Its end is worked out when asked, so that a new policy applies to it.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Pause {
    #[n(0)]
    since: Timestamp,
    #[n(1)]
    own_ttl: Option<Millis>,
    #[cbor(n(2), skip_if = "crate::stored::is_default")]
    why: Why,
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(flat)]
enum Why {
    #[default]
    #[n(0)]
    Takeover,
    /// With what the person has written while no human came.
    #[n(1)]
    Handoff(#[n(0)] Mark, #[n(1)] Vec<Received>),
    #[n(2)]
    TurnLimit,
}

impl Pause {
    pub fn takeover(now: Timestamp, own_ttl: Option<Millis>) -> Self {
        Self { since: now, own_ttl, why: Why::Takeover }
    }

    pub fn handoff(now: Timestamp, session: Mark) -> Self {
        Self { since: now, own_ttl: None, why: Why::Handoff(session, Vec::new()) }
    }

    pub fn turn_limit(now: Timestamp, own_ttl: Option<Millis>) -> Self {
        Self { since: now, own_ttl, why: Why::TurnLimit }
    }

    /// The human's next reply must not shorten a long takeover that was asked for by name.
    pub(super) fn following(self, earlier: &Self, policy: &Policy) -> Self {
        let stands = self.own_ttl.is_none()
            && earlier.why == Why::Takeover
            && earlier.until(policy) > self.until(policy);
        if stands { earlier.clone() } else { self }
    }

    pub fn until(&self, policy: &Policy) -> Timestamp {
        self.since + self.own_ttl.unwrap_or(policy.takeover_ttl_ms)
    }

    pub fn reason(&self) -> PauseReason {
        match self.why {
            Why::Takeover => PauseReason::Takeover,
            Why::Handoff(..) => PauseReason::Handoff,
            Why::TurnLimit => PauseReason::TurnLimit,
        }
    }

    /// Keeps a message for the report, should no human come. It is a `drop` too, so a flood loses nothing.
    pub fn overhear(&mut self, message: &Received) {
        if let Why::Handoff(_, messages) = &mut self.why
            && messages.len() < limits::TURN_MESSAGES
            && messages.iter().chain([message]).map(Received::weight).sum::<usize>() <= limits::TURN_BYTES
        {
            messages.push(message.clone());
        }
    }

    /// It has run out. If no human answered its call, gives the report, and since when the person has waited.
    pub fn run_out(self, policy: &Policy) -> Option<(Fault, Timestamp)> {
        let waited = self.until(policy) - self.since;
        let Why::Handoff(session, messages) = self.why else { return None };
        let since = messages.iter().map(|message| message.received_at).fold(self.since, Timestamp::min);
        let error = format!("the agent asked for a human, and none came in {waited}");
        let fault = Fault::new(FailureReason::HandoffUnanswered, &error, None);
        Some((Fault { messages, session: Some(session), ..fault }, since))
    }
}
