//! The protocol of `lull-relay`, step for step, without its HTTP.
//!
//! Behind a queue it goes on to the parts that its own writes release, as on AWS. Behind an index it
//! waits to be handed each, as in `lull serve`.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;

use futures_util::future::select;
use lull_core::host::{Carry, Deed, Signal};
use lull_core::{Claim, Fail, Input, Millis, Output, OutputKind, Request, Status};
use lull_runtime::Clock;

use super::client::{Endpoint, Response, tell};
use super::{agent, provider};
use crate::Mode;
use crate::world::World;

const PERSISTENCE: Millis = Millis::minutes(15);
const LOOK: Millis = Millis::seconds(4);

/// One run of the relay, for one copy of an output. It dies with its process.
struct Run<'a> {
    world: &'a Arc<World>,
    output: &'a Output,
    lull: Endpoint,
    caller: u64,
}

pub async fn run(world: Arc<World>, output: Output) {
    loop {
        world.dawdle(Millis(300)).await;
        let run = Run {
            world: &world,
            output: &output,
            lull: Endpoint::reach(&world),
            caller: world.number(0..=u64::MAX),
        };
        // Lambda tries an invocation that died again, and may do so at any length.
        if run.lull.process.run(run.handle()).await.is_some()
            || world.story.mode == Mode::Index
            || world.chance(0.5)
        {
            return;
        }
        world.dawdle(Millis::minutes(2)).await;
    }
}

impl Run<'_> {
    async fn handle(&self) -> Option<()> {
        let (world, output) = (self.world, self.output);
        if output.body.kind() == OutputKind::Send {
            return self.carry(Deed::Claim(output.id.clone())).await;
        }
        let claim = Claim { event_id: output.id.clone(), claimant: self.caller.to_string() };
        let claimed = self.submit(Input::Claim(claim)).await?.applied;
        if claimed.answer.status != Status::Granted {
            return None;
        }
        if world.chance(0.1) {
            // The agent answers 202, and replies by itself.
            let (later, output) = (world.clone(), output.clone());
            world.agenda.spawn(async move {
                let Some(answer) = agent::ask(&later, &output).await else { return };
                tell(&later, &output, answer).await;
            });
            return None;
        }
        let answer = {
            let call = async {
                match agent::ask(world, output).await {
                    None => pending().await,
                    answer => answer,
                }
            };
            let watch = self.watch(claimed.policy.replies().timeout_ms);
            select(pin!(call), pin!(watch)).await.factor_first().0?
        };
        match answer {
            Input::Reply(reply) => self.carry(Deed::Reply(reply)).await,
            fail => self.submit(fail).await.map(drop),
        }
    }

    /// Returns when the call of the agent should end, with the `fail` that is then due.
    async fn watch(&self, limit: Millis) -> Option<Input> {
        let (world, event_id) = (self.world, self.output.id.clone());
        let mut give_up_at = world.now() + limit;
        loop {
            self.lull.process.sleep(LOOK.min(give_up_at - world.now())).await;
            let response = self.lull.apply(&self.request(Signal::Watch(event_id.clone()).into())).await;
            match response.map(|response| response.applied.answer.status) {
                Some(Status::Stale) => return None,
                Some(Status::Granted) => give_up_at = world.now() + limit,
                _ if world.now() < give_up_at => {}
                _ => return Some(Input::Fail(Fail { event_id, error: "the agent took too long".into() })),
            }
        }
    }

    /// Reports a deed, and makes each call that the conversation gives leave for.
    async fn carry(&self, mut deed: Deed) -> Option<()> {
        let story = &self.world.story;
        let go_on = story.mode == Mode::Queue && story.duties.providers && self.output.route.is_some();
        loop {
            let mut grant =
                self.submit(Signal::Carry(Carry { caller: self.caller, deed, go_on }).into()).await?;
            let leave = grant.applied.leave.take()?;
            let (event_id, piece) = (leave.send.id.clone(), leave.piece);
            deed = Deed::Report {
                event_id,
                piece,
                outcome: provider::call(self.world, leave, &grant, true).await,
            };
        }
    }

    async fn submit(&self, input: Input) -> Option<Response> {
        let (request, give_up_at) = (self.request(input), self.world.now() + PERSISTENCE);
        let mut pause = Millis(50);
        loop {
            match self.lull.apply(&request).await {
                None if self.world.now() < give_up_at => self.lull.process.sleep(pause).await,
                response => return response,
            }
            pause = Millis(4 * pause.0).min(Millis::seconds(1));
        }
    }

    fn request(&self, input: Input) -> Request {
        Request { conversation: self.output.conversation_id.clone(), input }
    }
}
