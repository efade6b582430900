//! Showing the provider's typing indicator while the agent works on a turn, and never after.

use std::time::Duration;

use lull_core::host::Outcome;
use lull_core::{Body, Output};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::Relay;

/// The most that a slow provider can hold up a reply.
const CALL_LIMIT: Duration = Duration::from_secs(2);

impl Relay {
    /// Shows it until `done`, and says whether it may still show. It is a courtesy, so no fault of it counts.
    pub(crate) async fn keep_typing(&self, output: &Output, done: &CancellationToken) -> bool {
        let mut shown = false;
        let typing = async {
            let (Some(sender), Body::Turn(turn)) = (&self.sender, &output.body) else { return None };
            let (channels, route) = done.run_until_cancelled(sender.route(output)).await?.ok()??;
            let channel = channels.get(&route.via)?;
            let (call, every) = channel.show_typing(&route, &turn.messages.last()?.id)?;
            loop {
                let place = done.run_until_cancelled(sender.courtesies.acquire()).await?;
                shown = true;
                if let Outcome::Refused { .. } | Outcome::Later { .. } =
                    sender.call(channel, &call, CALL_LIMIT).await
                {
                    tracing::debug!(sequence = output.sequence, "the provider refused the typing indicator");
                    return Some(());
                }
                drop(place);
                done.run_until_cancelled(sleep(every)).await?;
            }
        };
        typing.await;
        shown
    }

    pub(crate) async fn hide_typing(&self, output: &Output) -> Option<Outcome> {
        let sender = self.sender.as_ref()?;
        let (channels, route) = sender.route(output).await.ok()??;
        let channel = channels.get(&route.via)?;
        let (call, _place) = (channel.hide_typing(&route)?, sender.courtesies.acquire().await);
        Some(sender.call(channel, &call, CALL_LIMIT).await)
    }
}
