//! A conversation's outputs: their numbering, and who may act on each.

mod event;
mod ledger;
mod step;

use minicbor::{Decode, Encode};

pub use self::event::Event;
pub(crate) use self::event::{Fault, Ticket, What};
pub(crate) use self::ledger::{Fate, Ledger};
pub(crate) use self::step::{Notice, Step};
use crate::id::fingerprint;
use crate::stored::is_default;
use crate::{Claim, ConversationId, EventId, Json, OutputKind, Status, Timestamp};

/// Numbers the outputs, and remembers what became of those that no machine has in hand.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Journal {
    #[n(0)]
    id: ConversationId,
    /// The latest time at which anything changed. A clock that is a little behind counts from here.
    #[n(1)]
    clock: Timestamp,
    /// The time of the first output, which is part of every output's id.
    #[n(2)]
    origin: Option<Timestamp>,
    /// Of the last output.
    #[n(3)]
    sequence: u64,
    #[cbor(n(4), skip_if = "is_default")]
    ledger: Ledger,
    #[n(5)]
    route: Option<Json>,
}

impl Journal {
    pub fn new(id: ConversationId) -> Self {
        Self { id, clock: Timestamp(0), origin: None, sequence: 0, ledger: Ledger::default(), route: None }
    }

    pub fn id(&self) -> &ConversationId {
        &self.id
    }

    pub fn clock(&self) -> Timestamp {
        self.clock
    }

    pub fn set_clock(&mut self, now: Timestamp) {
        self.clock = now;
    }

    pub fn route(&self) -> Option<&Json> {
        self.route.as_ref()
    }

    pub fn set_route(&mut self, route: Option<Json>) {
        self.route = route;
    }

    /// Takes this route unless there is one.
    pub fn offer_route(&mut self, route: Option<Json>) {
        self.route = self.route.take().or(route);
    }

    fn issue(&mut self, kind: OutputKind, now: Timestamp) -> Ticket {
        self.sequence += 1;
        self.origin.get_or_insert(now);
        Ticket { id: self.id_of(kind, self.sequence), sequence: self.sequence, at: now }
    }

    pub fn id_of(&self, kind: OutputKind, sequence: u64) -> EventId {
        EventId::new(kind, sequence, &self.id, self.origin.unwrap_or_default().0)
    }

    /// The kind and sequence number of one of this conversation's outputs.
    pub fn resolve(&self, id: &EventId) -> Option<(OutputKind, u64)> {
        id.open(&self.id, self.origin?).filter(|(_, sequence)| (1..=self.sequence).contains(sequence))
    }

    pub fn fate(&self, id: &EventId) -> Option<Fate> {
        self.ledger.fate(self.resolve(id)?.1)
    }

    pub fn record(&mut self, id: &EventId, fate: Fate) {
        if let Some((_, sequence)) = self.resolve(id) {
            self.ledger.record(sequence, fate);
        }
    }

    /// Withdraws every turn, nudge and send so far.
    pub fn silence(&mut self) {
        self.ledger.silence(self.sequence);
    }

    /// The kind of an output that is still somebody's to act on.
    pub fn open(&self, id: &EventId) -> Option<OutputKind> {
        let (kind, sequence) = self.resolve(id)?;
        self.ledger.is_open(kind, sequence).then_some(kind)
    }

    pub fn claim(&mut self, claim: &Claim) -> Status {
        let Some((kind, sequence)) = self.resolve(&claim.event_id) else { return Status::Stale };
        if self.ledger.is_silenced(kind, sequence) {
            return Status::Stale;
        }
        let claimed = Fate::Claimed(fingerprint(&claim.claimant));
        match self.ledger.fate(sequence) {
            None => {
                self.ledger.record(sequence, claimed);
                Status::Granted
            }
            // A retry cannot know whether its first try sent the part, and twice is worse than never.
            Some(fate) if fate == claimed && kind != OutputKind::Send => Status::Granted,
            Some(Fate::Withdrawn) => Status::Stale,
            Some(Fate::Claimed(_) | Fate::Committed | Fate::Settled) => Status::Duplicate,
        }
    }

    /// With replies off no turn is live, and one stands unless a human took over.
    pub fn commit(&mut self, id: &EventId) -> Status {
        if self.open(id) != Some(OutputKind::Turn) {
            return Status::Stale;
        }
        self.record(id, Fate::Committed);
        Status::Granted
    }

    /// The answer to a reply or a report that nothing waits for.
    pub fn repeat_or_stale(&self, id: &EventId) -> Status {
        if self.fate(id) == Some(Fate::Settled) { Status::Duplicate } else { Status::Stale }
    }

    /// Forgets all but the numbering, so that no id is given out twice.
    pub fn erase(&mut self) {
        *self = Self { clock: self.clock, sequence: self.sequence, ..Self::new(self.id.clone()) };
        self.silence();
    }
}
