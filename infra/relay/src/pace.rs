//! Finding the rate that the far end takes. Accounts differ, so none is assumed.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use crate::relay::Throttled;

const SECOND: Duration = Duration::from_secs(1);
/// Calls a second that are always tried. A limit may be one conversation's alone.
const SLOWEST: f64 = 5.0;
/// How much of the rate a throttle takes away, and the seconds until it is back.
const CUT: f64 = 0.15;
const RECOVERY: f64 = 8.0;
/// After this long without a throttle, calls are not paced at all.
const FORGOTTEN: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct Pace {
    /// When each call of the last second began, less one for each that was throttled.
    taken: VecDeque<Instant>,
    /// When the rate was last cut, and from what.
    cut: Option<(Instant, f64)>,
    next: Option<Instant>,
}

impl Pace {
    /// When the next call may begin.
    pub fn next(&self) -> Option<Instant> {
        self.next
    }

    pub fn begin(&mut self, now: Instant) {
        self.taken.push_back(now);
        self.forget_old(now);
        self.cut.take_if(|(at, _)| now - *at > FORGOTTEN);
        // From the slot and not from now, or a timer's lateness would lower the rate.
        let slot = self.next.filter(|slot| now - *slot < SECOND / 20).unwrap_or(now);
        self.next = self.cut.map(|(at, limit)| slot + SECOND.div_f64(rate(limit, now - at)));
    }

    pub fn slow_down(&mut self, Throttled(wait): Throttled, now: Instant) {
        self.taken.pop_back();
        self.forget_old(now);
        // Calls that were under way together are throttled together, and count once.
        if self.cut.is_none_or(|(at, _)| now - at >= SECOND) {
            self.cut = Some((now, (self.taken.len() as f64).max(SLOWEST)));
            self.next = self.next.max(Some(now + wait.unwrap_or_default().min(SECOND)));
        }
    }

    fn forget_old(&mut self, now: Instant) {
        while self.taken.pop_front_if(|began| now - *began > SECOND).is_some() {}
    }
}

/// Lingers near the rate that was throttled, and then leaves it quickly, as TCP's CUBIC does.
fn rate(limit: f64, since: Duration) -> f64 {
    limit * (1.0 + CUT * (since.as_secs_f64() / RECOVERY - 1.0).powi(3))
}
