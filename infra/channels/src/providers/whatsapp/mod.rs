//! The WhatsApp Cloud API.
//!
//! Meta names a person by a business-scoped user id, and adds the phone number only when it may. So the
//! user id names the conversation, and the number is its alias.

mod bubble;
mod media;
mod read;
mod send;

use std::collections::HashMap;

use lull_core::ConversationId;
use serde::Deserialize;

use crate::address::{is_digits, is_opaque, is_user_id, parts, phone};
use crate::config::{AutomaticReplies, Secret, Settings, Url};
use crate::inbox::conversation;
use crate::markup::units;
use crate::{Channel, Route, Webhook};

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
    /// On the button that opens a list of choices.
    list_label: Option<String>,
}

impl Settings for WhatsApp {
    fn lack(&self) -> Option<&'static str> {
        let label = self.list_label.as_deref()?;
        (label.trim().is_empty() || units(label) > 20).then_some("listLabel must have 1 to 20 characters")
    }
}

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

    fn locate(&self, id: &ConversationId) -> Option<(ConversationId, Route)> {
        let [line, name] = parts(id, NAME)?[..] else { return None };
        // Meta's own form has no plus, however short the number.
        let number = phone(name).or_else(|| is_digits(name).then(|| phone(&format!("+{name}")))?);
        let group = number.is_none() && !is_user_id(name);
        let to = number.or_else(|| is_opaque(name).then(|| name.to_owned())).filter(|_| is_digits(line))?;
        Some((conversation([NAME, line, &to])?, Route { group, ..Route::new(NAME, line, &to) }))
    }
}
