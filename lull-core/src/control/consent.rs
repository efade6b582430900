//! Whether the person may be spoken to at all.

use minicbor::{Decode, Encode};

use crate::host::{Keyword, OptOut};
use crate::{Bar, DropReason, Incoming, Policy, Timestamp};

/// Whole messages that opt in again, in any case.
const START: [&str; 2] = ["start", "/start"];

/// It holds no text, and outlasts `forget` and retention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
pub(crate) struct Consent {
    #[n(0)]
    blocked: bool,
    #[n(1)]
    opt_out: Option<OptOut>,
    /// When the person wrote the last word that counted. Webhooks overtake one another.
    #[n(2)]
    word_at: Option<Timestamp>,
}

/// What a message asks for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wish {
    Out(OptOut),
    In,
}

impl Consent {
    /// Whether there is something that must never be erased.
    pub fn is_withheld(self) -> bool {
        self.blocked || self.opt_out.is_some()
    }

    pub fn is_blocked(self) -> bool {
        self.blocked
    }

    pub fn is_opted_out(self) -> bool {
        self.opt_out.is_some()
    }

    /// What stands against saying something, `prompted` by the person or a human, or not.
    pub fn bar(self, prompted: bool) -> Option<Bar> {
        match self.opt_out {
            _ if self.blocked => Some(Bar::Blocked),
            Some(OptOut::Unprompted) if prompted => None,
            opt_out => opt_out.map(|_| Bar::OptedOut),
        }
    }

    /// Why no message can be answered, if none can.
    pub fn drops(self) -> Option<DropReason> {
        self.bar(true).map(|bar| if bar == Bar::Blocked { DropReason::Blocked } else { DropReason::OptedOut })
    }

    pub fn set_blocked(&mut self, blocked: bool) {
        self.blocked = blocked;
    }

    pub fn grant(&mut self, wish: Wish) {
        self.opt_out = match wish {
            Wish::Out(extent) => self.opt_out.max(Some(extent)),
            Wish::In => None,
        };
    }

    /// Acts on a message that opts out or in. Says whether the provider has answered it.
    pub fn hear(&mut self, message: &Incoming, now: Timestamp, policy: &Policy) -> bool {
        let barred = self.opt_out == Some(OptOut::Everything);
        let (wish, answered) = match message.keyword {
            Some(Keyword::Stop) => (Some(Wish::Out(OptOut::Everything)), true),
            Some(Keyword::Start) => (Some(Wish::In), true),
            Some(Keyword::Resume) if barred => (Some(Wish::In), true),
            Some(Keyword::Help) => (None, true),
            // One member does not speak for a group, and a gateway of the user's own has its own words.
            _ if message.mentioned.is_some() || message.route.is_none() => (None, false),
            _ => (self.wish_in(&message.text, policy), false),
        };
        let at = message.at.map_or(now, |at| at.min(now));
        if let Some(wish) = wish.filter(|_| self.word_at <= Some(at)) {
            self.word_at = Some(at);
            self.grant(wish);
        }
        answered
    }

    fn wish_in(self, text: &str, policy: &Policy) -> Option<Wish> {
        let plain = |text: &str| text.trim().trim_end_matches(['.', '!']).trim_end().to_lowercase();
        let text = plain(text);
        if policy.opt_out.iter().flat_map(|opt_out| &opt_out.words).any(|word| plain(word) == text) {
            return Some(Wish::Out(OptOut::Unprompted));
        }
        START.contains(&text.as_str()).then_some(Wish::In)
    }

    /// The stricter of a conversation's and its alias's.
    pub fn absorb(&mut self, other: Self) {
        self.blocked |= other.blocked;
        if other.word_at.is_none() || other.word_at >= self.word_at {
            self.opt_out = self.opt_out.max(other.opt_out);
        }
    }
}
