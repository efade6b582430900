//! What the engine needs from the outside, beside a store.

use async_trait::async_trait;
use lull_core::{Millis, Output, OutputKind};

use crate::{Cause, Wakeup};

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
    /// A call of the agent failed or timed out.
    AgentFault,
    /// That was at least the third in a row for one answer, and so no stray error.
    RepeatedAgentFault,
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
