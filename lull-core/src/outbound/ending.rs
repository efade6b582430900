//! How a part leaves the queue: sent, left to a subscriber, cancelled or failed.

use super::{Batch, CAMPAIGN, Flight, LOOSE, Loose, Origin, Outbound, Reach, Stage, Stop};
use crate::journal::{Fate, Fault, Notice, Step};
use crate::{Cause, EventId, FailureReason, Interruption, Policy, Timestamp};

const BARRED: &str = "the person has opted out or is blocked";

impl Outbound {
    /// The part has gone out, as far as lull will wait to know.
    pub(super) fn land(&mut self, flight: Flight, fate: Fate, step: &mut Step<'_>) {
        if fate != Fate::Settled {
            self.account.keep();
        }
        step.journal.record(&flight.ticket.id, fate);
        self.queue.push_front(flight.batch);
    }

    /// Moves on from a part that nobody has claimed, and that a subscriber still may.
    pub(super) fn leave_loose(&mut self, mut flight: Flight, step: &mut Step<'_>) {
        self.say(&mut flight, None, false, step);
        self.account.keep();
        self.loose.push(Loose { id: flight.ticket.id, origin: flight.batch.origin() });
        self.loose.drain(..self.loose.len().saturating_sub(LOOSE));
        self.queue.push_front(flight.batch);
    }

    /// The part did not go out, or may not have. The rest of its batch will not.
    pub(super) fn lose(&mut self, mut flight: Flight, reach: Reach, stop: Stop, step: &mut Step<'_>) {
        let reach = if flight.piece > 0 { Reach::Unsure } else { reach };
        let (key, stop) = (flight.ticket.id.key(), *flight.batch.stop.get_or_insert(stop));
        step.journal
            .record(&flight.ticket.id, if stop == Stop::Failed { Fate::Settled } else { Fate::Withdrawn });
        if flight.said {
            step.tell(Notice::Unsaid(key));
        }
        if let Some(era) = flight.batch.era() {
            self.account.record(era, Some(key), &flight.content.describe(), reach, &step.policy);
            self.account.interrupt(era, stop.into());
        }
        self.queue.push_front(flight.batch);
    }

    pub(super) fn fail(&mut self, flight: Flight, reach: Reach, error: &str, step: &mut Step<'_>) {
        let fault = match flight.piece {
            0 => flight.fault(error),
            out => flight.fault(&format!("{error}; the first {out} of the part's messages had gone out")),
        };
        step.give_up(fault);
        self.lose(flight, reach, Stop::Failed, step);
    }

    /// Reports a part that had been counted as said.
    pub(super) fn fail_late(&mut self, id: EventId, by_agent: bool, error: &str, step: &mut Step<'_>) {
        let text = self.account.revoke(id.key(), Reach::Cancelled, &step.policy);
        if by_agent || text.is_some() {
            self.account.interrupt(self.account.era(), Interruption::DeliveryFailed);
        }
        step.tell(Notice::Unsaid(id.key()));
        let fault = Fault::new(FailureReason::DeliveryFailed, error, Some(id));
        step.give_up(Fault { parts: Vec::from_iter(text), ..fault });
    }

    pub(super) fn finish(&mut self, mut batch: Batch, step: &mut Step<'_>) {
        if let Some(stop) = batch.stop.filter(|_| !batch.parts.is_empty()) {
            if let Some(era) = batch.era() {
                for part in &batch.parts {
                    self.account.record(era, None, &part.describe(), Reach::Cancelled, &step.policy);
                }
                self.account.interrupt(era, stop.into());
            }
            if stop == Stop::Barred && !batch.reported && batch.is_owed() {
                step.give_up(batch.fault(BARRED, None));
            }
        }
        if batch.cause == Cause::Reply {
            if batch.answers_turn() && self.account.is_whole() {
                step.tell(Notice::Answered);
            }
            self.account.end(&step.policy);
        }
        batch.close(step);
    }

    /// Cancels what has not gone out of the batches that `applies` picks.
    pub fn stop(&mut self, stop: Stop, applies: impl Fn(Origin) -> bool, step: &mut Step<'_>) {
        let flying = self.flight.as_mut().map(|flight| &mut flight.batch);
        for batch in flying.into_iter().chain(&mut self.queue).filter(|batch| applies(batch.origin())) {
            batch.halt(stop, step);
        }
        if stop != Stop::Message {
            for Loose { id, .. } in self.loose.extract_if(.., |loose| applies(loose.origin)) {
                step.journal.record(&id, Fate::Withdrawn);
                if self.account.revoke(id.key(), Reach::Unsure, &step.policy).is_some() {
                    self.account.interrupt(self.account.era(), stop.into());
                }
            }
        }
        if let Some(flight) =
            self.flight.take_if(|flight| applies(flight.batch.origin()) && !flight.is_calling())
        {
            self.recall(*flight, stop, step);
        }
    }

    /// Ends the flight of a part whose batch has been stopped.
    pub(super) fn recall(&mut self, mut flight: Flight, stop: Stop, step: &mut Step<'_>) {
        match flight.stage {
            Stage::Claimed => self.land(flight, Fate::Claimed(0), step),
            Stage::Accepted(_) => self.land(flight, Fate::Settled, step),
            Stage::Offered if flight.said && stop == Stop::Message => self.leave_loose(flight, step),
            _ => {
                if stop == Stop::Barred && flight.batch.is_owed() {
                    step.give_up(flight.fault(BARRED));
                    flight.batch.reported = true;
                }
                self.lose(flight, Reach::Cancelled, stop, step);
            }
        }
    }

    pub fn due(&self, policy: &Policy) -> Option<Timestamp> {
        self.flight.as_ref().map(|flight| flight.due(policy))
    }

    pub fn fire(&mut self, step: &mut Step<'_>) {
        let Some(mut flight) = self.flight.take() else { return };
        match flight.stage {
            Stage::Offered if !flight.awaits_relay(&step.policy) => return self.leave_loose(*flight, step),
            Stage::Claimed => return self.land(*flight, Fate::Claimed(0), step),
            Stage::Accepted(_) => return self.land(*flight, Fate::Settled, step),
            Stage::Offered => {
                let patience = step.policy.replies().patience_ms;
                let limit =
                    if flight.batch.cause == Cause::Business { patience.max(CAMPAIGN) } else { patience };
                if flight.since - flight.ticket.at >= limit {
                    let error = format!("the relay did not get to the part within {limit}");
                    return self.fail(*flight, Reach::Cancelled, &error, step);
                }
                flight.announce_again(step);
            }
            Stage::Resting(_) => flight.announce_again(step),
            Stage::Calling { .. } if flight.deserves_grace(step.now) => flight.extend_call(step.now),
            Stage::Calling { .. } => {
                let error = "the sender stopped before it knew whether the provider had taken the part";
                self.receipts.expect_unnamed(flight.echo());
                self.fail(*flight, Reach::Unsure, error, step);
                return self.replay_early(step);
            }
        }
        self.flight = Some(flight);
    }
}
