//! How hard lull has tried to get one answer, and when to stop.

use minicbor::{Decode, Encode};

use crate::id::fingerprint;
use crate::journal::Step;
use crate::{EventId, Millis, Policy, Timestamp};

/// Timeouts before giving up, unless `maxAttempts` says otherwise. Each may have cost a model run.
const TIMEOUTS: u32 = 3;
/// Failed offers in a row that are more than bad luck.
const STREAK: u32 = 3;

/// Why an offer got no reply.
pub(super) enum Setback {
    Timeout,
    Error(String),
}

/// It passes from each offer to the one that supersedes it.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub(super) struct Effort {
    /// When the first offer was made, until the fallback has been said.
    #[n(0)]
    silent_since: Option<Timestamp>,
    /// Replies withheld in a row.
    #[n(1)]
    restarts: u32,
    #[n(2)]
    timeouts: u32,
    #[n(3)]
    errors: u32,
    #[n(4)]
    failing_since: Option<Timestamp>,
}

impl Effort {
    pub fn new(now: Timestamp) -> Self {
        Self { silent_since: Some(now), restarts: 0, timeouts: 0, errors: 0, failing_since: None }
    }

    pub fn restarts(self) -> u32 {
        self.restarts
    }

    pub fn restarted(self) -> Self {
        Self { restarts: self.restarts + 1, ..self }
    }

    /// Counts the failure of the offer `id`, which the agent got at `started`. Gives the wait for the
    /// next, if there is to be one.
    pub fn suffer(
        &mut self,
        setback: &Setback,
        started: Timestamp,
        id: &EventId,
        step: &Step<'_>,
    ) -> Option<Millis> {
        let policy = step.policy.replies();
        let wait = match setback {
            Setback::Timeout => {
                self.timeouts += 1;
                (policy.max_attempts.is_some() || self.timeouts < TIMEOUTS).then_some(Millis(0))
            }
            Setback::Error(_) => {
                self.errors += 1;
                // The last try starts as patience ends, so that any shorter outage is outlasted.
                let end = *self.failing_since.get_or_insert(step.now) + policy.patience_ms;
                (started < end)
                    .then(|| Millis::backoff(self.errors, fingerprint(id.as_str())).min(end - step.now))
            }
        };
        wait.filter(|_| policy.max_attempts.is_none_or(|most| self.offers() < most))
    }

    pub fn keeps_failing(self) -> bool {
        self.offers() >= STREAK
    }

    fn offers(self) -> u32 {
        self.timeouts + self.errors
    }

    pub fn explain(self, last: &Setback, committed: bool) -> String {
        let outcome = match committed {
            true => "the agent committed the turn and did not reply".to_owned(),
            false => format!("the agent did not reply; offers made: {}", self.offers()),
        };
        match last {
            Setback::Timeout => outcome,
            Setback::Error(error) => format!("{outcome}; last error: {error}"),
        }
    }

    pub fn fallback_due(self, policy: &Policy) -> Option<Timestamp> {
        Some(self.silent_since? + policy.reply.as_ref()?.fallback.as_ref()?.after)
    }

    pub fn fall_back(&mut self) {
        self.silent_since = None;
    }
}
