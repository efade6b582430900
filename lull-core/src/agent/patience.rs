//! What comes of an agent that fails or says nothing: another offer, the fallback, or a `failure`.

use super::effort::Setback;
use super::{Ask, Exchange, GRACE, Hold, PICK_UP, Question, Stage, Unanswered, is_carried};
use crate::journal::{Fate, Fault, Step, What};
use crate::{EventId, Fail, FailureReason, Millis, Policy, Status, Timestamp};

impl Exchange {
    pub fn fail(&mut self, fail: Fail, step: &mut Step<'_>) -> (Status, Option<Unanswered>) {
        if self.is_running(&fail.event_id) {
            self.end_hold();
        }
        let resting = self.ask_for(&fail.event_id).is_some_and(|ask| matches!(ask.stage, Stage::Resting(_)));
        if resting || (self.is_resting() && self.supersedes().as_ref() == Some(&fail.event_id)) {
            return (Status::Duplicate, None);
        }
        match self.take_if(|ask| ask.ticket.id == fail.event_id) {
            Some(ask) => (Status::Accepted, self.retry(ask, Setback::Error(fail.error), step)),
            None => (step.fail_for_good(fail), None),
        }
    }

    fn retry(&mut self, mut ask: Ask, setback: Setback, step: &mut Step<'_>) -> Option<Unanswered> {
        step.chores.agent_faults += 1;
        let wait = ask.effort.suffer(&setback, ask.started, &ask.ticket.id, step);
        step.chores.agent_keeps_failing |= ask.effort.keeps_failing();
        let Some(wait) = wait.filter(|_| ask.stage != Stage::Committed && step.policy.reply.is_some()) else {
            let error = ask.effort.explain(&setback, ask.stage == Stage::Committed);
            return ask.give_up(&error, step);
        };
        if ask.question.turn().is_none() {
            *self = Self::Asking(Box::new(Ask { stage: Stage::Resting(wait), since: step.now, ..ask }));
            return None;
        }
        self.start_again(ask, Some(Hold::Rest(step.now, wait)), step).map(Unanswered::ForNow)
    }

    pub fn due(&self, policy: &Policy) -> Option<Timestamp> {
        let timeout = policy.replies().timeout_ms;
        match self {
            Self::Idle => None,
            Self::Asking(ask) => match ask.stage {
                Stage::Resting(wait) => Some(ask.since + wait),
                _ if ask.awaits_relay(policy) => Some(ask.since + PICK_UP),
                // A subscriber need not answer a nudge or an expire.
                _ => (ask.question.turn().is_some() || is_carried(policy)).then(|| ask.since + timeout),
            },
            Self::Again(again) => match again.hold? {
                Hold::Call(since) => Some(since + timeout),
                Hold::Rest(since, wait) => Some(since + wait),
            },
        }
    }

    pub fn fire(&mut self, step: &mut Step<'_>) -> Option<Unanswered> {
        self.end_hold();
        let mut ask = self.take_if(|_| true)?;
        if step.policy.reply.is_none() {
            // Replies have been turned off since. Its subscriber has it, and owes lull no answer.
            match ask.stage {
                Stage::Claimed(by) => step.journal.record(&ask.ticket.id, Fate::Claimed(by)),
                Stage::Committed => step.journal.record(&ask.ticket.id, Fate::Committed),
                Stage::Offered | Stage::Resting(_) => {}
            }
            return None;
        }
        let policy = step.policy.replies();
        let long_overdue = step.now - (ask.since + policy.timeout_ms.max(PICK_UP)) > policy.patience_ms;
        match ask.stage {
            // lull itself has been down, and the nudge's moment has passed.
            _ if long_overdue && matches!(ask.question, Question::Nudge { .. }) => {
                step.journal.record(&ask.ticket.id, Fate::Withdrawn);
                return None;
            }
            Stage::Committed if ask.deserves_grace(step) => {
                ask.since = ask.since + (step.now + GRACE - (ask.since + policy.timeout_ms));
                *self = Self::Asking(Box::new(ask));
                return None;
            }
            Stage::Resting(_) => ask.started = step.now,
            _ if !ask.awaits_relay(&step.policy) => return self.retry(ask, Setback::Timeout, step),
            _ if ask.since - ask.started >= policy.patience_ms => {
                return ask.give_up("the relay did not get to it within reply.patienceMs", step);
            }
            _ => {}
        }
        step.repeat(&mut ask.ticket, What::Ask(ask.question.clone()));
        *self = Self::Asking(Box::new(Ask { stage: Stage::Offered, since: step.now, ..ask }));
        None
    }

    /// When to say the policy's fallback.
    pub fn fallback_due(&self, policy: &Policy) -> Option<Timestamp> {
        match self {
            Self::Asking(ask) if ask.question.turn().is_some() => ask.effort.fallback_due(policy),
            Self::Again(again) => again.effort.fallback_due(policy),
            _ => None,
        }
    }

    /// Notes that the fallback is said, and gives the turn that it is for.
    pub fn fall_back(&mut self) -> Option<EventId> {
        let (id, effort) = match self {
            Self::Asking(ask) => (&ask.ticket.id, &mut ask.effort),
            Self::Again(again) => (&again.supersedes, &mut again.effort),
            Self::Idle => return None,
        };
        effort.fall_back();
        Some(id.clone())
    }
}

impl Ask {
    /// A timer that fires late follows an outage, which may be all that has held up the relay's answer.
    fn deserves_grace(&self, step: &Step<'_>) -> bool {
        let policy = step.policy.replies();
        let is_late = step.now - (self.since + policy.timeout_ms) > Millis::seconds(1);
        is_carried(&step.policy)
            && is_late
            && step.now - (self.started + policy.timeout_ms) <= policy.patience_ms
    }

    pub(super) fn give_up(self, error: &str, step: &mut Step<'_>) -> Option<Unanswered> {
        step.journal.record(&self.ticket.id, Fate::Withdrawn);
        let (session, turn) = (Some(self.question.session()), self.question.into_turn());
        let messages = turn.as_ref().map_or_else(Vec::new, |turn| turn.messages.clone());
        let fault = Fault::new(FailureReason::AgentTimeout, error, Some(self.ticket.id));
        step.give_up(Fault { messages, session, ..fault });
        turn.map(Unanswered::ForGood)
    }
}
