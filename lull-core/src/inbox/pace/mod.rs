//! The adaptive wait: stay quiet for as long as the chance of more is worth the delay.
//!
//! Each message gives an outlook: how likely the person is to go on, and how soon. Waiting is a bet
//! on that. If they go on in time, a burst stays whole; if they had finished, they waited for
//! nothing. `quietMs` sets what a whole burst is worth, and the wait is the one that pays best.
//!
//! [`Habits`], [`Cues`] and [`Model`] are public so that `lull fit` reads messages exactly as
//! the reducer does. Logarithms come from `libm`, which gives the same bits on every machine.

mod agent_time;
mod cues;
mod model;
#[cfg(test)]
mod tests;

use minicbor::{Decode, Encode};

pub use self::agent_time::UsualAgentTime;
use self::agent_time::{AgentTime, blend};
use self::cues::asks;
pub use self::cues::{Cues, Habits};
pub use self::model::Model;
use crate::stored::is_default;
use crate::{Millis, Policy};

/// The chance that a caption follows a message with no text. Assumed: the corpora hold no pictures.
const CAPTION_CHANCE: f64 = 0.9;
/// What saving an agent call is worth, beside a whole burst.
const CALL_WORTH: f64 = 0.05;
/// The same with the reply loop, whose dial is lower though a call costs as much.
const RESTART_WORTH: f64 = 0.15;
/// The agent, in seconds, beside which a whole burst has its plain worth.
const TYPICAL_AGENT: f64 = 3.0;
/// How much more it costs to delay a burst that has already waited once. This keeps the tail short.
const OVERDUE_COST: f64 = 3.0;
/// The longest wait in seconds, without and with the reply loop, unless `quietMs` asks for more.
/// Either way an agent of 3 s answers within 11 s.
const LIMITS: (f64, f64) = (10.0, 7.9);
/// Fragments that are fired off come at most this far apart. The corpora hold few, and phones many.
const FRAGMENT_GAP: Millis = Millis(1_250);
/// The waits that are compared, between the shortest and the longest.
const STEPS: u8 = 20;

/// What has been learned of how this person writes, and what their last message suggests.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub(crate) struct Pace {
    #[n(0)]
    habits: Habits,
    /// The chance that another message of this burst follows.
    #[n(1)]
    goes_on: Share,
    /// The median time until it does.
    #[n(2)]
    next_gap: Millis,
    /// The chance that no answer has cut into this burst yet.
    #[n(3)]
    whole: Share,
    /// The chance that an earlier burst, already finished, waits for the same answer.
    #[n(4)]
    overdue: Share,
    #[n(5)]
    awaits_caption: bool,
    /// How long the oldest message that can still be answered in time has waited.
    #[n(6)]
    waited: Option<Millis>,
    #[n(7)]
    agent_time: Option<AgentTime>,
    /// The message asks nothing, and is a stranger's first or came hard on the last.
    #[cbor(n(8), skip_if = "is_default")]
    may_be_fragment: bool,
}

impl Pace {
    /// Takes in a buffered message and the time since the person's last one. `joins` says that the
    /// two will get the same answer.
    pub fn observe(&mut self, text: &str, gap: Option<Millis>, joins: bool) {
        let (model, cues) = (Model::FITTED, self.habits.observe(text, gap.map(seconds)));
        let continues = Model::chance(Model::weigh(&model.continues, &cues.continues));
        let goes_on = Model::chance(Model::weigh(&model.goes_on, &cues.goes_on));
        let opens = if gap.is_some() { 1.0 - continues } else { 1.0 };
        let (whole, overdue) = match joins {
            true => (opens + (1.0 - opens) * self.whole.get(), opens),
            false => (opens, 0.0),
        };
        self.awaits_caption = text.trim().is_empty();
        self.may_be_fragment = !asks(text) && gap.is_none_or(|gap| gap <= FRAGMENT_GAP);
        self.goes_on = Share::new(if self.awaits_caption { CAPTION_CHANCE } else { goes_on });
        self.next_gap = millis(libm::exp(Model::weigh(&model.next_gap, &cues.next_gap)));
        self.whole = Share::new(whole);
        self.overdue = Share::new(overdue);
        let in_time = |wait: &Millis| seconds(*wait) < LIMITS.1;
        let previous = gap.filter(|_| joins).filter(in_time);
        let oldest = self.waited.zip(previous).map(|(waited, gap)| Millis(waited.0 + gap.0));
        self.waited = oldest.filter(in_time).or(previous);
    }

