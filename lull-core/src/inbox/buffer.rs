//! Messages that wait for the person to finish, or for the agent to be free.

use std::slice;

use minicbor::{Decode, Encode};

use super::burst::{fit, fit_one_turn};
use super::{Burst, Received};
use crate::session::Mark;
use crate::{Edit, Refusal, Timestamp, TurnReason};

/// There is more than one only behind a live turn, after a reset or a flood.
const BURSTS: usize = 8;

/// The coming turns, in order.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(transparent)]
pub(crate) struct Buffer(Vec<Burst>);

impl Buffer {
    pub fn next(&self) -> Option<&Burst> {
        self.0.first()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn messages(&self) -> impl Iterator<Item = &Received> {
        self.0.iter().flat_map(Burst::messages)
    }

    pub fn into_messages(self) -> impl Iterator<Item = Received> {
        self.0.into_iter().flat_map(Burst::into_arrivals)
    }

    /// A conversation holds two turns, the live one included, or more if they are no larger than two.
    /// `session` is the one that the message would continue.
    pub fn admit(&self, message: &Received, session: Option<Mark>, live: &[Received]) -> Result<(), Refusal> {
        let last = self.0.last().zip(session);
        let joins = last.is_some_and(|(last, session)| last.takes(session, slice::from_ref(message)));
        let turns = self.0.len() + usize::from(!live.is_empty()) + usize::from(!joins);
        if turns <= 2 || (turns <= BURSTS && fit(self.messages().chain(live).chain([message]), 2)) {
            return Ok(());
        }
        Err(Refusal::Full("a whole turn already waits behind the one being answered; retry shortly"))
    }

    pub fn admit_edit(&self, edit: &Edit, live: &[Received]) -> Result<(), Refusal> {
        for turn in self.0.iter().map(Burst::messages).chain([live]).filter(|turn| turn.len() > 1) {
            let Some(old) = turn.iter().rfind(|message| message.id == edit.message_id) else { continue };
            let mut new = old.clone();
            new.text.clone_from(&edit.text);
            if !fit_one_turn(turn.iter().filter(|message| message.id != old.id).chain([&new])) {
                return Err(Refusal::Full(
                    "the edit would make its turn too large; send it as a new message",
                ));
            }
        }
        Ok(())
    }

    pub fn push(&mut self, session: Mark, message: Received, pressed: bool, now: Timestamp) {
        match self.0.last_mut() {
            Some(last) if last.takes(session, slice::from_ref(&message)) => {
                last.push(session, message, pressed, now)
            }
            _ => {
                self.close(TurnReason::Full, now);
                self.0.push(Burst::open(session, message, pressed, now));
            }
        }
    }

    /// Whether what waits would join these messages, if they were put back.
    pub fn joins(&self, session: Mark, messages: &[Received]) -> bool {
        self.next().is_some_and(|next| next.takes(session, messages))
    }

    /// Puts messages in front of those that wait, and in one turn with them if they fit.
    pub fn put_back(&mut self, earlier: Burst) {
        match self.0.first_mut() {
            Some(next) if next.takes(earlier.session(), earlier.messages()) => next.prepend(earlier),
            _ => self.0.insert(0, earlier),
        }
    }

    pub fn pop(&mut self) -> Option<Burst> {
        (!self.is_empty()).then(|| self.0.remove(0))
    }

    pub fn close(&mut self, reason: TurnReason, now: Timestamp) {
        self.0.iter_mut().for_each(|burst| burst.close(reason, now));
    }

    pub fn reopen(&mut self, now: Timestamp) {
        if let [only] = &mut self.0[..] {
            only.reopen(now);
        }
    }

    /// Says whether there was a turn to hold open.
    pub fn typing(&mut self, now: Timestamp) -> bool {
        self.0.last_mut().map(|last| last.typing(now)).is_some()
    }

    /// Changes a message's text, or with none removes it. Says whether it was waiting.
    pub fn amend(&mut self, message_id: &str, text: Option<&str>) -> bool {
        let found = self.0.iter_mut().rev().any(|burst| burst.amend(message_id, text));
        self.0.retain(|burst| !burst.messages().is_empty());
        found
    }

    /// Takes in what waited under an alias, and gives everything to this session.
    pub fn absorb(&mut self, earlier: Self, session: Mark) {
        self.0.iter_mut().for_each(|burst| burst.move_to(session));
        for mut burst in earlier.0.into_iter().rev() {
            burst.move_to(session);
            self.put_back(burst);
        }
    }

    pub fn rewind(&mut self, now: Timestamp) {
        self.0.iter_mut().for_each(|burst| burst.rewind(now));
    }
}
