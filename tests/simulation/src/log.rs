//! All that was seen in a run: requests, stored writes, the bus, and calls to the provider.

use std::collections::BTreeMap;

use lull_core::{
    Body, ConversationId, EventId, HistoryLine, Millis, Output, Part, Request, Status, Timestamp,
};
use lull_runtime::Item;

use crate::judge::{Verdict, ensure};

/// A place in the true order of events, and the true time there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    step: u64,
    pub at: Timestamp,
}

impl Moment {
    pub const FIRST: Self = Self { step: 0, at: Timestamp(0) };
    pub const LAST: Self = Self { step: u64::MAX, at: Timestamp::MAX };
}

/// One try at a request.
pub struct Try {
    pub request: Request,
    /// By the clock of the process that took it.
    pub received_at: Timestamp,
    pub began: Moment,
    /// The first and the last of its writes that landed.
    pub writes: Option<(Moment, Moment)>,
    pub answer: Option<(Status, Moment)>,
}

/// An output, from the write that first held it.
pub struct Decision {
    pub output: Output,
    pub moment: Moment,
    pub process: u64,
    /// How far the faults so far reached.
    pub excused_until: Timestamp,
    pub published: Option<Timestamp>,
}

/// One message that somebody was given leave to take to the provider.
pub struct Call {
    pub send: Output,
    pub piece: usize,
    pub by_relay: bool,
    /// When the try that got the leave began, or the part was announced if later; and when it got it.
    pub asked: Moment,
    pub granted: Moment,
    /// When the provider took it.
    pub taken: Option<Moment>,
    /// The provider refused it, did not answer, or reported later that it had failed.
    pub went_wrong: bool,
    /// The provider took it, and it never arrived.
    pub bounced: bool,
}

impl Call {
    pub fn part(&self) -> &Part {
        let Body::Send(part) = &self.send.body else { unreachable!("only a send is taken to a provider") };
        part
    }
}

pub struct Log {
    steps: u64,
    grace: Millis,
    index: BTreeMap<EventId, usize>,
    sequences: BTreeMap<ConversationId, u64>,
    /// Until then, lateness is the weather's fault.
    pub excused_until: Timestamp,
    pub tries: Vec<Try>,
    pub decisions: Vec<Decision>,
    pub calls: Vec<Call>,
    /// From when to when a process was cut off, held up or killed.
    pub mishaps: Vec<(Timestamp, Timestamp)>,
    /// The person's history as it was read once all was calm.
    pub history: Option<(Moment, Vec<HistoryLine>)>,
    /// The first broken promise.
    pub verdict: Verdict,
}

impl Log {
    pub fn new(grace: Millis) -> Self {
        let (steps, index, sequences, excused_until, tries, decisions, calls, mishaps, history) =
            Default::default();
        let verdict = Ok(());
        Self {
            steps,
            grace,
            index,
            sequences,
            excused_until,
            tries,
            decisions,
            calls,
            mishaps,
            history,
            verdict,
        }
    }

    pub fn moment(&mut self, at: Timestamp) -> Moment {
        self.steps += 1;
        Moment { step: self.steps, at }
    }

    pub fn excuse(&mut self, until: Timestamp) {
        self.excused_until = self.excused_until.max(until);
    }

    /// The latest that something may happen which was due then.
    pub fn allowance(&self, due: Timestamp) -> Timestamp {
        due.max(self.excused_until) + self.grace
    }

    pub fn decision(&self, id: &EventId) -> Option<&Decision> {
        self.index.get(id).map(|index| &self.decisions[*index])
    }

    /// A write has landed, for the try with this number unless a timer made it. Gives what is new in it.
    pub fn commit(&mut self, now: Timestamp, process: u64, item: &Item, job: Option<usize>) -> &[Decision] {
        let (landed, moment, known) = (self.moment(now), self.moment(now), self.decisions.len());
        if let Some(job) = job {
            self.tries[job].writes.get_or_insert((landed, landed)).1 = landed;
        }
        for output in item.undelivered().expect("the engine reads what it wrote") {
            if let Some(first) = self.decision(&output.id) {
                self.note(ensure(is_copy(&first.output, &output), "two outputs have one id"));
                continue;
            }
            let last = self.sequences.insert(output.conversation_id.clone(), output.sequence);
            self.note(ensure(last < Some(output.sequence), "sequence did not rise"));
            self.index.insert(output.id.clone(), self.decisions.len());
            let excused_until = self.excused_until;
            self.decisions.push(Decision { output, moment, process, excused_until, published: None });
        }
        &self.decisions[known..]
    }

    pub fn publish(&mut self, now: Timestamp, output: &Output) {
        if output.is_duplicate_drop() {
            return;
        }
        let stored = self.index.get(&output.id).map(|index| &mut self.decisions[*index]);
        let Some(decision) = stored.filter(|decision| is_copy(&decision.output, output)) else {
            return self.note(Err("an output was published that differs from what was stored"));
        };
        if decision.published.is_none() {
            decision.published = Some(now);
            let decided_at = decision.moment.at;
            self.note(ensure(
                now <= self.allowance(decided_at),
                "an output was left to a later input or wake-up",
            ));
        }
    }

    /// TTL has removed a record, whose numbering starts again.
    pub fn remove(&mut self, id: &ConversationId) {
        self.sequences.remove(id);
    }

    pub fn note(&mut self, verdict: Verdict) {
        self.verdict = self.verdict.and(verdict);
    }
}

/// Copies may differ in their route, and in whether the relay had claimed them.
fn is_copy(first: &Output, second: &Output) -> bool {
    let plain = |output: &Output| {
        let mut output = output.clone();
        output.route = None;
        if let Body::Send(part) = &mut output.body {
            part.claimed = false;
        }
        output
    };
    first == second || plain(first) == plain(second)
}
