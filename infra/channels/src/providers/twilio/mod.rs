//! Twilio Programmable Messaging: SMS, MMS, RCS and WhatsApp.

mod read;
mod send;

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::Hmac;
use serde::Deserialize;
use sha1::Sha1;

use crate::config::{Secret, Settings, Url};
use crate::webhook::signs;
use crate::{Channel, Webhook};

const NAME: &str = "twilio";
const WHATSAPP: &str = "whatsapp:";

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
}

/// The URL as Twilio may have signed it: without its fragment, and with or without a port.
fn spellings(url: &str) -> Option<[String; 2]> {
    let url: http::Uri = url.parse().ok()?;
    let (scheme, host, path) = (url.scheme_str()?, url.host()?, url.path_and_query()?);
    let port = url.port_u16().unwrap_or(if scheme == "https" { 443 } else { 80 });
    Some([format!("{scheme}://{host}{path}"), format!("{scheme}://{host}:{port}{path}")])
}
