//! Who may speak: the bot, a human, or nobody.

mod consent;
mod pause;
mod tempo;

use std::mem;

use minicbor::{Decode, Encode};

pub(crate) use self::consent::{Consent, Wish};
pub(crate) use self::pause::Pause;
pub(crate) use self::tempo::Tempo;
use crate::agent::Exchange;
use crate::inbox::Buffer;
use crate::{Policy, Timestamp};

/// Who answers the person. Only the bot has anything waiting for it.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(flat)]
pub(crate) enum Floor {
    #[n(0)]
    Bot(#[n(0)] Bot),
    #[n(1)]
    Human(#[n(0)] Pause),
}

/// What the bot has in hand.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub(crate) struct Bot {
    #[n(0)]
    pub buffer: Buffer,
    #[cbor(n(1), skip_if = "crate::stored::is_default")]
    pub exchange: Exchange,
}

impl Bot {
    /// Whether the person is owed an answer.
    pub fn is_busy(&self) -> bool {
        !self.buffer.is_empty() || self.exchange.is_busy()
    }
}

impl Default for Floor {
    fn default() -> Self {
        Self::Bot(Bot::default())
    }
}

impl Floor {
    pub fn bot(&self) -> Option<&Bot> {
        if let Self::Bot(bot) = self { Some(bot) } else { None }
    }

    pub fn bot_mut(&mut self) -> Option<&mut Bot> {
        if let Self::Bot(bot) = self { Some(bot) } else { None }
    }

    pub fn pause(&self) -> Option<&Pause> {
        if let Self::Human(pause) = self { Some(pause) } else { None }
    }

    pub fn pause_mut(&mut self) -> Option<&mut Pause> {
        if let Self::Human(pause) = self { Some(pause) } else { None }
    }

    pub fn paused_until(&self, policy: &Policy) -> Option<Timestamp> {
        self.pause().map(|pause| pause.until(policy))
    }

    /// Gives the floor to a human. If the bot had it, gives back what the bot had in hand.
    pub fn give(&mut self, pause: Pause, policy: &Policy) -> Option<Bot> {
        let (pause, bot) = match mem::take(self) {
            Self::Bot(bot) => (pause, Some(bot)),
            Self::Human(earlier) => (pause.following(&earlier, policy), None),
        };
        *self = Self::Human(pause);
        bot
    }

    /// Gives the floor back to the bot, and says what pause that ends.
    pub fn release(&mut self) -> Option<Pause> {
        self.pause()?;
        if let Self::Human(pause) = mem::take(self) { Some(pause) } else { None }
    }
}
