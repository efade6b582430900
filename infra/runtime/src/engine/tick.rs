//! Being woken: by a queue's wake-up, or by a due index.

use std::ops::ControlFlow::{self, Break, Continue};

use futures_util::{StreamExt, TryStreamExt, stream};
use lull_core::host::{Decision, Stored};
use lull_core::{ConversationId, Input, Millis, OutputKind, Policy, Timestamp};
use tracing::Instrument;

use super::input::reduce;
use super::publish::Published;
use super::write::{Write, due};
use super::{BACKSTOP, Engine, Waker, Written};
use crate::record::Record;
use crate::{Error, Metric, Wakeup};

/// Queues delay by whole seconds, so less than this is waited out in place.
const FRACTION: Millis = Millis::seconds(1);
/// Conversations that are re-timed at once.
const RETIMED: usize = 16;

/// Timers that have fired.
struct Fired {
    late: Millis,
    decision: Decision,
    outputs: Vec<OutputKind>,
}

/// What came of a look at a conversation.
pub(crate) struct Looked {
    /// When to look again: for a wake-up, where its deadline has moved to; for an index, what it says.
    pub next: Option<Timestamp>,
    /// Records that chores have changed.
    pub others: Vec<Written>,
}

impl Engine {
    /// Deals with a wake-up. Acknowledge it only on success: until then it is the backstop for its own work.
    pub async fn tick(&self, wakeup: &Wakeup) -> Result<(), Error> {
        self.wait_and_look(wakeup.clone()).instrument(self.span(&wakeup.conversation)).await
    }

    async fn wait_and_look(&self, mut wakeup: Wakeup) -> Result<(), Error> {
        loop {
            match wakeup.due - self.clock.now() {
                Millis(0) => {}
                early if early < FRACTION => self.clock.sleep(early).await,
                _ => return self.arm(&wakeup).await,
            }
            let Looked { next, others } = self.look(&wakeup.conversation, Some(&wakeup)).await?;
            self.deliver_each(others).await;
            // At most twice round, since a relayed wake-up is never sent on.
            let Some(moved_to) = next else { return Ok(()) };
            wakeup = Wakeup { due: moved_to, relayed: true, ..wakeup };
        }
    }

    /// Does what is due, for a wake-up or else for a due index.
    pub(crate) async fn look(&self, id: &ConversationId, wakeup: Option<&Wakeup>) -> Result<Looked, Error> {
        let policy = self.policy(id).await?;
        let current = self.load(id).await?;
        // The old outbox goes first, which leaves room in the record for whatever is due.
        let was_ours = self.may_publish(&current.record);
        let published = match was_ours {
            true => self.publish_outbox(&current.record, &policy).await,
            false => Ok(Published::default()),
        };
        // A queue tries again by itself. With an index nothing would, so timers go on without the outlet.
        let published = if wakeup.is_some() { Ok(published?) } else { published };

        let now = self.clock.now();
        let written = self.write(Write::new(id, &policy).on(current), |record, version| {
            if let Ok(published) = &published {
                published.clear(record, now, &policy);
            }
            if let Some(Break(moved_to)) = wakeup.map(|wakeup| arrive(wakeup, record, version, now, &policy))
            {
                return Ok((None, moved_to));
            }
            let fired = fire(record, now, &policy)?;
            if wakeup.is_none() {
                // The longer an outlet has failed, the longer it is left alone.
                let waited =
                    record.outbox.first().map(|oldest| now - oldest.at()).filter(|_| published.is_err());
                if waited.is_some() || record.lease.is_none_or(|lease| lease.until <= now) {
                    self.take_lease(record, waited.map_or(BACKSTOP, |waited| waited.max(FRACTION)));
                }
                // A new policy may have moved the deadline since the index was told.
                record.indexed = due(record, &policy);
            }
            Ok((fired, None))
        });
        let ((fired, moved_to), current) = written.await?;

        let has_news = fired.as_ref().is_some_and(|fired| !fired.outputs.is_empty());
        let mut written = vec![Written { passing: Vec::new(), has_outputs: false, current, policy }];
        if let Some(Fired { late, decision, outputs }) = fired {
            self.count(Metric::Late(late));
            self.count_decided(&decision, &outputs);
            if let Err(error) = self.do_chores(decision.chores, &mut written).await {
                tracing::warn!(error = %error.chain(), "a timer will see to the rest");
            }
        }
        let own = written.iter().position(|record| record.conversation() == id).unwrap_or_default();
        let Written { current, policy, has_outputs, .. } = written.remove(own);
        let current = match published {
            Err(error) if !has_news && !has_outputs => return Err(error),
            _ => self.deliver(current, &policy).await?,
        };
        Ok(Looked { next: if wakeup.is_some() { moved_to } else { current.record.indexed }, others: written })
    }

