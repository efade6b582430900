//! One queue of parts, whoever wrote them. A part goes out when the one before it has.

mod account;
mod batch;
mod choices;
mod ending;
mod flight;
mod protocol;
mod receipts;

use std::collections::VecDeque;

use minicbor::{Decode, Encode};

pub(crate) use self::account::Account;
use self::account::Reach;
pub(crate) use self::batch::{Announcement, Batch, Closing, Origin, Stop, Subject};
pub(crate) use self::choices::Choices;
pub(crate) use self::flight::{Flight, Stage};
use self::receipts::Receipts;
pub(crate) use self::receipts::Report;
use crate::id::Key;
use crate::inbox::{Received, Seen};
use crate::journal::{Fate, Notice, Step};
use crate::session::Era;
use crate::stored::is_default;
use crate::{Cause, Content, EventId, Millis, Policy, Refusal, Reply, Timestamp, limits};

/// Parts left behind that can still be claimed. An older one is refused.
const LOOSE: usize = limits::REPLY_PARTS;
/// How long a business's part may wait for the relay. A campaign can take hours at a provider's pace.
const CAMPAIGN: Millis = Millis::days(1);

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub(crate) struct Outbound {
    #[cbor(n(0), skip_if = "is_default")]
    receipts: Receipts,
    #[cbor(n(1), skip_if = "is_default")]
    account: Account,
    #[n(2)]
    flight: Option<Box<Flight>>,
    #[cbor(n(3), skip_if = "is_default")]
    queue: VecDeque<Batch>,
    #[cbor(n(4), skip_if = "is_default")]
    loose: Vec<Loose>,
    #[cbor(n(5), skip_if = "is_default")]
    choices: Choices,
    #[cbor(n(6), skip_if = "is_default")]
    idempotency_keys: Seen,
}

/// A part that the queue has moved on from, and that a subscriber may still send.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
struct Loose {
    /// An alias may have numbered it.
    #[n(0)]
    id: EventId,
    #[n(1)]
    origin: Origin,
}

impl Outbound {
    fn batches(&self) -> impl Iterator<Item = &Batch> {
        self.flight.iter().map(|flight| &flight.batch).chain(&self.queue)
    }

    fn parts(&self) -> impl Iterator<Item = (Cause, &Content)> {
        let waiting = self.batches().flat_map(|batch| batch.parts.iter().map(|part| (batch.cause, part)));
        self.flight.iter().map(|flight| (flight.batch.cause, &flight.content)).chain(waiting)
    }

    pub fn unsent(&self) -> usize {
        self.parts().count()
    }

    pub fn is_busy(&self) -> bool {
        self.batches().next().is_some()
    }

    /// Whether the reply to a turn is on its way.
    pub fn is_answering(&self) -> bool {
        self.batches().any(Batch::answers_turn)
    }

    /// The next turn follows the last reply, and waits to be told what came of a call.
    pub fn holds_turn(&self) -> bool {
        self.is_calling() || self.batches().any(|batch| batch.cause == Cause::Reply)
    }

    fn is_calling(&self) -> bool {
        self.flight.as_ref().is_some_and(|flight| flight.is_calling())
    }

    /// Whether lull's relay has this output in hand, or is about to.
    pub fn is_with_relay(&self, id: &EventId, policy: &Policy) -> bool {
        self.flight_of(id).is_some_and(|flight| flight.is_calling() || flight.awaits_relay(policy))
    }

    /// The parts that can be claimed or settled.
    pub fn in_hand(&self) -> impl Iterator<Item = &EventId> {
        self.loose.iter().map(|loose| &loose.id).chain(self.flight.iter().map(|flight| &flight.ticket.id))
    }

    fn flight_of(&self, id: &EventId) -> Option<&Flight> {
        self.flight.as_deref().filter(|flight| flight.ticket.id == *id)
    }

    /// A reply always has room, since it takes the place of its turn.
    pub fn admit(&self, more: &[Content]) -> Result<(), Refusal> {
        let parts =
            self.parts().filter(|(cause, _)| *cause != Cause::Reply).map(|(_, part)| part).chain(more);
        let (count, weight) = parts.fold((0, 0), |(count, weight), part| (count + 1, weight + part.weight()));
        if count <= limits::QUEUED_PARTS && weight <= limits::TEXT_BYTES {
            return Ok(());
        }
        Err(Refusal::Full("too much already waits to be sent; retry shortly"))
    }

    pub fn has_key(&self, idempotency_key: Option<&str>) -> bool {
        idempotency_key.is_some_and(|key| self.idempotency_keys.contains(key))
    }

    pub fn push(&mut self, batch: Batch, idempotency_key: Option<&str>) {
        if let Some(key) = idempotency_key {
            self.idempotency_keys.insert(key, limits::IDEMPOTENCY_KEYS);
        }
        self.queue.push_back(batch);
    }

    /// Does the next thing that needs no waiting, and says whether there was one.
    pub fn advance(&mut self, step: &mut Step<'_>) -> bool {
        // What is cancelled is accounted for in order, so after the call in front of it has ended.
        let stopped = self.queue.iter().position(|batch| batch.stop.is_some()).filter(|_| !self.is_calling());
        let next = stopped.or(self.flight.is_none().then_some(0));
        let Some(mut batch) = next.and_then(|index| self.queue.remove(index)) else { return false };
        match batch.take_part() {
            Some(content) => self.announce(content, batch, step),
            None => self.finish(batch, step),
        }
        true
    }

