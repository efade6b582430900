//! Sending a request, as a gateway or an agent does.

use std::future::poll_fn;
use std::sync::Arc;

use lull_core::{Input, Millis, Output, Request};
use lull_runtime::{Applied, Clock, Conversations};

use crate::Mode;
use crate::log::{Moment, Try};
use crate::process::Process;
use crate::world::World;

/// A process of lull's, and the way in to it.
pub struct Endpoint {
    pub process: Process,
    service: Box<dyn Conversations>,
}

/// The answer to a try.
pub struct Response {
    pub applied: Applied,
    pub asked: Moment,
    pub decided: Moment,
}

impl Endpoint {
    pub fn reach(world: &Arc<World>) -> Self {
        match world.story.mode {
            Mode::Queue => {
                let process = Process::start(world, None);
                Self { service: Box::new(process.engine()), process }
            }
            Mode::Index => {
                let server = world.servers.lock()[world.number(0..=1) as usize].clone();
                Self { process: server.process, service: Box::new(server.runtime) }
            }
        }
    }

    /// Makes one try.
    pub async fn apply(&self, request: &Request) -> Option<Response> {
        let (process, world) = (&self.process, &self.process.world);
        let (received_at, asked, job) = (process.now(), world.moment(), world.log.lock().tries.len());
        let this = Try { request: request.clone(), received_at, began: asked, writes: None, answer: None };
        world.log.lock().tries.push(this);
        world.tally.lock().requests += 1;
        world.trace(format_args!("try {job} at {}: {:?}", request.conversation, request.input));
        let mut work = self.service.apply(request.clone());
        let traced = poll_fn(|context| {
            *world.acting.lock() = Some(job);
            let poll = work.as_mut().poll(context);
            *world.acting.lock() = None;
            poll
        });
        let result = process.run(traced).await?;
        world.trace(format_args!("try {job}: {:?}", result.as_ref().map(|applied| applied.answer.status)));
        let (applied, answered) = (result.ok()?, world.moment());
        let this = &mut world.log.lock().tries[job];
        this.answer = Some((applied.answer.status, answered));
        Some(Response { applied, asked, decided: this.writes.map_or(answered, |(first, _)| first) })
    }
}

/// The answer, unless every try fails.
pub async fn send(world: &Arc<World>, request: Request) -> Option<Response> {
    // A `say` has no key by which a repeat could be told.
    let tries = if matches!(request.input, Input::Say(_)) { 1 } else { world.story.tries };
    for _ in 0..tries {
        if let Some(response) = Endpoint::reach(world).apply(&request).await {
            return Some(response);
        }
        world.dawdle(Millis::seconds(10)).await;
    }
    None
}

/// Sends an input to the conversation that an output came from.
pub async fn tell(world: &Arc<World>, about: &Output, input: impl Into<Input>) -> Option<Response> {
    send(world, Request { conversation: about.conversation_id.clone(), input: input.into() }).await
}
