//! The thread that owns the connection. Whatever has queued up shares one transaction, and so one sync.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, mpsc};
use std::time::Instant;
use std::{io, iter, thread};

use lull_runtime::Cause;
use rusqlite::{Connection, Transaction, TransactionBehavior};
use tokio::sync::oneshot;

use super::upkeep::Upkeep;

/// Jobs in one transaction.
const BATCH: usize = 512;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Read,
    Write,
    /// A write that deletes text, and so calls for [`Upkeep`].
    Erase,
    /// Outside any transaction. It calls for [`Upkeep`] too, in case a reader kept it from its work.
    Scrub,
}

/// Sends a job's result, once it is known whether its transaction committed.
type Answer = Box<dyn FnOnce(Result<(), Arc<rusqlite::Error>>)>;
type Run = Box<dyn FnOnce(Result<&Connection, Arc<rusqlite::Error>>) -> Answer + Send>;

struct Job {
    mode: Mode,
    run: Run,
}

pub(super) struct Worker {
    jobs: mpsc::Sender<Job>,
    failed_writes: AtomicU64,
}

impl Worker {
    pub fn start(db: Connection) -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel();
        thread::Builder::new().name("lull-sqlite".into()).spawn(move || work(&db, &queue))?;
        Ok(Self { jobs, failed_writes: AtomicU64::new(0) })
    }

    pub fn failed_writes(&self) -> u64 {
        self.failed_writes.load(Ordering::Relaxed)
    }

    pub async fn run<T: Send + 'static>(
        &self,
        mode: Mode,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Cause> {
        let (sender, receiver) = oneshot::channel();
        let run = Box::new(|db: Result<&Connection, _>| -> Answer {
            let result = db.and_then(|db| work(db).map_err(Arc::new));
            Box::new(|committed| drop(sender.send(committed.and(result))))
        });
        self.jobs.send(Job { mode, run }).map_err(|_| "the SQLite thread has ended")?;
        let result = receiver.await?;
        if result.is_err() && mode != Mode::Read {
            self.failed_writes.fetch_add(1, Ordering::Relaxed);
        }
        Ok(result?)
    }
}

fn work(db: &Connection, queue: &mpsc::Receiver<Job>) {
    let mut upkeep = Upkeep::new();
    loop {
        upkeep.run_if_due(db);
        let next = match upkeep.due() {
            Some(due) => queue.recv_timeout(due.saturating_duration_since(Instant::now())),
            None => queue.recv().map_err(Into::into),
        };
        let jobs: Vec<_> = match next {
            Ok(first) => iter::once(first).chain(queue.try_iter()).take(BATCH).collect(),
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        if jobs.iter().any(|job| matches!(job.mode, Mode::Erase | Mode::Scrub)) {
            upkeep.request();
        }
        let (alone, together): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|job| job.mode == Mode::Scrub);
        transact(db, together);
        for job in alone {
            (job.run)(Ok(db))(Ok(()));
        }
    }
}

fn transact(db: &Connection, jobs: Vec<Job>) {
    let writes = jobs.iter().any(|job| job.mode != Mode::Read);
    let behavior = if writes { TransactionBehavior::Immediate } else { TransactionBehavior::Deferred };
    let transaction = Transaction::new_unchecked(db, behavior).map_err(Arc::new);
    let open = || transaction.as_deref().map_err(Arc::clone);
    let answers: Vec<_> = jobs.into_iter().map(|job| (job.run)(open())).collect();
    // Reads wait for the commit too, since they may have seen a write that it could still lose.
    let committed = transaction.and_then(|transaction| transaction.commit().map_err(Arc::new));
    for answer in answers {
        answer(committed.clone());
    }
}
