//! From buffer to turn, and from the agent's answer to the outbound queue.

use super::Conversation;
use crate::agent::{Draft, Question, Unanswered};
use crate::control::Pause;
use crate::inbox::{Burst, Keep, Note, Received};
use crate::journal::{Fate, Fault, Step};
use crate::outbound::{Batch, Closing, Subject};
use crate::session::{Era, Mark};
use crate::{
    Body, Cause, Claim, EventId, Fail, FailureReason, Millis, Output, OutputKind, Reply, Say, Status,
    TurnReason,
};

impl Conversation {
    /// Makes a turn of the next burst.
    pub(super) fn flush(&mut self, reason: TurnReason, step: &mut Step<'_>) {
        let Some(bot) = self.floor.bot_mut() else { return };
        let Some(burst) = bot.buffer.pop() else { return };
        let (session, messages) = (burst.session(), burst.into_messages());
        match &step.policy.reply {
            Some(policy) => {
                if let Some((why, pause)) = self.tempo.stop(&messages, step.now, policy) {
                    return self.stop_runaway(session, messages, &why, pause, step);
                }
            }
            // Whoever subscribes answers it, and will not say so.
            None => self.unattended = None,
        }
        let turn = Draft {
            session,
            is_new_session: self.sessions.introduce(session, step.now),
            messages,
            reason,
            notes: self.context.take(session.era(), step.now, &step.policy),
            supersedes: bot.exchange.supersedes(),
            account: self.outbound.take_account(session.era()),
            opted_out: self.consent.is_opted_out(),
        };
        bot.exchange.ask(Question::Turn(turn), step);
    }

    fn stop_runaway(
        &mut self,
        session: Mark,
        messages: Vec<Received>,
        why: &str,
        ttl: Option<Millis>,
        step: &mut Step<'_>,
    ) {
        let pause = Pause::turn_limit(step.now, ttl);
        let error =
            format!("{why}, as if to another bot; paused for {}", pause.until(&step.policy) - step.now);
        self.pause(pause, step);
        self.leave_unanswered(&messages, session.era());
        step.give_up(Fault {
            messages,
            session: Some(session),
            ..Fault::new(FailureReason::TurnLimit, &error, None)
        });
    }

    fn leave_unanswered(&mut self, messages: &[Received], era: Era) {
        self.context.add(messages.iter().map(|message| Note::of(message, Keep::Unanswered, era)));
    }

    /// Sends the live turn back to the buffer if it still can be, and says whether it did.
    pub(super) fn overtake(&mut self, step: &mut Step<'_>) -> bool {
        let turn = self.floor.bot_mut().and_then(|bot| bot.exchange.overtake(step));
        turn.map(|turn| self.take_back(Unanswered::ForNow(turn))).is_some()
    }

    pub(super) fn take_back(&mut self, turn: Unanswered) {
        match turn {
            Unanswered::ForNow(turn) => {
                let burst = self.unwrap_turn(turn);
                if let Some(bot) = self.floor.bot_mut() {
                    bot.buffer.put_back(burst);
                }
            }
            Unanswered::ForGood(turn) => {
                let burst = self.unwrap_turn(turn);
                self.leave_unanswered(burst.messages(), burst.session().era());
            }
        }
    }

    /// Leaves to the next turn what an unanswered one was to tell the agent, and gives its messages.
    pub(super) fn unwrap_turn(&mut self, turn: Draft) -> Burst {
        if turn.is_new_session {
            self.sessions.unintroduce(turn.session);
        }
        self.context.add(turn.notes);
        self.outbound.restore_account(turn.account);
        Burst::closed(turn.session, turn.messages, turn.reason, turn.session.last_message_at())
    }

    pub(super) fn claim(&mut self, claim: &Claim, step: &mut Step<'_>) -> Status {
        let id = &claim.event_id;
        let is_send = matches!(step.journal.resolve(id), Some((OutputKind::Send, _)));
        if is_send || self.outbound.in_hand().any(|part| part == id) {
            return self.outbound.claim(id, step);
        }
        let live = self.floor.bot_mut().and_then(|bot| bot.exchange.claim(claim, step));
        live.unwrap_or_else(|| step.journal.claim(claim))
    }

    pub(super) fn commit(&mut self, id: &EventId, step: &mut Step<'_>) -> Status {
        let live = self.floor.bot_mut().and_then(|bot| bot.exchange.commit(id));
        live.unwrap_or_else(|| step.journal.commit(id))
    }

