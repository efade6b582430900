//! Slack's Events API and Web API.

mod press;
mod read;
mod send;

use serde::Deserialize;

use crate::config::{Secret, Settings, Url};
use crate::{Channel, Webhook};

const NAME: &str = "slack";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Slack {
    signing_secret: Secret,
    bot_token: Option<Secret>,
    api_url: Option<Url>,
    /// The user ids whose replies in a thread are a takeover. Slack itself has no such role.
    #[serde(default)]
    operators: Vec<String>,
}

impl Settings for Slack {}

impl Channel for Slack {
    fn verify(&self, webhook: &Webhook<'_>) -> bool {
        webhook.fresh_timestamp("x-slack-request-timestamp").is_some_and(|at| {
            webhook.is_signed("x-slack-signature", "v0=", &format!("v0:{at}:"), &self.signing_secret)
        })
    }
}
