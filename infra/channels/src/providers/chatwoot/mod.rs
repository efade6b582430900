//! Chatwoot, as an agent bot or through an account's webhook.

mod liquid;
mod media;
mod read;
mod send;

use lull_core::ConversationId;
use serde::Deserialize;

use crate::address::{is_digits, parts};
use crate::config::{Secret, Settings, Url};
use crate::inbox::conversation;
use crate::{Channel, Route, Webhook};

const NAME: &str = "chatwoot";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Chatwoot {
    signing_secret: Secret,
    access_token: Option<Secret>,
    api_url: Option<Url>,
    /// Where the installation keeps files, if that is neither its own disk nor a well-known cloud.
    storage_url: Option<Url>,
    /// For an inbox without an agent bot, where no conversation is ever `pending`.
    #[serde(default)]
    answer_open: bool,
    /// The inboxes that are the bot's, since an account's webhook covers them all.
    inboxes: Option<Vec<u64>>,
}

impl Settings for Chatwoot {
    /// There is no default, which would send a self-hosted installation's token elsewhere.
    fn lack(&self) -> Option<&'static str> {
        let lacks_url = self.access_token.is_some() && self.api_url.is_none();
        lacks_url.then_some("sending needs apiUrl, such as https://app.chatwoot.com")
    }
}

impl Channel for Chatwoot {
    fn verify(&self, webhook: &Webhook<'_>) -> bool {
        webhook.fresh_timestamp("x-chatwoot-timestamp").is_some_and(|at| {
            webhook.is_signed("x-chatwoot-signature", "sha256=", &format!("{at}."), &self.signing_secret)
        })
    }

    fn locate(&self, id: &ConversationId) -> Option<(ConversationId, Route)> {
        let [account, number] = parts(id, NAME)?[..] else { return None };
        // Its dashboard shows `#42`.
        let number =
            Some(number.trim_start_matches('#')).filter(|number| is_digits(account) && is_digits(number))?;
        Some((conversation([NAME, account, number])?, Route::new(NAME, account, number)))
    }
}
