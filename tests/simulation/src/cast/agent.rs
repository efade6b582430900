//! An agent that takes its time, sometimes speaks or commits on the way, and sometimes fails.

use std::sync::Arc;

use lull_core::{Commit, Content, Fail, Input, Millis, Output, OutputKind, Reply, Say, Status};

use super::client::tell;
use super::provider;
use crate::world::World;
use crate::{Fault, Service};

/// Its `reply` or `fail`, unless it hangs.
pub async fn ask(world: &Arc<World>, output: &Output) -> Option<Input> {
    let event_id = || output.id.clone();
    let fail = || Some(Input::Fail(Fail { event_id: event_id(), error: "the model is down".into() }));
    if world.is_down(Service::Agent) {
        return fail();
    }
    if world.chance(0.12) {
        tell(world, output, Input::Say(Say { event_id: event_id(), messages: parts(world, 1, 2) })).await;
    }
    world.agenda.sleep(Millis(world.number(0..=6_000))).await;
    if output.body.kind() == OutputKind::Turn && world.chance(0.15) {
        let response = tell(world, output, Input::Commit(Commit { event_id: event_id() })).await;
        if response.is_none_or(|response| response.applied.answer.status != Status::Granted) {
            return fail();
        }
        world.dawdle(Millis::seconds(4)).await;
    }
    if world.strikes(Fault::AgentError) {
        return fail();
    }
    let (handoff, end) = (world.chance(0.06), world.chance(0.06));
    let reply = Reply { event_id: event_id(), messages: parts(world, 0, 3), handoff, end };
    (!world.strikes(Fault::AgentHang)).then_some(Input::Reply(reply))
}

fn parts(world: &World, least: u64, most: u64) -> Vec<Content> {
    let part = |_| provider::text(world.number(0..=u64::MAX), world.chance(0.15)).into();
    (0..world.number(least..=most)).map(part).collect()
}
