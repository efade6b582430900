//! A second id for a conversation, such as the phone number of a person whose provider may withhold it.
//!
//! Two records cannot be written at once, so they are joined by inputs that each can be repeated, and
//! each has a timer behind it:
//!
//! 1. The conversation asks the alias to *point* to it, and holds its turn meanwhile.
//! 2. The alias packs up all that it held, becomes a redirect, and has the conversation *absorb* that.
//! 3. The conversation tells the redirect that it is *emptied*.

use minicbor::{Decode, Encode};

use crate::conversation::Conversation;
use crate::host::Signal;
use crate::journal::Step;
use crate::stored::is_default;
use crate::{ConversationId, EventId, Input, Json, Millis, Refusal, Request, Status, Timestamp};

/// How soon a step is repeated, in case the process that was taking it died.
const AGAIN: Millis = Millis::seconds(3);
/// How long a turn is held for a new alias, which may bring a takeover or earlier messages.
const HOLD: Millis = Millis::minutes(1);

/// A step in joining a conversation and its alias.
#[derive(Clone, Debug, PartialEq)]
pub struct Linking(pub(crate) Move);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Move {
    Point { to: ConversationId, until: Timestamp },
    Absorb { alias: ConversationId, until: Timestamp, parcel: Option<Box<Parcel>> },
    Emptied,
    Resend,
}

impl Linking {
    /// Has a redirect send on what it still holds, without waiting for its timer.
    pub const RESEND: Self = Self(Move::Resend);
}

fn forward(to: &ConversationId, next: Move, step: &mut Step<'_>) {
    step.chores.forward =
        Some(Request { conversation: to.clone(), input: Signal::Link(Linking(next)).into() });
}

/// When a step was first taken, and when it is next.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
struct Errand {
    #[n(0)]
    since: Timestamp,
    #[n(1)]
    due: Timestamp,
}

impl Errand {
    fn new(now: Timestamp) -> Self {
        Self { since: now, due: now + AGAIN }
    }

    fn put_off(&mut self, now: Timestamp) {
        self.due = now + (now - self.since).max(AGAIN);
    }
}

/// A conversation's end of the link.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Link {
    #[n(0)]
    alias: ConversationId,
    /// How long the redirect is kept. Without this, the alias may still be a conversation.
    #[n(1)]
    until: Option<Timestamp>,
    /// The alias has been asked to point here until then.
    #[n(2)]
    asked: Option<(Errand, Timestamp)>,
    /// When the parcel that was last absorbed was packed.
    #[n(3)]
    absorbed: Option<Timestamp>,
    /// The conversation was forgotten while the alias was being asked, so what that held is too.
    #[cbor(n(4), skip_if = "is_default")]
    forgotten: bool,
}

impl Link {
    pub fn new(alias: ConversationId) -> Self {
        Self { alias, until: None, asked: None, absorbed: None, forgotten: false }
    }

    pub fn alias(&self) -> &ConversationId {
        &self.alias
    }

    /// Sees that the redirect outlasts a conversation that is kept until `end`, or with none for ever.
    pub fn renew(&mut self, end: Option<Timestamp>, step: &mut Step<'_>) {
        let promised = self.asked.map(|(_, until)| until).or(self.until);
        let until = match (end, promised) {
            (None, Some(Timestamp::MAX)) => return,
            (None, _) => Timestamp::MAX,
            (Some(end), Some(promised)) if (end..Timestamp::MAX).contains(&promised) => return,
            // With room to spare, so that this is seldom needed.
            (Some(end), _) => end + step.policy.retention_ms,
        };
        self.asked = Some((Errand::new(step.now), until));
        forward(&self.alias, Move::Point { to: step.journal.id().clone(), until }, step);
    }

    /// Until when the next turn waits for the alias.
    pub fn holds_until(&self) -> Option<Timestamp> {
        self.asked.filter(|_| self.until.is_none()).map(|(errand, _)| errand.since + HOLD)
    }

    pub fn due(&self) -> Option<Timestamp> {
        self.asked.map(|(errand, _)| errand.due)
    }

    pub fn fire(&mut self, step: &mut Step<'_>) {
        if let Some((errand, until)) = &mut self.asked {
            errand.put_off(step.now);
            forward(&self.alias, Move::Point { to: step.journal.id().clone(), until: *until }, step);
        }
    }

