//! What the engine needs from the outside, and what it offers.

use async_trait::async_trait;
use lull_core::{ConversationId, Millis, Output, OutputKind, Request, Status, View};
use schemars::JsonSchema;
use serde::Serialize;

use crate::store::PROBED;
use crate::{Cause, Error, Wakeup};

/// A durable queue of delayed wake-ups.
#[async_trait]
pub trait Wakeups: Send + Sync + 'static {
    /// Has [`Engine::tick`](crate::Engine::tick) called with this at about [`Wakeup::due`], and again
    /// until that succeeds. Early and twice are both harmless; late makes a turn late.
    async fn arm(&self, wakeup: &Wakeup) -> Result<(), Cause>;
}

/// Where outputs go.
#[async_trait]
pub trait Outlet: Send + Sync + 'static {
    /// Hands over some outputs of one conversation. Unless all were taken it must fail, and all come again.
    async fn publish(&self, outputs: &[Output]) -> Result<(), Cause>;
}

/// Something worth counting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// A message was accepted.
    Message,
    /// An output was decided.
    Output(OutputKind),
    /// A write lost to another.
    Conflict,
    /// A timer fired this long after its deadline.
    Late(Millis),
}

/// Counts what the engine does.
pub trait Meter: Send + Sync + 'static {
    /// Takes note. It must not block.
    fn record(&self, metric: Metric);
}

/// A conversation's [`View`], and how to find it in the logs.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Conversation", description = "A conversation as an operator sees it.")]
pub struct Inspection {
    /// The conversation.
    #[serde(flatten)]
    pub view: View,
    /// What the logs call it, in place of its id.
    pub log_reference: String,
}

/// What a router or a relay talks to: an [`Engine`](crate::Engine) or a [`Runtime`](crate::Runtime).
#[async_trait]
pub trait Conversations: Send + Sync + 'static {
    /// Applies an input. Once this succeeds, the input survives any crash.
    async fn submit(&self, request: Request) -> Result<Status, Error>;

    /// Shows a conversation. One that lull has never heard of is idle.
    async fn inspect(&self, id: &ConversationId) -> Result<Inspection, Error>;

    /// Succeeds if an input could be stored now. The default only tries a read.
    async fn probe(&self) -> Result<(), Error> {
        self.inspect(&PROBED.parse()?).await.map(drop)
    }
}
