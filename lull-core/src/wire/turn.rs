//! A turn, and all that it tells the agent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::message::MessagesJson;
use super::read::is_default;
use crate::{EventId, Json, Messages, Timestamp};

/// A burst of messages, to be answered once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Turn {
    /// The same as `session.id`.
    pub session_id: String,
    /// The cue to start the model's context afresh.
    pub is_new_session: bool,
    /// The session that it belongs to.
    pub session: Session,
    /// What the person wrote.
    #[serde(flatten)]
    #[schemars(with = "MessagesJson")]
    pub messages: Messages,
    /// What ended the wait.
    pub reason: TurnReason,
    /// What was said outside any turn, or got no answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub context: Vec<ContextLine>,
    /// The turn that this one replaces, whose reply was not sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub supersedes: Option<EventId>,
    /// How far the last reply got, if it did not reach the person whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interrupted: Option<Interrupted>,
    /// The person has opted out: this turn is answered, but nothing unprompted is sent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub opted_out: bool,
}

/// What ended the wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum TurnReason {
    /// The person fell silent.
    Quiet,
    /// The person kept writing until `maxWaitMs`.
    MaxWait,
    /// The buffer could hold no more.
    Full,
    /// The conversation was reset.
    Reset,
}

/// Something that was said outside any turn, or got no answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ContextLine {
    /// Who said it.
    pub role: Role,
    /// Cut short if it was very long.
    pub text: String,
    /// When lull received or sent it.
    pub at: Timestamp,
    /// Who wrote it, in a group.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<Json>,
    /// lull gave up on it, or no human took it up. It still wants an answer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unanswered: bool,
}

/// Who spoke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Role {
    /// The person whom the bot talks to.
    Person,
    /// The human who took over.
    Operator,
    /// The business, by a `send`.
    Business,
    /// The bot.
    Agent,
}

/// How far a reply got.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Interrupted {
    /// What stopped it.
    #[serde(default)]
    pub reason: Interruption,
    /// The parts that went out.
    pub sent: Vec<String>,
    /// The parts that did not, each cut to `cancelledMessageMaxLength`.
    pub cancelled: Vec<String>,
    /// The parts that may have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsure: Vec<String>,
}

/// What stopped a reply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Interruption {
    /// The person wrote again.
    #[default]
    Message,
    /// A human stepped in.
    Takeover,
    /// A part could not be sent, or the person may not be spoken to.
    DeliveryFailed,
}

/// A stretch of a conversation with no long silence in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Session {
    /// `<conversationId>#<startedAt>`.
    pub id: String,
    /// Counts the conversation's sessions, from 1.
    pub number: u32,
    /// Whether the next message continues it.
    pub status: SessionStatus,
    /// When lull received its first message.
    pub started_at: Timestamp,
    /// When lull received the person's last message.
    pub last_activity_at: Timestamp,
    /// Nudges since that message.
    pub nudge_count: u32,
}

/// Whether the next message continues a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum SessionStatus {
    /// It does.
    Active,
    /// It starts a new one.
    Expired,
}
