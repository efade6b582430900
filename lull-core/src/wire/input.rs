//! What can happen to a conversation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::host::{Carry, Deed, News, Signal};
use super::read::object;
use crate::id::{LenientId, lenient};
use crate::{Content, EventId, Incoming, Json, Millis, Overrides, Refusal, limits};

/// What can happen to a conversation.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "most inputs are messages")]
pub enum Input {
    /// The person wrote.
    Message(Incoming),
    /// The person changed a message.
    Edit(Edit),
    /// The person withdrew a message.
    Delete(Delete),
    /// The person is composing. Holds an open turn open, and never opens one.
    Typing,
    /// A human steps in, and the bot falls silent.
    Takeover(Takeover),
    /// The human hands the conversation back.
    Release,
    /// The business or a human says something that answers no turn.
    Send(Outgoing),
    /// The person wants nothing unprompted.
    OptOut,
    /// The person takes that back.
    OptIn,
    /// Nothing in, nothing out.
    Block,
    /// Lifts a block.
    Unblock,
    /// Replaces this conversation's overrides.
    Policy(Box<SetPolicy>),
    /// Background work begins, and holds nudges back.
    WorkStarted(WorkStarted),
    /// Background work has ended.
    WorkFinished(WorkFinished),
    /// Flushes what waits, then ends the session and any takeover.
    Reset,
    /// Erases all that was said.
    Forget,
    /// A subscriber asks to be the one that acts on an output.
    Claim(Claim),
    /// The agent is about to cause a side effect.
    Commit(Commit),
    /// The agent says something before it answers.
    Say(Say),
    /// The agent answers.
    Reply(Reply),
    /// The agent has failed, and will not answer.
    Fail(Fail),
    /// A part has gone out, or never will.
    Delivered(Delivered),
    /// From one of lull's own adapters.
    Signal(Signal),
    /// Time has passed. A surplus tick is harmless.
    Tick,
}

impl From<Incoming> for Input {
    fn from(message: Incoming) -> Self {
        Self::Message(message)
    }
}

impl From<Signal> for Input {
    fn from(signal: Signal) -> Self {
        Self::Signal(signal)
    }
}

impl From<News> for Input {
    fn from(news: News) -> Self {
        Signal::News(news).into()
    }
}

/// Changes the text of a message. In the live turn that is a correction; otherwise the deadline stays.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    /// The message to change.
    #[serde(deserialize_with = "lenient")]
    #[schemars(with = "LenientId")]
    pub message_id: String,
    /// Its new text.
    pub text: String,
}

/// Removes a message. In the live turn that is a correction; otherwise the deadline stays.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delete {
    /// The message to remove.
    #[serde(deserialize_with = "lenient")]
    #[schemars(with = "LenientId")]
    pub message_id: String,
}

/// A human steps in, and the bot falls silent.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Takeover {
    /// How long, in place of the policy's `takeoverTtlMs`.
    pub takeover_ttl_ms: Option<Millis>,
    /// What the human said, for the next turn's `context`.
    pub text: Option<String>,
}

/// Replaces this conversation's overrides.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct SetPolicy {
    /// The keys that differ from the service's policy; `{}` clears them.
    #[serde(deserialize_with = "object")]
    pub policy: Overrides,
}

/// Background work begins, and holds nudges back.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkStarted {
    /// Your name for the work.
    #[serde(deserialize_with = "lenient")]
    #[schemars(with = "LenientId")]
    pub work_id: String,
    /// When to stop waiting for `work-finished`; an hour if left out.
    pub timeout_ms: Option<Millis>,
}

/// Background work has ended.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkFinished {
    /// The name that it was started under.
    #[serde(deserialize_with = "lenient")]
    #[schemars(with = "LenientId")]
    pub work_id: String,
}

/// Asks to be the one that acts on an output, which may be delivered twice.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    /// The output's `id`.
    pub event_id: EventId,
    /// A name that stays the same across this delivery's retries, and differs between deliveries.
    #[serde(deserialize_with = "lenient")]
    #[schemars(with = "LenientId")]
    pub claimant: String,
}

/// The agent is about to cause a side effect. Once granted, the turn is never run again.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Commit {
    /// The turn's `id`.
    pub event_id: EventId,
}

/// Answers a turn, nudge or expire.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    /// The `id` of the output that is answered.
    pub event_id: EventId,
    /// The parts to send, in order; none to stay silent.
    pub messages: Vec<Content>,
    /// Calls for a human once the parts are out.
    #[serde(default)]
    pub handoff: bool,
    /// Ends the session once the parts are out, so that no nudge follows a goodbye.
    #[serde(default)]
    pub end: bool,
}

impl Reply {
    /// These parts, and nothing after them.
    pub fn new(event_id: EventId, parts: impl IntoIterator<Item = impl Into<Content>>) -> Self {
        Self { event_id, messages: parts.into_iter().map(Into::into).collect(), handoff: false, end: false }
    }
}

/// Says something while the agent works. It settles nothing, and restarts `timeoutMs`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Say {
    /// The `id` of the output that is being answered.
    pub event_id: EventId,
    /// The parts to send, in order.
    pub messages: Vec<Content>,
}