    /// Takes in how long the agent took over an answer.
    pub fn time_agent(&mut self, took: Millis) {
        self.agent_time = Some(AgentTime::Timed(self.timed().map_or(took, |usual| blend(usual, took, 3))));
    }

    /// Takes in how long the agent takes elsewhere, which stands until it has been timed here.
    pub fn guess_agent(&mut self, usual: Option<Millis>) {
        if self.timed().is_none() {
            self.agent_time = usual.map(AgentTime::Guessed).or(self.agent_time);
        }
    }

    /// How long the agent has been taking in this conversation.
    pub fn timed(&self) -> Option<Millis> {
        if let Some(AgentTime::Timed(usual)) = self.agent_time { Some(usual) } else { None }
    }

    /// The least wait once more is known to be coming. With replies a low dial is a bet on restarts,
    /// and this is no bet.
    pub fn hold(policy: &Policy) -> Millis {
        if policy.reply.is_some() { policy.quiet_ms.max(Policy::QUIET) } else { policy.quiet_ms }
    }

    /// How long to wait after the message last observed. `withholds`: a message that comes too late for
    /// the turn would still hold its reply back.
    pub fn quiet(&self, withholds: bool, policy: &Policy) -> Millis {
        let (dial, agent_time) = (seconds(policy.quiet_ms), AgentTime::seconds(self.agent_time));
        // An early turn can be withheld, so with the reply loop an earlier message may keep its limit.
        let (free, limit, waited) = match withholds {
            true => (agent_time, LIMITS.1, self.waited.map_or(0.0, seconds)),
            false => (0.0, LIMITS.0, 0.0),
        };
        let shortest = if self.awaits_caption {
            seconds(Self::hold(policy))
        } else if self.may_be_fragment && policy.reply.is_some() {
            seconds(FRAGMENT_GAP).min(2.0 * dial)
        } else {
            // For parts that a phone sends back to back, as of a long SMS.
            (dial / 16.0 - free).max(0.0)
        };
        // A very low or very high dial carries the limit along with it.
        let longest = (limit.max(2.0 * dial - limit) - waited).min(10.0 * dial).max(shortest);

        let goes_on = self.goes_on.get();
        let (whole, call) = match policy.reply {
            // A slow agent keeps most bursts whole by itself, and beside a quick one only waiting can.
            Some(_) => (self.whole.get() * libm::sqrt(TYPICAL_AGENT / agent_time.max(1.0)), RESTART_WORTH),
            None => (self.whole.get(), CALL_WORTH),
        };
        let cost = 1.0 - goes_on + OVERDUE_COST * self.overdue.get();
        let arrived_by = |time| goes_on * arrived_by(time, seconds(self.next_gap));
        // A message that comes while the agent thinks keeps the burst whole, but takes another call.
        let gain = |wait: f64| whole * arrived_by(wait + free) + call * arrived_by(wait);
        let payoff = |wait: f64| burst_worth(dial) * gain(wait) - cost * wait;

        let step = (longest - shortest) / f64::from(STEPS);
        let waits = (0..=STEPS).map(|n| shortest + step * f64::from(n)).map(|wait| (wait, payoff(wait)));
        let best = waits.reduce(|best, next| if next.1 > best.1 { next } else { best });
        best.map_or(policy.quiet_ms, |(wait, _)| millis(wait))
    }
}

/// The seconds of delay that keeping a burst whole is worth. The curve is drawn so that, on real
/// chat, the mean wait comes out near the dial.
fn burst_worth(dial: f64) -> f64 {
    25.0 * libm::sqrt(dial) * (1.0 + dial * dial / 144.0)
}

/// The share of gaps that are over by `time`. Gaps in chat are close to log-logistic, with shape 2.
fn arrived_by(time: f64, median: f64) -> f64 {
    time * time / (time * time + median * median)
}

fn seconds(duration: Millis) -> f64 {
    duration.0 as f64 / 1000.0
}

fn millis(seconds: f64) -> Millis {
    Millis((seconds * 1000.0 + 0.5) as u64)
}

/// A number from 0 to 1, in two bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[cbor(transparent)]
struct Share(u16);

impl Share {
    fn new(share: f64) -> Self {
        Self((share * f64::from(u16::MAX) + 0.5) as u16)
    }

    fn get(self) -> f64 {
        f64::from(self.0) / f64::from(u16::MAX)
    }
}
