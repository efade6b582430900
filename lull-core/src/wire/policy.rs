//! The policy in force.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};

use super::host::Duties;
use super::read::read_object;
use crate::{
    ExpirePolicy, Groups, HistoryPolicy, Millis, NudgePolicy, OptOutPolicy, Overrides, Refusal, ReplyPolicy,
    limits,
};

/// [`Settings`] that make sense. It is made from [`Overrides`] of the defaults, and is cheap to clone.
///
/// ```
/// let policy = lull_core::Policy::parse(r#"{"quietMs": "2s", "reply": {}}"#)?;
/// assert_eq!(policy.quiet_ms, lull_core::Millis(2_000));
/// # Ok::<(), lull_core::Refusal>(())
/// ```
///
/// Its settings can be read and not set, so none escapes the check:
///
/// ```compile_fail
/// let mut policy = lull_core::Policy::default();
/// policy.max_wait_ms = lull_core::Millis(0);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy(Arc<Settings>);

/// Every setting, as it is in force.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "documented on Overrides")]
pub struct Settings {
    pub quiet_ms: Millis,
    pub max_wait_ms: Millis,
    pub session_ttl_ms: Millis,
    pub takeover_ttl_ms: Millis,
    pub dedupe_window: u32,
    pub retention_ms: Millis,
    pub growth_factor: f64,
    pub max_quiet_ms: Option<Millis>,
    pub jitter: f64,
    pub adaptive: bool,
    pub nudge: Option<NudgePolicy>,
    pub expire: Option<ExpirePolicy>,
    pub reply: Option<ReplyPolicy>,
    pub opt_out: Option<OptOutPolicy>,
    pub groups: Groups,
    pub history: Option<HistoryPolicy>,
    /// `quietMs` and `adaptive`, as they were written. If neither was, the wait goes with `reply`.
    #[serde(skip)]
    wait: (Option<Millis>, Option<bool>),
    #[serde(skip)]
    pub(crate) duties: Duties,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            quiet_ms: Policy::QUIET,
            max_wait_ms: Millis::seconds(15),
            session_ttl_ms: Millis::minutes(30),
            takeover_ttl_ms: Millis::minutes(15),
            dedupe_window: 200,
            retention_ms: Millis::days(30),
            growth_factor: 1.0,
            max_quiet_ms: None,
            jitter: 0.0,
            adaptive: false,
            nudge: None,
            expire: None,
            reply: None,
            opt_out: Some(OptOutPolicy::default()),
            groups: Groups::All,
            history: None,
            wait: (None, None),
            duties: Duties::default(),
        }
    }
}

impl Policy {
    /// The usual wait.
    pub(crate) const QUIET: Millis = Millis::seconds(5);
    /// The adaptive wait's dial where an early turn costs only a restart. It splits as many bursts as the usual wait.
    const QUIET_WITH_REPLIES: Millis = Millis(800);

    /// Reads a policy's JSON, refusing an unknown key or a senseless value by name.
    pub fn parse(json: impl AsRef<[u8]>) -> Result<Self, Refusal> {
        Self::default().with(&read_object(json.as_ref())?)
    }

    /// This policy with some keys replaced, if the result makes sense.
    pub fn with(&self, overrides: &Overrides) -> Result<Self, Refusal> {
        let policy = self.overlay(overrides);
        policy.check()?;
        Ok(policy)
    }

    /// This policy with the reply loop on.
    #[must_use]
    pub fn with_replies(&self) -> Self {
        self.overlay(&Overrides { reply: Some(Some(self.replies().clone())), ..Overrides::default() })
    }

    /// This policy where lull's relay has these duties. An agent turns the reply loop on.
    #[must_use]
    pub fn with_relay(&self, duties: Duties) -> Self {
        let policy = Self(Arc::new(Settings { duties, ..Settings::clone(self) }));
        if duties.agent { policy.with_replies() } else { policy }
    }

    /// The reply loop's settings. What is under way while the loop is off runs on the defaults.
    pub fn replies(&self) -> &ReplyPolicy {
        static DEFAULT: ReplyPolicy = ReplyPolicy::DEFAULT;
        self.reply.as_ref().unwrap_or(&DEFAULT)
    }

