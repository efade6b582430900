//! Twilio Programmable Messaging: SMS, MMS, RCS and WhatsApp.

mod keyword;
mod media;
mod read;
mod send;

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::Hmac;
use lull_core::ConversationId;
use serde::Deserialize;
use sha1::Sha1;

use crate::address::{e164, is_digits, is_opaque, is_user_id, parts};
use crate::config::{Secret, Settings, Url};
use crate::inbox::conversation;
use crate::webhook::signs;
use crate::{Channel, Route, Webhook};

const NAME: &str = "twilio";
const WHATSAPP: &str = "whatsapp:";
/// The networks other than SMS, which Twilio names before an address.
const NETWORKS: [&str; 3] = ["whatsapp", "rcs", "messenger"];
const SHORT_CODE_DIGITS: usize = 8;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Twilio {
    auth_token: Secret,
    /// Twilio signs the URL that it called, which gateways rewrite on the way.
    public_url: Url,
    account_sid: Option<Secret>,
    api_url: Option<Url>,
}

impl Settings for Twilio {}

impl Channel for Twilio {
    fn verify(&self, webhook: &Webhook<'_>) -> bool {
        let signature = webhook.header("x-twilio-signature").and_then(|value| STANDARD.decode(value).ok());
        let Some(signature) = signature else { return false };
        let fields: BTreeSet<_> = form_urlencoded::parse(webhook.body).collect();
        let fields: String = fields.iter().flat_map(|(name, value)| [&**name, &**value]).collect();
        let signed = |url: &String| {
            signs::<Hmac<Sha1>>(&self.auth_token, &[url.as_bytes(), fields.as_bytes()], &signature)
        };
        spellings(self.public_url.as_str()).iter().flatten().any(signed)
    }

    fn locate(&self, id: &ConversationId) -> Option<(ConversationId, Route)> {
        let (network, line, person) = match parts(id, NAME)?[..] {
            [line, person] => (None, line, person),
            [network, line, person] if NETWORKS.contains(&network) => (Some(network), line, person),
            [network, line, again, person] if NETWORKS.contains(&network) && again == network => {
                (Some(network), line, person)
            }
            _ => return None,
        };
        // Besides numbers there are short codes, senders' names and Messenger's ids.
        let is_messenger = network == Some("messenger");
        let line = e164(line).filter(|_| !is_messenger).or_else(|| {
            let is_code = is_digits(line) && (is_messenger || line.len() <= SHORT_CODE_DIGITS);
            (is_code || is_opaque(line)).then(|| line.to_owned())
        })?;
        let person = match network {
            Some("messenger") => is_digits(person).then(|| person.to_owned()),
            Some("whatsapp") if is_user_id(person) => Some(person.to_owned()),
            _ => e164(person),
        }?;
        let on_network = |name: String| network.map_or(name.clone(), |network| format!("{network}:{name}"));
        let (line, person) = (on_network(line), on_network(person));
        Some((conversation([NAME, &line, &person])?, Route::new(NAME, &line, &person)))
    }
}

/// The URL as Twilio may have signed it: without its fragment, and with or without a port.
fn spellings(url: &str) -> Option<[String; 2]> {
    let url: http::Uri = url.parse().ok()?;
    let (scheme, host, path) = (url.scheme_str()?, url.host()?, url.path_and_query()?);
    let port = url.port_u16().unwrap_or(if scheme == "https" { 443 } else { 80 });
    Some([format!("{scheme}://{host}{path}"), format!("{scheme}://{host}:{port}{path}")])
}