/// Says something that answers no turn.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outgoing {
    /// The parts to send, in order.
    pub messages: Vec<Content>,
    /// Who speaks.
    #[serde(rename = "as")]
    pub speaker: Speaker,
    /// A name under which repeating the request is harmless.
    pub idempotency_key: Option<String>,
    /// Where the parts go if the person has never written. It comes from the conversation's id.
    #[serde(skip)]
    pub route: Option<Json>,
}

impl Outgoing {
    /// These parts, without a key.
    pub fn new(speaker: Speaker, parts: impl IntoIterator<Item = impl Into<Content>>) -> Self {
        let messages = parts.into_iter().map(Into::into).collect();
        Self { messages, speaker, idempotency_key: None, route: None }
    }
}

/// Who speaks in a `send`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Speaker {
    /// A reminder or the like. It obeys an opt-out, and goes out during a takeover too.
    Business,
    /// A human, who takes the conversation over by speaking.
    Operator,
}

/// Reports that the agent will not answer, so that nobody waits out `timeoutMs`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Fail {
    /// The `id` of the turn, nudge or expire.
    pub event_id: EventId,
    /// The cause, for the `failure` if it comes to one.
    pub error: String,
}

/// Settles a `send`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delivered {
    /// The `id` of the `send`.
    pub event_id: EventId,
    /// Why the part will never go out. It ends the reply with a `failure`.
    pub error: Option<String>,
}

impl Input {
    /// Refuses what is past the [`limits`] or senseless in any conversation.
    pub fn check(&self) -> Result<(), Refusal> {
        let positive =
            |field, duration| Refusal::check(duration != Some(Millis(0)), field, "must be more than 0");
        let some_parts = |parts: &[Content]| {
            Refusal::check(!parts.is_empty(), "messages", "must hold a part").and(Content::check_all(parts))
        };
        match self {
            Self::Message(message) => message.check(),
            Self::Edit(Edit { message_id, text }) => {
                Refusal::check_name("messageId", message_id, limits::ID_BYTES)?;
                Refusal::check_bytes("text", text.len(), limits::TEXT_BYTES)
            }
            Self::Delete(Delete { message_id }) => {
                Refusal::check_name("messageId", message_id, limits::ID_BYTES)
            }
            Self::Takeover(takeover) => positive("takeoverTtlMs", takeover.takeover_ttl_ms),
            Self::Send(Outgoing { messages, idempotency_key: key, .. }) => {
                key.iter()
                    .try_for_each(|key| Refusal::check_name("idempotencyKey", key, limits::NAME_BYTES))?;
                some_parts(messages)
            }
            Self::WorkStarted(WorkStarted { work_id, timeout_ms }) => {
                Refusal::check_name("workId", work_id, limits::NAME_BYTES)?;
                positive("timeoutMs", *timeout_ms)
            }
            Self::WorkFinished(WorkFinished { work_id }) => {
                Refusal::check_name("workId", work_id, limits::NAME_BYTES)
            }
            Self::Claim(claim) => Refusal::check_name("claimant", &claim.claimant, limits::NAME_BYTES),
            Self::Say(say) => some_parts(&say.messages),
            _ => self.reply().map_or(Ok(()), |reply| Content::check_all(&reply.messages)),
        }
    }

    /// The agent's answer, if that is what it is.
    pub fn reply(&self) -> Option<&Reply> {
        match self {
            Self::Reply(reply) | Self::Signal(Signal::Carry(Carry { deed: Deed::Reply(reply), .. })) => {
                Some(reply)
            }
            _ => None,
        }
    }

    /// The output that it is about, if it comes from somebody to whom that was published.
    pub fn subject(&self) -> Option<&EventId> {
        match self {
            Self::Claim(Claim { event_id, .. })
            | Self::Commit(Commit { event_id })
            | Self::Say(Say { event_id, .. })
            | Self::Reply(Reply { event_id, .. })
            | Self::Fail(Fail { event_id, .. })
            | Self::Delivered(Delivered { event_id, .. })
            | Self::Signal(Signal::Watch(event_id))
            | Self::Signal(Signal::Carry(Carry {
                deed: Deed::Claim(event_id) | Deed::Decline(event_id),
                ..
            })) => Some(event_id),
            _ => None,
        }
    }
}

/// What became of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Status {
    /// The message waits for its turn.
    Buffered,
    /// The message came during a takeover, and was dropped.
    Paused,
    /// The message was dropped for another reason, which its `drop` gives.
    Dropped,
    /// It has been seen, claimed or answered before.
    Duplicate,
    /// Go ahead.
    Granted,
    /// The output has been superseded, cancelled or taken over.
    Stale,
    /// It took effect.
    Accepted,
    /// The person may not be sent this, and nothing of it will be.
    Refused,
    /// There was nothing for it to act on.
    Ignored,
}

/// Why a person may not be spoken to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Bar {
    /// By their own wish.
    OptedOut,
    /// By the business's.
    Blocked,
}

/// What became of an input, as the API says it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Answer {
    /// What became of it. It is stored by now.
    pub status: Status,
    /// Why it was `refused`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Bar>,
    /// For what an operator does to a conversation: whether lull held it before. If not, check the id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known: Option<bool>,
}
