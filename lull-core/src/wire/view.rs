//! A conversation and its history, as an operator sees them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::read::is_default;
use crate::{
    ConversationId, DropReason, EventId, FailureReason, Json, Message, Policy, Role, Session, Timestamp,
};

/// A conversation as an operator sees it.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct View {
    /// The conversation.
    pub conversation_id: ConversationId,
    /// The time at which it looked like this.
    pub at: Timestamp,
    /// Whether lull holds it. If not, check the id.
    pub known: bool,
    /// What it is doing.
    pub phase: Phase,
    /// The latest session.
    pub session: Option<Session>,
    /// The messages of the next turn.
    pub waiting: Vec<Message>,
    /// When its next timer is due.
    pub next_deadline: Option<Timestamp>,
    /// What that timer is for.
    pub next_timer: Option<Timer>,
    /// When the pause ends, if there is one.
    pub paused_until: Option<Timestamp>,
    /// Why the bot is paused.
    pub paused_because: Option<PauseReason>,
    /// The person wants nothing unprompted.
    #[serde(skip_serializing_if = "is_default")]
    pub opted_out: bool,
    /// Nothing goes in or out.
    #[serde(skip_serializing_if = "is_default")]
    pub blocked: bool,
    /// Why the person waits for a human, if they do.
    pub unattended: Option<Unattended>,
    /// The turn, nudge or expire that can be answered now.
    pub awaiting_reply_to: Option<EventId>,
    /// The parts that have yet to go out.
    pub unsent_parts: usize,
    /// The ids of open background work.
    pub work: Vec<String>,
    /// The policy in force, overrides included.
    pub policy: Policy,
    /// The messages of the live turn.
    #[serde(skip)]
    pub answering: Vec<Message>,
    /// When it was last forgotten.
    #[serde(skip)]
    pub forgotten_at: Option<Timestamp>,
}

/// What a conversation is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Phase {
    /// Nothing.
    Idle,
    /// Waiting for the person to finish.
    Buffering,
    /// Waiting for the agent to reply, or to try it again.
    Processing,
    /// Sending parts.
    Sending,
}

/// What a timer is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Timer {
    /// The part in flight is tried again, or no longer waited for.
    Delivery,
    /// The agent is asked again, or no longer waited for.
    Agent,
    /// What waits becomes a turn.
    Turn,
    /// The policy's fallback is said.
    Fallback,
    /// A handoff is reported as unanswered.
    Handoff,
    /// The session ends.
    Expire,
    /// The agent is prompted about the silence.
    Nudge,
    /// Text is erased.
    Erasure,
    /// The conversation and its alias are joined.
    Alias,
}

/// Why the bot is paused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum PauseReason {
    /// A human has the conversation.
    Takeover,
    /// The agent has asked for one, who has not come yet.
    Handoff,
    /// The other side was taken for a bot.
    TurnLimit,
}

/// A handoff or failure that no human and no later answer has taken up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Unattended {
    /// The latest such thing.
    pub reason: Need,
    /// When the first happened.
    pub since: Timestamp,
}

/// Why a person waits for a human.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Need {
    /// The agent asked for one.
    Handoff,
    /// lull gave up.
    #[serde(untagged)]
    Failure(FailureReason),
}

/// A line of a conversation's history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum HistoryLine {
    /// Somebody said something.
    Message(Said),
    /// A message was in no turn.
    Drop {
        /// Which.
        message_id: String,
        /// Why.
        reason: DropReason,
        /// When.
        at: Timestamp,
    },
    /// lull gave up on something.
    Failure {
        /// Why.
        reason: FailureReason,
        /// The cause, in words.
        error: String,
        /// When.
        at: Timestamp,
    },
}

impl HistoryLine {
    /// When it happened.
    pub fn at(&self) -> Timestamp {
        let (Self::Message(Said { at, .. }) | Self::Drop { at, .. } | Self::Failure { at, .. }) = self;
        *at
    }
}

/// Something that was really said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Said {
    /// By whom.
    pub role: Role,
    /// As last edited. Files and choices are named, in brackets.
    pub text: String,
    /// When lull received or sent it.
    pub at: Timestamp,
    /// The provider's id for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message_id: Option<String>,
    /// Who wrote it, in a group.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<Json>,
}
