//! Calls to Slack, and what its answers mean.

use std::time::Duration;

use lull_core::{Content, Format};
use serde_json::{Value, json};

use super::{Slack, blocks};
use crate::config::Url;
use crate::payload::Field;
use crate::{Bubble, Call, Layout, Objection, Outbound, Route};

pub(super) const API: &str = "https://slack.com/api";

impl Outbound for Slack {
    fn layout(&self, _: &Route, part: &Content) -> Result<Layout, &'static str> {
        Ok(blocks::layout(part))
    }

    fn send(&self, route: &Route, bubble: &Bubble<'_>) -> Option<Call> {
        let user = route.ephemeral.as_ref().map(|only| &only.user);
        let body = json!({
            "channel": route.to,
            "thread_ts": route.thread,
            "user": user,
            // Beside blocks, it is what a notification shows.
            "text": Some(&bubble.words.text).filter(|text| !text.is_empty()),
            "mrkdwn": (bubble.format == Format::Plain).then_some(false),
            "blocks": blocks::blocks(bubble),
        });
        self.call(if user.is_some() { "chat.postEphemeral" } else { "chat.postMessage" }, body)
    }

    fn objection(&self, answer: &Value) -> Option<Objection> {
        let error = answer["error"].text().unwrap_or("no reason given");
        let words = format!("{error} (Slack error)");
        (answer["ok"] == false).then_some(match error {
            "ratelimited" | "rate_limited" | "service_unavailable" => Objection::Passing(words, None),
            // The request arrived cut short, or the workspace is being moved.
            "request_timeout" | "team_added_to_org" | "org_login_required" => Objection::Passing(words, None),
            "internal_error" | "fatal_error" => Objection::Broken(words),
            _ => Objection::Error(words),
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
