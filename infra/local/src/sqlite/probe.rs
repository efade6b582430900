//! Finding out whether the disk takes writes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lull_runtime::{Cause, RECORD_BYTES};
use tokio::sync::Mutex;

use super::worker::{Mode, Worker};

/// How long a verdict stands. Anyone may ask for one, and each costs a sync.
const FRESH: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Probe(Mutex<Option<Verdict>>);

struct Verdict {
    at: Instant,
    /// [`Worker::failed_writes`] when the probe began.
    failed_writes: u64,
    result: Result<(), Arc<dyn std::error::Error + Send + Sync>>,
}

impl Probe {
    pub async fn run(&self, worker: &Worker) -> Result<(), Cause> {
        let mut last = self.0.lock().await;
        let failed_writes = worker.failed_writes();
        let suspect = failed_writes > last.as_ref().map_or(0, |last| last.failed_writes);
        let stands = |last: &&Verdict| last.at.elapsed() < FRESH && (last.result.is_err() || !suspect);
        if let Some(last) = last.as_ref().filter(stands) {
            return Ok(last.result.clone()?);
        }
        let result = async {
            if suspect {
                // A full disk often has room for a few bytes more.
                write(worker, RECORD_BYTES).await?;
            }
            write(worker, 0).await
        };
        let result = result.await.map_err(Arc::from);
        *last = Some(Verdict { at: Instant::now(), failed_writes, result: result.clone() });
        Ok(result?)
    }
}

async fn write(worker: &Worker, bytes: usize) -> Result<(), Cause> {
    let bytes = i64::try_from(bytes)?;
    // SQLite would skip a write that changes nothing.
    let replace = "REPLACE INTO probe (rowid, filler) VALUES (1, randomblob(8 + ?1))";
    worker.run(Mode::Write, move |db| db.prepare_cached(replace)?.execute([bytes]).map(drop)).await
}
