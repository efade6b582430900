//! Stretches of a conversation with no long silence in them, and what happens in a silence: nudges,
//! then expiry.

mod mark;
mod work;

use minicbor::{Decode, Encode};

pub(crate) use self::mark::{Era, Mark};
pub(crate) use self::work::Work;
use crate::agent::Question;
use crate::stored::is_default;
use crate::{Millis, Policy, SessionStatus, Timestamp};

/// A timer that fires within this has fired on time.
const ON_TIME: Millis = Millis::minutes(1);
/// A nudge is skipped when it is later than its own `after`, and at any rate than this.
const LONG_OVERDUE: Millis = Millis::hours(1);

/// The latest session.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub(crate) struct Sessions {
    #[n(0)]
    latest: Option<Latest>,
    /// The number of the last session that a turn has told the agent of.
    #[n(1)]
    introduced: u32,
    #[cbor(n(2), skip_if = "is_default")]
    era: Era,
    /// From then on, the network takes only templates.
    #[n(3)]
    window_ends: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
struct Latest {
    #[n(0)]
    mark: Mark,
    /// The session TTL counts from here: the last message, typing or turn.
    #[n(1)]
    touched_at: Timestamp,
    #[n(2)]
    nudging: Nudging,
}

/// Where the current silence stands with its nudges.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
#[cbor(flat)]
pub(crate) enum Nudging {
    /// A human stepped in, or the session is over.
    #[n(0)]
    Off,
    /// The first is due `after` the last message.
    #[n(1)]
    First,
    /// The next is due an `interval` after this.
    #[n(2)]
    Since(#[n(0)] Timestamp),
}

impl Sessions {
    pub fn latest(&self) -> Option<Mark> {
        self.latest.map(|latest| latest.mark)
    }

    pub fn era(&self) -> Era {
        self.era
    }

    /// The session that a message would continue. Its TTL needs no timer: it is judged only here, and
    /// never runs out while the conversation is `busy`.
    pub fn live(&self, busy: bool, now: Timestamp, policy: &Policy) -> Option<Mark> {
        let latest = self.latest?;
        let lapsed = policy.expire.is_none() && !busy && now - latest.touched_at > policy.session_ttl_ms;
        (latest.mark.status == SessionStatus::Active && !lapsed).then_some(latest.mark)
    }

    /// Restarts the silence of a live session, and says whether there was one.
    pub fn hear(&mut self, busy: bool, now: Timestamp, policy: &Policy) -> bool {
        let live = self.live(busy, now, policy);
        let Some(latest) = self.latest.as_mut().filter(|_| live.is_some()) else { return false };
        (latest.mark.last_message_at, latest.mark.nudge_count, latest.touched_at) = (now, 0, now);
        true
    }

    /// Continues the session for a message that will be answered, or starts the next.
    pub fn enter(&mut self, busy: bool, now: Timestamp, policy: &Policy) -> Mark {
        let continues = self.hear(busy, now, policy);
        let mark = match self.latest() {
            Some(mark) if continues => mark,
            last => Mark::after(last, self.era, now),
        };
        self.latest = Some(Latest { mark, touched_at: now, nudging: Nudging::First });
        mark
    }

    /// Keeps a live session from reaching its TTL, and says whether there was one to keep.
    pub fn touch(&mut self, busy: bool, now: Timestamp, policy: &Policy) -> bool {
        let keeps = policy.expire.is_none() && self.live(busy, now, policy).is_some();
        self.latest.as_mut().filter(|_| keeps).map(|latest| latest.touched_at = now).is_some()
    }

    /// Notes a turn of this session, and says whether it is the first.
    pub fn introduce(&mut self, session: Mark, now: Timestamp) -> bool {
        if let Some(latest) = &mut self.latest {
            latest.touched_at = now;
        }
        let is_new = session.number > self.introduced;
        self.introduced = self.introduced.max(session.number);
        is_new
    }

    /// The first turn of this session got no answer, so the next is the first again.
    pub fn unintroduce(&mut self, session: Mark) {
        self.introduced = self.introduced.min(session.number.saturating_sub(1));
    }

    pub fn end(&mut self) {
        if let Some(latest) = &mut self.latest {
            (latest.mark.status, latest.nudging) = (SessionStatus::Expired, Nudging::Off);
        }
    }

    pub fn reset(&mut self) {
        self.end();
        self.era = self.era.next();
    }

    pub fn stop_nudging(&mut self) {
        if let Some(latest) = &mut self.latest {
            latest.nudging = Nudging::Off;
        }
    }

    pub fn open_window(&mut self, until: Timestamp) {
        self.window_ends = self.window_ends.max(Some(until));
    }

    pub fn nudge_due(&self, policy: &Policy) -> Option<Timestamp> {
        let (nudge, Latest { mark, nudging, .. }) = (policy.nudge.as_ref()?, self.latest?);
        let due = match nudging {
            _ if nudge.max.is_some_and(|max| mark.nudge_count >= max) => return None,
            Nudging::Off => return None,
            Nudging::First => mark.last_message_at + nudge.after,
            Nudging::Since(last) => last + nudge.interval.unwrap_or(nudge.after),
        };
        Some(nudge.hours.as_ref().map_or(due, |hours| hours.opening(due)))
    }

    /// The nudge that is due. One that is `held_back` moves on, and is not counted.
    pub fn nudge(&mut self, held_back: bool, now: Timestamp, policy: &Policy) -> Option<Question> {
        let (late, nudge) = (now - self.nudge_due(policy)?, policy.nudge.as_ref()?);
        let latest = self.latest.as_mut()?;
        let scheduled_at = match latest.nudging {
            Nudging::Since(last) => last,
            Nudging::First | Nudging::Off => latest.mark.last_message_at,
        };
        if !held_back && late > nudge.after.clamp(ON_TIME, LONG_OVERDUE) {
            // Its moment has passed, and that of the ones behind it.
            latest.nudging = Nudging::Off;
            return None;
        }
        // From now and not from when it was due, or a delay would end in a volley of nudges.
        latest.nudging = Nudging::Since(now);
        let after_hours =
            late > ON_TIME && nudge.hours.as_ref().is_some_and(|hours| hours.opening(now) > now);
        if held_back || after_hours {
            return None;
        }
        latest.mark.nudge_count = latest.mark.nudge_count.saturating_add(1);
        let window_closed = self.window_ends.is_some_and(|end| end <= now);
        Some(Question::Nudge { session: latest.mark, scheduled_at, window_closed })
    }

    pub fn expiry_due(&self, policy: &Policy) -> Option<Timestamp> {
        let active = self.latest().filter(|mark| mark.status == SessionStatus::Active);
        Some(active?.last_message_at + policy.expire?.after)
    }

    /// Takes in an alias's sessions. One that is `live` goes on as the session that has just begun here.
    pub fn absorb(&mut self, other: Self, live: Option<Mark>) {
        self.window_ends = self.window_ends.max(other.window_ends);
        match (&mut self.latest, live) {
            (None, _) => {
                let era = self.era;
                self.latest = other.latest.map(|latest| Latest { mark: latest.mark.moved_to(era), ..latest });
            }
            (Some(Latest { mark, .. }), Some(theirs)) if mark.number > self.introduced => {
                mark.started_at = mark.started_at.min(theirs.started_at);
            }
            (Some(_), _) => {}
        }
    }
}
