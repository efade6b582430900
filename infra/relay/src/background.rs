//! Running a relay inside the process that runs the engine.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use lull_channels::Route;
use lull_core::{Body, ConversationId, Output};
use lull_runtime::{Cause, Outlet, async_trait, chain};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Relay;
use crate::lane::{Lane, can_wait};
use crate::relay::Throttled;
use crate::sender::COURTESIES;

/// Calls at once to one account with a provider.
const ACCOUNT_CALLS: usize = 32;
/// What is left to wait for once a stop's grace is over: a call to a provider, and its report.
const LAST_CALLS: Duration = Duration::from_secs(4);
/// The pauses before a handoff is taken to its provider again. The conversation reports one that nobody sees.
const HANDOFF_PAUSES: [u64; 7] = [1, 2, 4, 15, 30, 60, 120];

/// The calls that a process has in hand, and the outputs that wait their turn. A slow call holds up
/// nothing but its place: no other conversation, and no later output of its own.
#[derive(Clone)]
pub struct Background(Arc<Lanes>);

struct Lanes {
    agent: Arc<Lane>,
    /// By provider and account.
    accounts: Mutex<HashMap<(String, String), Arc<Lane>>>,
    /// What tells a conversation's call of the agent that something has happened there.
    listeners: Mutex<HashMap<ConversationId, Vec<Weak<Notify>>>>,
    agent_calls: TaskTracker,
    provider_calls: TaskTracker,
    stopping: CancellationToken,
    out_of_time: CancellationToken,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Background {
    /// It makes up to this many calls of the agent at once.
    pub fn new(agent_calls: usize) -> Self {
        let (accounts, listeners, stopping, out_of_time) = Default::default();
        let agent = Arc::new(Lane::new(agent_calls));
        let (agent_calls, provider_calls) = Default::default();
        Self(Arc::new(Lanes {
            agent,
            accounts,
            listeners,
            agent_calls,
            provider_calls,
            stopping,
            out_of_time,
        }))
    }

    /// The most calls that it makes at once to this many accounts with providers.
    pub fn provider_calls(accounts: usize) -> usize {
        if accounts == 0 { 0 } else { accounts * ACCOUNT_CALLS + COURTESIES }
    }

    /// An outlet that hands each output to `relay`, and then publishes to `next`, which no call waits for.
    pub fn outlet<O: Outlet>(self, relay: Relay, next: O) -> impl Outlet {
        // Here a part waits its turn in a lane, and no bus stands in the way.
        Relayed { relay: Relay { goes_on: false, ..relay }, next, lanes: self.0 }
    }

    /// Calls the agent no more, and gives the calls in hand and their replies `grace` to end. Calls that
    /// do not are reported as failed, so that the next start does not wait out `timeoutMs`.
    pub async fn stop(&self, grace: Duration) {
        let (lanes, deadline) = (&self.0, Instant::now() + grace);
        lanes.stopping.cancel();
        lanes.agent.shed(|_| true);
        lock(&lanes.accounts).values().for_each(|lane| lane.shed(can_wait));
        let _ = timeout_at(deadline, lanes.drained()).await;
        lanes.out_of_time.cancel();
        lock(&lanes.accounts).values().for_each(|lane| lane.shed(|_| true));
        let _ = timeout(LAST_CALLS, lanes.drained()).await;
    }
}

impl Lanes {
    async fn drained(&self) {
        /// A reply that has just been stored takes a moment to get here.
        const MOMENT: Duration = Duration::from_millis(200);
        self.agent_calls.close();
        self.provider_calls.close();
        while !self.agent_calls.is_empty() || !self.provider_calls.is_empty() {
            self.agent_calls.wait().await;
            self.provider_calls.wait().await;
            sleep(MOMENT).await;
        }
    }

    fn account(&self, output: &Output) -> Option<Arc<Lane>> {
        let Route { via, from, .. } = output.route.as_ref()?.parse().ok()?;
        Some(
            lock(&self.accounts)
                .entry((via, from))
                .or_insert_with(|| Arc::new(Lane::new(ACCOUNT_CALLS)))
                .clone(),
        )
    }

