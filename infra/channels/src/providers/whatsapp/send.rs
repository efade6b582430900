//! Calls to WhatsApp, and what its answers mean.

use std::time::Duration;

use serde_json::{Value, json};

use super::{UNSUPPORTED, WhatsApp};
use crate::call::{WINDOW_CLOSED, segment};
use crate::config::Url;
use crate::payload::Field;
use crate::{Call, Objection, Outbound, Route};

const API: &str = "https://graph.facebook.com/v26.0";

impl Outbound for WhatsApp {
    fn text_limit(&self, _: &Route) -> usize {
        4_096
    }

    fn send(&self, route: &Route, text: &str) -> Option<Call> {
        let kind = if route.group { "group" } else { "individual" };
        let is_user_id = !route.group && route.to.contains('.');
        let body = json!({
            "messaging_product": "whatsapp",
            "recipient_type": kind,
            (if is_user_id { "recipient" } else { "to" }): route.to,
            "type": "text",
            "text": { "body": text },
        });
        self.call(route, body)
    }

    fn objection(&self, answer: &Value) -> Option<Objection> {
        let error = answer.get("error")?;
        Some(match error["code"].as_u64() {
            // Meta reports its rate limits with status 400.
            Some(4 | 80_007 | 130_429) => Objection::Throttled(None),
            Some(131_056) => Objection::Throttled(Some(Duration::from_secs(6))),
            _ => Objection::Error(describe(error)),
        })
    }

    fn receipt(&self, answer: &Value) -> Option<(String, bool)> {
        Some((answer["messages"][0]["id"].id()?, true))
    }

    fn show_typing(&self, route: &Route, message_id: &str) -> Option<(Call, Duration)> {
        let body = json!({
            "messaging_product": "whatsapp",
            "status": "read",
            "message_id": message_id.trim_end_matches(UNSUPPORTED),
            "typing_indicator": { "type": "text" },
        });
        Some((self.call(route, body)?, Duration::from_secs(20)))
    }
}

impl WhatsApp {
    fn call(&self, route: &Route, body: Value) -> Option<Call> {
        let url = format!("{}/{}/messages", Url::base(self.api_url.as_ref(), API), segment(&route.from));
        Some(Call::json(url, body).bearer(self.access_token.as_ref()?))
    }
}

pub(super) fn describe(error: &Value) -> String {
    let places = [&error["error_data"]["details"], &error["message"], &error["title"]];
    let reason = match error["code"].as_u64() {
        Some(131_047) => WINDOW_CLOSED,
        _ => places.into_iter().find_map(Field::text).unwrap_or("no reason given"),
    };
    format!("{reason} (WhatsApp error {})", error["code"])
}
