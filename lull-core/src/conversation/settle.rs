//! What follows an input: notices between the machines, and timers.

use super::Conversation;
use crate::agent::Question;
use crate::control::{Pause, Wish};
use crate::history::Happening;
use crate::inbox::{Burst, Keep, Note};
use crate::journal::{Notice, Step, What};
use crate::outbound::Closing;
use crate::session::Mark;
use crate::{
    Cause, Millis, Need, OutputKind, PauseReason, Policy, Role, Takeover, Timer, Timestamp, TurnReason,
};

impl Conversation {
    /// Applies what has ended since the last input: a pause, the session, retention.
    pub fn lapse(&mut self, base: &Policy, step: &mut Step<'_>) {
        self.react(step);
        if self.expiry_due(&step.policy).is_some_and(|due| due <= step.now) {
            self.expire(step);
        }
        if self.is_at_rest() && self.retention_end(&step.policy).is_some_and(|end| end < step.now) {
            let erased = self.erase(base, step);
            self.link = erased.link.filter(|_| self.consent.is_withheld());
        }
    }

    /// Goes on until nothing more is due.
    pub(super) fn settle(&mut self, base: &Policy, step: &mut Step<'_>) {
        self.react(step);
        while let Some((_, timer)) = self.next_timer(&step.policy).filter(|(due, _)| *due <= step.now) {
            self.fire(timer, base, step);
            self.react(step);
        }
    }

    /// Does all that follows from the state without waiting.
    pub(super) fn react(&mut self, step: &mut Step<'_>) {
        self.end_pause(step);
        // A notice may be the reason not to send the next part, so all are passed on first.
        loop {
            match step.notices.pop_front() {
                Some(notice) => self.notice(notice, step),
                None if self.outbound.advance(step) => {}
                None => break,
            }
        }
        let Some(bot) = self.floor.bot_mut() else { return };
        if bot.buffer.is_empty() {
            bot.exchange.drop_again();
        }
        let live = bot.exchange.live_turn();
        let oldest = live.map(|turn| turn.session).or(bot.buffer.next().map(Burst::session));
        let overtaken = live.is_some_and(|turn| bot.buffer.joins(turn.session, &turn.messages));

        let era = oldest.map_or(self.sessions.era(), Mark::era);
        self.context.drop_before(era);
        self.outbound.drop_before(era);
        if overtaken {
            self.overtake(step);
        }
    }

    fn notice(&mut self, notice: Notice, step: &mut Step<'_>) {
        let happened = match notice {
            Notice::Said { key, cause, text, message_id } => {
                let (role, keep) = match cause {
                    Cause::Reply => (Role::Agent, None),
                    Cause::Interim | Cause::Fallback => (Role::Agent, Some(Keep::Session)),
                    Cause::Operator => (Role::Operator, Some(Keep::Always)),
                    Cause::Business => (Role::Business, Some(Keep::Always)),
                };
                self.context.add(
                    keep.map(|keep| Note::new(role, &text, step.now, keep, self.sessions.era(), Some(key))),
                );
                Happening::words(role, text, message_id, Some(key))
            }
            Notice::Named { key, message_id } => Happening::Named(key, message_id),
            Notice::Unsaid(key) => {
                self.context.amend(key, None);
                Happening::Unsaid(key)
            }
            Notice::Dropped { message_id, reason } => Happening::Dropped(message_id, reason),
            Notice::Failed { reason, error, leaves_waiting } => {
                if leaves_waiting {
                    self.need_human(Need::Failure(reason), step.now);
                }
                Happening::Failed(reason, error)
            }
            Notice::Answered => return self.unattended = None,
            Notice::Closing(closing, session) => return self.close(closing, session, step),
            Notice::HumanWrote(text) => {
                self.takeover(Takeover { takeover_ttl_ms: None, text: Some(text) }, step);
                return;
            }
            Notice::OptedOut(extent) => {
                self.grant(Wish::Out(extent), step);
                return self.renew_link(step);
            }
        };
        self.history.log(|| happened, step);
    }

    fn need_human(&mut self, need: Need, now: Timestamp) {
        if !self.consent.is_blocked() {
            self.unattended = Some((need, self.unattended.map_or(now, |(_, since)| since)));
        }
    }

    fn close(&mut self, closing: Closing, session: Mark, step: &mut Step<'_>) {
        if closing.end
            && !self.owes_answer()
            && self.sessions.latest().is_some_and(|latest| latest.is_same(session))
        {
            self.sessions.end();
        }
        if closing.handoff && self.bot().is_some() {
            let pause = Pause::handoff(step.now, session);
            let until = pause.until(&step.policy);
            self.pause(pause, step);
            self.need_human(Need::Handoff, step.now);
            step.emit(What::Handoff(session, until));
        }
    }

    fn end_pause(&mut self, step: &mut Step<'_>) {
        if self.floor.paused_until(&step.policy).is_some_and(|until| until <= step.now) {
            step.journal.set_clock(step.now);
            if let Some((fault, since)) = self.floor.release().and_then(|pause| pause.run_out(&step.policy)) {
                self.context.leave_unanswered(since);
                step.give_up(fault);
                // The report is activity enough to keep the words for the next turn.
                self.last_input_at = Some(step.now);
            }
        }
    }

