//! Sendblue: iMessage, RCS and SMS on one line.

mod read;
mod send;

use serde::Deserialize;

use crate::config::{AutomaticReplies, Secret, Settings, Url};
use crate::{Channel, Webhook};

const NAME: &str = "sendblue";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Sendblue {
    signing_secret: Secret,
    api_key: Option<Secret>,
    api_secret: Option<Secret>,
    api_url: Option<Url>,
    #[serde(default)]
    automatic_replies: AutomaticReplies,
}

impl Settings for Sendblue {
    fn lack(&self) -> Option<&'static str> {
        (self.api_key.is_some() != self.api_secret.is_some())
            .then_some("sending needs both apiKey and apiSecret")
    }
}

impl Channel for Sendblue {
    fn verify(&self, webhook: &Webhook<'_>) -> bool {
        webhook.carries("sb-signing-secret", &self.signing_secret)
    }
}
