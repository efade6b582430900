//! What is stored for a conversation: its state, and what the engine needs to lose none of it.

mod alarms;
mod pack;

use lull_core::host::{Event, FORMAT, format1};
use lull_core::{ConversationId, EventId, Output, State, Timestamp};
use minicbor::{Decode, Encode};

use self::alarms::Alarms;
pub(crate) use self::pack::pack;
use self::pack::unpack;
use crate::{Cause, Error, Item, Stamp};

/// The longest [`Item::body`]. It leaves room for the key in a DynamoDB item of 400 KiB.
pub const RECORD_BYTES: usize = 399 * 1024;

/// Writes whose tokens are kept, so that a writer who saw an error can tell whether its own landed.
const TOKENS: usize = 4;

/// It is stored as one byte for the format, and then CBOR. The parameters are for earlier formats.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Record<S = State, E = Event> {
    #[n(0)]
    pub state: S,
    /// Outputs that are decided, and not known to be published.
    #[n(1)]
    pub outbox: Vec<E>,
    #[n(2)]
    pub alarms: Alarms,
    /// Of the writes before this one, newest first.
    #[n(3)]
    earlier_tokens: Vec<u64>,
    /// How many of the latest writes were fences.
    #[n(4)]
    pub fences: u8,
    /// When a due index lists it.
    #[n(5)]
    pub indexed: Option<Timestamp>,
    /// The end of retention that a due index was told.
    #[n(6)]
    pub retained_until: Option<Timestamp>,
    #[n(7)]
    pub lease: Option<Lease>,
}

/// Of the runtimes that share a due index, the one that is publishing the outbox.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Lease {
    #[n(0)]
    pub holder: u64,
    /// After this it is taken for dead.
    #[n(1)]
    pub until: Timestamp,
}

/// A record, and the write that made it. A missing item is a blank record at version 0.
#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    pub stamp: Option<Stamp>,
    pub record: Record,
}

/// What became of a write that reported failure.
pub(crate) enum Verdict {
    Landed,
    /// Nothing has been written since, so it may still.
    Pending,
    Lost,
    Unknown,
}

impl Item {
    /// The outputs in it that are decided, and not known to be published.
    pub fn undelivered(&self) -> Result<Vec<Output>, Error> {
        let Record { state, outbox, .. } = Record::decode(&self.body)?;
        Ok(outbox.into_iter().map(|event| event.into_output(state.id())).collect())
    }
}

impl Snapshot {
    pub fn decode(id: &ConversationId, item: Option<Item>) -> Result<Self, Error> {
        let Some(item) = item else { return Ok(Self { stamp: None, record: Record::blank(id) }) };
        Ok(Self { stamp: Some(item.stamp), record: Record::decode(&item.body)? })
    }

    pub fn version(&self) -> u64 {
        self.stamp.map_or(0, |stamp| stamp.version)
    }

    /// Judges a write of `token` on top of `base`.
    pub fn verdict(&self, base: Option<Stamp>, token: u64) -> Verdict {
        let since = self.version().checked_sub(base.map_or(0, |stamp| stamp.version));
        if self.stamp.is_some_and(|stamp| stamp.token == token) || self.record.earlier_tokens.contains(&token)
        {
            Verdict::Landed
        } else if self.stamp == base {
            Verdict::Pending
        } else if since.is_some_and(|writes| (1..=TOKENS as u64).contains(&writes)) {
            Verdict::Lost
        } else {
            Verdict::Unknown
        }
    }
}

impl Record {
    fn blank(id: &ConversationId) -> Self {
        let (outbox, alarms, earlier_tokens, fences, indexed, retained_until, lease) = Default::default();
        let state = State::new(id.clone());
        Self { state, outbox, alarms, earlier_tokens, fences, indexed, retained_until, lease }
    }

    fn decode(body: &[u8]) -> Result<Self, Error> {
        let what = "record";
        let record = match body.split_first() {
            Some((&FORMAT, stored)) => Self::read(stored),
            Some((1, stored)) => Self::upgrade(stored),
            Some((&found, _)) if found > FORMAT => {
                return Err(Error::NewerFormat { what, found: found.into() });
            }
            _ => Err("it has no format version".into()),
        };
        record.map_err(|source| Error::Unreadable { what, source })
    }

    fn read(stored: &[u8]) -> Result<Self, Cause> {
        let mut record: Self = minicbor::decode(&unpack(stored)?)?;
        record.outbox.iter_mut().for_each(|event| event.fill(&record.state));
        Ok(record)
    }

    fn upgrade(stored: &[u8]) -> Result<Self, Cause> {
        let Record { state, outbox, alarms, earlier_tokens, fences, indexed, retained_until, lease } =
            minicbor::decode(&unpack(stored)?)?;
        let (state, outbox) = format1::upgrade(state, outbox)?;
        Ok(Self { state, outbox, alarms, earlier_tokens, fences, indexed, retained_until, lease })
    }

    pub fn encode(&mut self) -> Result<Vec<u8>, Error> {
        let mut body = vec![FORMAT];
        // That leaves room for a tick to fail one full turn and offer the next.
        self.outbox.iter_mut().for_each(|event| event.thin(&self.state));
        let encoded = minicbor::encode(&*self, &mut body);
        self.outbox.iter_mut().for_each(|event| event.fill(&self.state));
        encoded.map_err(|error| Error::Store(error.into()))?;
        Ok(body)
    }

    /// Notes that this record is written on top of `base`.
    pub fn follow(&mut self, base: &Snapshot) {
        self.earlier_tokens.splice(..0, base.stamp.map(|stamp| stamp.token));
        self.earlier_tokens.truncate(TOKENS - 1);
        if self.fences == base.record.fences {
            self.fences = 0;
        }
    }

    /// Adds to the outbox. An output that is announced again is there only once.
    pub fn post(&mut self, event: Event) {
        self.clear(|id| id == event.id());
        self.outbox.push(event);
    }

    /// Takes out of the outbox what has been published.
    pub fn clear(&mut self, is_published: impl Fn(&EventId) -> bool) {
        self.outbox.retain(|event| !is_published(event.id()));
    }
}
