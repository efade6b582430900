//! Where a conversation stands with the agent: offers, commit, restart and patience.

mod effort;
mod patience;
mod question;

use std::mem;

use minicbor::{Decode, Encode};

use self::effort::Effort;
pub(crate) use self::question::{Draft, Question};
use crate::id::fingerprint;
use crate::journal::{Fate, Step, Ticket, What};
use crate::session::Mark;
use crate::{Claim, EventId, Millis, Policy, Status, Timestamp};

/// How long lull's relay has to claim an output, before it is announced again in case it was lost.
pub(crate) const PICK_UP: Millis = Millis::seconds(30);
/// How much longer the relay is waited for, once the store is seen to be up. It retries sooner.
pub(crate) const GRACE: Millis = Millis::seconds(4);

/// One question at a time.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(flat)]
pub(crate) enum Exchange {
    #[default]
    #[n(0)]
    Idle,
    #[n(1)]
    Asking(#[n(0)] Box<Ask>),
    /// A turn's messages are back in the buffer, and the next turn replaces it.
    #[n(2)]
    Again(#[n(0)] Box<Again>),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Ask {
    #[n(0)]
    ticket: Ticket,
    #[n(1)]
    question: Question,
    #[n(2)]
    stage: Stage,
    /// When the agent got it, as far as is known.
    #[n(3)]
    started: Timestamp,
    /// The stage's timer runs from here.
    #[n(4)]
    since: Timestamp,
    #[n(5)]
    effort: Effort,
}

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
#[cbor(flat)]
enum Stage {
    #[n(0)]
    Offered,
    /// By the claimant with this fingerprint.
    #[n(1)]
    Claimed(#[n(0)] u64),
    #[n(2)]
    Committed,
    /// A nudge or expire that failed comes again after this long. A turn rests as [`Again`].
    #[n(3)]
    Resting(#[n(0)] Millis),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Again {
    #[n(0)]
    supersedes: EventId,
    #[n(1)]
    effort: Effort,
    #[n(2)]
    hold: Option<Hold>,
}

/// What the next offer waits for.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
#[cbor(flat)]
enum Hold {
    /// The end of the overtaken call, whose timeout runs from here.
    #[n(0)]
    Call(#[n(0)] Timestamp),
    /// A pause after a failure.
    #[n(1)]
    Rest(#[n(0)] Timestamp, #[n(1)] Millis),
}

/// A turn that got no answer.
pub(crate) enum Unanswered {
    /// It is to be offered again.
    ForNow(Draft),
    /// It has been reported.
    ForGood(Draft),
}

impl Exchange {
    fn ask_for(&self, id: &EventId) -> Option<&Ask> {
        self.current().filter(|ask| ask.ticket.id == *id)
    }

    fn current(&self) -> Option<&Ask> {
        if let Self::Asking(ask) = self { Some(ask) } else { None }
    }

    fn take_if(&mut self, wanted: impl FnOnce(&Ask) -> bool) -> Option<Ask> {
        self.current().filter(|ask| wanted(ask))?;
        if let Self::Asking(ask) = mem::take(self) { Some(*ask) } else { None }
    }

    /// The output that can be answered now.
    pub fn awaited(&self) -> Option<(&EventId, &Question)> {
        self.current().map(|ask| (&ask.ticket.id, &ask.question))
    }

    pub fn live_turn(&self) -> Option<&Draft> {
        self.current()?.question.turn()
    }

    /// Whether the person is owed an answer. Nothing waits for that to a nudge or an expire.
    pub fn is_busy(&self) -> bool {
        self.live_turn().is_some() || matches!(self, Self::Again(_))
    }

    pub fn takes_a_turn(&self) -> bool {
        if let Self::Again(again) = self { again.hold.is_none() } else { self.live_turn().is_none() }
    }

    pub fn is_resting(&self) -> bool {
        matches!(self, Self::Again(again) if matches!(again.hold, Some(Hold::Rest(..))))
    }

    pub fn supersedes(&self) -> Option<EventId> {
        if let Self::Again(again) = self { Some(again.supersedes.clone()) } else { None }
    }

    /// Whether the person could still hold back the reply to the live turn, or else to the next.
    pub fn can_withhold(&self, policy: &Policy) -> bool {
        let restarts = match self {
            Self::Asking(ask) if ask.stage == Stage::Committed => return false,
            Self::Asking(ask) => ask.effort.restarts(),
            Self::Again(again) => again.effort.restarts(),
            Self::Idle => 0,
        };
        policy.reply.as_ref().is_some_and(|reply| restarts < reply.max_reprocess_attempts)
    }

    /// Whether lull's relay has yet to claim this output.
    pub fn awaits_relay(&self, id: &EventId, policy: &Policy) -> bool {
        self.ask_for(id).is_some_and(|ask| ask.awaits_relay(policy))
    }

    /// Emits a question. With replies off a turn is over with that.
    pub fn ask(&mut self, question: Question, step: &mut Step<'_>) {
        self.close_prompt(step);
        let effort = match mem::take(self) {
            Self::Again(again) => again.effort,
            _ => Effort::new(step.now),
        };
        if question.turn().is_some() && step.policy.reply.is_none() {
            step.emit(What::Ask(question));
            return;
        }
        let (ticket, now) = (step.emit(What::Ask(question.clone())), step.now);
        *self = Self::Asking(Box::new(Ask {
            ticket,
            question,
            stage: Stage::Offered,
            started: now,
            since: now,
            effort,
        }));
    }

    /// A nudge or expire can be answered only until something else happens.
    pub fn close_prompt(&mut self, step: &mut Step<'_>) {
        let Some(ask) = self.take_if(|ask| ask.question.turn().is_none()) else { return };
        match (ask.stage, ask.question) {
            (Stage::Committed, _) => step.journal.record(&ask.ticket.id, Fate::Committed),
            // An expire can still be claimed: the agent has the old session's state to clear.
            (Stage::Claimed(by), Question::Expire { .. }) => {
                step.journal.record(&ask.ticket.id, Fate::Claimed(by))
            }
            (_, Question::Expire { .. }) => {}
            _ => step.journal.record(&ask.ticket.id, Fate::Withdrawn),
        }
    }

    /// Ends whatever is under way, and gives back the live turn with its id.
    pub fn withdraw(&mut self, step: &mut Step<'_>) -> Option<(EventId, Draft)> {
        self.close_prompt(step);
        let Self::Asking(ask) = mem::take(self) else { return None };
        let fate = if ask.stage == Stage::Committed { Fate::Committed } else { Fate::Withdrawn };
        step.journal.record(&ask.ticket.id, fate);
        Some((ask.ticket.id, ask.question.into_turn()?))
    }

    /// The person has corrected the live turn, so its answer is of no use. Gives it back if it can be.
    pub fn overtake(&mut self, step: &mut Step<'_>) -> Option<Draft> {
        self.live_turn().filter(|_| self.can_withhold(&step.policy))?;
        let ask = self.take_if(|_| true)?;
        let running = !step.policy.replies().restart && !ask.awaits_relay(&step.policy);
        let hold = running.then_some(Hold::Call(ask.since));
        self.start_again(Ask { effort: ask.effort.restarted(), ..ask }, hold, step)
    }

    fn start_again(&mut self, ask: Ask, hold: Option<Hold>, step: &mut Step<'_>) -> Option<Draft> {
        step.journal.record(&ask.ticket.id, Fate::Withdrawn);
        *self = Self::Again(Box::new(Again { supersedes: ask.ticket.id, effort: ask.effort, hold }));
        ask.question.into_turn()
    }

    /// Nothing is left to ask again.
    pub fn drop_again(&mut self) {
        if matches!(self, Self::Again(again) if !matches!(again.hold, Some(Hold::Call(_)))) {
            *self = Self::Idle;
        }
    }

    /// Whether this is an overtaken call that the next offer waits for.
    fn is_running(&self, id: &EventId) -> bool {
        matches!(self, Self::Again(again) if again.supersedes == *id && matches!(again.hold, Some(Hold::Call(_))))
    }

    fn end_hold(&mut self) {
        if let Self::Again(again) = self {
            again.hold = None;
        }
    }

    pub fn claim(&mut self, claim: &Claim, step: &mut Step<'_>) -> Option<Status> {
        let Self::Asking(ask) = self else { return None };
        let claimed = Stage::Claimed(fingerprint(&claim.claimant));
        if ask.ticket.id != claim.event_id {
            return None;
        }
        if ask.stage != Stage::Offered && ask.stage != claimed {
            return Some(Status::Duplicate);
        }
        // Time spent queued inside lull is not the agent's.
        if is_carried(&step.policy) {
            (ask.started, ask.since) = (step.now, step.now);
        }
        ask.stage = claimed;
        Some(Status::Granted)
    }

    pub fn commit(&mut self, id: &EventId) -> Option<Status> {
        let Self::Asking(ask) = self else { return None };
        (ask.ticket.id == *id).then(|| match ask.stage {
            // A run that was given up on leaves the side effect to the next.
            Stage::Resting(_) => Status::Stale,
            _ => {
                ask.stage = Stage::Committed;
                Status::Granted
            }
        })
    }

    /// What the relay should do with its call for this output.
    pub fn watch(&self, id: &EventId) -> Option<Status> {
        let calling = self.ask_for(id).map(|ask| !matches!(ask.stage, Stage::Resting(_) | Stage::Offered));
        let goes_on = calling.or(self.is_running(id).then_some(true))?;
        Some(if goes_on { Status::Granted } else { Status::Stale })
    }

    /// The agent has given a sign of life, which restarts its timeout.
    pub fn go_on(&mut self, now: Timestamp) {
        if let Self::Asking(ask) = self {
            ask.since = now;
        }
    }

    /// The question that the agent may speak to under this id.
    pub fn question(&self, id: &EventId, policy: &Policy) -> Option<&Question> {
        let question = &self.ask_for(id)?.question;
        (question.turn().is_some() || policy.reply.is_some()).then_some(question)
    }

    /// Settles the question that is answered, and says how long that took.
    pub fn answer(&mut self, id: &EventId, step: &mut Step<'_>) -> Option<(Question, Millis)> {
        if self.is_running(id) {
            self.end_hold();
        }
        self.question(id, &step.policy)?;
        let ask = self.take_if(|_| true)?;
        step.journal.record(id, Fate::Settled);
        Some((ask.question, step.now - ask.started))
    }

    /// Gives the live turn to this session.
    pub fn move_to(&mut self, session: Mark) {
        if let Self::Asking(ask) = self
            && let Question::Turn(turn) = &mut ask.question
        {
            turn.move_to(session);
        }
    }

    /// Takes over an alias's exchange. Only a committed turn goes on as it is; any other comes back.
    pub fn absorb(&mut self, mut other: Self, step: &mut Step<'_>) -> Vec<Unanswered> {
        let is_committed = |ask: &Ask| ask.stage == Stage::Committed && ask.question.turn().is_some();
        if let Some(ask) = other.take_if(is_committed) {
            if self.current().is_some_and(is_committed) {
                let error =
                    "the agent committed turns under both of the person's ids, and only one can be answered";
                return Vec::from_iter(ask.give_up(error, step));
            }
            let displaced = self.withdraw(step).map(|(_, turn)| Unanswered::ForNow(turn));
            *self = Self::Asking(Box::new(ask));
            return Vec::from_iter(displaced);
        }
        let turn = other.take_if(|ask| ask.question.turn().is_some());
        let turn = turn.and_then(|ask| other.start_again(ask, None, step));
        if !self.is_busy() && other.is_busy() {
            self.close_prompt(step);
            *self = other;
        }
        Vec::from_iter(turn.map(Unanswered::ForNow))
    }

    pub fn rewind(&mut self, now: Timestamp) {
        match self {
            Self::Asking(ask) => [&mut ask.started, &mut ask.since].into_iter().for_each(|at| at.rewind(now)),
            Self::Again(again) => {
                if let Some(Hold::Call(since) | Hold::Rest(since, _)) = &mut again.hold {
                    since.rewind(now);
                }
            }
            Self::Idle => {}
        }
    }
}

impl Ask {
    fn awaits_relay(&self, policy: &Policy) -> bool {
        self.stage == Stage::Offered && is_carried(policy)
    }
}

/// Whether lull's own relay takes questions to the agent, and so claims each before the agent sees it.
fn is_carried(policy: &Policy) -> bool {
    policy.duties.agent && policy.reply.is_some()
}
