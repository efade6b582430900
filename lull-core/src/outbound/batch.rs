//! Parts that were written together, and go out in order or not at all.

use std::collections::VecDeque;
use std::mem;

use minicbor::{Decode, Encode};

use crate::journal::{Fault, Notice, Step};
use crate::session::{Era, Mark};
use crate::stored::is_default;
use crate::{Cause, Content, ConversationId, EventId, FailureReason, Interruption, Part};

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Batch {
    #[n(0)]
    pub(super) cause: Cause,
    #[n(1)]
    answers: Option<Subject>,
    /// Those that have not been announced.
    #[n(2)]
    pub(super) parts: VecDeque<Content>,
    #[n(3)]
    count: usize,
    #[cbor(n(4), skip_if = "is_default")]
    closing: Closing,
    #[n(5)]
    pub(super) stop: Option<Stop>,
    /// A failure has listed its parts.
    #[cbor(n(6), skip_if = "is_default")]
    pub(super) reported: bool,
}

/// The output that the bot's parts answer.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Subject {
    #[n(0)]
    pub id: EventId,
    #[n(1)]
    pub session: Mark,
}

/// What decides whether a part may still go out.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Origin {
    #[n(0)]
    pub cause: Cause,
    #[n(1)]
    pub prompted: bool,
}

impl Origin {
    pub fn is_by_bot(self) -> bool {
        matches!(self.cause, Cause::Reply | Cause::Interim | Cause::Fallback)
    }
}

/// What follows a reply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
pub(crate) struct Closing {
    #[n(0)]
    pub handoff: bool,
    #[n(1)]
    pub end: bool,
}

/// Why the rest of a batch does not go out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub(crate) enum Stop {
    #[n(0)]
    Message,
    #[n(1)]
    Takeover,
    /// An opt-out or a block.
    #[n(2)]
    Barred,
    #[n(3)]
    Failed,
}

impl From<Stop> for Interruption {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Message => Self::Message,
            Stop::Takeover => Self::Takeover,
            Stop::Barred | Stop::Failed => Self::DeliveryFailed,
        }
    }
}

impl Batch {
    pub fn new(cause: Cause, answers: Option<Subject>, parts: Vec<Content>, closing: Closing) -> Self {
        Self { cause, answers, count: parts.len(), parts: parts.into(), closing, stop: None, reported: false }
    }

    pub(super) fn origin(&self) -> Origin {
        Origin { cause: self.cause, prompted: self.is_prompted() }
    }

    /// Whether the person asked for it, or a human is talking to them.
    pub fn is_prompted(&self) -> bool {
        self.cause != Cause::Business && self.answers.as_ref().is_none_or(|subject| subject.id.is_turn())
    }

    pub(super) fn answers_turn(&self) -> bool {
        self.cause == Cause::Reply && self.is_prompted()
    }

    /// Whether somebody counts on it going out.
    pub(super) fn is_owed(&self) -> bool {
        self.answers_turn() || !self.origin().is_by_bot()
    }

    /// The era whose next turn must hear if the agent's words are lost.
    pub(super) fn era(&self) -> Option<Era> {
        self.answers.as_ref().filter(|_| self.cause != Cause::Fallback).map(|subject| subject.session.era())
    }

    pub(super) fn take_part(&mut self) -> Option<Content> {
        if self.stop.is_some() { None } else { self.parts.pop_front() }
    }

    /// Whether the part last taken was its first.
    pub(super) fn is_at_first(&self) -> bool {
        self.count - self.parts.len() == 1
    }

    pub(super) fn announcement(&self, content: Content) -> Announcement {
        let (cause, answers, number) = (self.cause, self.answers.clone(), self.count - self.parts.len());
        Announcement { cause, answers, content, number, count: self.count, claimed: false }
    }

    pub(super) fn halt(&mut self, stop: Stop, step: &mut Step<'_>) {
        // A takeover also ends a long part that a message would let finish.
        self.stop = self.stop.filter(|earlier| *earlier != Stop::Message).or(Some(stop));
        match stop {
            // The person is not done, but a call for a human stands however a reply ends.
            Stop::Message => self.closing.end = false,
            Stop::Takeover => self.closing = Closing::default(),
            Stop::Barred | Stop::Failed => {}
        }
        self.close(step);
    }

    pub(super) fn close(&mut self, step: &mut Step<'_>) {
        let closing = mem::take(&mut self.closing);
        if let Some(subject) = self.answers.as_ref().filter(|_| !is_default(&closing)) {
            step.tell(Notice::Closing(closing, subject.session));
        }
    }

    /// A failure that lists the parts still here.
    pub(super) fn fault(&self, error: &str, event_id: Option<EventId>) -> Fault {
        let parts = self.parts.iter().map(Content::describe).collect();
        let session = self.answers.as_ref().map(|subject| subject.session);
        Fault { parts, session, ..Fault::new(FailureReason::DeliveryFailed, error, event_id) }
    }

    pub(super) fn move_to(&mut self, era: Era) {
        self.answers.iter_mut().for_each(|subject| subject.session = subject.session.moved_to(era));
    }
}

/// A `send` output.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Announcement {
    #[n(0)]
    cause: Cause,
    #[n(1)]
    answers: Option<Subject>,
    #[n(2)]
    content: Content,
    #[n(3)]
    number: usize,
    #[n(4)]
    count: usize,
    #[cbor(n(5), skip_if = "is_default")]
    pub(super) claimed: bool,
}

impl Announcement {
    pub fn into_part(self, conversation: &ConversationId) -> Part {
        let Self { cause, answers, content: Content { text, extras }, number, count, claimed } = self;
        let (reply_to, session) =
            answers.map(|subject| (subject.id, subject.session.show(conversation))).unzip();
        let session_id = session.as_ref().map(|session| session.id.clone());
        Part { cause, reply_to, text, extras, part: number, parts: count, session_id, session, claimed }
    }
}
