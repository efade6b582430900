//! A policy as it is written.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::read::{feature, object_or_null, present};
use crate::{Hours, Millis, limits};

/// A policy as it is written: the keys that differ from the one beneath. `null` turns a feature off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Overrides {
    /// The silence that closes a turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quiet_ms: Option<Millis>,
    /// The longest wait, from the first buffered message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_wait_ms: Option<Millis>,
    /// The inactivity after which a message starts a new session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_ttl_ms: Option<Millis>,
    /// How long a takeover keeps the bot silent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub takeover_ttl_ms: Option<Millis>,
    /// How many recent message ids are remembered.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = limits::DEDUPE_WINDOW))]
    pub dedupe_window: Option<u32>,
    /// How long after its last input a conversation is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retention_ms: Option<Millis>,
    /// Multiplies the quiet period with each further message of a burst.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100))]
    pub growth_factor: Option<f64>,
    /// Caps the quiet period.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub max_quiet_ms: Option<Option<Millis>>,
    /// Varies the quiet period by up to this share, either way.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1))]
    pub jitter: Option<f64>,
    /// Stretches or shrinks the quiet period by how likely more is to come. On by default with `reply`,
    /// unless `quietMs` is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adaptive: Option<bool>,
    /// Prompts the agent when the person has gone silent.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "feature")]
    pub nudge: Option<Option<NudgePolicy>>,
    /// Ends a silent session, and says so. Takes the place of `sessionTtlMs`.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "feature")]
    pub expire: Option<Option<ExpirePolicy>>,
    /// Has lull carry the agent's replies.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "feature")]
    pub reply: Option<Option<ReplyPolicy>>,
    /// The words by which a person opts out.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "feature")]
    pub opt_out: Option<Option<OptOutPolicy>>,
    /// Which posts in a group are answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Groups>,
    /// Keeps what was really said, and hands it to the agent.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "feature")]
    pub history: Option<Option<HistoryPolicy>>,
}

/// When to prompt the agent about a silent person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NudgePolicy {
    /// The silence before the first nudge.
    pub after: Millis,
    /// The time between nudges; `after` if left out.
    pub interval: Option<Millis>,
    /// The most nudges in one silence. May be left out only when `expire` is set.
    #[schemars(range(min = 1))]
    pub max: Option<u32>,
    /// A nudge that falls due outside these waits for their next opening.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "object_or_null")]
    pub hours: Option<Hours>,
}

/// When to end a silent session.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpirePolicy {
    /// The silence that ends it.
    pub after: Millis,
}

/// How to carry the agent's replies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ReplyPolicy {
    /// How long the agent has before the turn is offered again.
    pub timeout_ms: Millis,
    /// How long a failing agent, or a provider that has certainly not sent, is tried again.
    pub patience_ms: Millis,
    /// Offers of one turn before it ends in a `failure`. Without it, only timeouts are counted, to three.
    #[schemars(range(min = 1))]
    pub max_attempts: Option<u32>,
    /// Replies withheld in a row because the person wrote again.
    pub max_reprocess_attempts: u32,
    /// Whether an overtaken turn is replaced at once, and not when its agent has finished.
    pub restart: bool,
    /// What to say, once, when an answer is late.
    #[serde(deserialize_with = "object_or_null")]
    pub fallback: Option<Fallback>,
    /// How long an unconfirmed part holds up the next.
    pub delivery_timeout_ms: Millis,
    /// The characters of each cancelled part that the next turn shows.
    pub cancelled_message_max_length: u32,
    /// Answered turns in a minute, past which the other side is taken for a bot.
    #[schemars(range(min = 1))]
    pub max_turns_per_minute: u32,
    /// Answered turns in a day, likewise. A pause of longer than a day divided by this starts the count again.
    #[schemars(range(min = 1))]
    pub max_turns_per_day: u32,
}

impl ReplyPolicy {
    pub(crate) const DEFAULT: Self = Self {
        timeout_ms: Millis::minutes(1),
        patience_ms: Millis::minutes(15),
        max_attempts: None,
        max_reprocess_attempts: 2,
        restart: true,
        fallback: None,
        delivery_timeout_ms: Millis::seconds(30),
        cancelled_message_max_length: 150,
        max_turns_per_minute: 30,
        max_turns_per_day: 500,
    };
}

impl Default for ReplyPolicy {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// What to say when an answer is late.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fallback {
    /// How long a turn waits for its answer first.
    pub after: Millis,
    /// The words.
    pub message: String,
}

/// The words by which a person opts out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct OptOutPolicy {
    /// Whole messages from a provider, in any case. START opts in again.
    pub words: Vec<String>,
}

impl Default for OptOutPolicy {
    fn default() -> Self {
        Self { words: ["STOP", "UNSUBSCRIBE", "/stop"].map(Into::into).into() }
    }
}

/// Which posts in a group are answered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Groups {
    /// Every one.
    #[default]
    All,
    /// Those that address the bot. The others are context.
    Mentioned,
}

/// How much of what was said the agent is handed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct HistoryPolicy {
    /// The session's latest lines that come with each request.
    #[schemars(range(min = 1, max = limits::HISTORY_LINES))]
    pub max_lines: u32,
}

impl Default for HistoryPolicy {
    fn default() -> Self {
        Self { max_lines: 100 }
    }
}
