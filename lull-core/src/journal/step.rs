//! What a machine may reach beyond its own state.

use std::collections::VecDeque;

use super::{Event, Fate, Fault, Journal, Ticket, What};
use crate::host::{Chores, OptOut};
use crate::id::{Key, fingerprint};
use crate::inbox::Received;
use crate::outbound::Closing;
use crate::session::Mark;
use crate::{Cause, DropReason, EventId, Fail, FailureReason, OutputKind, Policy, Status, Timestamp};

/// One call of the reducer: the time, the policy, and what has come of it so far.
pub(crate) struct Step<'a> {
    pub now: Timestamp,
    /// With the conversation's overrides applied.
    pub policy: Policy,
    pub journal: &'a mut Journal,
    pub events: Vec<Event>,
    pub notices: VecDeque<Notice>,
    pub chores: Chores,
}

/// What one machine has to tell the others. The conversation passes it on.
pub(crate) enum Notice {
    /// A part counts as said from now on.
    Said {
        key: Key,
        cause: Cause,
        text: String,
        message_id: Option<String>,
    },
    /// The provider has this id for the part, too.
    Named {
        key: Key,
        message_id: String,
    },
    /// It did not arrive after all.
    Unsaid(Key),
    /// A turn's reply is out, whole.
    Answered,
    /// A reply is over, and had this to follow.
    Closing(Closing, Mark),
    /// Somebody else wrote in the business's name.
    HumanWrote(String),
    OptedOut(OptOut),
    Dropped {
        message_id: String,
        reason: DropReason,
    },
    Failed {
        reason: FailureReason,
        error: String,
        leaves_waiting: bool,
    },
}

impl<'a> Step<'a> {
    pub fn new(journal: &'a mut Journal, now: Timestamp, policy: Policy) -> Self {
        let (events, notices, chores) = Default::default();
        Self { now: now.max(journal.clock), policy, journal, events, notices, chores }
    }

    /// Adds an output, under the next sequence number.
    pub fn emit(&mut self, what: What) -> Ticket {
        let ticket = self.journal.issue(what.kind(), self.now);
        self.push(ticket.clone(), what);
        ticket
    }

    /// Adds another copy of an output. One that an alias numbered comes as a new one.
    pub fn repeat(&mut self, ticket: &mut Ticket, what: What) {
        match self.journal.resolve(&ticket.id) {
            Some(_) => self.push(ticket.clone(), what),
            None => *ticket = self.emit(what),
        }
    }

    fn push(&mut self, ticket: Ticket, what: What) {
        self.journal.clock = self.now;
        self.events.push(Event { ticket, what, route: self.journal.route.clone() });
    }

    pub fn tell(&mut self, notice: Notice) {
        self.notices.push_back(notice);
    }

    pub fn drop_message(&mut self, message: Received, reason: DropReason) {
        self.tell(Notice::Dropped { message_id: message.id.clone(), reason });
        self.emit(What::Drop(message.id.clone(), reason, Some(message)));
    }

    /// Reports a redelivery without changing the state, so that it costs no write.
    pub fn drop_duplicate(&mut self, message_id: String) {
        let Journal { id, sequence, route, .. } = &*self.journal;
        let origin = fingerprint(&message_id).wrapping_add(self.now.0);
        let id = EventId::new(OutputKind::Drop, *sequence, id, origin);
        let ticket = Ticket { id, sequence: *sequence, at: self.now };
        let what = What::Drop(message_id, DropReason::Duplicate, None);
        self.events.push(Event { ticket, what, route: route.clone() });
    }

    pub fn give_up(&mut self, fault: Fault) {
        // Nobody waits for the answer to a nudge or an expire.
        let unprompted = fault.event_id.as_ref().is_some_and(|id| !id.is_turn());
        let leaves_waiting = !(fault.reason == FailureReason::AgentTimeout && unprompted);
        self.tell(Notice::Failed { reason: fault.reason, error: fault.error.clone(), leaves_waiting });
        self.emit(What::Failure(fault));
    }

    /// Takes a `fail` for an output that will not be offered again.
    pub fn fail_for_good(&mut self, Fail { event_id, error }: Fail) -> Status {
        if !self.journal.open(&event_id).is_some_and(OutputKind::is_for_agent) {
            return self.journal.repeat_or_stale(&event_id);
        }
        self.journal.record(&event_id, Fate::Settled);
        self.chores.agent_faults += 1;
        self.give_up(Fault::new(FailureReason::AgentTimeout, &error, Some(event_id)));
        Status::Accepted
    }
}
