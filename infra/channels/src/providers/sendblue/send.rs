//! Calls to Sendblue, and what its answers mean.

use std::time::Duration;

use serde_json::{Value, json};

use super::Sendblue;
use crate::config::Url;
use crate::payload::Field;
use crate::{Call, Objection, Outbound, Route};

const API: &str = "https://api.sendblue.co";

impl Outbound for Sendblue {
    fn text_limit(&self, _: &Route) -> usize {
        18_995
    }

    fn send(&self, route: &Route, text: &str) -> Option<Call> {
        let (path, to) =
            if route.group { ("send-group-message", "group_id") } else { ("send-message", "number") };
        self.call(path, json!({ "from_number": route.from, to: route.to, "content": text }))
    }

    fn objection(&self, answer: &Value) -> Option<Objection> {
        // The account's rate limit, and the server's. Neither has a status of its own.
        if matches!(answer["error_code"].id().as_deref(), Some("4001" | "5003")) {
            return Some(Objection::Throttled(None));
        }
        has_failed(answer).then(|| Objection::Error(describe(answer)))
    }

    fn receipt(&self, answer: &Value) -> Option<(String, bool)> {
        let awaits_status = !has_arrived(answer);
        Some((answer["message_handle"].id()?, awaits_status))
    }

    fn show_typing(&self, route: &Route, _: &str) -> Option<(Call, Duration)> {
        Some((self.typing(route, "start")?, Duration::from_secs(25)))
    }

    fn hide_typing(&self, route: &Route) -> Option<Call> {
        self.typing(route, "stop")
    }
}

impl Sendblue {
    fn call(&self, path: &str, body: Value) -> Option<Call> {
        let call = Call::json(format!("{}/api/{path}", Url::base(self.api_url.as_ref(), API)), body);
        let call = call.header("sb-api-key-id", "", self.api_key.as_ref()?.expose());
        Some(call.header("sb-api-secret-key", "", self.api_secret.as_ref()?.expose()))
    }

    fn typing(&self, route: &Route, state: &str) -> Option<Call> {
        let body = json!({ "from_number": route.from, "number": route.to, "state": state });
        self.call("send-typing-indicator", body).filter(|_| !route.group)
    }
}

/// iMessages can overtake each other until they are delivered, while SMS may never report that.
pub(super) fn has_arrived(message: &Value) -> bool {
    match message["status"].as_str() {
        Some("SENT") => message["service"] == "SMS" || message["was_downgraded"] == true,
        status => matches!(status, Some("DELIVERED" | "READ")),
    }
}

pub(super) fn has_failed(message: &Value) -> bool {
    matches!(message["status"].as_str(), Some("ERROR" | "DECLINED"))
}

pub(super) fn describe(message: &Value) -> String {
    let reason = message["error_message"].text().or(message["message"].text()).unwrap_or("no reason given");
    let code = message["error_key"].id().or_else(|| message["error_code"].id());
    format!("{reason} (Sendblue error{})", code.map_or_else(String::new, |code| format!(" {code}")))
}