    /// Puts an output in its lane. Says whether that had to be refused.
    fn take(self: &Arc<Self>, relay: &Relay, output: &Output) -> bool {
        let listeners = lock(&self.listeners).get(&output.conversation_id).cloned().unwrap_or_default();
        if !matches!(output.body, Body::Send(_)) {
            listeners.iter().filter_map(Weak::upgrade).for_each(|listener| listener.notify_one());
        }
        let (lane, calls) = match (&output.body, self.account(output)) {
            (_, account) if relay.agent_for(output).is_some() => {
                if self.stopping.is_cancelled() {
                    return true;
                }
                if let (Body::Turn(_), Some(lane)) = (&output.body, account) {
                    lane.hurry(&output.conversation_id);
                }
                (self.agent.clone(), &self.agent_calls)
            }
            (Body::Send(_) | Body::Handoff(_), Some(lane)) => {
                if self.out_of_time.is_cancelled() || (self.stopping.is_cancelled() && can_wait(output)) {
                    return true;
                }
                (lane, &self.provider_calls)
            }
            _ => return false,
        };
        if lane.push(output) {
            calls.spawn(self.clone().serve(lane, calls.clone(), relay.clone()));
        }
        false
    }

    async fn serve(self: Arc<Self>, lane: Arc<Lane>, calls: TaskTracker, relay: Relay) {
        while let Some((output, place)) = lane.next().await {
            let (lanes, lane, relay) = (self.clone(), lane.clone(), relay.clone());
            calls.spawn(async move {
                match lanes.run(&relay, &output).await {
                    Ok(throttled) => throttled.into_iter().for_each(|throttled| lane.slow_down(throttled)),
                    Err(cause) => {
                        tracing::error!(
                            sequence = output.sequence,
                            error = chain(&*cause),
                            "the relay failed"
                        );
                        drop(place);
                        lanes.stopping.run_until_cancelled(retry_handoff(&relay, &output)).await;
                    }
                }
            });
        }
    }

    async fn run(&self, relay: &Relay, output: &Output) -> Result<Option<Throttled>, Cause> {
        let (news, id) = (Arc::new(Notify::new()), &output.conversation_id);
        if relay.agent_for(output).is_none() {
            return Box::pin(relay.run(output, &news)).await;
        }
        lock(&self.listeners).entry(id.clone()).or_default().push(Arc::downgrade(&news));
        let result = self.out_of_time.run_until_cancelled(Box::pin(relay.run(output, &news))).await;
        drop(news);
        self.drop_listeners(id);
        match result {
            Some(result) => result,
            None => Ok(relay.fail(output, "lull was stopped during the call".into()).await.map(|()| None)?),
        }
    }

    fn drop_listeners(&self, id: &ConversationId) {
        let mut listeners = lock(&self.listeners);
        if listeners.get(id).is_some_and(|listeners| listeners.iter().all(|gone| gone.strong_count() == 0)) {
            listeners.remove(id);
        }
    }
}

/// Of all that the relay does, only this has no timer in the conversation behind it.
async fn retry_handoff(relay: &Relay, output: &Output) {
    for pause in HANDOFF_PAUSES.into_iter().filter(|_| matches!(output.body, Body::Handoff(_))) {
        sleep(Duration::from_secs(pause)).await;
        if Box::pin(relay.handle(output)).await.is_ok() {
            return;
        }
    }
}

struct Relayed<O> {
    relay: Relay,
    next: O,
    lanes: Arc<Lanes>,
}

#[async_trait]
impl<O: Outlet> Outlet for Relayed<O> {
    async fn publish(&self, outputs: &[Output]) -> Result<(), Cause> {
        if outputs.iter().filter(|output| self.lanes.take(&self.relay, output)).count() > 0 {
            return Err("lull is stopping, and keeps them for the next start".into());
        }
        self.next.publish(outputs).await
    }
}
