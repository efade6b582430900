//! Calls to Telegram, and what its answers mean.

use std::time::Duration;

use serde_json::{Value, json};

use super::Telegram;
use crate::config::Url;
use crate::payload::Field;
use crate::{Call, Objection, Outbound, Route};

const API: &str = "https://api.telegram.org";

impl Outbound for Telegram {
    fn text_limit(&self, _: &Route) -> usize {
        4_096
    }

    fn send(&self, route: &Route, text: &str) -> Option<Call> {
        self.call("sendMessage", route, "text", text)
    }

    fn objection(&self, answer: &Value) -> Option<Objection> {
        (answer["ok"] == false).then(|| match answer["parameters"]["retry_after"].as_u64() {
            Some(seconds) => Objection::Throttled(Some(Duration::from_secs(seconds))),
            None => {
                let reason = answer["description"].text().unwrap_or("no reason given");
                Objection::Error(format!("{reason} (Telegram error {})", answer["error_code"]))
            }
        })
    }

    fn show_typing(&self, route: &Route, _: &str) -> Option<(Call, Duration)> {
        Some((self.call("sendChatAction", route, "action", "typing")?, Duration::from_secs(4)))
    }
}

impl Telegram {
    fn call(&self, method: &str, route: &Route, field: &str, value: &str) -> Option<Call> {
        let (bot, key) = self.token_parts()?;
        let number = |id: &str| id.parse::<i64>().ok();
        let body = json!({
            "chat_id": number(&route.to),
            "message_thread_id": route.thread.as_deref().and_then(number),
            "business_connection_id": Some(&route.from).filter(|id| !id.is_empty()),
            field: value,
        });
        let url = format!("{}/bot{bot}:{key}/{method}", Url::base(self.api_url.as_ref(), API));
        Some(Call::json(url, body).concealing(key))
    }
}
