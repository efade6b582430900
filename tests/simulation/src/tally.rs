//! What happened in a run, or in many.

use std::collections::BTreeMap;

use lull_core::{Body, Output};

use crate::{Fault, Service};

/// What happened in a run, or in many.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Tries at an input.
    pub requests: u64,
    /// Calls to read the table.
    pub reads: u64,
    /// Calls to write the table.
    pub writes: u64,
    /// Writes that lost to another.
    pub conflicts: u64,
    /// Writes by a wake-up that had overtaken its writer.
    pub fences: u64,
    /// Calls to queue a wake-up.
    pub wakeups: u64,
    /// The most wake-ups that were ever in flight together.
    pub most_in_flight: u64,
    /// Calls to the bus.
    pub publishes: u64,
    /// Outputs that reached the bus, by type, leaving out repeats.
    pub outputs: BTreeMap<&'static str, u64>,
    /// What those outputs showed: each cause of a part, and each reason for a failure or an interruption.
    pub sights: BTreeMap<String, u64>,
    /// Messages that the provider took.
    pub taken: u64,
    /// Outages that began.
    pub outages: BTreeMap<Service, u64>,
    /// Faults that struck.
    pub faults: BTreeMap<Fault, u64>,
}

impl Tally {
    /// Every call that AWS would bill.
    pub fn calls(&self) -> u64 {
        self.reads + self.writes + self.wakeups + self.publishes
    }

    pub(crate) fn note_output(&mut self, output: &Output) {
        *self.outputs.entry(output.body.kind().name()).or_default() += 1;
        let sight = match &output.body {
            Body::Send(part) => format!("send: {:?}", part.cause),
            Body::Failure(failure) => format!("failure: {:?}", failure.reason),
            Body::Drop(dropped) => format!("drop: {:?}", dropped.reason),
            Body::Turn(turn) => match &turn.interrupted {
                Some(interrupted) => format!("interrupted: {:?}", interrupted.reason),
                None if turn.supersedes.is_some() => "supersedes".into(),
                None => return,
            },
            _ => return,
        };
        *self.sights.entry(sight).or_default() += 1;
    }

    pub(crate) fn note_in_flight(&mut self, in_flight: u64) {
        self.most_in_flight = self.most_in_flight.max(in_flight);
    }

    /// Every wake-up has a cause: an input, a call, an output, a fault or a lost race. Many more, and they breed.
    pub(crate) fn wakeups_are_bounded(&self, calls: u64) -> bool {
        let (outputs, faults) = (self.outputs.values().sum::<u64>(), self.faults.values().sum::<u64>());
        self.wakeups <= 4 * (self.requests + calls + outputs + faults + self.conflicts) + 10
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.requests += other.requests;
        self.reads += other.reads;
        self.writes += other.writes;
        self.conflicts += other.conflicts;
        self.fences += other.fences;
        self.taken += other.taken;
        other
            .sights
            .iter()
            .for_each(|(sight, count)| *self.sights.entry(sight.clone()).or_default() += count);
        other.outages.iter().for_each(|(service, count)| *self.outages.entry(*service).or_default() += count);
        self.wakeups += other.wakeups;
        self.publishes += other.publishes;
        self.note_in_flight(other.most_in_flight);
        other.outputs.iter().for_each(|(kind, count)| *self.outputs.entry(kind).or_default() += count);
        other.faults.iter().for_each(|(fault, count)| *self.faults.entry(*fault).or_default() += count);
    }
}