    pub fn next_timer(&self, policy: &Policy) -> Option<(Timestamp, Timer)> {
        let exchange = self.bot().map(|bot| &bot.exchange);
        let handoff = self.floor.pause().filter(|pause| pause.reason() == PauseReason::Handoff);
        // A record that is kept for its consent has no other way to lose its text.
        let erasure = self.retention_end(policy).filter(|_| self.consent.is_withheld() && self.is_at_rest());
        let timers = [
            (self.outbound.due(policy), Timer::Delivery),
            (exchange.and_then(|exchange| exchange.due(policy)), Timer::Agent),
            (self.turn_due(policy).map(|(due, _)| due), Timer::Turn),
            (exchange.and_then(|exchange| exchange.fallback_due(policy)), Timer::Fallback),
            (handoff.map(|pause| pause.until(policy)), Timer::Handoff),
            (self.expiry_due(policy), Timer::Expire),
            (self.nudge_due(policy), Timer::Nudge),
            (erasure.map(|end| end + Millis(1)), Timer::Erasure),
            (self.history.due(), Timer::Erasure),
            (self.link.as_ref().and_then(|link| link.due()), Timer::Alias),
        ];
        // The first of equals wins, so a nudge loses a tie with expiry.
        timers.into_iter().filter_map(|(due, timer)| Some((due?, timer))).min_by_key(|(due, _)| *due)
    }

    fn fire(&mut self, timer: Timer, base: &Policy, step: &mut Step<'_>) {
        match timer {
            Timer::Delivery => self.outbound.fire(step),
            Timer::Agent => {
                let turn = self.floor.bot_mut().and_then(|bot| bot.exchange.fire(step));
                turn.into_iter().for_each(|turn| self.take_back(turn));
            }
            Timer::Turn => {
                self.turn_due(&step.policy).into_iter().for_each(|(_, reason)| self.flush(reason, step))
            }
            Timer::Fallback => self.fall_back(step),
            Timer::Handoff => self.end_pause(step),
            Timer::Expire => self.expire(step),
            Timer::Nudge => self.nudge(step),
            Timer::Erasure => {
                self.history.fire(step);
                self.lapse(base, step);
            }
            Timer::Alias => self.link.iter_mut().for_each(|link| link.fire(step)),
        }
    }

    fn turn_due(&self, policy: &Policy) -> Option<(Timestamp, TurnReason)> {
        let bot = self.bot().filter(|bot| bot.exchange.takes_a_turn() && !self.outbound.holds_turn())?;
        let (due, reason) =
            bot.buffer.next()?.due(self.pace.as_ref(), bot.exchange.can_withhold(policy), policy);
        let held_until = self.link.as_ref().and_then(|link| link.holds_until());
        Some((held_until.map_or(due, |until| until.max(due)), reason))
    }

    fn nudge_due(&self, policy: &Policy) -> Option<Timestamp> {
        let due = self.sessions.nudge_due(policy).filter(|_| !self.consent.is_withheld())?;
        (Some(due) <= self.retention_end(policy)).then_some(due)
    }

    fn nudge(&mut self, step: &mut Step<'_>) {
        // After a late wake-up, the nudge fell due while the turn that has just gone was still waiting.
        let answering = step.events.iter().any(|event| event.kind() == OutputKind::Turn);
        let held_back = answering || !self.is_at_rest() || self.work.open(step.now).next().is_some();
        let nudge = self.sessions.nudge(held_back, step.now, &step.policy);
        nudge.into_iter().for_each(|nudge| self.prompt(nudge, step));
    }

    fn expiry_due(&self, policy: &Policy) -> Option<Timestamp> {
        let silent = self.sessions.expiry_due(policy).filter(|_| self.is_at_rest())?;
        let due = self.floor.paused_until(policy).map_or(silent, |until| silent.max(until));
        (Some(due) <= self.retention_end(policy)).then_some(due)
    }

    fn expire(&mut self, step: &mut Step<'_>) {
        let cancelled_work = self.work.cancel(step.now);
        self.sessions.end();
        if let Some(session) = self.sessions.latest() {
            self.prompt(Question::Expire { session, cancelled_work }, step);
        }
    }

    fn prompt(&mut self, question: Question, step: &mut Step<'_>) {
        if let Some(bot) = self.floor.bot_mut() {
            bot.exchange.ask(question, step);
        }
    }

    /// A takeover outlasts retention, or the bot would talk over the human.
    pub(super) fn retention_end(&self, policy: &Policy) -> Option<Timestamp> {
        let end = self.last_input_at? + policy.retention_ms;
        Some(self.floor.paused_until(policy).map_or(end, |until| end.max(until)))
    }

    pub fn retained_until(&self, policy: &Policy) -> Option<Timestamp> {
        let has_chores =
            self.history.due().is_some() || self.link.as_ref().is_some_and(|link| link.due().is_some());
        let may_go = self.is_at_rest() && !self.consent.is_withheld() && !has_chores;
        may_go.then(|| self.retention_end(policy).unwrap_or_default())
    }

    /// Brings back the timers that a clock which ran ahead has set. A pause is safer left long.
    pub fn rewind(&mut self, now: Timestamp) {
        if let Some(bot) = self.floor.bot_mut() {
            bot.buffer.rewind(now);
            bot.exchange.rewind(now);
        }
        self.outbound.rewind(now);
    }
}
