//! The one way in which a record is written: arm, then commit, on condition that nobody else has.

use lull_core::host::{Signal, Stored, decide};
use lull_core::{ConversationId, Millis, Policy, Refusal, Timestamp};

use super::{BACKSTOP, Engine, Waker};
use crate::record::{Lease, Record, Snapshot, Verdict, pack};
use crate::{Error, Item, Metric, Page, RECORD_BYTES, Saved, Stamp, Timers, Wakeup};

/// Tries at one write, and the time that they may take in all.
const ATTEMPTS: u32 = 40;
const PATIENCE: Millis = Millis::seconds(8);
/// Of those tries, how many may end in an error from the store.
const STORE_ERRORS: u32 = 3;
/// A record outlasts every writer that has loaded it, and every timer that is running late.
const LONG_QUIET: Millis = Millis::minutes(60);
/// The backstop where a timer of the conversation is likely to bring a wake-up by then anyway.
const LONG_BACKSTOP: Millis = Millis::seconds(30);
/// History is filed when an exchange is over, or once a record holds this many bytes of it.
const PAGE_BYTES: usize = 2 * 1024;

/// How a write is to be made.
pub(super) struct Write<'a> {
    id: &'a ConversationId,
    policy: &'a Policy,
    known: Option<Snapshot>,
    /// Nothing will call the writer again if it dies, so new outputs need a wake-up within this long.
    backstop: Option<Millis>,
    limit: usize,
    /// It is made even if it changes nothing, for the sake of the item's times.
    always: bool,
}

impl<'a> Write<'a> {
    pub fn new(id: &'a ConversationId, policy: &'a Policy) -> Self {
        Self { id, policy, known: None, backstop: None, limit: RECORD_BYTES, always: false }
    }

    /// Starts from a snapshot that the caller has, and saves a read.
    pub fn on(self, known: Snapshot) -> Self {
        Self { known: Some(known), ..self }
    }

    /// For an input, which must leave `spare` bytes of the record free.
    pub fn for_input(self, spare: usize, by_relay: bool) -> Self {
        let backstop = Some(if by_relay { LONG_BACKSTOP } else { BACKSTOP });
        Self { backstop, limit: RECORD_BYTES - spare, ..self }
    }

    pub fn always(self, always: bool) -> Self {
        Self { always, ..self }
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
            if record == current.record && !write.always {
                return Ok((value, current));
            }
            self.file_history(&current.record, &mut record, write.policy).await;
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

        let added: Vec<_> =
            record.outbox.iter().filter(|event| !base.record.outbox.contains(event)).collect();
        let retained_until = record.state.retained_until(write.policy);

        let mut wakeup = None;
        match self.waker {
            Waker::Queue(_) => {
                // What the relay carries is announced again by the conversation's own timer.
                let at_risk = added.iter().any(|event| !record.state.is_with_relay(event.id(), write.policy));
                let backstop = write.backstop.filter(|_| at_risk).map(|backstop| now + backstop);
                match record.state.deadline(write.policy).into_iter().chain(backstop).min() {
                    None => record.alarms.stand_down(now),
                    Some(needed) if record.alarms.cover(needed, now) => {}
                    Some(needed) => {
                        let due = needed.max(now + hold_off);
                        record.alarms.add(stamp, due);
                        wakeup =
                            Some(Wakeup { conversation: write.id.clone(), due, tag: stamp, relayed: false });
                    }
                }
            }
            Waker::Index { holder } => {
                if !added.is_empty() && record.lease.is_none_or(|lease| lease.until <= now) {
                    record.lease = Some(Lease { holder, until: now + BACKSTOP });
                }
                record.lease.take_if(|_| record.outbox.is_empty());
                (record.indexed, record.retained_until) = (due(record, write.policy), retained_until);
            }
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

        let may_be_woken = matches!(self.waker, Waker::Queue(_)) || record.indexed.is_some();
        let margin = if may_be_woken { LONG_QUIET } else { Millis(0) };
        let discard_at = retained_until.filter(|_| record.outbox.is_empty()).map(|end| end.max(now) + margin);
        let timers =
            Timers { due: record.indexed, discard_at, waiting_since: record.state.unattended_since() };
        Ok((Item { stamp, body: pack(body) }, timers))
    }

    /// Stores the history that was already in `base` as a page, so that this write can leave it out.
    async fn file_history(&self, base: &Record, record: &mut Record, policy: &Policy) {
        let Some(unfiled) = base.state.unfiled() else { return };
        let is_time =
            unfiled.body.len() >= PAGE_BYTES || (record.state.is_at_rest() && record.outbox.is_empty());
        // Unless this very write erases it.
        if !is_time || record.state.unfiled().is_none_or(|still| still.first != unfiled.first) {
            return;
        }
        let (id, now) = (base.state.id(), self.clock.now());
        let discard_at = now + record.state.policy(policy).retention_ms + LONG_QUIET;
        let filed = async {
            self.store.put_page(id, &Page { number: unfiled.number, body: unfiled.body }, discard_at).await?;
            decide(&mut record.state, Signal::Filed(unfiled.number).into(), now, policy)?;
            match unfiled.prune_below {
                Some(number) => self.store.erase_pages(id, number).await,
                None => Ok(()),
            }
        };
        if let Err(cause) = filed.await {
            tracing::warn!(error = %Error::Store(cause).chain(), "history stays in the record for now");
        }
    }

    pub(super) async fn arm(&self, wakeup: &Wakeup) -> Result<(), Error> {
        let Waker::Queue(wakeups) = &self.waker else { return Ok(()) };
        wakeups.arm(wakeup).await.map_err(Error::Wakeups)
    }
}

/// When a due index should list the record: at its deadline, or once its outbox looks abandoned.
pub(super) fn due(record: &Record, policy: &Policy) -> Option<Timestamp> {
    let abandoned = record.outbox.first().map(|_| record.lease.map_or(Timestamp(0), |lease| lease.until));
    record.state.deadline(policy).into_iter().chain(abandoned).min()
}
