//! What goes wrong, and how often.

use fastrand::Rng;
use lull_core::{Millis, Timestamp};

use crate::agenda::START;

/// One way for the outside to misbehave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// The process dies before its call has any effect.
    CrashBefore,
    /// The process dies once its call has taken effect.
    CrashAfter,
    /// A call is refused.
    Throttle,
    /// A call takes effect, and reports failure.
    LostAnswer,
    /// A call reports failure, and takes effect later.
    LateEffect,
    /// The process freezes, often for longer than the timer that it has just set.
    Stall,
    /// The bus takes some entries of a batch, and fails the rest.
    PartialBatch,
    /// Two processes receive one queue message, and either may acknowledge it for both.
    Duplicate,
    /// A wake-up comes before its time.
    Early,
    /// A wake-up comes after its time, and so after later ones.
    Late,
    /// A copy of a wake-up turns up days later, perhaps in the record's next life.
    Straggler,
    /// A wake-up is dealt with and comes again, as when the rest of its batch fails.
    LostAcknowledgement,
    /// A wake-up lies in the dead-letter queue until someone redrives it.
    DeadLetter,
    /// The table gets round to removing a record whose TTL has passed.
    Removal,
    /// The agent answers with an error.
    AgentError,
    /// The agent never answers.
    AgentHang,
    /// The provider asks for fewer calls.
    RateLimit,
    /// The provider will never take a message.
    Refusal,
    /// The provider does not answer, and may have taken the message.
    NoAnswer,
    /// The provider takes a message, and reports later that it failed.
    Bounce,
    /// A subscriber leaves out a step.
    Careless,
}

/// Something that can be down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Service {
    /// Every call of it fails at once.
    Agent,
    /// It cannot be reached.
    Provider,
    /// Every read and write fails.
    Store,
    /// Every process dies, and none starts until it is over.
    Lull,
}

/// A stretch in which a service is down, counted from the start.
#[derive(Clone, Copy, Debug)]
pub struct Outage {
    /// What is down.
    pub service: Service,
    /// When it goes.
    pub from: Millis,
    /// When it is back.
    pub until: Millis,
}

impl Outage {
    pub(crate) fn overlaps(&self, from: Timestamp, until: Timestamp) -> bool {
        START + self.from <= until && from < START + self.until
    }
}

impl Fault {
    /// Every fault.
    pub const ALL: [Self; 21] = [
        Self::CrashBefore,
        Self::CrashAfter,
        Self::Throttle,
        Self::LostAnswer,
        Self::LateEffect,
        Self::Stall,
        Self::PartialBatch,
        Self::Duplicate,
        Self::Early,
        Self::Late,
        Self::Straggler,
        Self::LostAcknowledgement,
        Self::DeadLetter,
        Self::Removal,
        Self::AgentError,
        Self::AgentHang,
        Self::RateLimit,
        Self::Refusal,
        Self::NoAnswer,
        Self::Bounce,
        Self::Careless,
    ];

    /// Whether it strikes a process, in any of its calls.
    pub(crate) fn strikes_calls(self) -> bool {
        self <= Self::Stall
    }

    /// Calls are several times as many as wake-ups, so their faults must be rarer for anything to get done.
    fn rates(self) -> [f32; 3] {
        match self {
            _ if self.strikes_calls() => [0.005, 0.02, 0.08],
            Self::Refusal | Self::NoAnswer | Self::Bounce | Self::Careless => [0.02, 0.1, 0.2],
            _ => [0.05, 0.2, 0.4],
        }
    }
}

/// The conditions of one story. The default is fair: no fault, true clocks, and calls that take 10 ms.
#[derive(Clone, Debug)]
pub struct Weather {
    /// The chance of each of [`Fault::ALL`], each time that it could strike.
    pub rates: [f32; Fault::ALL.len()],
    /// What is down, and when.
    pub outages: Vec<Outage>,
    /// How far a process's clock may be off, either way.
    pub skew: Millis,
    /// The shortest and longest time that each leg of a call takes.
    pub latency: (Millis, Millis),
}

impl Default for Weather {
    fn default() -> Self {
        Self {
            rates: Default::default(),
            outages: Vec::new(),
            skew: Millis(0),
            latency: (Millis(5), Millis(5)),
        }
    }
}

impl Weather {
    /// Each story gets only some of the faults, since one fault often hides what another would show.
    pub fn draw(rng: &mut Rng) -> Self {
        let share = crate::pick(rng, [0.0, 0.1, 0.2, 0.5, 0.5, 0.8, 1.0]);
        let rate = |fault: Fault| if rng.f32() < share { crate::pick(rng, fault.rates()) } else { 0.0 };
        Self {
            rates: Fault::ALL.map(rate),
            outages: Vec::new(),
            skew: Millis(crate::pick(rng, [0, 0, 50, 900, 4_000])),
            latency: (Millis(0), Millis(crate::pick(rng, [3, 20, 20, 100, 600]))),
        }
    }

    /// With this fault at this rate.
    #[must_use]
    pub fn with(mut self, fault: Fault, rate: f32) -> Self {
        self.rates[fault as usize] = rate;
        self
    }
}
