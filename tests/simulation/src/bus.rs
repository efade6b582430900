//! The bus, which hands each copy of an output to lull's relay or to a subscriber.

use lull_core::{Body, Output};
use lull_runtime::{Cause, Outlet, async_trait};

use crate::cast::{relay, subscriber};
use crate::process::Process;
use crate::{Fault, Safeguard};

#[async_trait]
impl Outlet for Process {
    async fn publish(&self, outputs: &[Output]) -> Result<(), Cause> {
        let mut outputs = outputs.to_vec();
        self.world.tally.lock().publishes += 1;
        let partial = self.world.strikes(Fault::PartialBatch);
        outputs.retain(|_| !partial || self.world.chance(0.5));
        self.call(move |this| outputs.into_iter().for_each(|output| this.put_event(output))).await?;
        if partial { Err("some entries failed".into()) } else { Ok(()) }
    }
}

impl Process {
    fn put_event(&self, output: Output) {
        let (world, mut log) = (self.world.clone(), self.world.log.lock());
        let is_own = log.decision(&output.id).is_some_and(|decision| decision.process == self.id);
        if world.story.without == Some(Safeguard::Outbox) && !is_own {
            return;
        }
        world.trace(format_args!("published {}", output.id));
        log.publish(world.now(), &output);
        let (agenda, duties) = (&self.world.agenda, world.story.duties);
        match &output.body {
            Body::Send(part) if part.claimed => {}
            Body::Send(_) if duties.providers && output.route.is_some() => {
                agenda.spawn(relay::run(world, output))
            }
            Body::Send(_) => agenda.spawn(subscriber::send(world, output)),
            body if !body.kind().is_for_agent() => {}
            _ if duties.agent => agenda.spawn(relay::run(world, output)),
            _ => agenda.spawn(subscriber::answer(world, output)),
        }
    }
}
