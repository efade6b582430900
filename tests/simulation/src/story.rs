//! Everything that decides a run.

use lull_core::host::Duties;
use lull_core::{ConversationId, Millis, Policy, Request};

use crate::Weather;

/// Begins every text, so that any that outlives a `forget` can be found in the stored bytes.
pub const SAID: &str = "said:";

/// The conversation of a drawn story, and the id that may turn out to be its alias.
pub const PERSON: &str = "person";
pub const ALIAS: &str = "phone";

/// How the engine is woken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// By a queue, with a new process for every request and wake-up, as on AWS.
    Queue,
    /// By a due index, which two long-running instances of the `Runtime` share.
    Index,
}

/// A safeguard of the protocol, which the simulated services can undo to show that it is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Safeguard {
    /// The write of a wake-up that has overtaken its writer is thrown away.
    Fence,
    /// Only the process that decided an output can publish it.
    Outbox,
    /// A writer's wake-up is held back until its write is over.
    ArmBeforeCommit,
    /// The table takes every write, whatever it expected to find.
    VersionCheck,
    /// Subscribers act whether or not their claim is granted.
    Claim,
    /// The table throws away pages of history.
    Pages,
}

/// Everything that decides a run.
#[derive(Clone, Debug)]
pub struct Story {
    /// Decides whatever is left to chance.
    pub seed: u64,
    /// How the engine is woken.
    pub mode: Mode,
    /// The service's policy.
    pub policy: Policy,
    /// What lull's relay does. The rest is left to subscribers.
    pub duties: Duties,
    /// The provider reports on what the relay sends, with statuses and echoes.
    pub has_webhooks: bool,
    /// What goes wrong.
    pub weather: Weather,
    /// What is sent, and how long after the start.
    pub inputs: Vec<(Millis, Request)>,
    /// Tries at a request. With one, nobody but the relay ever retries.
    pub tries: u32,
    /// From then on no fault begins.
    pub calm_after: Millis,
    /// How late steps may be, beyond what the weather explains.
    pub leeway: Millis,
    /// What is taken out.
    pub without: Option<Safeguard>,
    /// Prints each step.
    pub trace: bool,
}

impl Story {
    /// These inputs in fair weather, with subscribers that always answer.
    pub fn fair(mode: Mode, policy: Policy, inputs: Vec<(Millis, Request)>) -> Self {
        let last = inputs.iter().map(|(after, _)| after.0).max().unwrap_or(0);
        Self {
            seed: 0,
            mode,
            policy,
            duties: Duties::default(),
            has_webhooks: false,
            weather: Weather::default(),
            inputs,
            tries: 1,
            calm_after: Millis(last + 60_000),
            leeway: Millis(0),
            without: None,
            trace: false,
        }
    }

    pub(crate) fn has_alias(&self) -> bool {
        self.inputs.iter().any(|(_, request)| request.conversation.as_str() == ALIAS)
    }

    /// How long after its time, or after the last fault has blown over, a step may still be taken.
    pub(crate) fn grace(&self) -> Millis {
        let Weather { rates, outages, skew, latency } = &self.weather;
        let recovery = match rates.iter().all(|rate| *rate == 0.0) && outages.is_empty() {
            true => 1_000,
            // A backstop takes 3 s, and a writer that was fenced puts its wake-up off by seconds.
            false if self.mode == Mode::Queue && self.duties == Duties::default() => 10_000,
            // What the relay carries is announced again after 30 s, and a lease may last as long.
            false => 40_000,
        };
        Millis(recovery + 4 * skew.0 + 60 * latency.1.0 + self.leeway.0)
    }
}

/// Whose conversation this is.
pub fn person(id: &ConversationId) -> &str {
    if id.as_str() == ALIAS { PERSON } else { id.as_str() }
}
