//! Writing to a stream whose reader may stall or leave.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Lines that have queued up share a write of about this size, so that a slow reader is seen to move.
const WRITE_BYTES: usize = 16 * 1024;
/// How long a stop waits for the reader to take what is left.
const FLUSH: Duration = Duration::from_secs(1);

/// A bounded queue of lines, and a thread that writes them in order.
#[derive(Clone)]
pub struct Spool {
    lines: mpsc::Sender<Line>,
    capacity: u32,
    room: Arc<Semaphore>,
    writer: Arc<Mutex<Writer>>,
}

struct Line {
    bytes: Vec<u8>,
    /// Dropped without a call if the write fails.
    written: Box<dyn FnOnce() + Send>,
    _room: OwnedSemaphorePermit,
}

#[derive(Clone, Copy)]
enum Writer {
    Idle,
    Writing(Instant),
    /// Until a write succeeds.
    Failed,
}

fn lock(writer: &Mutex<Writer>) -> MutexGuard<'_, Writer> {
    writer.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Spool {
    /// It holds up to `capacity` bytes.
    pub fn start(name: &str, stream: impl Write + Send + 'static, capacity: u32) -> io::Result<Self> {
        let (lines, queue) = mpsc::channel();
        let writer = Arc::new(Mutex::new(Writer::Idle));
        let state = writer.clone();
        thread::Builder::new().name(format!("lull-{name}")).spawn(move || work(stream, &queue, &state))?;
        Ok(Self { lines, capacity, room: Arc::new(Semaphore::new(capacity as usize)), writer })
    }

    /// Queues a line, or drops it if there is no room.
    pub fn offer(&self, bytes: Vec<u8>, written: impl FnOnce() + Send + 'static) {
        if let Ok(_room) = self.room.clone().try_acquire_many_owned(self.weigh(&bytes)) {
            let _ = self.lines.send(Line { bytes, written: Box::new(written), _room });
        }
    }

    /// Queues a line once there is room.
    pub async fn push(&self, bytes: Vec<u8>, written: impl FnOnce() + Send + 'static) {
        if let Ok(_room) = self.room.clone().acquire_many_owned(self.weigh(&bytes)).await {
            let _ = self.lines.send(Line { bytes, written: Box::new(written), _room });
        }
    }

    /// Whether writes fail, or the reader has taken nothing for this long.
    pub fn is_stuck_for(&self, time: Duration) -> bool {
        match *lock(&self.writer) {
            Writer::Idle => false,
            Writer::Writing(since) => since.elapsed() >= time,
            Writer::Failed => true,
        }
    }

    /// Gives the queue a moment to empty.
    pub async fn flush(&self) {
        let _ = tokio::time::timeout(FLUSH, self.room.acquire_many(self.capacity)).await;
    }

    fn weigh(&self, bytes: &Vec<u8>) -> u32 {
        u32::try_from(bytes.capacity() + size_of::<Line>()).unwrap_or(u32::MAX).min(self.capacity)
    }
}

fn work(mut stream: impl Write, queue: &mpsc::Receiver<Line>, writer: &Mutex<Writer>) {
    let mut has_failed = false;
    while let Ok(first) = queue.recv() {
        let mut bytes = first.bytes.clone();
        let mut lines = vec![first];
        while bytes.len() < WRITE_BYTES
            && let Ok(line) = queue.try_recv()
        {
            bytes.extend(&line.bytes);
            lines.push(line);
        }
        if !has_failed {
            *lock(writer) = Writer::Writing(Instant::now());
        }
        has_failed = stream.write_all(&bytes).and_then(|()| stream.flush()).is_err();
        *lock(writer) = if has_failed { Writer::Failed } else { Writer::Idle };
        if !has_failed {
            lines.into_iter().for_each(|line| (line.written)());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn behind_a_stalled_reader_it_holds_no_more_than_its_capacity() {
        let (mut reader, writer) = io::pipe().unwrap();
        let spool = Spool::start("test", writer, 100_000).unwrap();
        let lines: Vec<_> = (0..10_000).map(|number| format!("{number:0999}\n")).collect();
        lines.iter().for_each(|line| spool.offer(line.clone().into(), || ()));
        drop(spool);

        let mut text = String::new();
        reader.read_to_string(&mut text).unwrap();
        assert!(text.starts_with(&lines[..50].concat()));
        assert!(text.lines().is_sorted() && text.lines().all(|line| line.len() == 999));
        assert!(text.len() < 2_000_000, "a pipe holds a megabyte at most");
    }
}
