//! `--events-url`: each output as a signed request.
//!
//! Until it is taken an output stays in its conversation's record, where it outlasts a restart and
//! `forget` reaches it. The engine does the retrying.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use lull_core::{EventId, Millis, Output, limits};
use lull_relay::{Signer, Webhook};
use lull_runtime::{Cause, Clock, SystemClock, chain};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};

use super::progress::{Attempt, Progress, Try};
use crate::serve::tally::Tally;

/// Requests at once.
pub const CONNECTIONS: usize = 16;
/// How long the receiver has to answer.
const CALL_LIMIT: Duration = Duration::from_secs(10);
/// While the receiver is as quick as this a conversation waits for it, which saves a write.
const QUICK: Duration = Duration::from_millis(250);
/// What may wait in memory for a connection. The rest waits in the store.
const BACKLOG_BYTES: u32 = 16 * 1024 * 1024;
/// About what a waiting request takes beside its body.
const OVERHEAD_BYTES: usize = 1024;
/// Past this much a conversation's outputs get one last try. A full record would refuse its messages.
const KEPT_BYTES: usize = 128 * 1024;
/// And past this age, as on EventBridge.
const KEPT_FOR: Millis = Millis::days(1);
/// How long a stop waits for requests in hand.
const FLUSH: Duration = Duration::from_secs(1);

pub struct Events {
    webhook: Webhook,
    signer: Signer,
    connections: Semaphore,
    room: Arc<Semaphore>,
    is_quick: AtomicBool,
    pub progress: Arc<Progress>,
    /// Requests that failed.
    pub faults: Tally,
}

struct Request {
    attempt: Attempt,
    id: EventId,
    body: Vec<u8>,
}

impl Events {
    pub fn new(webhook: Webhook, signer: Signer) -> Arc<Self> {
        Arc::new(Self {
            webhook,
            signer,
            connections: Semaphore::new(CONNECTIONS),
            room: Arc::new(Semaphore::new(BACKLOG_BYTES as usize)),
            is_quick: AtomicBool::new(true),
            progress: Progress::new("outputs that --events-url did not take were given up on"),
            faults: Tally::new(3, "--events-url is failing, and outputs are waiting for it"),
        })
    }

    /// Sets one conversation's outputs on their way. Fails if they should be handed over again.
    pub async fn post(self: &Arc<Self>, outputs: &[Output]) -> Result<(), Cause> {
        let kind = if must_let_go(outputs) { Try::Last } else { Try::Repeatable };
        // Later outputs wait for earlier ones, to keep their order.
        if kind == Try::Last || !outputs.iter().any(|output| self.progress.is_underway(output)) {
            let begun =
                outputs.iter().filter_map(|output| Some((self.progress.begin(output, kind)?, output)));
            let requests = begun.map(|(attempt, output)| {
                serde_json::to_vec(output).map(|body| Request { attempt, id: output.id.clone(), body })
            });
            self.start(requests.collect::<Result<_, _>>()?).await;
        }
        let is_over = kind == Try::Last || outputs.iter().all(|output| self.progress.is_done(output));
        if is_over { Ok(()) } else { Err("--events-url has not taken them yet".into()) }
    }

    pub async fn flush(&self) {
        let _ = timeout(FLUSH, self.room.acquire_many(BACKLOG_BYTES)).await;
    }

    async fn start(self: &Arc<Self>, requests: Vec<Request>) {
        let bytes: usize = requests.iter().map(|request| request.body.capacity() + OVERHEAD_BYTES).sum();
        let room = self.room.clone().try_acquire_many_owned(bytes.try_into().unwrap_or(u32::MAX));
        let (false, Ok(room)) = (requests.is_empty(), room) else { return };
        let (this, began) = (self.clone(), Instant::now());
        let task = tokio::spawn(async move {
            let _held = (room, this.connections.acquire().await);
            let sent = Box::pin(this.send(requests)).await;
            this.is_quick.store(sent.is_ok() && began.elapsed() < QUICK, Ordering::Relaxed);
            if let Err(cause) = sent
                && this.faults.add()
            {
                tracing::warn!(error = chain(&*cause), "a request to --events-url failed");
            }
        });
        if self.is_quick.load(Ordering::Relaxed) && timeout(QUICK, task).await.is_err() {
            self.is_quick.store(false, Ordering::Relaxed);
        }
    }

    async fn send(&self, requests: Vec<Request>) -> Result<(), Cause> {
        for Request { attempt, id, body } in requests {
            match timeout(CALL_LIMIT, self.webhook.notify(&self.signer, &id, body)).await?? {
                status if status.is_success() => attempt.finish(),
                // The fault is in this output, and it must not hold up those behind it.
                status if matches!(status.as_u16(), 413 | 422) => attempt.give_up(),
                status => return Err(format!("it answered {status}").into()),
            }
        }
        Ok(())
    }
}

fn must_let_go(outputs: &[Output]) -> bool {
    outputs.iter().all(Output::is_duplicate_drop)
        || outputs.last().is_some_and(|newest| SystemClock.now() - newest.at > KEPT_FOR)
        || (outputs.len() > 1 && limits::json_len(outputs) > KEPT_BYTES)
}
