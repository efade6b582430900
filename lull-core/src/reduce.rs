//! The one way in which a conversation changes.

use std::mem;

use minicbor::{Decode, Encode};

use crate::agent::Draft;
use crate::alias::{Linking, Move, Redirect};
use crate::conversation::Conversation;
use crate::history::{Transcript, Unfiled};
use crate::host::{Chores, Event, Signal};
use crate::journal::{Journal, Step};
use crate::{
    Answer, ConversationId, EventId, Input, Millis, Output, Policy, Refusal, Status, Timestamp, View,
};

/// Clocks that disagree by less than this are evened out. One that was further ahead is set back.
const SKEW: Millis = Millis::minutes(5);

/// All that lull remembers under one id.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct State {
    #[n(0)]
    pub(crate) journal: Journal,
    #[n(1)]
    holding: Holding,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(flat)]
enum Holding {
    #[n(0)]
    Conversation(#[n(0)] Box<Conversation>),
    #[n(1)]
    Redirect(#[n(0)] Redirect),
}

/// What should happen after an input, as data.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Effects {
    /// The answer to whoever sent the input.
    pub status: Status,
    /// What to tell the outside, in order.
    pub outputs: Vec<Output>,
    /// When to send the next [`Input::Tick`]. It replaces any earlier schedule; `None` cancels it.
    pub schedule: Option<Timestamp>,
}

/// [`Effects`] in full, as the engine needs them.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    /// The answer to whoever sent the input.
    pub answer: Answer,
    /// What to tell the outside, in order.
    pub events: Vec<Event>,
    /// What else to do.
    pub chores: Chores,
    /// The policy in force, overrides included.
    pub policy: Policy,
    /// A turn waits or is live.
    pub owes_answer: bool,
    /// How long the agent has been taking here.
    pub agent_time: Option<Millis>,
}

/// Applies an input that lull received at `now`.
///
/// An input that has no effect leaves the state equal to what it was, so it need not be stored.
/// No history is kept, since that takes a store.
///
/// # Errors
///
/// The input is past a limit or makes no sense, or the conversation is full. The state is untouched.
pub fn reduce(state: &mut State, input: Input, now: Timestamp, policy: &Policy) -> Result<Effects, Refusal> {
    let decision = decide(state, input, now, policy)?;
    if let Holding::Conversation(conversation) = &mut state.holding {
        conversation.drop_history();
    }
    Ok(decision.into_effects(state, policy))
}

impl Decision {
    pub(crate) fn into_effects(self, state: &State, base: &Policy) -> Effects {
        let outputs = self.events.into_iter().map(|event| event.into_output(state.id())).collect();
        Effects { status: self.answer.status, outputs, schedule: state.deadline(base) }
    }
}

/// Does what [`reduce`] does, and tells all that came of it.
pub fn decide(state: &mut State, input: Input, now: Timestamp, base: &Policy) -> Result<Decision, Refusal> {
    input.check()?;
    if matches!(&state.holding, Holding::Redirect(redirect) if redirect.target(now).is_none()) {
        state.journal.erase();
        state.holding = Holding::Conversation(Box::default());
    }
    let rewound = state.is_ahead(now).then(|| state.journal.clock() - now);
    let State { journal, holding } = state;
    if let Holding::Conversation(conversation) = holding {
        conversation.admit(&input, now.max(journal.clock()), base)?;
        if rewound.is_some() {
            conversation.rewind(now);
        }
    }
    if rewound.is_some() {
        journal.set_clock(now);
    }

    let mut step = Step::new(journal, now, holding.policy(base));
    if let (
        Input::Signal(Signal::Link(Linking(Move::Point { to, until }))),
        Holding::Conversation(conversation),
    ) = (&input, &mut *holding)
    {
        conversation.lapse(base, &mut step);
        *holding = Holding::Redirect(Redirect::of(mem::take(conversation), to.clone(), *until, &mut step));
    }
    let (answer, owes_answer) = match holding {
        Holding::Conversation(conversation) => {
            (conversation.apply(input, base, &mut step), conversation.owes_answer())
        }
        Holding::Redirect(redirect) => {
            (Answer { status: redirect.apply(input, &mut step)?, reason: None, known: None }, false)
        }
    };
    let Step { events, chores, policy, .. } = step;
    let agent_time = state.conversation().and_then(Conversation::agent_time);
    Ok(Decision { answer, events, chores: Chores { rewound, ..chores }, policy, owes_answer, agent_time })
}

