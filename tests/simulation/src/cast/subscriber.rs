//! Subscribers of the user's own, which act on one copy of an output through the API.

use std::sync::Arc;

use lull_core::host::{Leave, Outcome};
use lull_core::{Claim, Delivered, Input, Output, Status};

use super::client::{Response, tell};
use super::{agent, provider};
use crate::world::World;
use crate::{Fault, Safeguard};

async fn claim(world: &Arc<World>, output: &Output) -> Option<Response> {
    let claim = Claim { event_id: output.id.clone(), claimant: world.number(0..=u64::MAX).to_string() };
    let goes_on = |response: &Response| {
        response.applied.answer.status == Status::Granted || world.story.without == Some(Safeguard::Claim)
    };
    tell(world, output, Input::Claim(claim)).await.filter(goes_on)
}

/// Takes a turn, nudge or expire to the agent. A careless one does not claim, and so answers every copy.
pub async fn answer(world: Arc<World>, output: Output) {
    if (world.strikes(Fault::Careless) || claim(&world, &output).await.is_some())
        && let Some(answer) = agent::ask(&world, &output).await
    {
        tell(&world, &output, answer).await;
    }
}

/// Takes a part to the provider. A careless one passes it over, or does not say what came of it.
pub async fn send(world: Arc<World>, send: Output) {
    if world.strikes(Fault::Careless) {
        return;
    }
    let Some(grant) = claim(&world, &send).await else { return };
    let error = match provider::call(&world, Leave { send: send.clone(), piece: 0 }, &grant, false).await {
        Outcome::Taken(_) => None,
        Outcome::Later { error, .. } | Outcome::Refused { error, .. } => Some(error),
        Outcome::Unknown(_) => return,
    };
    if !world.strikes(Fault::Careless) {
        tell(&world, &send, Input::Delivered(Delivered { event_id: send.id.clone(), error })).await;
    }
}
