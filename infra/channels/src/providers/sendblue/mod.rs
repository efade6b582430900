//! Sendblue: iMessage, RCS and SMS on one line.

mod media;
mod read;
mod send;

use lull_core::ConversationId;
use serde::Deserialize;

use crate::address::{e164, is_opaque, parts};
use crate::config::{AutomaticReplies, Secret, Settings, Url};
use crate::inbox::conversation;
use crate::{Channel, Route, Webhook};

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
    /// What a group calls the bot. A mention arrives as plain words.
    #[serde(default)]
    names: Vec<String>,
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

    fn locate(&self, id: &ConversationId) -> Option<(ConversationId, Route)> {
        let [line, name] = parts(id, NAME)?[..] else { return None };
        let (line, number) = (e164(line)?, e164(name));
        // An iMessage contact may be an email address.
        let group = number.is_none() && !name.contains('@');
        let to = number.or_else(|| is_opaque(name).then(|| name.to_owned()))?;
        Some((conversation([NAME, &line, &to])?, Route { group, ..Route::new(NAME, &line, &to) }))
    }
}