    pub(super) fn watch(&self, id: &EventId, step: &Step<'_>) -> Status {
        self.bot().and_then(|bot| bot.exchange.watch(id)).unwrap_or_else(|| {
            // Hanging up could cut a side effect short, or the end of a run that has replied by itself.
            let may_finish = matches!(step.journal.fate(id), Some(Fate::Committed | Fate::Settled));
            if may_finish || step.journal.open(id).is_some() { Status::Ignored } else { Status::Stale }
        })
    }

    pub(super) fn say(&mut self, Say { event_id, messages }: Say, step: &mut Step<'_>) -> Status {
        let Some(bot) = self.floor.bot_mut() else { return Status::Stale };
        let Some(question) = bot.exchange.question(&event_id, &step.policy) else { return Status::Stale };
        let subject = Subject { id: event_id, session: question.session() };
        let batch = Batch::new(Cause::Interim, Some(subject), messages, Closing::default());
        if self.consent.bar(batch.is_prompted()).is_some() {
            return Status::Refused;
        }
        bot.exchange.go_on(step.now);
        self.outbound.push(batch, None);
        Status::Accepted
    }

    pub(super) fn reply(&mut self, reply: Reply, step: &mut Step<'_>) -> Status {
        let answered = self.floor.bot_mut().and_then(|bot| bot.exchange.answer(&reply.event_id, step));
        let Some((question, took)) = answered else {
            self.outbound.discard(&reply, &step.policy);
            return step.journal.repeat_or_stale(&reply.event_id);
        };
        let Reply { event_id, messages, handoff, end } = reply;
        if let Some(turn) = question.turn() {
            self.pace.iter_mut().for_each(|pace| pace.time_agent(took));
            messages.first().into_iter().for_each(|first| self.tempo.count(&turn.messages, first, step.now));
        }
        if !messages.is_empty() && self.consent.bar(question.turn().is_some()).is_some() {
            return Status::Refused;
        }
        let subject = Subject { id: event_id, session: question.session() };
        self.outbound.push(Batch::new(Cause::Reply, Some(subject), messages, Closing { handoff, end }), None);
        Status::Accepted
    }

    pub(super) fn fail(&mut self, fail: Fail, step: &mut Step<'_>) -> Status {
        let Some(bot) = self.floor.bot_mut() else { return step.fail_for_good(fail) };
        let (status, turn) = bot.exchange.fail(fail, step);
        turn.into_iter().for_each(|turn| self.take_back(turn));
        status
    }

    /// Says the policy's fallback.
    pub(super) fn fall_back(&mut self, step: &mut Step<'_>) {
        let Some(bot) = self.floor.bot_mut() else { return };
        let (id, fallback) = (bot.exchange.fall_back(), &step.policy.replies().fallback);
        let session =
            bot.exchange.live_turn().map(|turn| turn.session).or(bot.buffer.next().map(Burst::session));
        if let (Some(id), Some(session), Some(fallback)) = (id, session, fallback) {
            let (subject, parts) = (Some(Subject { id, session }), vec![fallback.message.as_str().into()]);
            self.outbound.push(Batch::new(Cause::Fallback, subject, parts, Closing::default()), None);
        }
    }

    /// Reports an output that the bus will never take. It has only ids and words, so that this one is taken.
    pub(super) fn set_aside(&mut self, output: Output, error: &str, step: &mut Step<'_>) -> Status {
        let error = format!("the bus refused a {}: {error}", output.body.kind().name());
        let (messages, parts) = match output.body {
            Body::Failure(failure) if failure.reason == FailureReason::Unpublishable => {
                return Status::Ignored;
            }
            Body::Failure(failure) => (failure.messages, failure.parts),
            Body::Turn(turn) => (turn.messages.messages, Vec::new()),
            Body::Drop(dropped) => (Vec::from_iter(dropped.message), Vec::new()),
            Body::Send(part) => (Vec::new(), vec![part.text]),
            Body::Nudge(_) | Body::Expire(_) | Body::Handoff(_) => Default::default(),
        };
        if self.live_turn(&output.id).is_some()
            && let Some((_, turn)) = self.floor.bot_mut().and_then(|bot| bot.exchange.withdraw(step))
        {
            self.take_back(Unanswered::ForGood(turn));
        }
        let messages = messages.into_iter().map(Received::words_of).collect();
        step.give_up(Fault {
            messages,
            parts,
            ..Fault::new(FailureReason::Unpublishable, &error, Some(output.id))
        });
        Status::Accepted
    }
}
