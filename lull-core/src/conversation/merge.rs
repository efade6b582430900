//! Taking in what an alias held.

use super::Conversation;
use crate::alias::{Link, Parcel};
use crate::control::{Bot, Floor};
use crate::journal::Step;
use crate::outbound::{Origin, Stop};
use crate::{ConversationId, DropReason, EventId, Policy, Status, Timestamp};

impl Conversation {
    /// The outputs that would go along, if this turned out to be an alias.
    pub fn outputs_in_hand(&self) -> Vec<EventId> {
        let asked = self.bot().and_then(|bot| bot.exchange.awaited()).map(|(id, _)| id);
        asked.into_iter().chain(self.outbound.in_hand()).cloned().collect()
    }

    pub(super) fn renew_link(&mut self, step: &mut Step<'_>) {
        let end = self.retention_end(&step.policy).filter(|_| !self.consent.is_withheld());
        // The step that confirms a link has its own word for the alias. The next input renews.
        if let Some(link) = self.link.as_mut().filter(|_| step.chores.forward.is_none()) {
            link.renew(end, step);
        }
    }

    pub(super) fn absorb(
        &mut self,
        alias: ConversationId,
        until: Timestamp,
        parcel: Option<Box<Parcel>>,
        base: &Policy,
        step: &mut Step<'_>,
    ) -> Status {
        let mut link =
            self.link.take_if(|link| *link.alias() == alias).unwrap_or_else(|| Link::new(alias.clone()));
        let parcel = link.confirm(until, parcel, step);
        self.link.get_or_insert(link);
        let Some((parcel, forgotten)) = parcel else { return Status::Accepted };

        let Parcel { packed_at, route, conversation: mut other } = *parcel;
        // Or a slower clock could date the next turn inside a takeover that ended under the alias.
        step.now = step.now.max(packed_at);
        self.seen.absorb(std::mem::take(&mut other.seen), step.policy.dedupe_window);
        self.consent.absorb(other.consent);
        self.forgotten_at = self.forgotten_at.max(other.forgotten_at);
        self.history.absorb(&alias, std::mem::take(&mut other.history), step.now);
        if forgotten {
            self.history.erase(step);
        } else {
            step.journal.offer_route(route);
            self.merge(other, base, step);
        }
        self.obey_consent(step);
        Status::Accepted
    }

    fn merge(&mut self, other: Self, base: &Policy, step: &mut Step<'_>) {
        let live = other.sessions.live(other.is_engaged(), step.now, &step.policy);
        let Self { sessions, floor, pace, outbound, context, overrides, work, unattended, .. } = other;
        let era = self.sessions.era();
        self.overrides = overrides.or(self.overrides.take());
        step.policy = self.policy(base);
        self.pace = self.pace.take().or(pace);
        self.unattended = unattended.or(self.unattended);
        self.sessions.absorb(sessions, live);
        self.context.absorb(context, era);
        self.work.absorb(work);
        self.outbound.absorb(outbound, era, step);
        if self.owes_answer() {
            self.interrupt(step);
        }
        match floor {
            Floor::Bot(bot) => self.merge_bot(bot, step),
            Floor::Human(pause) => {
                // The longer of two pauses stands.
                if self.floor.paused_until(&step.policy) < Some(pause.until(&step.policy)) {
                    self.pause(pause, step);
                }
            }
        }
        if self.bot().is_none() {
            self.outbound.stop(Stop::Takeover, Origin::is_by_bot, step);
        }
    }

    fn merge_bot(&mut self, mut other: Bot, step: &mut Step<'_>) {
        let Some(session) = self.sessions.latest() else { return };
        other.exchange.move_to(session);
        let Some(bot) = self.floor.bot_mut() else { return self.dismiss(other, DropReason::Paused, step) };
        bot.buffer.absorb(other.buffer, session);
        let turns = bot.exchange.absorb(other.exchange, step);
        turns.into_iter().for_each(|turn| self.take_back(turn));
    }
}
