//! Taking an input, and doing the chores that it leaves.

use lull_core::host::{Chores, Decision, Erasure, Event, Linking, Signal, decide};
use lull_core::{ConversationId, EventId, Input, OutputKind, Policy, Refusal, Request, Status, Timestamp};

use super::write::Write;
use super::{Engine, Waker};
use crate::record::{Record, Snapshot};
use crate::{Applied, Error, Metric};

/// What messages leave free in a record, so that a takeover or a reply still fits when they no longer do.
const CONTROL_ROOM: usize = 48 * 1024;
/// Joining an alias takes three steps. Any more are left to the timers.
const HOPS: usize = 4;

/// A record that an input has been applied to, and whose outputs are yet to be published.
pub(crate) struct Written {
    /// Duplicates' drops. They are not worth a write, so they are published once or not at all.
    pub passing: Vec<Event>,
    /// It put outputs in the outbox.
    pub has_outputs: bool,
    pub(super) current: Snapshot,
    pub(super) policy: Policy,
}

impl Written {
    pub fn conversation(&self) -> &ConversationId {
        self.current.record.state.id()
    }

    /// When the due index lists the conversation now.
    pub fn due(&self) -> Option<Timestamp> {
        self.current.record.indexed
    }
}

/// Applies an input to a record. What the decision keeps of its events are those that are not stored.
pub(super) fn reduce(
    record: &mut Record,
    input: Input,
    now: Timestamp,
    policy: &Policy,
) -> Result<(Decision, Vec<OutputKind>), Error> {
    let mut decision = decide(&mut record.state, input, now, policy)?;
    let mut kinds = Vec::new();
    for event in decision.events.extract_if(.., |event| !event.is_passing()) {
        kinds.push(event.kind());
        record.post(event);
    }
    Ok((decision, kinds))
}

impl Engine {
    /// Commits an input, and leaves its outputs to the caller.
    pub(crate) async fn commit(&self, mut request: Request) -> Result<(Applied, Vec<Written>), Error> {
        let mut written = Vec::new();
        self.agent_time().tell(&mut request.input);
        let (decision, log_reference) = self.commit_at_home(&request, &mut written).await?;
        self.agent_time().learn(&decision);
        let Decision { answer, mut chores, policy, owes_answer, .. } = decision;
        let leave = chores.leave.take();
        let is_lost = matches!(answer.status, Status::Stale | Status::Duplicate | Status::Refused);
        if is_lost && request.input.reply().is_some_and(|reply| !reply.messages.is_empty()) {
            tracing::warn!(status = ?answer.status, "an answer was discarded");
        }

        let done = self.do_chores(chores, &mut written).await;
        if matches!(request.input, Input::Forget) {
            done?;
            self.store.scrub().await.map_err(Error::Store)?;
        } else if let Err(error) = done {
            tracing::warn!(error = %error.chain(), "accepted, and a timer will see to the rest");
        }
        Ok((Applied { answer, policy, owes_answer, log_reference, leave }, written))
    }

    /// Follows an alias, once whatever that still holds has gone ahead.
    async fn commit_at_home(
        &self,
        Request { conversation, input }: &Request,
        written: &mut Vec<Written>,
    ) -> Result<(Decision, String), Error> {
        let (home, in_transit) = match self.commit_at(conversation, input, written).await {
            Err(Error::Refused(Refusal::Moved { to, in_transit })) => (to, in_transit),
            decision => return Ok((decision?, self.log_reference(conversation))),
        };
        if in_transit {
            let resent = self.commit_at(conversation, &Signal::Link(Linking::RESEND).into(), written).await?;
            self.do_chores(resent.chores, written).await?;
        }
        Ok((self.commit_at(&home, input, written).await?, self.log_reference(&home)))
    }

