//! Calls to Chatwoot, and what its answers mean.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Chatwoot, liquid};
use crate::call::segment;
use crate::config::Url;
use crate::payload::Field;
use crate::{Call, Objection, Outbound, Route};

impl Outbound for Chatwoot {
    fn text_limit(&self, route: &Route) -> usize {
        route.limit.unwrap_or(150_000)
    }

    fn send(&self, route: &Route, text: &str) -> Option<Call> {
        let content = liquid::escape(text);
        self.call(
            route,
            "messages",
            json!({ "content": content, "message_type": "outgoing", "private": false }),
        )
    }

    fn objection(&self, answer: &Value) -> Option<Objection> {
        let reason = answer["error"].text().or(answer["errors"][0].text())?;
        Some(Objection::Error(format!("{reason} (Chatwoot error)")))
    }

    /// Its webhooks tell of a failure, but not of a delivery.
    fn receipt(&self, answer: &Value) -> Option<(String, bool)> {
        Some((answer["id"].id()?, false))
    }

    fn show_typing(&self, route: &Route, _: &str) -> Option<(Call, Duration)> {
        Some((self.typing(route, "on")?, Duration::from_secs(20)))
    }

    fn hide_typing(&self, route: &Route) -> Option<Call> {
        self.typing(route, "off")
    }
}

impl Chatwoot {
    fn call(&self, route: &Route, action: &str, body: Value) -> Option<Call> {
        let (api, token) =
            (Url::base(Some(self.api_url.as_ref()?), ""), self.access_token.as_ref()?.expose());
        let (account, conversation) = (segment(&route.from), segment(&route.to));
        let url = format!("{api}/api/v1/accounts/{account}/conversations/{conversation}/{action}");
        // The documented name has underscores, which proxies often drop. Rails reads both alike.
        Some(Call::json(url, body).header("api-access-token", "", token))
    }

    fn typing(&self, route: &Route, status: &str) -> Option<Call> {
        self.call(route, "toggle_typing_status", json!({ "typing_status": status }))
    }
}
