//! What passes between a conversation and lull's own adapters. None of it can be said through the API.

use crate::alias::Linking;
use crate::{ConversationId, EventId, Millis, Output, Reply, Request};

/// An input from one of lull's own adapters.
#[derive(Clone, Debug, PartialEq)]
pub enum Signal {
    /// From a provider's webhook.
    News(News),
    /// From the relay, about parts.
    Carry(Carry),
    /// The relay asks whether its call of the agent should go on: `granted` if so, `stale` if it should
    /// hang up, and `ignored` if the answer is moot but the agent must be left to finish.
    Watch(EventId),
    /// From a conversation's alias, or to it.
    Link(Linking),
    /// The history is stored up to the entry with this number.
    Filed(u64),
    /// The pages of an erased history are gone.
    Swept,
    /// The bus will never take this output, for this reason.
    Unpublishable(Box<Output>, String),
}

/// What a provider reports, other than the person's messages.
#[derive(Clone, Debug, PartialEq)]
pub enum News {
    /// What became of an outbound message.
    Status {
        /// The provider's id for it.
        message_id: String,
        /// Why it will never arrive. Without this, it has gone out.
        error: Option<String>,
    },
    /// The business wrote to the person: a takeover, unless it is one of lull's own sends.
    Echo {
        /// The provider's id for it.
        message_id: String,
        /// What it says.
        text: String,
    },
    /// The person has told the network that they want no more.
    OptedOut(OptOut),
    /// They have taken that back.
    OptedIn,
    /// The conversation lies in the staff's queue. The bot keeps out, but no human has acted yet.
    Parked,
}

/// How far an opt-out goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OptOut {
    /// Nothing unprompted is sent. A question is still answered.
    Unprompted,
    /// The provider itself blocks the number. Nothing is sent, and messages are drops.
    Everything,
}

/// A word that the provider acts on and answers by itself, so that the agent must not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    /// It blocks the number.
    Stop,
    /// It unblocks the number.
    Start,
    /// It unblocks a number that is blocked, and is otherwise an ordinary word, as YES is.
    Resume,
    /// It changes nothing.
    Help,
}

/// What lull's relay does in this deployment. What it carries has its retries timed by the reducer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Duties {
    /// It takes turns, nudges and expires to an agent.
    pub agent: bool,
    /// It takes each part that has a route to its provider.
    pub providers: bool,
    /// Nobody confirms a part without a route: publishing it is sending it.
    pub published: bool,
}

/// One step of a relay that has parts to send. Repeating it is harmless, and gets the same answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Carry {
    /// Tells this run of the relay from every other.
    pub caller: u64,
    /// What it has done.
    pub deed: Deed,
    /// If that releases a part, the caller takes it in the same write.
    pub go_on: bool,
}

/// What a relay has done.
#[derive(Clone, Debug, PartialEq)]
pub enum Deed {
    /// It has the agent's answer.
    Reply(Reply),
    /// It is ready to call the provider for this `send`.
    Claim(EventId),
    /// It has made a call.
    Report {
        /// The `send`.
        event_id: EventId,
        /// The [`Leave::piece`] that the call was for.
        piece: usize,
        /// What came of it.
        outcome: Outcome,
    },
    /// It has no credentials for this `send`, and leaves it to subscribers.
    Decline(EventId),
}

/// Leave to make one call to a provider. Whatever comes of it must be reported.
#[derive(Clone, Debug, PartialEq)]
pub struct Leave {
    /// The `send`.
    pub send: Output,
    /// Which of the part's messages is next, from 0. A long or rich part takes several.
    pub piece: usize,
}

/// What came of a call to a provider.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It took the message.
    Taken(Taken),
    /// It certainly did not send it, and may later.
    Later {
        /// How long it asked to be left alone.
        wait: Option<Millis>,
        /// The cause, in words.
        error: String,
    },
    /// It never will.
    Refused {
        /// The cause, in words.
        error: String,
        /// The cause is the person's own wish.
        opt_out: Option<OptOut>,
    },
    /// Nobody knows, and twice is worse than never.
    Unknown(String),
}

/// A message that a provider took.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Taken {
    /// The provider's id for it, if webhooks or quotes will mention it.
    pub message_id: Option<String>,
    /// It could be overtaken until its status says that it has gone out.
    pub awaits_status: bool,
    /// The text of the part's next message, if there is one.
    pub next: Option<String>,
    /// The part's choices are shown as buttons or a list, so a number is just a number.
    pub has_buttons: bool,
}

/// What a step leaves for the engine and the relay to do, beside publishing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chores {
    /// An input for another record, once this one is written. A timer repeats it until it has arrived.
    pub forward: Option<Request>,
    /// History that must go.
    pub erase: Option<Erasure>,
    /// The call that the relay should make now.
    pub leave: Option<Leave>,
    /// Calls of the agent that failed or timed out.
    pub agent_faults: u32,
    /// One of them was at least the third in a row for its answer.
    pub agent_keeps_failing: bool,
    /// The conversation's clock was this far ahead, and has been set back.
    pub rewound: Option<Millis>,
}

/// Pages of history that must go.
#[derive(Clone, Debug, PartialEq)]
pub struct Erasure {
    /// Under each of these ids, the pages below this number.
    pub shelves: Vec<(ConversationId, u64)>,
    /// No writer can still be adding one, so [`Signal::Swept`] should follow.
    pub is_final: bool,
}
