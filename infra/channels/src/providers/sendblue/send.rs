//! Calls to Sendblue, and what its answers mean.

use std::time::Duration;

use lull_core::Content;
use lull_core::host::OptOut;
use serde_json::{Value, json};

use super::Sendblue;
use crate::config::Url;
use crate::markup::Dialect;
use crate::parts::extension;
use crate::payload::Field;
use crate::{Bubble, Call, Layout, Objection, Outbound, Route};

pub(super) const API: &str = "https://api.sendblue.co";
const TEXT: usize = 18_995;

impl Outbound for Sendblue {
    fn layout(&self, _: &Route, part: &Content) -> Result<Layout, &'static str> {
        // It tells a file's type by the end of its address.
        let name = part.extras.media.as_ref().and_then(|media| media.url.splitn(4, '/').nth(3));
        let caption = name.and_then(extension).map(|_| TEXT);
        Ok(Layout { caption, quotes: true, ..Layout::text(Dialect::Plain, TEXT) })
    }

    fn send(&self, route: &Route, bubble: &Bubble<'_>) -> Option<Call> {
        let (path, to) =
            if route.group { ("send-group-message", "group_id") } else { ("send-message", "number") };
        let body = json!({
            "from_number": route.from,
            to: route.to,
            // The call for a group requires it.
            "content": Some(&bubble.words.text).filter(|text| !text.is_empty() || route.group),
            "media_url": bubble.media.map(|media| &media.url),
            "reply_to": bubble.quote.map(|handle| json!({ "message_handle": handle })),
        });
        self.call(path, body)
    }

    fn objection(&self, answer: &Value) -> Option<Objection> {
        let words = describe(answer);
        Some(match answer["error_code"].id().as_deref() {
            // The rate limits of a line, the account and the server. None has a status of its own.
            Some("429" | "4001" | "5003") => Objection::Passing(words, None),
            _ if !has_failed(answer) => return None,
            _ if answer["error_key"] == "OPTED_OUT" || answer["opted_out"] == true => {
                Objection::Unwanted(words, OptOut::Everything)
            }
            // An internal error, or a status that it could not find out.
            Some("5000" | "10002") => Objection::Broken(words),
            _ => Objection::Error(words),
        })
    }

    fn message_id(&self, answer: &Value) -> Option<String> {
        answer["message_handle"].id()
    }

    fn awaits_status(&self, answer: &Value) -> bool {
        !has_arrived(answer)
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
