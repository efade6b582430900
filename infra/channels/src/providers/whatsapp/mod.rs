//! The WhatsApp Cloud API.
//!
//! Meta names a person by a business-scoped user id, and adds the phone number only when it may. So the
//! user id names the conversation, and the number is its alias.

mod read;
mod send;

use std::collections::HashMap;

use serde::Deserialize;

use crate::config::{AutomaticReplies, Secret, Settings, Url};
use crate::{Channel, Webhook};

const NAME: &str = "whatsapp";
/// Added to a placeholder's id, since the readable message may follow under the same one.
const UNSUPPORTED: &str = ":unsupported";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct WhatsApp {
    app_secret: Secret,
    verify_token: Option<Secret>,
    access_token: Option<Secret>,
    api_url: Option<Url>,
    #[serde(default)]
    automatic_replies: AutomaticReplies,
}

impl Settings for WhatsApp {}

impl Channel for WhatsApp {
    fn verify(&self, webhook: &Webhook<'_>) -> bool {
        webhook.is_signed("x-hub-signature-256", "sha256=", "", &self.app_secret)
    }

    fn handshake(&self, query: &str) -> Option<String> {
        let query: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
        let authentic = self.verify_token.as_ref()?.matches(query.get("hub.verify_token")?);
        let challenge = query.get("hub.challenge")?;
        (authentic && query.get("hub.mode")? == "subscribe").then(|| challenge.to_string())
    }
}
