//! The log on stderr. Nothing waits for it, and what its reader does not take is counted and dropped.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::spool::Spool;

const BACKLOG_BYTES: u32 = 1024 * 1024;

#[derive(Clone)]
pub struct Log {
    spool: Spool,
    lost: Arc<AtomicU64>,
}

/// Counts a line as lost, unless it is told that the line was written.
struct Unwritten(Option<Arc<AtomicU64>>);

impl Unwritten {
    fn written(mut self) {
        self.0 = None;
    }
}

impl Drop for Unwritten {
    fn drop(&mut self) {
        if let Some(lost) = &self.0 {
            lost.fetch_add(1, Ordering::Relaxed);
        }
    }
}

impl Log {
    /// Starts it, and has `tracing` write to it.
    pub fn start() -> io::Result<Self> {
        let log = Self { spool: Spool::start("stderr", io::stderr(), BACKLOG_BYTES)?, lost: Arc::default() };
        let writer = log.clone();
        let json = tracing_subscriber::fmt().json().flatten_event(true).with_span_list(false);
        json.with_writer(move || writer.clone()).init();
        Ok(log)
    }

    /// A plain line, for whoever starts the service.
    pub fn tell(&self, line: &str) {
        self.offer(format!("{line}\n").into());
    }

    /// Lines that were dropped.
    pub fn lost(&self) -> u64 {
        self.lost.load(Ordering::Relaxed)
    }

    pub async fn flush(&self) {
        self.spool.flush().await;
    }

    fn offer(&self, line: Vec<u8>) {
        let unwritten = Unwritten(Some(self.lost.clone()));
        self.spool.offer(line, || unwritten.written());
    }
}

/// `tracing` writes each event whole, in one call.
impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.offer(line.to_vec());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
