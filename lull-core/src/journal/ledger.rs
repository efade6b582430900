//! Letting one subscriber act, once, on an output that may be delivered twice.

use minicbor::{Decode, Encode};

use crate::OutputKind;

/// Outputs whose fate is known in full.
const RECENT: usize = 12;
/// Runs of older outputs that are known to be spent.
const RUNS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
#[cbor(flat)]
pub(crate) enum Fate {
    /// By the claimant with this fingerprint.
    #[n(0)]
    Claimed(#[n(0)] u64),
    /// Answered or delivered.
    #[n(1)]
    Settled,
    /// Superseded or cancelled.
    #[n(2)]
    Withdrawn,
    /// Not even its claimant may run it again.
    #[n(3)]
    Committed,
}

/// What became of outputs, by sequence number. It stays empty in a conversation that nobody claims from.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub(crate) struct Ledger {
    /// A takeover silenced every turn, nudge and send up to here.
    #[n(0)]
    silenced: u64,
    #[n(1)]
    recent: Vec<(u64, Fate)>,
    /// What has left `recent`, as ascending runs from first to last. Claims in order make one run.
    #[n(2)]
    spent: Vec<(u64, u64)>,
}

impl Ledger {
    pub fn silence(&mut self, through: u64) {
        self.silenced = through;
    }

    pub fn is_silenced(&self, kind: OutputKind, sequence: u64) -> bool {
        matches!(kind, OutputKind::Turn | OutputKind::Nudge | OutputKind::Send) && sequence <= self.silenced
    }

    pub fn fate(&self, sequence: u64) -> Option<Fate> {
        let recent = self.recent.iter().find(|(known, _)| *known == sequence).map(|(_, fate)| *fate);
        let spent = || self.spent.iter().any(|&(first, last)| (first..=last).contains(&sequence));
        recent.or_else(|| spent().then_some(Fate::Settled))
    }

    /// Whether the output is still the agent's to act on.
    pub fn is_open(&self, kind: OutputKind, sequence: u64) -> bool {
        !self.is_silenced(kind, sequence)
            && !matches!(self.fate(sequence), Some(Fate::Settled | Fate::Withdrawn))
    }

    pub fn record(&mut self, sequence: u64, fate: Fate) {
        self.recent.retain(|(known, _)| *known != sequence);
        self.recent.push((sequence, fate));
        if self.recent.len() > RECENT {
            let (oldest, _) = self.recent.remove(0);
            self.spend(oldest);
        }
    }

    fn spend(&mut self, sequence: u64) {
        let index = self.spent.partition_point(|(first, _)| *first < sequence);
        self.spent.insert(index, (sequence, sequence));
        self.spent.dedup_by(|(first, last), (_, reach)| {
            let joins = *first <= *reach + 1;
            if joins {
                *reach = (*reach).max(*last);
            }
            joins
        });
        // Closing the oldest gap may refuse a very late claim, but never grants one twice.
        if self.spent.len() > RUNS {
            self.spent[0].1 = self.spent.remove(1).1;
        }
    }
}
