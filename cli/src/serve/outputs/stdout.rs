//! Outputs as JSON Lines on stdout.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use lull_core::Output;
use lull_runtime::Cause;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use super::progress::{Progress, Try};
use crate::replay::write_line;
use crate::serve::spool::Spool;

const BACKLOG_BYTES: u32 = 8 * 1024 * 1024;
/// How long a conversation waits for a line that nobody would get otherwise.
const PATIENCE: Duration = Duration::from_secs(1);
/// How long the reader may leave such a line, before the service counts as unhealthy.
const STUCK: Duration = Duration::from_secs(5);

/// What stdout is to an output.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Its only way to anybody. The output stays in the store until it is printed.
    Delivery,
    /// A record of it, which is dropped if the reader falls too far behind.
    Copy,
}

pub struct Stdout {
    spool: Spool,
    pub progress: Arc<Progress>,
    /// A delivery has been put off, and none has succeeded since.
    is_behind: Arc<AtomicBool>,
}

impl Stdout {
    pub fn start() -> io::Result<Self> {
        Ok(Self {
            spool: Spool::start("stdout", io::stdout(), BACKLOG_BYTES)?,
            progress: Progress::new("stdout is stalled or closed, so copies of outputs are dropped"),
            is_behind: Arc::default(),
        })
    }

    /// Fails unless each delivery among them is out.
    pub async fn print(&self, outputs: &[(&Output, Role)]) -> Result<(), Cause> {
        let patience = if self.spool.is_stuck_for(PATIENCE) { Duration::ZERO } else { PATIENCE };
        let (deadline, mut last) = (Instant::now() + patience, None);
        for &(output, role) in outputs {
            let kind = if role == Role::Copy { Try::Last } else { Try::Repeatable };
            let Some(attempt) = self.progress.begin(output, kind) else { continue };
            let mut line = Vec::new();
            write_line(&mut line, output)?;
            if role == Role::Copy {
                self.spool.offer(line, || attempt.finish());
                continue;
            }
            let ((sender, written), is_behind) = (oneshot::channel(), self.is_behind.clone());
            let push = self.spool.push(line, move || {
                attempt.finish();
                is_behind.store(false, Ordering::Relaxed);
                let _ = sender.send(());
            });
            // The rest must not overtake it.
            let Ok(()) = timeout_at(deadline, push).await else { break };
            last = Some(written);
        }
        if let Some(written) = last {
            let _ = timeout_at(deadline, written).await;
        }
        if outputs.iter().all(|&(output, role)| role == Role::Copy || self.progress.is_done(output)) {
            return Ok(());
        }
        if !self.is_behind.swap(true, Ordering::Relaxed) {
            tracing::error!("stdout is stalled or closed, so outputs that have no other way out are waiting");
        }
        Err("stdout has not taken them yet".into())
    }

    /// Whether an output that has no other way out cannot be printed.
    pub fn is_stuck(&self) -> bool {
        self.spool.is_stuck_for(STUCK)
            && (self.is_behind.load(Ordering::Relaxed) || self.progress.is_awaited())
    }

    pub async fn flush(&self) {
        self.spool.flush().await;
    }
}
