//! Counting a fault that may come in floods, for `/health` and for the log.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lull_runtime::{Meter, Metric};
use tokio::time::Instant;

/// How far back "recent" goes.
const WINDOW: Duration = Duration::from_secs(5 * 60);
/// The least time between two alarms in the log.
const PAUSE: Duration = Duration::from_secs(60);

/// Logs an error once a fault has come often enough, and again each minute while it goes on.
pub struct Tally {
    alarm: &'static str,
    threshold: u64,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    total: u64,
    /// For each second that had any.
    recent: VecDeque<(Instant, u64)>,
    alarmed_at: Option<Instant>,
}

impl Counts {
    fn recent(&self) -> u64 {
        self.recent.iter().map(|(_, count)| count).sum()
    }
}

impl Tally {
    pub fn new(threshold: u64, alarm: &'static str) -> Self {
        Self { alarm, threshold, counts: Mutex::default() }
    }

    /// Counts one, and says whether it raised the alarm.
    pub fn add(&self) -> bool {
        let mut counts = self.counts();
        counts.total += 1;
        match counts.recent.back_mut() {
            Some((since, count)) if since.elapsed() < Duration::from_secs(1) => *count += 1,
            _ => counts.recent.push_back((Instant::now(), 1)),
        }
        let is_due =
            counts.alarmed_at.is_none_or(|at| at.elapsed() >= PAUSE) && counts.recent() >= self.threshold;
        if is_due {
            counts.alarmed_at = Some(Instant::now());
            tracing::error!(parent: None, in_five_minutes = counts.recent(), "{}", self.alarm);
        }
        is_due
    }

    /// Since the start.
    pub fn total(&self) -> u64 {
        self.counts().total
    }

    /// In the last five minutes.
    pub fn recent(&self) -> u64 {
        self.counts().recent()
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        while counts.recent.pop_front_if(|(since, _)| since.elapsed() > WINDOW).is_some() {}
        counts
    }
}

/// Calls of the agent that failed or timed out.
pub struct AgentFaults(pub Tally);

impl Default for AgentFaults {
    fn default() -> Self {
        // One person's turn is tried this often within seconds, or within three timeouts.
        Self(Tally::new(3, "the agent is failing, and people are waiting for it"))
    }
}

impl Meter for AgentFaults {
    fn record(&self, metric: Metric) {
        if metric == Metric::AgentFault {
            self.0.add();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_alarm_needs_several_recent_faults_and_is_raised_once_a_minute() {
        let tally = Tally::new(3, "alarm");
        let mut alarms = Vec::new();
        for seconds in [0, 1, 400, 1, 1, 1, 58, 1] {
            tokio::time::advance(Duration::from_secs(seconds)).await;
            alarms.push(tally.add());
        }
        assert_eq!(alarms, [false, false, false, false, true, false, false, true]);
        assert_eq!((tally.recent(), tally.total()), (6, 8));
        tokio::time::advance(2 * WINDOW).await;
        assert_eq!((tally.recent(), tally.total()), (0, 8));
    }
}