impl Holding {
    fn policy(&self, base: &Policy) -> Policy {
        if let Self::Conversation(conversation) = self { conversation.policy(base) } else { base.clone() }
    }
}

impl State {
    /// A conversation that nothing has happened to.
    pub fn new(id: ConversationId) -> Self {
        Self { journal: Journal::new(id), holding: Holding::Conversation(Box::default()) }
    }

    /// The conversation's id.
    pub fn id(&self) -> &ConversationId {
        self.journal.id()
    }

    /// When the conversation next needs an [`Input::Tick`], if ever.
    pub fn deadline(&self, policy: &Policy) -> Option<Timestamp> {
        match &self.holding {
            Holding::Conversation(conversation) => {
                conversation.next_timer(&conversation.policy(policy)).map(|(due, _)| due)
            }
            Holding::Redirect(redirect) => redirect.due(),
        }
    }

    /// When retention ends and the record may go. `None` while anything is under way, or must never be forgotten.
    pub fn retained_until(&self, policy: &Policy) -> Option<Timestamp> {
        match &self.holding {
            Holding::Conversation(conversation) => conversation.retained_until(&conversation.policy(policy)),
            Holding::Redirect(redirect) => redirect.retained_until(),
        }
    }

    /// The conversation as it stands at `now`.
    pub fn view(mut self, now: Timestamp, policy: &Policy) -> View {
        let conversation = self.conversation().cloned().unwrap_or_default();
        let own = conversation.policy(policy);
        conversation.view(policy, Step::new(&mut self.journal, now, own))
    }

    /// The conversation that this id is an alias of.
    pub fn home(&self, now: Timestamp) -> Option<&ConversationId> {
        if let Holding::Redirect(redirect) = &self.holding { redirect.target(now) } else { None }
    }

    fn conversation(&self) -> Option<&Conversation> {
        if let Holding::Conversation(conversation) = &self.holding { Some(conversation) } else { None }
    }

    pub(crate) fn live_turn(&self, id: &EventId) -> Option<&Draft> {
        self.conversation()?.live_turn(id)
    }
}

/// What the engine reads of a [`State`], to store and publish it.
pub trait Stored {
    /// The policy in force, overrides included.
    fn policy(&self, base: &Policy) -> Policy;

    /// Whether it was last changed under a clock that ran far ahead. Any input sets that right.
    fn is_ahead(&self, now: Timestamp) -> bool;

    /// Since when the person has waited for a human.
    fn unattended_since(&self) -> Option<Timestamp>;

    /// Whether lull's relay will act on this output, or else a timer announces it again.
    fn is_with_relay(&self, id: &EventId, policy: &Policy) -> bool;

    /// Whether no turn waits or is live, and no part is on its way.
    fn is_at_rest(&self) -> bool;

    /// The history that it holds, as a page.
    fn unfiled(&self) -> Option<Unfiled>;

    /// Starts reading its history as it stands at `now`.
    fn transcript(&self, now: Timestamp, policy: &Policy) -> Transcript;
}

impl Stored for State {
    fn policy(&self, base: &Policy) -> Policy {
        self.holding.policy(base)
    }

    fn is_ahead(&self, now: Timestamp) -> bool {
        self.journal.clock() - now > SKEW
    }

    fn unattended_since(&self) -> Option<Timestamp> {
        Some(self.conversation()?.unattended()?.since)
    }

    fn is_with_relay(&self, id: &EventId, policy: &Policy) -> bool {
        self.conversation()
            .is_some_and(|conversation| conversation.is_with_relay(id, &conversation.policy(policy)))
    }

    fn is_at_rest(&self) -> bool {
        self.conversation().is_none_or(Conversation::is_at_rest)
    }

    fn unfiled(&self) -> Option<Unfiled> {
        self.conversation()?.unfiled()
    }

    fn transcript(&self, now: Timestamp, policy: &Policy) -> Transcript {
        let (mut conversation, mut journal) =
            (self.conversation().cloned().unwrap_or_default(), self.journal.clone());
        let own = conversation.policy(policy);
        conversation.lapse(policy, &mut Step::new(&mut journal, now, own));
        conversation.transcript(self.id())
    }
}
