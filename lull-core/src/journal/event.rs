//! An output as it is stored until it has been published.

use minicbor::{Decode, Encode};

use crate::agent::Question;
use crate::inbox::Received;
use crate::outbound::Announcement;
use crate::session::Mark;
use crate::text::line;
use crate::{
    Body, ConversationId, DropReason, Dropped, EventId, Failure, FailureReason, Handoff, Json, Output,
    OutputKind, State, Timestamp,
};

/// What names an output, in every copy of it.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Ticket {
    #[n(0)]
    pub id: EventId,
    #[n(1)]
    pub sequence: u64,
    #[n(2)]
    pub at: Timestamp,
}

/// An [`Output`] as it is stored until it has been published.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Event {
    #[n(0)]
    pub(crate) ticket: Ticket,
    #[n(1)]
    pub(crate) what: What,
    #[n(2)]
    pub(crate) route: Option<Json>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(flat)]
pub(crate) enum What {
    #[n(0)]
    Ask(#[n(0)] Question),
    #[n(1)]
    Drop(#[n(0)] String, #[n(1)] DropReason, #[n(2)] Option<Received>),
    #[n(2)]
    Send(#[n(0)] Announcement),
    #[n(3)]
    Handoff(#[n(0)] Mark, #[n(1)] Timestamp),
    #[n(4)]
    Failure(#[n(0)] Fault),
}

/// Something that lull gave up on.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Fault {
    #[n(0)]
    pub reason: FailureReason,
    #[n(1)]
    pub error: String,
    #[n(2)]
    pub messages: Vec<Received>,
    #[n(3)]
    pub parts: Vec<String>,
    #[n(4)]
    pub event_id: Option<EventId>,
    #[n(5)]
    pub session: Option<Mark>,
}

impl Fault {
    pub fn new(reason: FailureReason, error: &str, event_id: Option<EventId>) -> Self {
        Self { reason, error: line(error), messages: Vec::new(), parts: Vec::new(), event_id, session: None }
    }
}

impl Event {
    /// The id of its output.
    pub fn id(&self) -> &EventId {
        &self.ticket.id
    }

    /// When it was first decided.
    pub fn at(&self) -> Timestamp {
        self.ticket.at
    }

    /// The type of its output.
    pub fn kind(&self) -> OutputKind {
        self.what.kind()
    }

    /// Whether it is a duplicate's `drop`, which is not worth a write.
    pub fn is_passing(&self) -> bool {
        matches!(self.what, What::Drop(_, DropReason::Duplicate, _))
    }

    /// Its output.
    pub fn into_output(self, conversation: &ConversationId) -> Output {
        let Self { ticket: Ticket { id, sequence, at }, what, route } = self;
        let body = match what {
            What::Ask(question) => question.into_body(conversation),
            What::Drop(message_id, reason, message) => {
                Body::Drop(Dropped { message_id, reason, message: message.map(Into::into) })
            }
            What::Send(announcement) => Body::Send(announcement.into_part(conversation)),
            What::Handoff(session, paused_until) => {
                Body::Handoff(Handoff { session: session.show(conversation), paused_until })
            }
            What::Failure(Fault { reason, error, messages, parts, event_id, session }) => {
                let messages = messages.into_iter().map(Into::into).collect();
                let session = session.map(|session| session.show(conversation));
                Body::Failure(Failure { reason, error, messages, parts, event_id, session })
            }
        };
        Output { id, conversation_id: conversation.clone(), sequence, at, body, route }
    }

    /// If it offers the state's live turn, leaves out the messages, which need not be stored twice.
    pub fn thin(&mut self, state: &State) {
        if let (What::Ask(Question::Turn(offer)), Some(_)) =
            (&mut self.what, state.live_turn(&self.ticket.id))
        {
            offer.messages.clear();
        }
    }

    /// Undoes [`thin`](Self::thin).
    pub fn fill(&mut self, state: &State) {
        if let (What::Ask(Question::Turn(offer)), Some(live)) =
            (&mut self.what, state.live_turn(&self.ticket.id))
        {
            offer.messages.clone_from(&live.messages);
        }
    }
}

impl What {
    pub fn kind(&self) -> OutputKind {
        match self {
            Self::Ask(Question::Turn(_)) => OutputKind::Turn,
            Self::Ask(Question::Nudge { .. }) => OutputKind::Nudge,
            Self::Ask(Question::Expire { .. }) => OutputKind::Expire,
            Self::Drop(..) => OutputKind::Drop,
            Self::Send(_) => OutputKind::Send,
            Self::Handoff(..) => OutputKind::Handoff,
            Self::Failure(_) => OutputKind::Failure,
        }
    }
}
