//! Publishing an outbox, and clearing it.

use std::collections::{HashSet, VecDeque};
use std::convert::Infallible;
use std::sync::{MutexGuard, PoisonError};

use lull_core::host::{Event, Signal, Stored};
use lull_core::{ConversationId, EventId, Millis, Policy, Timestamp};

use super::input::reduce;
use super::write::Write;
use super::{BACKSTOP, Engine, Waker, Written};
use crate::record::{Lease, Record, Snapshot};
use crate::{Error, Rejected, Wakeup};

/// The longest lease, and so the longest that a crash or a failing outlet leaves outputs lying.
const LONGEST_LEASE: Millis = Millis::seconds(30);
/// Outputs that are remembered as published. One that is forgotten is only published again.
const UNCLEARED: usize = 16;

/// What an outlet made of an outbox.
#[derive(Default)]
pub(super) struct Published {
    ids: HashSet<EventId>,
    /// Inputs that report what it will never take.
    rejections: Vec<Signal>,
}

impl Published {
    /// Clears the outbox of them, and says whether that has put failures in.
    pub fn clear(&self, record: &mut Record, now: Timestamp, policy: &Policy) -> bool {
        record.clear(|id| self.ids.contains(id));
        let reports = self.rejections.iter().map(|signal| reduce(record, signal.clone().into(), now, policy));
        reports.flatten().filter(|(_, kinds)| !kinds.is_empty()).count() > 0
    }
}

impl Engine {
    /// Hands events to the outlet.
    pub(super) async fn publish(&self, id: &ConversationId, events: &[Event]) -> Result<Published, Error> {
        if events.is_empty() {
            return Ok(Published::default());
        }
        let outputs: Vec<_> = events.iter().map(|event| event.clone().into_output(id)).collect();
        let ids = outputs.iter().map(|output| output.id.clone()).collect();
        let Err(cause) = self.outlet.publish(&outputs).await else {
            return Ok(Published { ids, rejections: Vec::new() });
        };
        let Rejected { outputs: rejected, error } = *cause.downcast().map_err(Error::Outlet)?;
        tracing::error!(error, count = rejected.len(), "outputs were refused for good, and are set aside");
        let rejected = outputs.into_iter().filter(|output| rejected.contains(&output.id));
        let rejections =
            rejected.map(|output| Signal::Unpublishable(Box::new(output), error.clone())).collect();
        Ok(Published { ids, rejections })
    }

    pub(crate) async fn publish_passing(&self, id: &ConversationId, events: &[Event]) -> Result<(), Error> {
        self.publish(id, events).await.map(drop)
    }

    /// Whether the outbox is this engine's to publish. Behind a queue it is anybody's.
    pub(super) fn may_publish(&self, record: &Record) -> bool {
        match self.waker {
            Waker::Queue(_) => true,
            Waker::Index { holder } => record.lease.is_some_and(|lease| lease.holder == holder),
        }
    }

    /// Takes over an outbox that nobody is seeing to, or holds on to one for this much longer.
    pub(super) fn take_lease(&self, record: &mut Record, term: Millis) {
        let now = self.clock.now();
        if let Waker::Index { holder } = self.waker
            && !record.outbox.is_empty()
            && record.lease.is_none_or(|lease| lease.holder == holder || lease.until <= now)
        {
            record.lease = Some(Lease { holder, until: now + term.min(LONGEST_LEASE) });
        }
    }

    /// Publishes a record's outbox, and keeps its lease for as long as that takes.
    pub(super) async fn publish_outbox(&self, record: &Record, policy: &Policy) -> Result<Published, Error> {
        let id = record.state.id();
        tokio::select! {
            biased;
            published = self.publish(id, &record.outbox) => published,
            never = self.keep_lease(id, record.lease, policy) => match never {},
        }
    }

    async fn keep_lease(&self, id: &ConversationId, mut lease: Option<Lease>, policy: &Policy) -> Infallible {
        let mut term = BACKSTOP;
        while let Some(Lease { until, .. }) = lease {
            self.clock.sleep(Millis((until - self.clock.now()).0 / 2).max(Millis(250))).await;
            term = Millis(2 * term.0).min(LONGEST_LEASE);
            let renewed = self.write(Write::new(id, policy), |record, _| {
                self.take_lease(record, term);
                Ok(())
            });
            match renewed.await {
                Ok(((), current)) => {
                    lease = current.record.lease.filter(|_| self.may_publish(&current.record))
                }
                Err(error) => tracing::warn!(error = %error.chain(), "a lease could not be renewed"),
            }
        }
        std::future::pending().await
    }

    /// Publishes the outbox, then clears it by an ordinary write. Gives the record as that left it.
    pub(super) async fn deliver(&self, mut current: Snapshot, policy: &Policy) -> Result<Snapshot, Error> {
        let id = current.record.state.id().clone();
        while !current.record.outbox.is_empty() && self.may_publish(&current.record) {
            let published = self.publish_outbox(&current.record, policy).await?;
            let is_queue = matches!(self.waker, Waker::Queue(_));
            let is_with_relay = |id| current.record.state.is_with_relay(id, policy);
            if is_queue && published.rejections.is_empty() && published.ids.iter().all(is_with_relay) {
                // The relay is about to write in any case, and failing that a wake-up comes.
                self.remember_published(published.ids);
                break;
            }
            let now = self.clock.now();
            let cleared = self.write(Write::new(&id, policy).on(current), |record, _| {
                Ok(published.clear(record, now, policy))
            });
            let has_failures;
            (has_failures, current) = cleared.await?;
            // Behind a queue, what others have added since is theirs to publish.
            if is_queue && !has_failures {
                break;
            }
        }
        Ok(current)
    }

    /// Publishes what inputs have decided. They are safe, so whatever fails here is left to a wake-up.
    pub(super) async fn deliver_each(&self, written: Vec<Written>) {
        for Written { passing, has_outputs, current, policy } in written {
            let (id, stamp) = (current.record.state.id().clone(), current.stamp);
            let mut delivered = self.publish_passing(&id, &passing).await;
            if has_outputs {
                let due = self.clock.now() + BACKSTOP;
                let is_covered = current.record.alarms.come_by(due);
                delivered = self.deliver(current, &policy).await.map(drop);
                if let (Err(_), false, Some(tag)) = (&delivered, is_covered, stamp) {
                    // One is on its way, but is further off than it need be now.
                    delivered =
                        self.arm(&Wakeup { conversation: id, due, tag, relayed: true }).await.and(delivered);
                }
            }
            if let Err(error) = delivered {
                tracing::warn!(error = %error.chain(), "accepted, but not delivered yet");
            }
        }
    }

    fn uncleared(&self) -> MutexGuard<'_, VecDeque<EventId>> {
        self.uncleared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn remember_published(&self, ids: HashSet<EventId>) {
        let mut uncleared = self.uncleared();
        ids.into_iter().for_each(|id| uncleared.push_front(id));
        uncleared.truncate(UNCLEARED);
    }

    pub(super) fn has_published(&self, id: &EventId) -> bool {
        self.uncleared().contains(id)
    }
}
