//! What the person does.

use super::Conversation;
use crate::alias::Link;
use crate::history::Happening;
use crate::id::Key;
use crate::inbox::{Keep, Note, Pace, Received};
use crate::journal::Step;
use crate::outbound::{Origin, Stop};
use crate::{DropReason, Groups, Incoming, Role, Status};

impl Conversation {
    pub(super) fn message(&mut self, mut incoming: Incoming, step: &mut Step<'_>) -> Status {
        if self.seen.contains(&incoming.message_id) {
            step.drop_duplicate(incoming.message_id);
            return Status::Duplicate;
        }
        self.seen.insert(&incoming.message_id, step.policy.dedupe_window);
        let answered_by_provider = self.consent.hear(&incoming, step.now, &step.policy);
        self.note_address(&mut incoming, step);

        let (pressed, agent_time) = (incoming.choice.is_some(), incoming.agent_time);
        let mut message = Received::new(incoming, step.now);
        self.outbound.resolve_choice(&mut message);
        if !self.consent.is_blocked() {
            self.history.log(|| said(&message), step);
        }
        self.obey_consent(step);

        let bystander = step.policy.groups == Groups::Mentioned && message.details.mentioned == Some(false);
        let reason = (self.consent.drops())
            .or(answered_by_provider.then_some(DropReason::Keyword))
            .or(bystander.then_some(DropReason::NotMentioned));
        if let Some(reason) = reason {
            if reason == DropReason::NotMentioned {
                self.context.add([Note::of(&message, Keep::Session, self.sessions.era())]);
            }
            step.drop_message(message, reason);
            return Status::Dropped;
        }

        let engaged = self.is_engaged();
        self.interrupt(step);
        let Some(bot) = self.floor.bot_mut() else {
            // It is the human's to answer, and starts no session and no nudge.
            self.sessions.hear(engaged, step.now, &step.policy);
            self.overhear(message, step);
            return Status::Paused;
        };
        if step.policy.adaptive {
            let gap = self.sessions.latest().map(|session| step.now - session.last_message_at());
            let withholds = bot.exchange.live_turn().is_some() && bot.exchange.can_withhold(&step.policy);
            let pace = self.pace.get_or_insert_default();
            pace.guess_agent(agent_time);
            pace.observe(&message.text, gap, withholds || !bot.buffer.is_empty());
        }
        let session = self.sessions.enter(engaged, step.now, &step.policy);
        bot.buffer.push(session, message, pressed, step.now);
        Status::Buffered
    }

    /// Takes from a provider's message where answers go, and for how long they may.
    fn note_address(&mut self, message: &mut Incoming, step: &mut Step<'_>) {
        if let Some(route) = message.route.take() {
            step.journal.set_route(Some(route));
        }
        if let Some(window) = message.window {
            self.sessions.open_window(message.at.map_or(step.now, |at| at.min(step.now)) + window);
        }
        let is_new = |alias: &_| {
            alias != step.journal.id() && self.link.as_ref().is_none_or(|link| link.alias() != alias)
        };
        if let Some(alias) = message.alias.take().filter(is_new) {
            self.link = Some(Link::new(alias));
        }
    }

    /// The person has written, so what the bot has not said yet is out of date.
    pub(super) fn interrupt(&mut self, step: &mut Step<'_>) {
        if let Some(bot) = self.floor.bot_mut() {
            bot.exchange.close_prompt(step);
        }
        self.outbound.stop(Stop::Message, Origin::is_by_bot, step);
        self.react(step);
    }

    /// Leaves a message to the human who has the floor.
    pub(super) fn overhear(&mut self, message: Received, step: &mut Step<'_>) {
        self.context.add([Note::of(&message, Keep::Session, self.sessions.era())]);
        self.floor.pause_mut().into_iter().for_each(|pause| pause.overhear(&message));
        step.drop_message(message, DropReason::Paused);
    }

    /// An edit, or with no text a delete.
    pub(super) fn amend(&mut self, message_id: String, text: Option<String>, step: &mut Step<'_>) -> Status {
        // Providers report an edit when they add a link's preview, too.
        let changes = |message: &Received| message.id == message_id && Some(&message.text) != text.as_ref();
        let live = self.bot().and_then(|bot| bot.exchange.live_turn());
        let corrects = live.is_some_and(|turn| turn.messages.iter().any(changes)) && self.overtake(step);

        let mut found = self.context.amend(Key::of(&message_id), text.as_deref());
        if let Some(bot) = self.floor.bot_mut() {
            if corrects {
                bot.buffer.reopen(step.now);
            }
            found |= bot.buffer.amend(&message_id, text.as_deref());
        }
        let keeps = self.last_input_at.is_some() && !self.consent.is_blocked();
        found |= keeps && self.history.log(|| Happening::Amended(message_id, text), step);
        if found { Status::Accepted } else { Status::Ignored }
    }

    pub(super) fn typing(&mut self, step: &mut Step<'_>) -> Status {
        // An adaptive wait is a bet that the person has finished, and typing this soon shows it lost.
        let is_recent = |message: &Received| step.now - message.received_at < Pace::hold(&step.policy);
        let live = self.bot().and_then(|bot| bot.exchange.live_turn()).filter(|_| step.policy.adaptive);
        let left_early = live.is_some_and(|turn| turn.messages.iter().any(is_recent)) && self.overtake(step);

        let engaged = self.is_engaged();
        let Some(bot) = self.floor.bot_mut() else { return Status::Ignored };
        if left_early {
            bot.buffer.reopen(step.now);
        }
        let touched = self.sessions.touch(engaged, step.now, &step.policy);
        if bot.buffer.typing(step.now) || touched { Status::Accepted } else { Status::Ignored }
    }
}

fn said(message: &Received) -> Happening {
    Happening::Said {
        role: Role::Person,
        text: message.text.clone(),
        message_id: Some(message.id.clone()),
        key: None,
        files: message.file_names(),
        author: message.group_author(),
    }
}
