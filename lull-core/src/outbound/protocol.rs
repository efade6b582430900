//! How the part in flight is claimed and settled: by a subscriber, by the relay, and by the provider's word.

use super::receipts::{Heard, Report};
use super::{Flight, Loose, Origin, Outbound, Reach, Stage, Stop, gist};
use crate::host::{Outcome, Taken};
use crate::id::Key;
use crate::journal::{Fate, Fault, Notice, Step, What};
use crate::{Cause, Delivered, EventId, FailureReason, OutputKind, Status};

impl Outbound {
    fn take_flight(&mut self, id: &EventId, wanted: impl FnOnce(&Flight) -> bool) -> Option<Flight> {
        self.flight.take_if(|flight| flight.ticket.id == *id && wanted(flight)).map(|flight| *flight)
    }

    fn loose_index(&self, id: &EventId) -> Option<usize> {
        self.loose.iter().position(|loose| loose.id == *id)
    }

    /// A part is granted once, even to one claimant, whose retry cannot know whether its first try sent it.
    pub fn claim(&mut self, id: &EventId, step: &mut Step<'_>) -> Status {
        if let Some(mut flight) = self.take_flight(id, |flight| flight.stage == Stage::Offered) {
            self.overtake_loose(self.loose.len(), step);
            flight.stage = Stage::Claimed;
            self.say(&mut flight, None, false, step);
            self.flight = Some(Box::new(flight));
        } else if let Some(index) = self.loose_index(id) {
            self.loose.remove(index);
            self.overtake_loose(index, step);
            step.journal.record(id, Fate::Claimed(0));
        } else {
            return self.refuse(id, step);
        }
        Status::Granted
    }

    fn refuse(&self, id: &EventId, step: &Step<'_>) -> Status {
        let spent = step.journal.fate(id).is_some_and(|fate| fate != Fate::Withdrawn);
        if spent || self.flight_of(id).is_some() { Status::Duplicate } else { Status::Stale }
    }

    /// A later part is going out, so that many earlier ones no longer may.
    fn overtake_loose(&mut self, count: usize, step: &mut Step<'_>) {
        for Loose { id, origin: Origin { cause, .. } } in self.loose.drain(..count).collect::<Vec<_>>() {
            step.journal.record(&id, Fate::Withdrawn);
            self.fail_late(
                id,
                cause == Cause::Reply,
                "nobody claimed the part before a later one went out",
                step,
            );
        }
    }

    pub fn delivered(&mut self, Delivered { event_id: id, error }: Delivered, step: &mut Step<'_>) -> Status {
        if let Some(mut flight) = self.take_flight(&id, |_| true) {
            if flight.is_calling() {
                self.receipts.expect_unnamed(flight.echo());
            }
            match error {
                None => {
                    self.say(&mut flight, None, false, step);
                    self.land(flight, Fate::Settled, step);
                }
                Some(error) => self.fail(flight, Reach::Cancelled, &error, step),
            }
            self.replay_early(step);
            return Status::Accepted;
        }
        let loose = self.loose_index(&id).map(|index| self.loose.remove(index));
        let is_send = step.journal.resolve(&id).is_some_and(|(kind, _)| kind == OutputKind::Send);
        if loose.is_none() && !matches!(step.journal.fate(&id), Some(Fate::Claimed(_)) if is_send) {
            return if is_send { step.journal.repeat_or_stale(&id) } else { Status::Stale };
        }
        step.journal.record(&id, Fate::Settled);
        // An error is reported even after the queue has moved on, so that none is silent.
        if let Some(error) = error {
            self.fail_late(id, loose.is_some_and(|loose| loose.origin.cause == Cause::Reply), &error, step);
        }
        Status::Accepted
    }

    /// The relay's claim. It has made no call until it hears `granted`, so its own retry is granted too.
    pub fn call(&mut self, id: &EventId, caller: u64, step: &mut Step<'_>) -> Status {
        let free = |flight: &Flight| flight.stage == Stage::Offered || flight.is_called_by(caller);
        let Some(mut flight) = self.take_flight(id, free) else { return self.refuse(id, step) };
        self.overtake_loose(self.loose.len(), step);
        flight.enter(Stage::Calling { caller, graces: 0 }, step.now);
        self.flight = Some(Box::new(flight));
        Status::Granted
    }

    /// The relay has no call open while it talks to lull, so its leave begins afresh, unless the part has
    /// been stopped. That may have happened while an earlier answer was lost. Says whether it has.
    pub fn renew_leave(&mut self, caller: u64, step: &mut Step<'_>) -> bool {
        let Some(mut flight) = self.flight.take_if(|flight| flight.is_called_by(caller)) else {
            return false;
        };
        // A message lets a long part finish, once it has begun.
        let stop = flight.batch.stop.filter(|stop| *stop != Stop::Message || flight.piece == 0);
        match stop {
            Some(stop) => {
                self.recall(*flight, stop, step);
                self.replay_early(step);
            }
            None => {
                flight.enter(Stage::Calling { caller, graces: 0 }, step.now);
                self.flight = Some(flight);
            }
        }
        stop.is_some()
    }

    /// Claims for the relay the part that this very step has announced, if there is one.
    pub fn call_next(&mut self, caller: u64, step: &mut Step<'_>) {
        let flight = self.flight.as_ref().filter(|flight| flight.awaits_relay(&step.policy));
        let Some(id) = flight.map(|flight| flight.ticket.id.clone()) else { return };
        if let Some(What::Send(announcement)) =
            step.events.iter_mut().rfind(|event| *event.id() == id).map(|event| &mut event.what)
        {
            announcement.claimed = true;
            self.call(&id, caller, step);
        }
    }

