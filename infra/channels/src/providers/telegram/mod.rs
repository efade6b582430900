//! The Telegram Bot API.

mod chat;
mod content;
mod read;
mod send;

use serde::Deserialize;

use crate::config::{Secret, Settings, Url};
use crate::{Channel, Webhook};

const NAME: &str = "telegram";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Telegram {
    secret_token: Secret,
    bot_token: Option<Secret>,
    api_url: Option<Url>,
}

impl Settings for Telegram {
    fn lack(&self) -> Option<&'static str> {
        let malformed = self.bot_token.is_some() && self.token_parts().is_none();
        malformed.then_some("botToken must be as BotFather gave it: digits, a colon, then the key")
    }
}

impl Channel for Telegram {
    fn verify(&self, webhook: &Webhook<'_>) -> bool {
        webhook.carries("x-telegram-bot-api-secret-token", &self.secret_token)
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
