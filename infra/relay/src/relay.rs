//! Acting on one output.

use std::sync::Arc;
use std::time::Duration;

use lull_channels::Providers;
use lull_core::{Body, Claim, Delivered, Fail, Input, Millis, Output, OutputKind, Refusal, Request, Status};
use lull_runtime::{Cause, Conversations, Error, Inspection, chain};
use tokio::join;
use tokio::time::sleep;
use tracing::Instrument;

use crate::Agent;
use crate::sender::Sender;

/// The pauses before an input is submitted again. An answer is too dear to lose to one failed write.
const PAUSES: [Duration; 3] = [Duration::from_millis(100), Duration::from_secs(1), Duration::from_secs(4)];

/// When a `send` without a `route`, which no provider will deliver, counts as delivered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unrouted {
    /// When whoever delivers it submits `delivered`, or else after `deliveryTimeoutMs`.
    #[default]
    Confirmed,
    /// As soon as it has been published.
    Published,
}

/// Acts on outputs: takes turns to the agent, and its answers back.
#[derive(Clone)]
pub struct Relay {
    pub(crate) conversations: Arc<dyn Conversations>,
    agent: Option<Agent>,
    pub(crate) sender: Option<Arc<Sender>>,
    unrouted: Unrouted,
    delivery: Option<String>,
}

impl Relay {
    /// A relay without an agent, which leaves turns to other subscribers.
    pub fn new(conversations: Arc<dyn Conversations>) -> Self {
        Self { conversations, agent: None, sender: None, unrouted: Unrouted::default(), delivery: None }
    }

    /// Has this agent answer each turn, nudge and expire. The policy must have `reply` on.
    #[must_use]
    pub fn with_agent(self, agent: impl Into<Option<Agent>>) -> Self {
        Self { agent: agent.into(), ..self }
    }

    /// Delivers each `send` that has a `route` through its provider, and shows the typing indicator.
    #[must_use]
    pub fn with_providers(self, providers: Arc<dyn Providers>) -> Self {
        Self { sender: Some(Arc::new(Sender::new(providers))), ..self }
    }

    /// Says what becomes of a `send` without a `route`.
    #[must_use]
    pub fn with_unrouted(self, unrouted: Unrouted) -> Self {
        Self { unrouted, ..self }
    }

    /// Names the delivery in hand, where a retry keeps that name. The retry can then take up a nudge or an
    /// expire that a crash cut off.
    #[must_use]
    pub fn with_delivery(self, name: impl Into<String>) -> Self {
        Self { delivery: Some(name.into()), ..self }
    }

    /// Does all that an output calls for, which may take as long as the agent does. A second copy of
    /// the output is harmless.
    ///
    /// # Errors
    ///
    /// Only when lull itself cannot be reached. The agent's faults are reported to the conversation.
    pub async fn handle(&self, output: &Output) -> Result<(), Cause> {
        match (self.agent_for(output), &output.body) {
            (Some(agent), _) => self.consult(agent, output).await,
            (None, Body::Send(part)) => self.deliver(output, &part.text).await,
            (None, _) => Ok(()),
        }
    }

    pub(crate) fn agent_for(&self, output: &Output) -> Option<&Agent> {
        self.agent.as_ref().filter(|_| output.body.kind().is_for_agent())
    }

    async fn deliver(&self, send: &Output, text: &str) -> Result<(), Cause> {
        if let Some(sender) = &self.sender {
            self.send(sender, send, text).await?;
        }
        if send.route.is_none() && self.unrouted == Unrouted::Published {
            self.submit(send, Input::Delivered(Delivered { event_id: send.id.clone(), error: None })).await?;
        }
        Ok(())
    }

    async fn consult(&self, agent: &Agent, output: &Output) -> Result<(), Cause> {
        let claimant = match &self.delivery {
            Some(name) if output.body.kind() != OutputKind::Turn => name.clone(),
            // Never the same twice, so that of two copies only one reaches the agent.
            _ => format!("relay-{:x}", getrandom::u64()?),
        };
        let claim = Input::Claim(Claim { event_id: output.id.clone(), claimant });
        let Inspection { view, log_reference } = self.conversations.inspect(&output.conversation_id).await?;
        let policy = view.policy.reply.unwrap_or_default();
        // The reducer offers a turn again, on a durable timer. It does not repeat a nudge or an expire.
        let (attempts, limit) = match output.body.kind() {
            OutputKind::Turn if view.policy.reply.is_none() => (1, policy.timeout_ms),
            OutputKind::Turn => (1, output.at + policy.timeout_ms - view.at),
            _ => (policy.max_attempts, policy.timeout_ms),
        };
        if limit == Millis(0) {
            return Ok(());
        }

        let attempts = async {
            let mut last_error = None;
            for attempt in 0..attempts {
                if attempt > 0 {
                    sleep(policy.pause_after(attempt).into()).await;
                }
                // A retry is refused once the agent has committed, or the person has written.
                if self.submit(output, claim.clone()).await? != Status::Granted {
                    break;
                }
                let (answer, hide_typing) = self.while_typing(output, agent.ask(output, limit)).await;
                match answer {
                    Ok(reply) => {
                        return join!(self.submit(output, Input::Reply(reply)), hide_typing).0.map(drop);
                    }
                    Err(fault) => {
                        hide_typing.await;
                        let error = last_error.insert(chain(&fault));
                        tracing::warn!(sequence = output.sequence, error, "the agent failed");
                    }
                }
            }
            let Some(error) = last_error else { return Ok(()) };
            self.fail(output, error).await
        };
        Ok(attempts.instrument(tracing::error_span!("conversation", conversation = %log_reference)).await?)
    }

    /// Tells the conversation that the agent will not answer this output.
    pub(crate) async fn fail(&self, output: &Output, error: String) -> Result<(), Error> {
        self.submit(output, Input::Fail(Fail { event_id: output.id.clone(), error })).await.map(drop)
    }

    /// Submits an input about an output, and again if that fails in passing.
    pub(crate) async fn submit(&self, output: &Output, input: Input) -> Result<Status, Error> {
        let request = Request { conversation: output.conversation_id.clone(), input };
        for pause in PAUSES {
            match self.conversations.submit(request.clone()).await {
                Err(error) if is_passing(&error) => {
                    tracing::warn!(sequence = output.sequence, error = error.chain(), "submitting again");
                    sleep(pause).await;
                }
                result => return result,
            }
        }
        self.conversations.submit(request).await
    }
}

fn is_passing(error: &Error) -> bool {
    match error {
        Error::Refused(refusal) => matches!(refusal, Refusal::Full(_)),
        error => !matches!(error, Error::Stopped),
    }
}
