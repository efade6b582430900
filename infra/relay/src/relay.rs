//! Acting on one output.

use std::sync::Arc;
use std::time::Duration;

use lull_channels::Providers;
use lull_core::{Body, ConversationId, Fail, Input, Output, Refusal, Request};
use lull_runtime::{Applied, Cause, Conversations, Error};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use crate::Agent;
use crate::sender::Sender;

/// How long an input is submitted again while the store fails. An answer is too dear to lose to an outage.
const PERSISTENCE: Duration = Duration::from_secs(15 * 60);
/// The pause before its second try, and at most before any. The conversation waits little longer for a
/// report once the store is back.
const PAUSES: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(1));

/// Acts on outputs: takes turns to the agent, and parts to their providers.
///
/// It makes one call and reports what came of it. Trying again is the conversation's business, so the
/// policy must say what this relay does, by [`Policy::with_relay`](lull_core::Policy::with_relay).
#[derive(Clone)]
pub struct Relay {
    pub(crate) conversations: Arc<dyn Conversations>,
    pub(crate) agent: Option<Agent>,
    pub(crate) sender: Option<Arc<Sender>>,
    /// It sends the parts that its own writes release, without waiting to be handed them.
    pub(crate) goes_on: bool,
}

/// The far end has asked for fewer calls; for none for this long, if it said.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Throttled(pub Option<Duration>);

impl Relay {
    /// A relay that leaves everything to other subscribers.
    pub fn new(conversations: Arc<dyn Conversations>) -> Self {
        Self { conversations, agent: None, sender: None, goes_on: true }
    }

    /// Has this agent answer each turn, nudge and expire.
    #[must_use]
    pub fn with_agent(self, agent: impl Into<Option<Agent>>) -> Self {
        Self { agent: agent.into(), ..self }
    }

    /// Delivers each `send` that has a `route` through its provider, and shows the typing indicator.
    #[must_use]
    pub fn with_providers(self, providers: Arc<dyn Providers>) -> Self {
        Self { sender: Some(Arc::new(Sender::new(providers))), ..self }
    }

    /// Does all that an output calls for, which may take as long as the agent does. A second copy of
    /// the output is harmless.
    ///
    /// # Errors
    ///
    /// When lull itself cannot be reached, or a provider will not take a handoff. Other faults are
    /// reported to the conversation.
    pub async fn handle(&self, output: &Output) -> Result<(), Cause> {
        self.run(output, &Notify::new()).await.map(drop)
    }

    /// Whether it takes this output to the agent or to a provider, and so leaves nothing to subscribers.
    ///
    /// # Errors
    ///
    /// When the providers' settings cannot be read.
    pub async fn carries(&self, output: &Output) -> Result<bool, Cause> {
        match output.body {
            Body::Send(_) => self.can_send(output).await,
            _ => Ok(self.agent_for(output).is_some()),
        }
    }

    /// `news` says that the conversation has moved, so that a call of the agent may have become moot.
    pub(crate) async fn run(&self, output: &Output, news: &Notify) -> Result<Option<Throttled>, Cause> {
        match (self.agent_for(output), &output.body) {
            (Some(agent), _) => self.consult(agent, output, news).await,
            (None, Body::Send(part)) if !part.claimed => self.send(output).await,
            (None, Body::Handoff(_)) => self.hand_off(output).await,
            (None, _) => Ok(None),
        }
    }

    pub(crate) fn agent_for(&self, output: &Output) -> Option<&Agent> {
        self.agent.as_ref().filter(|_| output.body.kind().is_for_agent())
    }

    /// Tells the conversation that the agent will not answer this output.
    pub(crate) async fn fail(&self, output: &Output, error: String) -> Result<(), Error> {
        let fail = Input::Fail(Fail { event_id: output.id.clone(), error });
        self.submit(&output.conversation_id, fail).await.map(drop)
    }

    /// Submits an input, and again while that fails in passing. Each that the relay has can be repeated.
    pub(crate) async fn submit(
        &self,
        conversation: &ConversationId,
        input: impl Into<Input>,
    ) -> Result<Applied, Error> {
        let request = Request { conversation: conversation.clone(), input: input.into() };
        let (give_up_at, mut pause) = (Instant::now() + PERSISTENCE, PAUSES.0);
        loop {
            match self.conversations.apply(request.clone()).await {
                Err(error) if is_passing(&error) && Instant::now() < give_up_at => {
                    if pause < PAUSES.1 {
                        tracing::warn!(error = error.chain(), "submitting again");
                    }
                    sleep(pause).await;
                    pause = (4 * pause).min(PAUSES.1);
                }
                result => return result,
            }
        }
    }
}

fn is_passing(error: &Error) -> bool {
    match error {
        Error::Refused(refusal) => matches!(refusal, Refusal::Full(_)),
        error => !matches!(error, Error::Stopped | Error::NewerFormat { .. } | Error::Unreadable { .. }),
    }
}
