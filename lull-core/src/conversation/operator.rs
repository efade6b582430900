//! What the business and its staff do.

use std::mem;

use super::Conversation;
use crate::control::{Bot, Pause, Tempo, Wish};
use crate::history::Happening;
use crate::inbox::{Keep, Note};
use crate::journal::Step;
use crate::outbound::{Batch, Closing, Origin, Stop};
use crate::stored::is_default;
use crate::{
    Cause, DropReason, Outgoing, Overrides, PauseReason, Policy, Role, Speaker, Status, Takeover, TurnReason,
};

impl Conversation {
    pub(super) fn takeover(&mut self, takeover: Takeover, step: &mut Step<'_>) -> Status {
        self.pause(Pause::takeover(step.now, takeover.takeover_ttl_ms), step);
        self.unattended = None;
        if let Some(text) = takeover.text.filter(|text| !text.is_empty()) {
            let role = Role::Operator;
            self.context.add([Note::new(role, &text, step.now, Keep::Session, self.sessions.era(), None)]);
            self.history.log(|| Happening::words(role, text, None, None), step);
        }
        Status::Accepted
    }

    /// The bot keeps out, though no human has acted. A handoff goes on waiting for one.
    pub(super) fn park(&mut self, step: &mut Step<'_>) -> Status {
        if self.floor.pause().is_some_and(|pause| pause.reason() != PauseReason::Takeover) {
            return Status::Ignored;
        }
        self.pause(Pause::takeover(step.now, None), step);
        Status::Accepted
    }

    /// Silences the bot.
    pub(super) fn pause(&mut self, pause: Pause, step: &mut Step<'_>) {
        let bot = self.floor.give(pause, &step.policy);
        self.sessions.stop_nudging();
        self.outbound.stop(Stop::Takeover, Origin::is_by_bot, step);
        if let Some(bot) = bot {
            self.dismiss(bot, DropReason::Paused, step);
        }
        step.journal.silence();
    }

    /// Ends what the bot had in hand.
    pub(super) fn dismiss(&mut self, mut bot: Bot, reason: DropReason, step: &mut Step<'_>) {
        let mut messages = Vec::new();
        if let Some((id, turn)) = bot.exchange.withdraw(step) {
            let era = turn.session.era();
            messages = self.unwrap_turn(turn).into_messages();
            if reason == DropReason::Paused {
                // They are the human's now, and have been in a turn.
                messages.clear();
                self.outbound.forestall(&id, era);
            }
        }
        messages.extend(bot.buffer.into_messages());
        let awaits_human = self.floor.pause().is_some_and(|pause| pause.reason() == PauseReason::Handoff);
        for message in messages {
            if awaits_human { self.overhear(message, step) } else { step.drop_message(message, reason) }
        }
    }

    pub(super) fn release(&mut self) -> Status {
        let (pause, unattended) = (self.floor.release(), self.unattended.take());
        if pause.as_ref().is_some_and(|pause| pause.reason() == PauseReason::TurnLimit) {
            self.tempo = Tempo::default();
        }
        if pause.is_some() || unattended.is_some() { Status::Accepted } else { Status::Ignored }
    }

    pub(super) fn send(&mut self, outgoing: Outgoing, step: &mut Step<'_>) -> Status {
        let Outgoing { messages, speaker, idempotency_key, route } = outgoing;
        if self.outbound.has_key(idempotency_key.as_deref()) {
            return Status::Duplicate;
        }
        let cause = if speaker == Speaker::Operator { Cause::Operator } else { Cause::Business };
        let batch = Batch::new(cause, None, messages, Closing::default());
        if self.consent.bar(batch.is_prompted()).is_some() {
            return Status::Refused;
        }
        step.journal.offer_route(route);
        if speaker == Speaker::Operator {
            self.takeover(Takeover::default(), step);
        }
        self.outbound.push(batch, idempotency_key.as_deref());
        Status::Accepted
    }

    pub(super) fn grant(&mut self, wish: Wish, step: &mut Step<'_>) -> Status {
        self.consent.grant(wish);
        self.obey_consent(step);
        Status::Accepted
    }

    pub(super) fn set_blocked(&mut self, blocked: bool, step: &mut Step<'_>) -> Status {
        self.consent.set_blocked(blocked);
        self.obey_consent(step);
        Status::Accepted
    }

    /// Ends whatever may not be said to this person.
    pub(super) fn obey_consent(&mut self, step: &mut Step<'_>) {
        let consent = self.consent;
        if !consent.is_withheld() {
            return;
        }
        self.sessions.stop_nudging();
        self.outbound.stop(Stop::Barred, |origin| consent.bar(origin.prompted).is_some(), step);
        let Some(bot) = self.floor.bot_mut() else { return };
        bot.exchange.close_prompt(step);
        if let Some(reason) = consent.drops() {
            let bot = mem::take(bot);
            self.dismiss(bot, reason, step);
            step.journal.silence();
        }
        if consent.is_blocked() {
            self.unattended = None;
        }
    }

    pub(super) fn set_policy(&mut self, overrides: Overrides, base: &Policy, step: &mut Step<'_>) -> Status {
        self.overrides = (!is_default(&overrides)).then(|| Box::new(overrides));
        step.policy = self.policy(base);
        Status::Accepted
    }

    pub(super) fn reset(&mut self, step: &mut Step<'_>) -> Status {
        self.release();
        if let Some(bot) = self.floor.bot_mut() {
            bot.exchange.close_prompt(step);
            bot.buffer.close(TurnReason::Reset, step.now);
        }
        self.outbound.withdraw_choices();
        self.sessions.reset();
        Status::Accepted
    }

    pub(super) fn forget(&mut self, base: &Policy, step: &mut Step<'_>) -> Status {
        if self.is_known() {
            let erased = self.erase(base, step);
            // Fingerprints hold no text, and without them a redelivery would bring erased text back.
            (self.seen, self.outbound, self.link) = (erased.seen, erased.outbound.forget(), erased.link);
            self.link.iter_mut().for_each(|link| link.forget());
            (self.last_input_at, self.forgotten_at) = (Some(step.now), Some(step.now));
            step.journal.set_clock(step.now);
        }
        Status::Accepted
    }

    /// Empties the conversation of all but consent, and gives back what it held.
    pub(super) fn erase(&mut self, base: &Policy, step: &mut Step<'_>) -> Self {
        let mut erased = mem::take(self);
        erased.history.erase(step);
        (self.consent, self.history) = (erased.consent, mem::take(&mut erased.history));
        step.journal.erase();
        step.notices.clear();
        step.policy = base.clone();
        erased
    }
}
