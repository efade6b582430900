//! `"poll": true`: fetching a provider's updates, where it cannot reach this machine.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use lull_channels::{Call, Channel, Channels, MediaLinks, Polled, Rebuff, Update};
use lull_runtime::{Clock, Conversations, SystemClock, chain};
use reqwest::Client;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

/// How long the provider holds a call open. Proxies and routers tend to cut what is idle for longer.
const HOLD: Duration = Duration::from_secs(25);
/// What any call may take beyond that, before the network is taken to be gone.
const LEEWAY: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Polls each provider that is set to, until the result is dropped. That loses nothing: what is not yet
/// stored is not yet confirmed, and comes again.
pub fn start(
    channels: &Arc<Channels>,
    links: &MediaLinks,
    conversations: Arc<dyn Conversations>,
) -> Result<JoinSet<()>> {
    let mut tasks = JoinSet::new();
    for (provider, source) in channels.polled() {
        let url = source.ask(None, HOLD).url.parse().with_context(|| format!("bad {provider}.apiUrl"))?;
        let http = lull_relay::http_client(&url)?;
        let (channels, links, conversations) = (channels.clone(), links.clone(), conversations.clone());
        tasks.spawn(async move {
            let Some(channel) = channels.get(provider) else { return };
            let Some(source) = channel.polled() else { return };
            let (from, stored) = (None, BTreeSet::new());
            Poller { provider, channel, source, links, http, conversations, from, stored }.run().await;
        });
    }
    Ok(tasks)
}

struct Poller<'a> {
    provider: &'static str,
    channel: &'a dyn Channel,
    source: &'a dyn Polled,
    links: MediaLinks,
    http: Client,
    conversations: Arc<dyn Conversations>,
    /// The first update that is not stored. Asking from it confirms those before.
    from: Option<i64>,
    /// Later ones that are stored, and come again only because that one could not be.
    stored: BTreeSet<i64>,
}

impl Poller<'_> {
    async fn run(mut self) {
        let (provider, mut pause, mut reported) = (self.provider, FIRST_PAUSE, BTreeSet::new());
        loop {
            match self.round().await {
                Ok(()) => pause = FIRST_PAUSE,
                Err(Rebuff { error, wait }) => {
                    // An outage of hours is one line, not thousands.
                    if reported.insert(error.clone()) {
                        tracing::warn!(provider, error, "polling failed, and is tried again");
                    }
                    sleep(wait.unwrap_or_default().max(pause)).await;
                    pause = (pause * 2).min(LONGEST_PAUSE);
                    continue;
                }
            }
            if !std::mem::take(&mut reported).is_empty() {
                tracing::info!(provider, "polling works again");
            }
        }
    }

    async fn round(&mut self) -> Result<(), Rebuff> {
        let (call, began) = (self.source.ask(self.from, HOLD), Instant::now());
        let answer = self.call(&call, HOLD + LEEWAY).await;
        let updates = answer.and_then(|answer| self.source.updates(&answer));
        let updates = updates.map_err(|rebuff| Rebuff { error: call.conceal(rebuff.error), ..rebuff })?;
        // All is confirmed up to here, and after a long silence the numbers may start anew, lower down.
        self.from = None;
        if updates.is_empty() {
            // A proxy might not hold the call open.
            sleep_until(began + FIRST_PAUSE).await;
        }
        self.store(updates).await
    }

    /// Keeps each conversation's order. One conversation's trouble holds up no other in the batch.
    async fn store(&mut self, updates: Vec<Update>) -> Result<(), Rebuff> {
        let (mut stuck, mut fault) = (BTreeSet::new(), None);
        for Update { number, mut inbox, response } in updates {
            self.links.add(self.provider, self.channel, &mut inbox, SystemClock.now());
            let chats: Vec<_> = inbox.requests.iter().map(|request| request.conversation.clone()).collect();
            if !self.stored.contains(&number) && !chats.iter().any(|chat| stuck.contains(chat)) {
                if let Err(error) = lull_http::take_in(&*self.conversations, self.provider, inbox).await {
                    stuck.extend(chats);
                    fault.get_or_insert(error);
                    continue;
                }
                self.stored.insert(number);
                if let Some(response) = response {
                    // It only stops a button's spinner.
                    let _ = self.call(&response, LEEWAY).await;
                }
            }
            if fault.is_none() {
                self.stored.remove(&number);
                self.from = Some(number.saturating_add(1));
            }
        }
        let error = fault.map(|error| format!("an update could not be stored: {}", error.chain()));
        error.map_or(Ok(()), |error| Err(Rebuff { error, wait: None }))
    }

    async fn call(&self, call: &Call, limit: Duration) -> Result<axum::http::Response<Vec<u8>>, Rebuff> {
        // The token is in the URL.
        let unanswered = |error: reqwest::Error| Rebuff { error: chain(&error.without_url()), wait: None };
        let post = self.http.post(&call.url).timeout(limit).body(call.body.clone());
        let post = call.headers.iter().fold(post, |post, (name, value)| post.header(*name, value));
        let response = post.send().await.map_err(unanswered)?;
        let status = response.status();
        let mut answer = axum::http::Response::new(response.bytes().await.map_err(unanswered)?.into());
        *answer.status_mut() = status;
        Ok(answer)
    }
}