    /// Gives the relay leave for the call that it holds, if it holds one.
    pub fn give_leave(&self, caller: u64, step: &mut Step<'_>) {
        let held = self.flight.as_ref().filter(|flight| flight.is_called_by(caller));
        step.chores.leave = held.map(|flight| flight.leave(step));
    }

    pub fn decline(&mut self, id: &EventId, step: &mut Step<'_>) -> Status {
        let unclaimed = |flight: &Flight| flight.stage == Stage::Offered && flight.routed;
        let Some(mut flight) = self.take_flight(id, unclaimed) else { return self.refuse(id, step) };
        flight.routed = false;
        self.say(&mut flight, None, false, step);
        self.flight = Some(Box::new(flight));
        Status::Accepted
    }

    pub fn report(
        &mut self,
        id: &EventId,
        caller: u64,
        piece: usize,
        outcome: Outcome,
        step: &mut Step<'_>,
    ) -> Status {
        let Some(mut flight) =
            self.take_flight(id, |flight| flight.is_called_by(caller) && flight.piece == piece)
        else {
            // Its echo must still not pass for a human's.
            if let Outcome::Taken(Taken { message_id: Some(message_id), .. }) = outcome {
                self.receipts.remember(Key::of(&message_id), None, false);
            }
            return Status::Duplicate;
        };
        match outcome {
            Outcome::Taken(taken) => self.taken(flight, taken, step),
            Outcome::Later { wait, error } => match flight.batch.stop {
                Some(stop) => self.recall(flight, stop, step),
                None => match flight.rest(wait, step) {
                    Ok(()) => self.flight = Some(Box::new(flight)),
                    Err(why) => self.fail(flight, Reach::Cancelled, &format!("{error}; {why}"), step),
                },
            },
            Outcome::Refused { error, opt_out } => {
                self.fail(flight, Reach::Cancelled, &error, step);
                opt_out.into_iter().for_each(|extent| step.tell(Notice::OptedOut(extent)));
            }
            Outcome::Unknown(error) => {
                self.receipts.expect_unnamed(flight.echo());
                self.fail(flight, Reach::Unsure, &error, step);
            }
        }
        self.replay_early(step);
        Status::Accepted
    }

    fn taken(&mut self, mut flight: Flight, taken: Taken, step: &mut Step<'_>) {
        let Taken { message_id, awaits_status, next, has_buttons } = taken;
        let name = message_id.as_deref().map(Key::of);
        match name {
            Some(name) => {
                let sequence = step.journal.resolve(&flight.ticket.id).map(|(_, sequence)| sequence);
                self.receipts.remember(name, sequence, flight.batch.era().is_some());
                // It can still fail.
                self.account.keep();
            }
            None => self.receipts.expect_unnamed(flight.echo()),
        }
        if let Some(next) = next {
            let key = flight.ticket.id.key();
            message_id.into_iter().for_each(|message_id| step.tell(Notice::Named { key, message_id }));
            (flight.piece, flight.next_gist) = (flight.piece + 1, Some(gist(&next)));
            match flight.batch.stop.filter(|stop| *stop != Stop::Message) {
                Some(stop) => self.recall(flight, stop, step),
                None => {
                    flight.since = step.now;
                    self.flight = Some(Box::new(flight));
                }
            }
            return;
        }
        flight.piece = 0;
        self.say(&mut flight, message_id, has_buttons, step);
        // Nothing can overtake the end of a reply, so its status need not cost a write.
        let is_last =
            flight.batch.cause == Cause::Reply && flight.batch.parts.is_empty() && self.queue.is_empty();
        match name.filter(|_| awaits_status && !is_last && flight.batch.stop.is_none()) {
            Some(name) => {
                flight.enter(Stage::Accepted(name), step.now);
                self.flight = Some(Box::new(flight));
            }
            None => self.land(flight, Fate::Settled, step),
        }
    }

    /// A provider's status: the message has gone out, or with an `error` never will.
    pub fn status(&mut self, message_id: &str, error: Option<&str>, step: &mut Step<'_>) -> Status {
        self.receive(Report::status(message_id, error), step)
    }

    pub fn echo(&mut self, message_id: &str, text: &str, step: &mut Step<'_>) -> Status {
        self.receive(Report::echo(message_id, text), step)
    }

    pub(super) fn replay_early(&mut self, step: &mut Step<'_>) {
        for report in self.receipts.take_early() {
            self.receive(report, step);
        }
    }

    fn receive(&mut self, report: Report, step: &mut Step<'_>) -> Status {
        let awaited = Stage::Accepted(report.name());
        match self.receipts.receive(report, self.is_calling()) {
            Heard::Nothing(status) => return status,
            Heard::Out => match self.flight.take_if(|flight| flight.stage == awaited) {
                Some(flight) => self.land(*flight, Fate::Settled, step),
                None => return Status::Duplicate,
            },
            Heard::Failed { sequence, by_agent, error } => {
                match (self.flight.take_if(|flight| flight.stage == awaited), sequence) {
                    (Some(flight), _) => self.fail(*flight, Reach::Cancelled, &error, step),
                    (None, Some(sequence)) => {
                        self.fail_late(
                            step.journal.id_of(OutputKind::Send, sequence),
                            by_agent,
                            &error,
                            step,
                        );
                    }
                    (None, None) => step.give_up(Fault::new(FailureReason::DeliveryFailed, &error, None)),
                }
            }
            Heard::Human(text) => step.tell(Notice::HumanWrote(text)),
        }
        Status::Accepted
    }
}