    /// Brings the times that go with some stored conversations into line with the policy in force.
    /// Start from `None`, and go on with the cursor that it gives until there is none.
    pub async fn retime(&self, cursor: Option<String>) -> Result<Option<String>, Error> {
        let (ids, next) = self.store.scan(cursor).await.map_err(Error::Store)?;
        let retime = |id| async move {
            match self.retime_one(&id).instrument(self.span(&id)).await {
                // It is left as it is, and whoever touches it is told.
                Err(
                    error @ (Error::Unreadable { .. }
                    | Error::NewerFormat { .. }
                    | Error::Refused(_)
                    | Error::PolicyHook(_)),
                ) => {
                    let (conversation, error) = (self.log_reference(&id), error.chain());
                    tracing::warn!(conversation, error, "a conversation keeps the times that it had");
                    Ok(())
                }
                result => result,
            }
        };
        stream::iter(ids).map(retime).buffer_unordered(RETIMED).try_collect::<()>().await?;
        Ok(next)
    }

    async fn retime_one(&self, id: &ConversationId) -> Result<(), Error> {
        let (policy, current, now) = (self.policy(id).await?, self.load(id).await?, self.clock.now());
        // Behind a queue a record does not say what its item was told.
        let always = matches!(self.waker, Waker::Queue(_)) && current.stamp.is_some();
        let write = Write::new(id, &policy).on(current).for_input(0, false).always(always);
        let written = self.write(write, |record, version| {
            let rewound =
                record.state.is_ahead(now).then(|| reduce(record, Input::Tick, now, &policy)).transpose()?;
            if !always && version > 0 {
                (record.indexed, record.retained_until) =
                    (due(record, &policy), record.state.retained_until(&policy));
            }
            Ok(rewound)
        });
        written.await?.0.into_iter().for_each(|(decision, outputs)| self.count_decided(&decision, &outputs));
        Ok(())
    }
}

/// Decides whether a wake-up goes on to fire timers. If not, says where it should go instead, if anywhere.
fn arrive(
    wakeup: &Wakeup,
    record: &mut Record,
    version: u64,
    now: Timestamp,
    policy: &Policy,
) -> ControlFlow<Option<Timestamp>> {
    if wakeup.tag.version > version {
        // It has overtaken its write. That write must fail, or it would land with no wake-up.
        record.fences = record.fences.wrapping_add(1).max(1);
        return Break(None);
    }
    let Some(by) = record.alarms.by(wakeup.tag) else { return Break(None) };
    let moved_to = record.state.deadline(policy).map(|deadline| deadline.min(by));
    // Going on without a write is allowed once. Every time, and duplicates would multiply.
    if !wakeup.relayed && moved_to.is_some_and(|due| due > now) {
        return Break(moved_to);
    }
    record.alarms.retire(wakeup.tag);
    Continue(())
}

fn fire(record: &mut Record, now: Timestamp, policy: &Policy) -> Result<Option<Fired>, Error> {
    let Some(deadline) = record.state.deadline(policy).filter(|deadline| *deadline <= now) else {
        return Ok(None);
    };
    let (decision, outputs) = reduce(record, Input::Tick, now, policy)?;
    Ok(Some(Fired { late: now - deadline, decision, outputs }))
}
