//! The wake-ups that a record can count on.

use lull_core::{Millis, Timestamp};
use minicbor::{Decode, Encode};

use crate::Stamp;

/// Wake-ups in flight that are kept track of.
const ALARMS: usize = 4;
/// A wake-up this late may be lying in the dead-letter queue, and is no longer counted on.
const LONG_OVERDUE: Millis = Millis::minutes(1);
/// A wake-up further off than this stays listed even while nothing needs it. Otherwise each takeover or
/// reset would abandon a day-long timer, and the next message would set another.
const FAR_OFF: Millis = Millis::minutes(2);
/// A wake-up that is nearer than this follows a deadline that moves, as a burst's does.
const SOON: Millis = Millis::seconds(16);

/// A wake-up in flight, which will look at the record no later than `by`.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
struct Alarm {
    #[n(0)]
    tag: Stamp,
    #[n(1)]
    by: Timestamp,
}

impl Alarm {
    fn is_far_off(&self, now: Timestamp) -> bool {
        self.by - now > FAR_OFF
    }
}

/// The wake-ups that can be counted on, earliest first.
///
/// A listed wake-up never ends without sending itself on or taking itself off the list, which is a write.
/// Keeping the later ones lets a day-long timer outlive the bursts that come in between.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(transparent)]
pub(crate) struct Alarms(Vec<Alarm>);

impl Alarms {
    /// Hands `needed` to a wake-up that comes in time, and says whether there was one.
    pub fn cover(&mut self, needed: Timestamp, now: Timestamp) -> bool {
        self.0.retain(|alarm| now - alarm.by <= LONG_OVERDUE);
        let Some(last_in_time) = self.0.iter().rposition(|alarm| alarm.by <= needed) else { return false };
        let chosen = self.0[last_in_time].tag;
        // One that is some way off is left where it is, since a shorter timer may yet have use for it.
        if !(SOON..=FAR_OFF).contains(&(self.0[last_in_time].by - now)) {
            self.0[last_in_time].by = needed;
        }
        self.0.retain(|alarm| alarm.tag == chosen || alarm.by > needed || alarm.is_far_off(now));
        true
    }

    /// Nothing is due, so the wake-ups that are about to come may end without a write.
    pub fn stand_down(&mut self, now: Timestamp) {
        self.0.retain(|alarm| alarm.is_far_off(now));
    }

    pub fn add(&mut self, tag: Stamp, by: Timestamp) {
        if self.0.len() == ALARMS {
            self.0.remove(0);
        }
        self.0.insert(self.0.partition_point(|alarm| alarm.by < by), Alarm { tag, by });
    }

    pub fn come_by(&self, time: Timestamp) -> bool {
        self.0.iter().any(|alarm| alarm.by <= time)
    }

    /// When the wake-up with this tag must look again, if it is counted on.
    pub fn by(&self, tag: Stamp) -> Option<Timestamp> {
        self.0.iter().find(|alarm| alarm.tag == tag).map(|alarm| alarm.by)
    }

    pub fn retire(&mut self, tag: Stamp) {
        self.0.retain(|alarm| alarm.tag != tag);
    }
}
