//! Calls to Telegram, and what its answers mean.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::{API, Telegram};
use crate::config::Url;
use crate::payload::Field;
use crate::{Call, Objection, Outbound, Prompt, Route};

/// How long an ephemeral message can be replied to. After that, only a group's administrator may answer.
const EPHEMERAL_REPLY: Duration = Duration::from_secs(15);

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
        // A channel's direct messages have no indicator, and a group's would give an ephemeral command away.
        let is_shown = route.direct_topic.is_none() && route.ephemeral.is_none();
        is_shown.then_some((self.call("sendChatAction", route, "action", "typing")?, Duration::from_secs(4)))
    }
}

impl Telegram {
    fn call(&self, method: &str, route: &Route, field: &str, value: &str) -> Option<Call> {
        let (bot, key) = self.token_parts()?;
        let number = |id: &str| id.parse::<i64>().ok();
        let mut body = json!({
            "chat_id": number(&route.to),
            "message_thread_id": route.thread.as_deref().and_then(number),
            "direct_messages_topic_id": route.direct_topic.as_deref().and_then(number),
            "business_connection_id": Some(&route.from).filter(|id| !id.is_empty()),
            field: value,
        });
        if let Some(ephemeral) = &route.ephemeral {
            let mut parameters = json!({ "receiver_user_id": number(&ephemeral.user) });
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            match &ephemeral.prompt {
                Some(Prompt::Press { id }) => parameters["callback_query_id"] = json!(id),
                Some(Prompt::Message { id, at }) if now < Duration::from_millis(at.0) + EPHEMERAL_REPLY => {
                    body["reply_parameters"] = json!({ "ephemeral_message_id": id });
                }
                _ => {}
            }
            body["ephemeral_message_parameters"] = parameters;
        }
        let url = format!("{}/bot{bot}:{key}/{method}", Url::base(self.api_url.as_ref(), API));
        Some(Call::json(url, body).concealing(key))
    }
}