    async fn commit_at(
        &self,
        id: &ConversationId,
        input: &Input,
        written: &mut Vec<Written>,
    ) -> Result<Decision, Error> {
        let received_at = self.clock.now();
        input.check()?;
        let policy = self.policy(id).await?;
        let is_bulk = matches!(input, Input::Message(_) | Input::Edit(_) | Input::Send(_) | Input::Say(_));
        let by_relay = matches!(input, Input::Signal(Signal::Carry(_)));
        // The time for a call runs from its leave, so a slow read or a lost race must not use it up.
        let starts_a_call = by_relay || matches!(input, Input::Claim(_));
        let mut write = Write::new(id, &policy).for_input(if is_bulk { CONTROL_ROOM } else { 0 }, by_relay);
        // The steps of a link go back and forth, and each record is as the last step there left it.
        let earlier = written.iter().position(|earlier| earlier.conversation() == id);
        if let (Some(index), Input::Signal(Signal::Link(_))) = (earlier, input) {
            write = write.on(written[index].current.clone());
        }

        // Behind a queue, whoever names an output has had it from the bus.
        let named = input.subject().filter(|_| matches!(self.waker, Waker::Queue(_)));
        let changed = self.write(write, |record, _| {
            let is_forget = matches!(input, Input::Forget);
            let is_published = |output: &EventId| Some(output) == named || self.has_published(output);
            let uncleared =
                record.outbox.iter().any(|event| is_published(event.id())).then(|| record.clone());
            record.clear(is_published);
            let now = if starts_a_call { self.clock.now() } else { received_at };
            let (decision, mut kinds) = reduce(record, input.clone(), now, &policy)?;
            if is_forget {
                record.outbox.clear();
                kinds.clear();
            } else if let Some(before) =
                uncleared.filter(|before| before.state == record.state && kinds.is_empty())
            {
                // Clearing alone is not worth a write, which would also race the relay's.
                *record = before;
            }
            Ok((decision, kinds))
        });
        let ((mut decision, kinds), current) = changed.await?;
        if matches!(decision.answer.status, Status::Buffered | Status::Paused | Status::Dropped) {
            self.count(Metric::Message);
        }
        self.count_decided(&decision, &kinds);

        let mut this = Written {
            passing: std::mem::take(&mut decision.events),
            has_outputs: !kinds.is_empty(),
            current,
            policy,
        };
        if let Some(earlier) = earlier.map(|index| written.remove(index)) {
            this.passing.extend(earlier.passing);
            this.has_outputs |= earlier.has_outputs;
        }
        written.push(this);
        Ok(decision)
    }

    pub(super) fn count_decided(&self, decision: &Decision, stored: &[OutputKind]) {
        let kinds = decision.events.iter().map(Event::kind).chain(stored.iter().copied());
        let faults = (0..decision.chores.agent_faults).map(|_| Metric::AgentFault);
        let repeated = decision.chores.agent_keeps_failing.then_some(Metric::RepeatedAgentFault);
        kinds.map(Metric::Output).chain(faults).chain(repeated).for_each(|metric| self.count(metric));
        if let Some(ahead) = decision.chores.rewound {
            tracing::warn!(by = %ahead, "a clock ran ahead when this conversation last changed; its timers are set back");
        }
    }

    /// Does the chores of the record that was written last, and those that they lead to.
    pub(super) async fn do_chores(
        &self,
        mut chores: Chores,
        written: &mut Vec<Written>,
    ) -> Result<(), Error> {
        for _ in 0..HOPS {
            if let (Some(erasure), Some(last)) = (chores.erase, written.last()) {
                self.erase(&last.conversation().clone(), erasure, written).await?;
            }
            let Some(Request { conversation, input }) = chores.forward else { break };
            chores = match self.commit_at(&conversation, &input, written).await {
                Err(Error::Refused(Refusal::Moved { to, .. })) => {
                    self.commit_at(&to, &input, written).await?.chores
                }
                decision => decision?.chores,
            };
        }
        Ok(())
    }

    async fn erase(
        &self,
        id: &ConversationId,
        erasure: Erasure,
        written: &mut Vec<Written>,
    ) -> Result<(), Error> {
        for (shelf, below) in &erasure.shelves {
            self.store.erase_pages(shelf, *below).await.map_err(Error::Store)?;
        }
        if erasure.is_final {
            self.commit_at(id, &Signal::Swept.into(), written).await?;
        }
        Ok(())
    }
}
