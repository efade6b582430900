//! Taking parts to their provider: one call at a time, each under leave from the conversation.

use std::time::Duration;

use lull_channels::{Call, Channel, Route, split};
use lull_core::host::{Carry, Deed, Leave, Outcome, Signal, Taken};
use lull_core::{Body, Millis, Output, PauseReason};
use lull_runtime::Cause;

use crate::Relay;
use crate::relay::Throttled;
use crate::sender::{Sender, Unanswered};

/// How long a provider has to answer. The conversation gives a call 30 seconds.
const CALL_LIMIT: Duration = Duration::from_secs(15);

impl Relay {
    pub(crate) async fn send(&self, send: &Output) -> Result<Option<Throttled>, Cause> {
        if self.sender.is_none() || send.route.is_none() {
            return Ok(None);
        }
        let deed = if self.can_send(send).await? { Deed::Claim } else { Deed::Decline };
        self.carry(send, getrandom::u64()?, deed(send.id.clone())).await
    }

    /// Whether there are credentials for where answers to this output go.
    async fn can_send(&self, output: &Output) -> Result<bool, Cause> {
        let Some(sender) = &self.sender else { return Ok(false) };
        let Some((channels, route)) = sender.route(output).await? else { return Ok(false) };
        Ok(channels.get(&route.via).is_some_and(|channel| channel.send(&route, "?").is_some()))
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
        match call_once(sender, channel, &call).await {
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
    let Some((channel, messages)) =
        channels.get(&route.via).and_then(|channel| Some((channel, messages(channel, &route, &part.text)?)))
    else {
        return later("there are no credentials for the provider");
    };
    let Some((_, call)) = messages.get(*piece) else { return Outcome::Taken(Taken::default()) };
    match call_once(sender, channel, call).await {
        Outcome::Taken(taken) => Outcome::Taken(Taken {
            next: messages.get(piece + 1).map(|(text, _)| (*text).to_owned()),
            ..taken
        }),
        other => other,
    }
}

fn messages<'a>(channel: &dyn Channel, route: &Route, text: &'a str) -> Option<Vec<(&'a str, Call)>> {
    split(text, channel.text_limit(route))
        .into_iter()
        .map(|text| Some((text, channel.send(route, text)?)))
        .collect()
}

async fn call_once(sender: &Sender, channel: &dyn Channel, call: &Call) -> Outcome {
    match sender.call(channel, call, CALL_LIMIT).await {
        Ok(lull_channels::Outcome::Taken(receipt)) => {
            let (message_id, awaits_status) = receipt.unzip();
            Outcome::Taken(Taken {
                message_id,
                awaits_status: awaits_status.unwrap_or(false),
                ..Taken::default()
            })
        }
        Ok(lull_channels::Outcome::Failed(error)) => Outcome::Refused { error, opt_out: None },
        Ok(lull_channels::Outcome::Later(wait)) => Outcome::Later {
            wait: wait.map(|wait| Millis(wait.as_millis().try_into().unwrap_or(u64::MAX))),
            error: "the provider is limiting the rate of messages".to_owned(),
        },
        Err(Unanswered { in_doubt: false, cause }) => {
            Outcome::Later { wait: None, error: format!("the provider cannot be reached: {cause}") }
        }
        Err(Unanswered { in_doubt: true, cause }) => Outcome::Unknown(format!(
            "the provider did not answer, so the part may or may not have gone out: {cause}"
        )),
    }
}
