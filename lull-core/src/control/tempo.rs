//! Telling another bot from a person, so that the two do not talk for ever.

use minicbor::{Decode, Encode};

use crate::id::Key;
use crate::inbox::Received;
use crate::{Content, Millis, ReplyPolicy, Timestamp};

const MINUTE: Millis = Millis::minutes(1);
const DAY: Millis = Millis::days(1);
/// The texts that are remembered. An auto-responder may have a few, and take them in turn.
const TEXTS: usize = 3;
/// Repeats in a row that are answered. With [`TEXTS`], a loop ends within ten replies.
const REPEATS: u8 = 6;
/// People repeat what is shorter than this, in bytes: "yes", "no, thanks", "next one please".
const SHORT: usize = 20;
/// Nobody reads a reply and answers it sooner than this, time after time.
const REFLEX: Millis = Millis::seconds(2);

/// How the latest turns were answered.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub(crate) struct Tempo {
    #[n(0)]
    minute: Count,
    #[cbor(n(1), default)]
    day: Count,
    #[n(2)]
    last: Option<Last>,
}

/// Turns answered in the period that began at `since`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
struct Count {
    #[n(0)]
    since: Timestamp,
    #[n(1)]
    answered: u32,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
struct Last {
    #[n(0)]
    answered_at: Timestamp,
    /// Of the latest turns, newest first.
    #[n(1)]
    texts: Vec<Key>,
    #[n(2)]
    repeats: u8,
    #[n(3)]
    reply: Key,
    /// The last two replies were the same.
    #[n(4)]
    stuck: bool,
}

impl Count {
    fn within(self, period: Millis, now: Timestamp) -> u32 {
        if now - self.since < period { self.answered } else { 0 }
    }

    fn add(&mut self, period: Millis, now: Timestamp) {
        match self.within(period, now) {
            0 => *self = Self { since: now, answered: 1 },
            answered => self.answered = answered.saturating_add(1),
        }
    }
}

fn text_of(turn: &[Received]) -> String {
    turn.iter().map(|message| message.text.trim()).collect()
}

impl Tempo {
    /// Counts an answer.
    pub fn count(&mut self, turn: &[Received], reply: &Content, now: Timestamp) {
        self.minute.add(MINUTE, now);
        self.day.add(DAY, now);
        let (repeats, reply) = (self.repeats_with(turn), Key::of(&reply.text));
        let last = self.last.take();
        let stuck = last.as_ref().is_some_and(|last| last.reply == reply);
        let earlier = last.into_iter().flat_map(|last| last.texts);
        let texts = [Key::of(&text_of(turn))].into_iter().chain(earlier).take(TEXTS).collect();
        self.last = Some(Last { answered_at: now, texts, repeats, reply, stuck });
    }

    /// The repeats in a row that this turn makes: the same text again, straight after each reply.
    fn repeats_with(&self, turn: &[Received]) -> u8 {
        let (Some(last), Some(first), text) = (&self.last, turn.first(), text_of(turn)) else { return 0 };
        let delay = first.received_at - last.answered_at;
        let by_machine = if text.len() < SHORT { last.stuck && delay <= REFLEX } else { delay <= MINUTE };
        let by_hand = turn.iter().any(|message| message.details.choice.is_some() || message.is_command());
        let same = !text.is_empty() && last.texts.contains(&Key::of(&text));
        if same && by_machine && !by_hand { last.repeats.saturating_add(1) } else { 0 }
    }

    /// Why this turn is taken for a bot's, if it is, and how long to pause if not as for a takeover.
    pub fn stop(
        &mut self,
        turn: &[Received],
        now: Timestamp,
        policy: &ReplyPolicy,
    ) -> Option<(String, Option<Millis>)> {
        let (per_minute, per_day) = (policy.max_turns_per_minute, policy.max_turns_per_day);
        // Some people chat for a whole day, but they take breaks, and a loop at the limit's pace does not.
        let pause =
            self.last.as_ref().zip(turn.first()).map(|(last, first)| first.received_at - last.answered_at);
        if pause > Some(Millis(DAY.0 / u64::from(per_day))) {
            self.day = Count::default();
        }
        let verdict = if self.day.within(DAY, now) >= per_day {
            (
                format!("{per_day} turns were answered within a day, without a break"),
                Some(self.day.since + DAY - now),
            )
        } else if self.minute.within(MINUTE, now) >= per_minute {
            (format!("{per_minute} turns were answered within a minute"), None)
        } else if self.repeats_with(turn) > REPEATS {
            ("the same text came straight after each reply".to_owned(), None)
        } else {
            return None;
        };
        *self = Self { day: self.day, ..Self::default() };
        Some(verdict)
    }
}