    pub fn forget(&mut self) {
        self.forgotten = self.asked.is_some();
    }

    /// The alias points here until then. Gives its parcel unless that has been absorbed before, and
    /// whether it is to be forgotten.
    pub fn confirm(
        &mut self,
        until: Timestamp,
        parcel: Option<Box<Parcel>>,
        step: &mut Step<'_>,
    ) -> Option<(Box<Parcel>, bool)> {
        self.until = Some(until);
        self.asked.take_if(|(_, asked)| *asked == until);
        let (parcel, forgotten) = (parcel?, std::mem::take(&mut self.forgotten));
        forward(&self.alias, Move::Emptied, step);
        (self.absorbed.replace(parcel.packed_at) != Some(parcel.packed_at)).then_some((parcel, forgotten))
    }
}

/// All that an alias held, on its way to the conversation.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Parcel {
    #[n(0)]
    pub packed_at: Timestamp,
    #[n(1)]
    pub route: Option<Json>,
    #[n(2)]
    pub conversation: Conversation,
}

/// The record of an alias.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Redirect {
    #[n(0)]
    to: ConversationId,
    #[n(1)]
    until: Timestamp,
    #[n(2)]
    in_transit: Option<(Errand, Box<Parcel>)>,
    /// Its outputs that went along in the parcel. Claims of its others are still settled here.
    #[cbor(n(3), skip_if = "is_default")]
    moved: Vec<EventId>,
}

impl Redirect {
    /// What a conversation becomes when it is asked to point to another.
    pub fn of(conversation: Conversation, to: ConversationId, until: Timestamp, step: &mut Step<'_>) -> Self {
        let (moved, route) = (conversation.outputs_in_hand(), step.journal.route().cloned());
        step.journal.set_route(None);
        let parcel =
            conversation.is_known().then(|| Box::new(Parcel { packed_at: step.now, route, conversation }));
        Self { to, until, in_transit: parcel.map(|parcel| (Errand::new(step.now), parcel)), moved }
    }

    pub fn target(&self, now: Timestamp) -> Option<&ConversationId> {
        (now <= self.until || self.in_transit.is_some()).then_some(&self.to)
    }

    pub fn retained_until(&self) -> Option<Timestamp> {
        Some(self.until).filter(|until| *until < Timestamp::MAX && self.in_transit.is_none())
    }

    pub fn due(&self) -> Option<Timestamp> {
        self.in_transit.as_ref().map(|(errand, _)| errand.due)
    }

    pub fn apply(&mut self, input: Input, step: &mut Step<'_>) -> Result<Status, Refusal> {
        let is_own =
            input.subject().is_some_and(|id| step.journal.resolve(id).is_some() && !self.moved.contains(id));
        Ok(match input {
            Input::Signal(Signal::Link(Linking(Move::Point { to, until }))) => {
                (self.to, self.until) = (to, until);
                self.send(step)
            }
            Input::Signal(Signal::Link(Linking(Move::Resend))) => self.send(step),
            Input::Signal(Signal::Link(Linking(Move::Emptied))) => {
                self.in_transit.take().map_or(Status::Duplicate, |_| Status::Accepted)
            }
            Input::Tick => match self.in_transit.as_mut().filter(|(errand, _)| errand.due <= step.now) {
                Some((errand, _)) => {
                    errand.put_off(step.now);
                    self.send(step)
                }
                None => Status::Ignored,
            },
            Input::Claim(claim) if is_own => step.journal.claim(&claim),
            Input::Commit(commit) if is_own => step.journal.commit(&commit.event_id),
            Input::Fail(fail) if is_own => step.fail_for_good(fail),
            Input::Signal(Signal::Filed(_) | Signal::Swept) => Status::Ignored,
            _ => return Err(Refusal::Moved { to: self.to.clone(), in_transit: self.in_transit.is_some() }),
        })
    }

    fn send(&self, step: &mut Step<'_>) -> Status {
        let parcel = self.in_transit.as_ref().map(|(_, parcel)| parcel.clone());
        forward(&self.to, Move::Absorb { alias: step.journal.id().clone(), until: self.until, parcel }, step);
        Status::Accepted
    }
}