    fn announce(&mut self, content: Content, batch: Batch, step: &mut Step<'_>) {
        let mut flight = Flight::announce(content, batch, step);
        if flight.batch.cause == Cause::Reply && flight.batch.is_at_first() {
            self.account.begin();
        }
        // A subscriber need neither claim nor confirm, so what is left to one counts as said.
        if !flight.awaits_relay(&step.policy) {
            self.say(&mut flight, None, false, step);
        }
        if step.policy.duties.published && step.journal.route().is_none() {
            self.land(flight, Fate::Settled, step);
        } else {
            self.flight = Some(Box::new(flight));
        }
    }

    fn say(
        &mut self,
        flight: &mut Flight,
        message_id: Option<String>,
        has_buttons: bool,
        step: &mut Step<'_>,
    ) {
        let (key, cause) = (flight.ticket.id.key(), flight.batch.cause);
        if std::mem::replace(&mut flight.said, true) {
            return message_id
                .into_iter()
                .for_each(|message_id| step.tell(Notice::Named { key, message_id }));
        }
        let text = flight.content.describe();
        if let (Cause::Reply, Some(era)) = (cause, flight.batch.era()) {
            self.account.record(era, Some(key), &text, Reach::Sent, &step.policy);
        }
        let changes_subject = flight.batch.is_at_first() && cause != Cause::Fallback;
        self.choices.offer(&flight.content, has_buttons, changes_subject);
        step.tell(Notice::Said { key, cause, text, message_id });
    }

    /// Fills in what a message chooses, if it answers the choices last offered.
    pub fn resolve_choice(&mut self, message: &mut Received) {
        self.choices.resolve(message);
    }

    /// What the next turn of this era is to be told of the last reply.
    pub fn take_account(&mut self, era: Era) -> Option<Account> {
        self.account.take(era)
    }

    /// The turn that was to tell this got no answer.
    pub fn restore_account(&mut self, account: Option<Account>) {
        account.into_iter().for_each(|account| self.account.restore(account));
    }

    /// A human has cut into this turn, so no reply to it will go out.
    pub fn forestall(&mut self, turn: &EventId, era: Era) {
        self.account.forestall(turn.key(), era);
    }

    /// Takes note of a reply that came too late.
    pub fn discard(&mut self, reply: &Reply, policy: &Policy) {
        self.account.discard(reply, policy);
    }

    /// Drops what belongs to the time before a reset.
    pub fn drop_before(&mut self, era: Era) {
        self.account.drop_before(era);
    }

    pub fn withdraw_choices(&mut self) {
        self.choices = Choices::default();
    }

    /// Keeps only fingerprints. Without them the echo of an erased part would bring it back as a
    /// takeover, and a repeated `send` would go out twice.
    pub fn forget(self) -> Self {
        let mut receipts = self.receipts.forget();
        self.flight
            .iter()
            .filter(|flight| flight.is_calling())
            .for_each(|call| receipts.expect_unnamed(call.echo()));
        Self { receipts, idempotency_keys: self.idempotency_keys, ..Self::default() }
    }

    /// Takes in an alias's queue, ahead of its own.
    pub fn absorb(&mut self, mut other: Self, era: Era, step: &mut Step<'_>) {
        self.receipts.absorb(std::mem::take(&mut other.receipts));
        self.idempotency_keys.absorb(std::mem::take(&mut other.idempotency_keys), limits::IDEMPOTENCY_KEYS);
        if is_default(&self.choices) {
            self.choices = std::mem::take(&mut other.choices);
        }
        self.account.restore(other.account.moved_to(era));
        self.loose.splice(..0, other.loose);
        self.loose.drain(..self.loose.len().saturating_sub(LOOSE));
        let flying = other.flight.as_mut().map(|flight| &mut flight.batch);
        flying.into_iter().chain(&mut other.queue).for_each(|batch| batch.move_to(era));
        if other.flight.as_ref().is_some_and(|theirs| theirs.has_begun())
            && let Some(own) = self.flight.take_if(|own| !own.has_begun() && !own.said)
        {
            self.queue.push_front(own.into_batch());
        }
        other.queue.append(&mut self.queue);
        self.queue = other.queue;

        let Some(flight) = other.flight else { return };
        match (self.flight.is_some(), flight.stage) {
            (false, _) => self.flight = Some(flight),
            (true, _) if flight.has_begun() => {
                self.receipts.expect_unnamed(flight.echo());
                let error = "the person's two ids were joined while the part was being sent";
                self.fail(*flight, Reach::Unsure, error, step);
            }
            (true, Stage::Offered) if flight.said => self.leave_loose(*flight, step),
            (true, _) if flight.said => self.queue.push_front(flight.batch),
            (true, _) => self.queue.push_front(flight.into_batch()),
        }
    }

    pub fn rewind(&mut self, now: Timestamp) {
        self.flight.iter_mut().for_each(|flight| flight.since.rewind(now));
    }
}

/// Fingerprints a text by its first letters and digits, which are the same in any network's marks.
fn gist(text: &str) -> Key {
    let letters: String = text.chars().filter(|c| c.is_alphanumeric()).take(40).collect();
    Key::of(if letters.is_empty() { text.trim() } else { &letters })
}
