//! Calls to WhatsApp, and what its answers mean.

use std::time::Duration;

use lull_core::Content;
use lull_core::host::OptOut;
use serde_json::{Value, json};

use super::{UNSUPPORTED, WhatsApp, bubble};
use crate::call::{WINDOW_CLOSED, segment};
use crate::config::Url;
use crate::payload::Field;
use crate::{Bubble, Call, Layout, Objection, Outbound, Route};

pub(super) const API: &str = "https://graph.facebook.com/v26.0";
const LIST_LABEL: &str = "Choose";

impl Outbound for WhatsApp {
    fn layout(&self, route: &Route, part: &Content) -> Result<Layout, &'static str> {
        bubble::layout(route, part)
    }

    fn send(&self, route: &Route, bubble: &Bubble<'_>) -> Option<Call> {
        let is_user_id = !route.group && route.to.contains('.');
        let (kind, content) = bubble::content(bubble, self.list_label.as_deref().unwrap_or(LIST_LABEL));
        let body = json!({
            "messaging_product": "whatsapp",
            "recipient_type": if route.group { "group" } else { "individual" },
            (if is_user_id { "recipient" } else { "to" }): route.to,
            "context": bubble.quote.map(|id| json!({ "message_id": id.trim_end_matches(UNSUPPORTED) })),
            "type": kind,
            kind: content,
        });
        self.call(route, body)
    }

    /// Its codes say more than its statuses: a rate limit is a 400, and planned downtime a 500.
    fn objection(&self, answer: &Value) -> Option<Objection> {
        let error = answer.get("error")?;
        let words = describe(error);
        Some(match error["code"].as_u64() {
            Some(4 | 80_007 | 130_429) => Objection::Passing(words, None),
            // The limit for one person is a message in six seconds.
            Some(131_056) => Objection::Passing(words, Some(Duration::from_secs(6))),
            // The service is down, overloaded or under maintenance.
            Some(2 | 131_016 | 131_057 | 133_004) => Objection::Passing(words, None),
            // They have stopped marketing messages.
            Some(131_050) => Objection::Unwanted(words, OptOut::Unprompted),
            _ => Objection::Error(words),
        })
    }

    fn message_id(&self, answer: &Value) -> Option<String> {
        answer["messages"][0]["id"].id()
    }

    fn awaits_status(&self, _: &Value) -> bool {
        true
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
