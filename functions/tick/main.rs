//! Takes wake-ups from the queue, and the pages of a changed policy, and hands them to the engine.

use std::time::{Duration, SystemTime};

use anyhow::Context;
use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use futures_util::future::join_all;
use lambda_runtime::{Error, LambdaEvent, service_fn};
use lull_aws::{Retime, RetimeQueue};
use lull_functions::{log, setting};
use lull_runtime::{Engine, Wakeup};

/// Time kept back to report on a batch. If Lambda ended it, every record would come again.
const RESERVE: Duration = Duration::from_millis(250);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    log::init();
    let aws = lull_aws::lambda_config().await;
    let queue = RetimeQueue::new(&aws, setting("LULL_QUEUE_URL")?);
    let ticker = &Ticker { engine: lull_functions::engine(&aws)?, queue };

    lambda_runtime::run(service_fn(|event: LambdaEvent<SqsEvent>| async move {
        let left = event.context.deadline().duration_since(SystemTime::now()).unwrap_or_default();
        let response = ticker.run_batch(&event.payload.records, left.saturating_sub(RESERVE)).await;
        log::summarize(&event.context, None);
        Ok::<_, Error>(response)
    }))
    .await
}

struct Ticker {
    engine: Engine,
    queue: RetimeQueue,
}

impl Ticker {
    /// Runs the records side by side, and names those that must come again.
    async fn run_batch(&self, records: &[SqsMessage], limit: Duration) -> SqsBatchResponse {
        let results = join_all(records.iter().map(|record| self.run_record(record, limit))).await;

        let mut response = SqsBatchResponse::default();
        for (record, result) in records.iter().zip(results) {
            if let Err(error) = result {
                // A blank id makes Lambda retry the whole batch, which is the safe side.
                let id = record.message_id.as_deref().unwrap_or_default();
                tracing::error!(sqsMessageId = id, error = format!("{error:#}"), "a wake-up failed");
                response.add_failure(id);
            }
        }
        response
    }

    async fn run_record(&self, record: &SqsMessage, limit: Duration) -> anyhow::Result<()> {
        let body = record.body.as_deref().unwrap_or_default();
        if let Some(page) = Retime::decode(body) {
            return within(limit, self.retime(page)).await.context("applying a changed policy");
        }
        let wakeup = Wakeup::decode(body)?;
        let conversation = || format!("conversation {}", self.engine.log_reference(&wakeup.conversation));
        within(limit, async { Ok(self.engine.tick(&wakeup).await?) }).await.with_context(conversation)
    }

    /// One page is under way at a time, so the pass holds one of the queue's pollers at most.
    async fn retime(&self, page: Retime) -> anyhow::Result<()> {
        match self.engine.retime(page.cursor).await? {
            None => tracing::info!(target: "lull", "the policy has reached every stored conversation"),
            cursor => self.queue.send(Retime { cursor }).await?,
        }
        Ok(())
    }
}

async fn within(limit: Duration, work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    tokio::time::timeout(limit, work).await.context("out of time")?
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use lull_core::{Output, Policy, Timestamp};
    use lull_runtime::{Cause, MemoryStore, Outlet, Store, Wakeups, async_trait};
    use serde_json::{Value, json};

    use super::*;

    /// A queue and a bus that never answer.
    struct Stalled;

    #[async_trait]
    impl Wakeups for Stalled {
        async fn arm(&self, _: &Wakeup) -> Result<(), Cause> {
            std::future::pending().await
        }
    }

    #[async_trait]
    impl Outlet for Stalled {
        async fn publish(&self, _: &[Output]) -> Result<(), Cause> {
            std::future::pending().await
        }
    }

    fn sample() -> SqsMessage {
        serde_json::from_str::<SqsEvent>(include_str!("../../events/tick.json")).unwrap().records.remove(0)
    }

    fn record(id: &str, body: &str) -> SqsMessage {
        serde_json::from_value(json!({ "messageId": id, "body": body })).unwrap()
    }

    #[tokio::test]
    async fn a_stalled_unreadable_or_newer_record_harms_no_other() {
        let store = Arc::new(MemoryStore::default());
        let engine = Engine::new(store.clone(), Arc::new(Stalled), Arc::new(Stalled), Policy::default());
        let good = Wakeup::decode(&sample().body.unwrap()).unwrap();
        let early = Wakeup { due: Timestamp::MAX, ..good.clone() };
        let records = [
            record("stalled", &early.encode()),
            record("unreadable", "?"),
            record("newer", r#"{"format":99}"#),
            sample(),
        ];
        let queue = RetimeQueue::new(&lull_aws::SdkConfig::builder().build(), String::new());

        let response = Ticker { engine, queue }.run_batch(&records, Duration::from_millis(20)).await;

        let failed: Value =
            ["stalled", "unreadable", "newer"].map(|id| json!({ "itemIdentifier": id })).into();
        assert_eq!(json!(response), json!({ "batchItemFailures": failed }));
        assert!(store.load(&good.conversation).await.unwrap().is_some(), "the good record did its work");
    }
}
