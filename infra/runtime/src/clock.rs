//! Where the engine gets the time.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use lull_core::{Millis, Timestamp};
use tokio::time::Instant;

/// Tells the time, and waits.
#[async_trait]
pub trait Clock: Send + Sync + 'static {
    /// The time.
    fn now(&self) -> Timestamp;

    /// Returns once that much time has passed.
    async fn sleep(&self, duration: Millis) {
        tokio::time::sleep(duration.into()).await;
    }
}

/// The machine's wall clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64)
    }
}

/// The wall clock, except that it follows a jump only once that has lasted. A glitch would fire every
/// timer early, and then set new ones far ahead.
#[derive(Debug)]
pub(crate) struct SteadyClock(Mutex<Steady>);

#[derive(Debug)]
struct Steady {
    /// The last reading that was believed, and when it was taken.
    believed: (Timestamp, std::time::Instant),
    doubted_since: Option<std::time::Instant>,
}

impl Steady {
    /// A smaller difference is the clock being kept right.
    const JUMP: Millis = Millis::seconds(2);
    const LASTING: Duration = Duration::from_secs(10);

    fn read(&mut self, wall: Timestamp, instant: std::time::Instant) -> Timestamp {
        let expected = self.believed.0 + Millis((instant - self.believed.1).as_millis() as u64);
        let jump = Millis(wall.0.abs_diff(expected.0));
        if jump > Self::JUMP {
            let since = *self.doubted_since.get_or_insert_with(|| {
                tracing::warn!(by = %jump, "the system clock has jumped; lull follows it if that lasts");
                instant
            });
            if instant - since < Self::LASTING {
                return expected;
            }
        }
        *self = Self { believed: (wall, instant), doubted_since: None };
        wall
    }
}

impl Default for SteadyClock {
    fn default() -> Self {
        Self(Mutex::new(Steady {
            believed: (SystemClock.now(), std::time::Instant::now()),
            doubted_since: None,
        }))
    }
}

impl Clock for SteadyClock {
    fn now(&self) -> Timestamp {
        let mut steady = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        steady.read(SystemClock.now(), std::time::Instant::now())
    }
}

/// Follows Tokio's clock, so that a test under `tokio::time::pause` takes no real time.
#[derive(Clone, Copy, Debug)]
pub struct TokioClock {
    start: Timestamp,
    since: Instant,
}

impl TokioClock {
    /// A clock that shows `start` now.
    pub fn starting_at(start: Timestamp) -> Self {
        Self { start, since: Instant::now() }
    }
}

impl Clock for TokioClock {
    fn now(&self) -> Timestamp {
        self.start + Millis(self.since.elapsed().as_millis() as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jump_is_followed_only_if_it_lasts() {
        let (start, hour) = (std::time::Instant::now(), 3_600);
        let mut clock = Steady { believed: (Timestamp(0), start), doubted_since: None };
        let readings =
            [(1, 0), (2, hour), (3, 0), (20, hour), (29, hour), (30, hour)].map(|(second, ahead)| {
                clock.read(Timestamp((second + ahead) * 1_000), start + Duration::from_secs(second)).0 / 1_000
            });
        assert_eq!(readings, [1, 2, 3, 20, 29, 30 + hour]);
    }
}
