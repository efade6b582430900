//! Calls to Twilio, and what its answers mean.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::{Twilio, WHATSAPP};
use crate::call::{WINDOW_CLOSED, segment};
use crate::config::Url;
use crate::payload::Field;
use crate::{Call, Objection, Outbound, Route};

const API: &str = "https://api.twilio.com";
const TYPING_API: &str = "https://messaging.twilio.com";

impl Outbound for Twilio {
    fn text_limit(&self, _: &Route) -> usize {
        1_600
    }

    fn send(&self, route: &Route, text: &str) -> Option<Call> {
        let (api, account) = (Url::base(self.api_url.as_ref(), API), self.account_sid.as_ref()?.expose());
        let url = format!("{api}/2010-04-01/Accounts/{}/Messages.json", segment(account));
        let callback = self.public_url.as_str();
        self.call(
            url,
            &[("To", &route.to), ("From", &route.from), ("Body", text), ("StatusCallback", callback)],
        )
    }

    fn objection(&self, answer: &Value) -> Option<Objection> {
        let code = answer["code"].id().or_else(|| answer["error_code"].id())?;
        Some(Objection::Error(describe(&code, answer["message"].text().or(answer["error_message"].text()))))
    }

    fn receipt(&self, answer: &Value) -> Option<(String, bool)> {
        Some((answer["sid"].id()?, true))
    }

    fn show_typing(&self, route: &Route, message_id: &str) -> Option<(Call, Duration)> {
        let url = format!("{}/v2/Indicators/Typing.json", Url::base(self.api_url.as_ref(), TYPING_API));
        let call = self.call(url, &[("channel", "whatsapp"), ("messageId", message_id)])?;
        route.to.starts_with(WHATSAPP).then_some((call, Duration::from_secs(20)))
    }
}

impl Twilio {
    fn call(&self, url: String, fields: &[(&str, &str)]) -> Option<Call> {
        let (account, token) = (self.account_sid.as_ref()?.expose(), self.auth_token.expose());
        let basic = STANDARD.encode(format!("{account}:{token}"));
        Some(Call::form(url, fields).header("authorization", "Basic ", &basic).concealing(token))
    }
}

pub(super) fn describe(code: &str, reason: Option<&str>) -> String {
    let reason =
        if code == "63016" { WINDOW_CLOSED } else { reason.unwrap_or("the message was not delivered") };
    format!("{reason} (Twilio error {code})")
}
