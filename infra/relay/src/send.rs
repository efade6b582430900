//! Taking parts to their provider: one call at a time, each under leave from the conversation.

use std::time::Duration;

use lull_channels::{Channel, Message, Unsendable, messages};
use lull_core::host::{Carry, Deed, Leave, Outcome, Signal};
use lull_core::{Body, Content, Output, PauseReason};
use lull_runtime::Cause;
use tokio::time::Instant;

use crate::Relay;
use crate::relay::Throttled;
use crate::sender::Sender;

/// How long a provider has to answer.
const CALL_LIMIT: Duration = Duration::from_secs(15);
/// How long it has for a message and its plainer form together. The conversation gives them 30 seconds.
const MESSAGE_LIMIT: Duration = Duration::from_secs(25);

impl Relay {
    pub(crate) async fn send(&self, send: &Output) -> Result<Option<Throttled>, Cause> {
        if self.sender.is_none() || send.route.is_none() {
            return Ok(None);
        }
        let deed = if self.can_send(send).await? { Deed::Claim } else { Deed::Decline };
        self.carry(send, getrandom::u64()?, deed(send.id.clone())).await
    }

    /// Whether there are credentials for where answers to this output go.
    pub(crate) async fn can_send(&self, output: &Output) -> Result<bool, Cause> {
        let Some(sender) = &self.sender else { return Ok(false) };
        let Some((channels, route)) = sender.route(output).await? else { return Ok(false) };
        Ok(channels.get(&route.via).is_some_and(|channel| channel.can_send(&route)))
    }

    /// Reports a deed about an output, and then makes each call that the conversation gives leave for.
    pub(crate) async fn carry(
        &self,
        output: &Output,
        caller: u64,
        mut deed: Deed,
    ) -> Result<Option<Throttled>, Cause> {
        let go_on = self.goes_on && self.can_send(output).await.unwrap_or(false);
        let mut throttled = None;
        loop {
            let applied =
                self.submit(&output.conversation_id, Signal::Carry(Carry { caller, deed, go_on })).await?;
            let (Some(sender), Some(leave)) = (&self.sender, applied.leave) else { return Ok(throttled) };
            let outcome = call(sender, &leave).await;
            let (conversation, sequence) = (applied.log_reference, leave.send.sequence);
            // A provider's words may quote the text or a number, so only the `failure` has them.
            match &outcome {
                Outcome::Taken(_) => {}
                Outcome::Later { wait, .. } => {
                    tracing::info!(conversation, sequence, "a part will be tried again");
                    throttled = Some(Throttled(wait.map(Into::into)));
                }
                Outcome::Refused { .. } | Outcome::Unknown(_) => {
                    tracing::warn!(conversation, sequence, "a part was not delivered");
                }
            }
            deed = Deed::Report { event_id: leave.send.id, piece: leave.piece, outcome };
        }
    }

    /// Puts the conversation in front of the provider's own staff, where it has such a thing.
    pub(crate) async fn hand_off(&self, handoff: &Output) -> Result<Option<Throttled>, Cause> {
        let Some(sender) = &self.sender else { return Ok(None) };
        let Some((channels, route)) = sender.route(handoff).await? else { return Ok(None) };
        let Some(channel) = channels.get(&route.via) else { return Ok(None) };
        let Some(call) = channel.hand_off(&route) else { return Ok(None) };
        // Repeating the call is harmless, but not once a human has dealt with the conversation.
        if self.conversations.inspect(&handoff.conversation_id).await?.view.paused_because
            != Some(PauseReason::Handoff)
        {
            return Ok(None);
        }
        match sender.call(channel, &call, CALL_LIMIT).await {
            Outcome::Taken(_) => Ok(None),
            _ => Err(format!("{} did not take a handoff", route.via).into()),
        }
    }
}

async fn call(sender: &Sender, Leave { send, piece }: &Leave) -> Outcome {
    let later = |error: &str| Outcome::Later { wait: None, error: error.to_owned() };
    let (Ok(Some((channels, route))), Body::Send(part)) = (sender.route(send).await, &send.body) else {
        return later("the providers' settings could not be read");
    };
    let Some(channel) = channels.get(&route.via) else { return later("the provider is not set up") };
    let content = Content { text: part.text.clone(), extras: part.extras.clone() };
    match messages(channel, &route, &content).as_ref().map(|messages| messages.get(*piece)) {
        Ok(Some(message)) => deliver(sender, channel, message).await,
        Ok(None) => {
            Outcome::Unknown("the route changed while the part went out, so its end may be missing".into())
        }
        Err(fault @ Unsendable::NoCredentials) => later(&fault.to_string()),
        Err(Unsendable::Unfit(error)) => Outcome::Refused { error: (*error).to_owned(), opt_out: None },
    }
}

/// Only the provider knows whether it can fetch a file, or how large it is. What it refuses has not gone
/// out, so words can go in its place.
async fn deliver(sender: &Sender, channel: &dyn Channel, Message { call, plainer }: &Message) -> Outcome {
    let start = Instant::now();
    match (sender.call(channel, call, CALL_LIMIT).await, plainer) {
        (Outcome::Refused { opt_out: None, .. }, Some(plainer)) => {
            tracing::warn!(
                "the provider refused a message with a file, buttons or a quote; trying it as text"
            );
            sender.call(channel, plainer, MESSAGE_LIMIT.saturating_sub(start.elapsed()).min(CALL_LIMIT)).await
        }
        (outcome, _) => outcome,
    }
}
