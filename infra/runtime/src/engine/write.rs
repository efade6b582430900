//! The one way in which a record is written: arm, then commit, on condition that nobody else has.

use lull_core::{ConversationId, Millis, Policy, Refusal, Timestamp};

use super::{BACKSTOP, Engine};
use crate::pack::pack;
use crate::record::{Record, Snapshot, Verdict};
use crate::{Error, Item, Metric, RECORD_BYTES, Saved, Stamp, Timers, Wakeup};

/// Tries at one write, and the time that they may take in all.
const ATTEMPTS: u32 = 40;
const PATIENCE: Millis = Millis::seconds(8);
/// Of those tries, how many may end in an error from the store.
const STORE_ERRORS: u32 = 3;
/// A record outlasts every writer that has loaded it, and every timer that is running late.
const LONG_QUIET: Millis = Millis::minutes(60);

/// How a write is to be made.
pub(super) struct Write<'a> {
    id: &'a ConversationId,
    policy: &'a Policy,
    known: Option<Snapshot>,
    /// Nothing will call the writer again if it dies, so new outputs need a wake-up of their own.
    backstop: bool,
    limit: usize,
}

impl<'a> Write<'a> {
    pub fn new(id: &'a ConversationId, policy: &'a Policy) -> Self {
        Self { id, policy, known: None, backstop: false, limit: RECORD_BYTES }
    }

    /// Starts from a snapshot that the caller has, and saves a read.
    pub fn on(self, known: Snapshot) -> Self {
        Self { known: Some(known), ..self }
    }

    /// For an input, which must leave `spare` bytes of the record free.
    pub fn for_input(self, spare: usize) -> Self {
        Self { backstop: true, limit: RECORD_BYTES - spare, ..self }
    }
}

impl Engine {
    /// Applies `change` to the latest record and its version, until that is stored or changes nothing.
    pub(super) async fn write<T>(
        &self,
        write: Write<'_>,
        change: impl FnMut(&mut Record, u64) -> Result<T, Error>,
    ) -> Result<(T, Snapshot), Error> {
        self.locks.hold(write.id, self.retry(write, change)).await
    }

    async fn retry<T>(
        &self,
        mut write: Write<'_>,
        mut change: impl FnMut(&mut Record, u64) -> Result<T, Error>,
    ) -> Result<(T, Snapshot), Error> {
        let token = self.draw(1 << 63);
        let give_up_at = self.clock.now() + PATIENCE;
        // An attempt that reported failure: what it was written on, and what it would have returned.
        let mut doubt: Option<(Option<Stamp>, T)> = None;
        let mut errors = 0;
        let mut hold_off = Millis(0);

        for attempt in 0..ATTEMPTS {
            let started = self.clock.now();
            let current = match write.known.take() {
                Some(known) => known,
                None => self.load(write.id).await?,
            };
            if let Some((base, value)) = doubt.take() {
                match current.verdict(base, token) {
                    Verdict::Landed => return Ok((value, current)),
                    Verdict::Pending => doubt = Some((base, value)),
                    Verdict::Lost => {}
                    Verdict::Unknown => return Err(Error::InDoubt),
                }
            }
            if attempt > 0 && current.record.fences > 0 {
                // Our own wake-up overtook us. The next goes further out, or we might never land.
                hold_off = Millis(hold_off.0 * 2).max(Millis::seconds(1));
            }

            let mut record = current.record.clone();
            let value = change(&mut record, current.version())?;
            if record == current.record {
                return Ok((value, current));
            }
            let stamp = Stamp { version: current.version() + 1, token };
            let (item, timers) = self.prepare(&write, &current, &mut record, stamp, hold_off).await?;

            match self.store.save(write.id, current.stamp, &item, timers).await {
                Ok(Saved::Done) => return Ok((value, Snapshot { stamp: Some(stamp), record })),
                Ok(Saved::Conflict(winner)) => {
                    self.count(Metric::Conflict);
                    if attempt == 0 {
                        // One rival is the usual case, and it has just finished.
                        write.known =
                            winner.map(|item| Snapshot::decode(write.id, Some(item))).transpose()?;
                        continue;
                    }
                }
                Err(cause) if errors + 1 == STORE_ERRORS => return Err(Error::Store(cause)),
                Err(cause) => {
                    tracing::warn!(error = %Error::Store(cause).chain(), "retrying a write");
                    errors += 1;
                    doubt = Some((current.stamp, value));
                }
            }
            if attempt > 1 && self.clock.now() >= give_up_at {
                break;
            }
            // Rivals must spread out over many round trips, however long those take here.
            let round_trip = (self.clock.now() - started).0.max(2);
            self.clock.sleep(Millis(self.draw((round_trip << attempt.min(4)).min(1_000)))).await;
        }
        Err(if doubt.is_some() { Error::InDoubt } else { Error::Contended })
    }

    /// Makes the item, and sends the wake-up that it needs first.
    async fn prepare(
        &self,
        write: &Write<'_>,
        base: &Snapshot,
        record: &mut Record,
        stamp: Stamp,
        hold_off: Millis,
    ) -> Result<(Item, Timers), Error> {
        let now = self.clock.now();
        record.follow(base);

        let mut wakeup = None;
        if self.wakeups.is_some() {
            let adds_outputs =
                record.outbox.last().is_some_and(|last| Some(last) != base.record.outbox.last());
            let backstop = (write.backstop && adds_outputs).then(|| now + BACKSTOP);
            match record.state.deadline(write.policy).into_iter().chain(backstop).min() {
                None => record.alarms.stand_down(now),
                Some(needed) if record.alarms.cover(needed, now) => {}
                Some(needed) => {
                    let due = needed.max(now + hold_off);
                    record.alarms.add(stamp, due);
                    wakeup = Some(Wakeup { conversation: write.id.clone(), due, tag: stamp, relayed: false });
                }
            }
        } else {
            record.indexed = due(record, write.policy);
        }

        let body = record.encode()?;
        if body.len() > write.limit {
            return Err(
                Refusal::Full("its earlier outputs have not been delivered yet; retry shortly").into()
            );
        }
        if let Some(wakeup) = &wakeup {
            self.arm(wakeup).await?;
        }

        let margin = if self.wakeups.is_some() || record.indexed.is_some() { LONG_QUIET } else { Millis(0) };
        let retained_until = record.state.retained_until(write.policy).filter(|_| record.outbox.is_empty());
        let timers = Timers {
            due: record.indexed,
            discard_at: retained_until.map(|end| end.max(now) + margin),
            waiting_since: None,
        };
        Ok((Item { stamp, body: pack(body) }, timers))
    }

    pub(super) async fn arm(&self, wakeup: &Wakeup) -> Result<(), Error> {
        let Some(wakeups) = &self.wakeups else { return Ok(()) };
        wakeups.arm(wakeup).await.map_err(Error::Wakeups)
    }
}

/// When a due index should list the record: at its deadline, or once its outbox looks abandoned.
pub(super) fn due(record: &Record, policy: &Policy) -> Option<Timestamp> {
    let abandoned = record.outbox.first().map(|oldest| oldest.at + BACKSTOP);
    record.state.deadline(policy).into_iter().chain(abandoned).min()
}
