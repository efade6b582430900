//! Calls to Slack, and what its answers mean.

use std::time::Duration;

use serde_json::{Value, json};

use super::Slack;
use crate::config::Url;
use crate::payload::Field;
use crate::{Call, Objection, Outbound, Route};

const API: &str = "https://slack.com/api";

impl Outbound for Slack {
    /// Slack itself divides what is longer.
    fn text_limit(&self, _: &Route) -> usize {
        4_000
    }

    fn send(&self, route: &Route, text: &str) -> Option<Call> {
        // Or `<!channel>` in an answer would notify everyone.
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let user = route.ephemeral.as_ref().map(|only| &only.user);
        let method = if user.is_some() { "chat.postEphemeral" } else { "chat.postMessage" };
        self.call(
            method,
            json!({ "channel": route.to, "thread_ts": route.thread, "user": user, "text": text }),
        )
    }

    fn objection(&self, answer: &Value) -> Option<Objection> {
        (answer["ok"] == false).then(|| match answer["error"].text().unwrap_or("no reason given") {
            "ratelimited" | "rate_limited" => Objection::Throttled(None),
            error => Objection::Error(format!("{error} (Slack error)")),
        })
    }

    fn show_typing(&self, route: &Route, _: &str) -> Option<(Call, Duration)> {
        Some((self.set_status(route, "processing")?, Duration::from_secs(90)))
    }

    fn hide_typing(&self, route: &Route) -> Option<Call> {
        self.set_status(route, "active")
    }
}

impl Slack {
    fn call(&self, method: &str, body: Value) -> Option<Call> {
        let url = format!("{}/{method}", Url::base(self.api_url.as_ref(), API));
        Some(Call::json(url, body).bearer(self.bot_token.as_ref()?))
    }

    fn set_status(&self, route: &Route, status: &str) -> Option<Call> {
        let body = json!({ "channel_id": route.to, "thread_ts": route.thread.as_ref()?, "status": status });
        self.call("agents.sessions.setStatus", body)
    }
}
