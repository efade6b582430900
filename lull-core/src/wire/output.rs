//! What a conversation tells the outside.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::read::is_default;
use crate::{ConversationId, EventId, Extras, Json, Message, Session, Timestamp, Turn};

/// Something that a conversation tells the outside. It may be delivered twice, unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Output {
    /// The same in every copy.
    pub id: EventId,
    /// The conversation that it comes from.
    pub conversation_id: ConversationId,
    /// Rises within a conversation. A duplicate's `drop` writes nothing, so it repeats the last number.
    pub sequence: u64,
    /// When it was decided.
    pub at: Timestamp,
    /// Its type, and that type's fields.
    #[serde(flatten)]
    pub body: Body,
    /// Where an answer goes, if the conversation came through a provider.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<Json>,
}

impl Output {
    /// The session that a turn, nudge or expire belongs to.
    pub(crate) fn session(&self) -> Option<&Session> {
        match &self.body {
            Body::Turn(Turn { session, .. })
            | Body::Nudge(Nudge { session, .. })
            | Body::Expire(Expire { session, .. }) => Some(session),
            _ => None,
        }
    }

    /// Whether it is a duplicate's `drop`, the one output that leaves no trace in the state.
    pub fn is_duplicate_drop(&self) -> bool {
        matches!(&self.body, Body::Drop(dropped) if dropped.reason == DropReason::Duplicate)
    }
}

/// The type of an output, and that type's fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Body {
    /// The person has finished, for now.
    Turn(Turn),
    /// A message will be in no turn.
    Drop(Dropped),
    /// The person has been silent for a while.
    Nudge(Nudge),
    /// The session is over.
    Expire(Expire),
    /// A part should go out now.
    Send(Part),
    /// The agent asks for a human.
    Handoff(Handoff),
    /// lull gave up on something.
    Failure(Failure),
}

/// The `type` of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "documented on Body")]
#[non_exhaustive]
pub enum OutputKind {
    Turn,
    Drop,
    Nudge,
    Expire,
    Send,
    Handoff,
    Failure,
}

impl OutputKind {
    pub(crate) const ALL: [Self; 7] =
        [Self::Turn, Self::Drop, Self::Nudge, Self::Expire, Self::Send, Self::Handoff, Self::Failure];

    /// Whether an agent may answer it.
    pub fn is_for_agent(self) -> bool {
        matches!(self, Self::Turn | Self::Nudge | Self::Expire)
    }

    /// As in the `type` field and the bus's detail type.
    pub fn name(self) -> &'static str {
        match self {
            Self::Turn => "turn",
            Self::Drop => "drop",
            Self::Nudge => "nudge",
            Self::Expire => "expire",
            Self::Send => "send",
            Self::Handoff => "handoff",
            Self::Failure => "failure",
        }
    }
}

impl Body {
    /// Which type it is.
    pub fn kind(&self) -> OutputKind {
        match self {
            Self::Turn(_) => OutputKind::Turn,
            Self::Drop(_) => OutputKind::Drop,
            Self::Nudge(_) => OutputKind::Nudge,
            Self::Expire(_) => OutputKind::Expire,
            Self::Send(_) => OutputKind::Send,
            Self::Handoff(_) => OutputKind::Handoff,
            Self::Failure(_) => OutputKind::Failure,
        }
    }
}

/// A message that will be in no turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Dropped {
    /// The message's id.
    pub message_id: String,
    /// Why.
    pub reason: DropReason,
    /// The message itself, unless it is a duplicate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<Message>,
}

/// Why a message was dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum DropReason {
    /// It had been received before.
    Duplicate,
    /// A human had taken over.
    Paused,
    /// The conversation is blocked.
    Blocked,
    /// The person has opted out, and the provider would let no answer through.
    OptedOut,
    /// It is a word such as START or HELP, which the provider has answered itself.
    Keyword,
    /// It was posted in a group, and not to the bot.
    NotMentioned,
}

/// The person has been silent for a while.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Nudge {
    /// Its `nudgeCount` includes this one.
    pub session: Session,
    /// When the timer was set: at the last message, or when the nudge before fell due.
    pub scheduled_at: Timestamp,
    /// The network will take only a template.
    #[serde(default, skip_serializing_if = "is_default")]
    pub window_closed: bool,
}

/// The session is over: the agent's cue to clear its own state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Expire {
    /// The session that ended.
    pub session: Session,
    /// When the timer was set: at the last message.
    pub scheduled_at: Timestamp,
    /// Work that was still open, for the agent to cancel.
    pub cancelled_work: Vec<String>,
}

/// One part for the person. Claim it, send it, then report it `delivered`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Part {
    /// Why it is said.
    #[serde(default)]
    pub cause: Cause,
    /// The turn, nudge or expire that is answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<EventId>,
    /// What to send.
    pub text: String,
    /// What goes with the text.
    #[serde(flatten)]
    pub extras: Extras,
    /// Which part this is, from 1.
    pub part: usize,
    /// How many there are.
    pub parts: usize,
    /// The same as `session.id`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// The session of the output that is answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Session>,
    /// lull's relay had claimed it before this copy was published.
    #[serde(default, skip_serializing_if = "is_default")]
    pub claimed: bool,
}

/// Why a part is said.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Cause {
    /// It is the agent's answer.
    #[default]
    Reply,
    /// The agent said it while it worked.
    Interim,
    /// A human wrote it.
    Operator,
    /// The business sent it.
    Business,
    /// The answer is late, and the policy has this to say.
    Fallback,
}

/// The agent asks for a human, and has fallen silent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Handoff {
    /// The session of the output that was answered.
    pub session: Session,
    /// When the bot comes back, unless a human takes over or releases first.
    pub paused_until: Timestamp,
}

/// lull gave up on something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Failure {
    /// Why.
    pub reason: FailureReason,
    /// The cause, in words.
    pub error: String,
    /// The person's messages that get no answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Message>,
    /// The parts that were not sent, or may not have been.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<String>,
    /// The output that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event_id: Option<EventId>,
    /// The session that it happened in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Session>,
}

/// Why lull gave up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum FailureReason {
    /// The agent did not reply: it was too slow, or it failed.
    AgentTimeout,
    /// A part could not be sent.
    DeliveryFailed,
    /// The other side is taken for a bot, and the conversation is paused as in a takeover.
    TurnLimit,
    /// The agent asked for a human, and none came.
    HandoffUnanswered,
    /// The bus refused an output for good.
    Unpublishable,
}
