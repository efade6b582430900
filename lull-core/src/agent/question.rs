//! What the agent can be asked.

use minicbor::{Decode, Encode};

use crate::inbox::{Note, Received};
use crate::outbound::Account;
use crate::session::Mark;
use crate::stored::is_default;
use crate::{Body, ConversationId, EventId, Expire, Messages, Nudge, Timestamp, Turn, TurnReason};

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(flat)]
pub(crate) enum Question {
    #[n(0)]
    Turn(#[n(0)] Draft),
    #[n(1)]
    Nudge {
        #[n(0)]
        session: Mark,
        #[n(1)]
        scheduled_at: Timestamp,
        #[n(2)]
        window_closed: bool,
    },
    #[n(2)]
    Expire {
        #[n(0)]
        session: Mark,
        #[n(1)]
        cancelled_work: Vec<String>,
    },
}

/// A turn, with all that must go back to its owners if it gets no answer.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Draft {
    #[n(0)]
    pub session: Mark,
    #[n(1)]
    pub is_new_session: bool,
    #[n(2)]
    pub messages: Vec<Received>,
    #[n(3)]
    pub reason: TurnReason,
    #[cbor(n(4), skip_if = "is_default")]
    pub notes: Vec<Note>,
    #[n(5)]
    pub supersedes: Option<EventId>,
    #[n(6)]
    pub account: Option<Account>,
    #[cbor(n(7), skip_if = "is_default")]
    pub opted_out: bool,
}

impl Draft {
    pub(super) fn move_to(&mut self, session: Mark) {
        (self.session, self.is_new_session) = (session, false);
        self.notes.iter_mut().for_each(|note| note.move_to(session.era()));
        self.account = self.account.take().map(|account| account.moved_to(session.era()));
    }
}

impl Question {
    pub fn turn(&self) -> Option<&Draft> {
        if let Self::Turn(turn) = self { Some(turn) } else { None }
    }

    pub fn into_turn(self) -> Option<Draft> {
        if let Self::Turn(turn) = self { Some(turn) } else { None }
    }

    pub fn session(&self) -> Mark {
        let (Self::Turn(Draft { session, .. }) | Self::Nudge { session, .. } | Self::Expire { session, .. }) =
            self;
        *session
    }

    pub fn into_body(self, conversation: &ConversationId) -> Body {
        let session = self.session().show(conversation);
        match self {
            Self::Turn(turn) => Body::Turn(Turn {
                session_id: session.id.clone(),
                is_new_session: turn.is_new_session,
                session,
                messages: Messages { messages: turn.messages.into_iter().map(Into::into).collect() },
                reason: turn.reason,
                context: turn.notes.into_iter().map(Into::into).collect(),
                supersedes: turn.supersedes,
                interrupted: turn.account.and_then(Account::into_interrupted),
                opted_out: turn.opted_out,
            }),
            Self::Nudge { scheduled_at, window_closed, .. } => {
                Body::Nudge(Nudge { session, scheduled_at, window_closed })
            }
            Self::Expire { cancelled_work, .. } => {
                Body::Expire(Expire { scheduled_at: session.last_activity_at, session, cancelled_work })
            }
        }
    }
}