    pub(crate) fn overlay(&self, overrides: &Overrides) -> Self {
        let (base, new) = (Settings::clone(self), overrides.clone());
        let (reply, wait) =
            (new.reply.unwrap_or(base.reply), (new.quiet_ms.or(base.wait.0), new.adaptive.or(base.wait.1)));
        let (quiet_ms, adaptive) = match wait {
            (None, None) if reply.is_some() => (Self::QUIET_WITH_REPLIES, true),
            (quiet_ms, adaptive) => (quiet_ms.unwrap_or(Self::QUIET), adaptive.unwrap_or(false)),
        };
        Self(Arc::new(Settings {
            quiet_ms,
            max_wait_ms: new.max_wait_ms.unwrap_or(base.max_wait_ms),
            session_ttl_ms: new.session_ttl_ms.unwrap_or(base.session_ttl_ms),
            takeover_ttl_ms: new.takeover_ttl_ms.unwrap_or(base.takeover_ttl_ms),
            dedupe_window: new.dedupe_window.unwrap_or(base.dedupe_window),
            retention_ms: new.retention_ms.unwrap_or(base.retention_ms),
            growth_factor: new.growth_factor.unwrap_or(base.growth_factor),
            max_quiet_ms: new.max_quiet_ms.unwrap_or(base.max_quiet_ms),
            jitter: new.jitter.unwrap_or(base.jitter),
            adaptive,
            nudge: new.nudge.unwrap_or(base.nudge),
            expire: new.expire.unwrap_or(base.expire),
            reply,
            opt_out: new.opt_out.unwrap_or(base.opt_out),
            groups: new.groups.unwrap_or(base.groups),
            history: new.history.unwrap_or(base.history),
            wait,
            duties: base.duties,
        }))
    }

    fn check(&self) -> Result<(), Refusal> {
        let (reply, nudge) = (self.replies(), self.nudge.as_ref());
        let positive = [
            ("maxWaitMs", Some(self.max_wait_ms.0)),
            ("sessionTtlMs", Some(self.session_ttl_ms.0)),
            ("takeoverTtlMs", Some(self.takeover_ttl_ms.0)),
            ("retentionMs", Some(self.retention_ms.0)),
            ("maxQuietMs", self.max_quiet_ms.map(|cap| cap.0)),
            ("nudge.after", nudge.map(|nudge| nudge.after.0)),
            ("nudge.interval", nudge.and_then(|nudge| Some(nudge.interval?.0))),
            ("nudge.max", nudge.and_then(|nudge| Some(nudge.max?.into()))),
            ("expire.after", self.expire.map(|expire| expire.after.0)),
            ("reply.timeoutMs", Some(reply.timeout_ms.0)),
            ("reply.patienceMs", Some(reply.patience_ms.0)),
            ("reply.maxAttempts", reply.max_attempts.map(Into::into)),
            ("reply.fallback.after", reply.fallback.as_ref().map(|fallback| fallback.after.0)),
            ("reply.deliveryTimeoutMs", Some(reply.delivery_timeout_ms.0)),
            ("reply.maxTurnsPerMinute", Some(reply.max_turns_per_minute.into())),
            ("reply.maxTurnsPerDay", Some(reply.max_turns_per_day.into())),
            ("history.maxLines", self.history.map(|history| history.max_lines.into())),
        ];
        for (key, value) in positive {
            Refusal::check(value != Some(0), key, "must be more than 0")?;
        }
        let lines = self.history.map_or(0, |history| history.max_lines);
        for (key, value, most) in [
            ("dedupeWindow", self.dedupe_window, limits::DEDUPE_WINDOW),
            ("history.maxLines", lines, limits::HISTORY_LINES),
        ] {
            Refusal::check(value <= most, key, &format!("must be at most {most}"))?;
        }
        if let Some(fallback) = &reply.fallback {
            Refusal::check_name("reply.fallback.message", fallback.message.trim(), limits::LINE_BYTES)?;
            Refusal::check_bytes("reply.fallback.message", fallback.message.len(), limits::LINE_BYTES)?;
        }
        if let Some(OptOutPolicy { words }) = &self.opt_out {
            Refusal::check_items("optOut.words", words.len(), limits::OPT_OUT_WORDS)?;
            Refusal::check_bytes("optOut.words", limits::json_len(words), limits::LINE_BYTES)?;
            Refusal::check(
                words.iter().all(|word| !word.trim().is_empty()),
                "optOut.words",
                "holds a blank",
            )?;
        }
        Refusal::check((1.0..=100.0).contains(&self.growth_factor), "growthFactor", "must be from 1 to 100")?;
        Refusal::check((0.0..=1.0).contains(&self.jitter), "jitter", "must be a share from 0 to 1")?;
        let endless = nudge.is_some_and(|nudge| nudge.max.is_none()) && self.expire.is_none();
        Refusal::check(!endless, "nudge.max", "is required unless expire is set, or nudges would never end")
    }
}

impl Deref for Policy {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.0
    }
}

impl Serialize for Policy {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Settings::serialize(self, serializer)
    }
}

impl JsonSchema for Policy {
    fn schema_name() -> Cow<'static, str> {
        "Policy".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Settings::json_schema(generator)
    }
}
