//! The Telegram Bot API.

mod chat;
mod content;
mod media;
mod mention;
mod poll;
mod read;
mod send;

use lull_core::ConversationId;
use serde::Deserialize;

use crate::config::{Secret, Settings, Url};
use crate::{Channel, Polled, Route, Webhook};

const NAME: &str = "telegram";
const API: &str = "https://api.telegram.org";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Telegram {
    /// Only a bot that polls is without one.
    secret_token: Option<Secret>,
    bot_token: Option<Secret>,
    api_url: Option<Url>,
    #[serde(default)]
    poll: bool,
    /// What groups call the bot. No update tells.
    username: Option<String>,
}

impl Settings for Telegram {
    fn lack(&self) -> Option<&'static str> {
        let malformed = self.bot_token.is_some() && self.token_parts().is_none();
        malformed.then_some("botToken must be as BotFather gave it: digits, a colon, then the key")
    }
}

impl Channel for Telegram {
    fn verify(&self, webhook: &Webhook<'_>) -> bool {
        self.secret_token
            .as_ref()
            .is_some_and(|secret| webhook.carries("x-telegram-bot-api-secret-token", secret))
    }

    fn polled(&self) -> Option<&dyn Polled> {
        self.poll.then_some(self)
    }

    fn locate(&self, id: &ConversationId) -> Option<(ConversationId, Route)> {
        let route = self.route(id)?;
        Some((self.conversation(&route)?, route))
    }
}

impl Telegram {
    fn bot_id(&self) -> &str {
        self.token_parts().map_or("bot", |(id, _)| id)
    }

    /// The bot's id, which is public, and its key.
    fn token_parts(&self) -> Option<(&str, &str)> {
        let parts = self.bot_token.as_ref()?.expose().split_once(':');
        parts.filter(|(id, key)| id.parse::<u64>().is_ok() && !key.is_empty())
    }
}
