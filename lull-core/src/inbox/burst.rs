//! The messages of one turn to be, and when it is due.

use minicbor::{Decode, Encode};

use super::{Pace, Received};
use crate::id::fingerprint;
use crate::session::Mark;
use crate::{Millis, Policy, Timestamp, TurnReason, limits};

/// At least one message, all of one session.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Burst {
    #[n(0)]
    session: Mark,
    #[n(1)]
    messages: Vec<Received>,
    #[n(2)]
    wait: Wait,
}

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
#[cbor(flat)]
enum Wait {
    /// The person may go on.
    #[n(0)]
    Open {
        #[n(0)]
        first_at: Timestamp,
        /// Of the last message or typing.
        #[n(1)]
        last_at: Timestamp,
        /// Counted apart from the messages, so that a delete leaves the deadline where it is.
        #[n(2)]
        arrivals: u32,
        /// From the last message's id: where in its range the jitter falls.
        #[n(3)]
        roll: u8,
        #[n(4)]
        sign: Sign,
    },
    /// It is due as soon as the agent is free.
    #[n(1)]
    Over(#[n(0)] Timestamp, #[n(1)] TurnReason),
}

/// What the person did last.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
#[cbor(index_only)]
enum Sign {
    #[n(0)]
    Words,
    /// Typing, or a picture: more is coming, whatever the words suggest.
    #[n(1)]
    More,
    /// A press or a command, which is whole in itself.
    #[n(2)]
    Whole,
}

impl Burst {
    pub(super) fn open(session: Mark, message: Received, pressed: bool, now: Timestamp) -> Self {
        let mut burst = Self::closed(session, Vec::new(), TurnReason::Quiet, now);
        burst.push(session, message, pressed, now);
        burst
    }

    /// Messages that have had their wait.
    pub fn closed(session: Mark, messages: Vec<Received>, reason: TurnReason, now: Timestamp) -> Self {
        Self { session, messages, wait: Wait::Over(now, reason) }
    }

    pub fn session(&self) -> Mark {
        self.session
    }

    pub fn messages(&self) -> &[Received] {
        &self.messages
    }

    pub(super) fn into_arrivals(self) -> Vec<Received> {
        self.messages
    }

    /// In order of the sender's timestamps.
    pub fn into_messages(mut self) -> Vec<Received> {
        self.messages.sort_by_key(|message| message.at);
        self.messages
    }

    /// Whether these could be in one turn with its own.
    pub(super) fn takes(&self, session: Mark, more: &[Received]) -> bool {
        self.session.is_same(session) && fit_one_turn(self.messages.iter().chain(more))
    }

    pub(super) fn push(&mut self, session: Mark, message: Received, pressed: bool, now: Timestamp) {
        let (first_at, arrivals) = match self.wait {
            Wait::Open { first_at, arrivals, .. } => (first_at, arrivals.saturating_add(1)),
            Wait::Over(..) => (now, 1),
        };
        let sign = match message.has_files() {
            true => Sign::More,
            false if pressed || message.is_command() => Sign::Whole,
            false => Sign::Words,
        };
        self.wait =
            Wait::Open { first_at, last_at: now, arrivals, roll: fingerprint(&message.id) as u8, sign };
        self.session = session;
        self.messages.push(message);
    }

    /// Takes in the messages that came before its own.
    pub(super) fn prepend(&mut self, earlier: Self) {
        self.messages.splice(..0, earlier.messages);
    }

    /// A correction gets the same quiet as a new message.
    pub(super) fn reopen(&mut self, now: Timestamp) {
        if !matches!(self.wait, Wait::Open { .. } | Wait::Over(_, TurnReason::Reset)) {
            self.wait = Wait::Open { first_at: now, last_at: now, arrivals: 1, roll: 127, sign: Sign::Words };
        }
    }

    pub(super) fn close(&mut self, reason: TurnReason, now: Timestamp) {
        if matches!(self.wait, Wait::Open { .. }) {
            self.wait = Wait::Over(now, reason);
        }
    }

    pub(super) fn typing(&mut self, now: Timestamp) {
        if let Wait::Open { last_at, sign, .. } = &mut self.wait {
            (*last_at, *sign) = (now, Sign::More);
        }
    }

    /// Changes a message's text, or with none removes it. Says whether it was here.
    pub(super) fn amend(&mut self, message_id: &str, text: Option<&str>) -> bool {
        let Some(index) = self.messages.iter().rposition(|message| message.id == message_id) else {
            return false;
        };
        match text {
            Some(text) => text.clone_into(&mut self.messages[index].text),
            None => drop(self.messages.remove(index)),
        }
        true
    }

    pub(super) fn move_to(&mut self, session: Mark) {
        self.session = session;
    }

    pub(super) fn rewind(&mut self, now: Timestamp) {
        match &mut self.wait {
            Wait::Open { first_at, last_at, .. } => {
                [first_at, last_at].into_iter().for_each(|at| at.rewind(now))
            }
            Wait::Over(since, _) => since.rewind(now),
        }
    }

    /// `can_withhold`: a message that comes too late for this turn could still hold its reply back.
    pub fn due(&self, pace: Option<&Pace>, can_withhold: bool, policy: &Policy) -> (Timestamp, TurnReason) {
        let (first_at, last_at, arrivals, roll, sign) = match self.wait {
            Wait::Open { first_at, last_at, arrivals, roll, sign } => {
                (first_at, last_at, arrivals, roll, sign)
            }
            Wait::Over(since, reason) => return (since, reason),
        };
        if self.messages.len() >= limits::TURN_MESSAGES {
            return (last_at, TurnReason::Full);
        }
        let base = match (pace.filter(|_| policy.adaptive), sign) {
            (_, Sign::Whole) if policy.reply.is_some() => Millis(0),
            (Some(pace), Sign::More) => pace.quiet(can_withhold, policy).max(Pace::hold(policy)),
            (Some(pace), _) => pace.quiet(can_withhold, policy),
            (None, _) => policy.quiet_ms,
        };
        // Plain multiplication gives the same result on every machine, which `powi` does not promise.
        let grown = (1..arrivals.min(64)).fold(base.0 as f64, |quiet, _| quiet * policy.growth_factor);
        let capped = grown.min(policy.max_quiet_ms.unwrap_or(Millis::MAX).0 as f64);
        let swing = f64::from(roll) / 127.5 - 1.0;
        let quiet = last_at + Millis((capped * (1.0 + policy.jitter * swing) + 0.5) as u64);

        let cap = first_at + policy.max_wait_ms;
        if quiet <= cap { (quiet, TurnReason::Quiet) } else { (cap, TurnReason::MaxWait) }
    }
}

pub(super) fn fit_one_turn<'a>(messages: impl Iterator<Item = &'a Received>) -> bool {
    fit(messages, 1)
}

/// Whether these are within the limits of that many turns.
pub(super) fn fit<'a>(messages: impl Iterator<Item = &'a Received>, turns: usize) -> bool {
    let (count, weight) =
        messages.fold((0, 0), |(count, weight), message| (count + 1, weight + message.weight()));
    count <= turns * limits::TURN_MESSAGES && weight <= turns * limits::TURN_BYTES
}
