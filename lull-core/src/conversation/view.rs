//! Showing a conversation.

use super::Conversation;
use crate::history::{Transcript, Unfiled};
use crate::inbox::Received;
use crate::journal::Step;
use crate::{ConversationId, Phase, Policy, Session, SessionStatus, Unattended, View};

impl Conversation {
    pub fn view(mut self, base: &Policy, mut step: Step<'_>) -> View {
        self.lapse(base, &mut step);
        let Step { now, policy, journal, .. } = step;
        let (bot, timer) = (self.bot(), self.next_timer(&policy));
        let live = bot.and_then(|bot| bot.exchange.live_turn());
        let phase = match bot {
            Some(bot) if live.is_some() || !bot.exchange.takes_a_turn() => Phase::Processing,
            _ if self.outbound.holds_turn() => Phase::Sending,
            _ if self.owes_answer() => Phase::Buffering,
            _ if self.outbound.is_busy() => Phase::Sending,
            _ => Phase::Idle,
        };
        let is_live = self.sessions.live(self.is_engaged(), now, &policy).is_some();
        let status = if is_live { SessionStatus::Active } else { SessionStatus::Expired };
        let awaited = bot.and_then(|bot| bot.exchange.awaited()).filter(|_| policy.reply.is_some());
        let show = |message: &Received| message.clone().into();
        View {
            conversation_id: journal.id().clone(),
            at: now,
            known: self.is_known(),
            phase,
            session: self.sessions.latest().map(|session| Session { status, ..session.show(journal.id()) }),
            waiting: self.waiting().map(show).collect(),
            next_deadline: timer.map(|(due, _)| due),
            next_timer: timer.map(|(_, timer)| timer),
            paused_until: self.floor.paused_until(&policy),
            paused_because: self.floor.pause().map(|pause| pause.reason()),
            opted_out: self.consent.is_opted_out(),
            blocked: self.consent.is_blocked(),
            unattended: self.unattended(),
            awaiting_reply_to: awaited.map(|(id, _)| id.clone()),
            unsent_parts: self.outbound.unsent(),
            work: self.work.open(now).cloned().collect(),
            answering: live.iter().flat_map(|turn| &turn.messages).map(show).collect(),
            forgotten_at: self.forgotten_at,
            policy,
        }
    }

    fn waiting(&self) -> impl Iterator<Item = &Received> {
        self.bot().into_iter().flat_map(|bot| bot.buffer.messages())
    }

    pub fn unattended(&self) -> Option<Unattended> {
        self.unattended.map(|(reason, since)| Unattended { reason, since })
    }

    pub fn unfiled(&self) -> Option<Unfiled> {
        self.history.unfiled()
    }

    pub fn transcript(&self, id: &ConversationId) -> Transcript {
        Transcript::new(id, &self.history, self.waiting().map(|message| message.id.clone()).collect())
    }
}
