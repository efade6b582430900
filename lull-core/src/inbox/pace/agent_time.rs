//! How long the agent takes. With the reply loop, that is waiting for free.

use minicbor::{Decode, Encode};

use super::seconds;
use crate::host::Decision;
use crate::{Input, Millis};

/// What is assumed of an agent that has not been timed anywhere. A first call is a cold one.
const ASSUMED: Millis = Millis::seconds(6);

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
#[cbor(flat)]
pub(super) enum AgentTime {
    /// In this conversation.
    #[n(0)]
    Timed(#[n(0)] Millis),
    /// From others.
    #[n(1)]
    Guessed(#[n(0)] Millis),
}

impl AgentTime {
    pub fn seconds(known: Option<Self>) -> f64 {
        seconds(known.map_or(ASSUMED, |(Self::Timed(usual) | Self::Guessed(usual))| usual))
    }
}

/// Moves an average toward a new time, which counts as one in `weight`.
pub(super) fn blend(usual: Millis, new: Millis, weight: u64) -> Millis {
    Millis(usual.0.saturating_mul(weight - 1).saturating_add(new.0) / weight)
}

/// How long the agent takes in the conversations that one process has seen. Most conversations are
/// short, and could not learn it in time by themselves.
#[derive(Clone, Copy, Debug, Default)]
pub struct UsualAgentTime(pub Option<Millis>);

impl UsualAgentTime {
    /// Has a message bring it along.
    pub fn tell(self, input: &mut Input) {
        if let Input::Message(message) = input {
            message.agent_time = self.0;
        }
    }

    /// Takes in what a conversation has found.
    pub fn learn(&mut self, decision: &Decision) {
        if let Some(timed) = decision.agent_time {
            self.0 = Some(self.0.map_or(timed, |usual| blend(usual, timed, 16)));
        }
    }
}
