//! Calls to Chatwoot, and what its answers mean.

use std::time::Duration;

use lull_core::{Choice, Content, Template};
use serde_json::{Value, json};

use super::{Chatwoot, liquid};
use crate::call::segment;
use crate::config::Url;
use crate::markup::Dialect;
use crate::parts::{labels_fit, variables};
use crate::payload::Field;
use crate::{Bubble, Buttons, Call, Layout, Objection, Outbound, Route};

const WIDGET: &str = "WebWidget";
const WHATSAPP: &str = "Whatsapp";

impl Outbound for Chatwoot {
    /// It takes a file only as bytes. A conversation that lull knows by its id alone has no network.
    fn layout(&self, route: &Route, part: &Content) -> Result<Layout, &'static str> {
        let (text, choices) = (route.limit.unwrap_or(150_000), &part.extras.choices);
        let network = route.network.as_deref();
        let templates = network.is_none_or(|network| network == WHATSAPP);
        match part.extras.template.as_ref().filter(|_| templates) {
            Some(Template { language: None, .. }) => {
                return Err("Chatwoot needs template.language, such as en_US");
            }
            Some(_) if part.text.trim().is_empty() => {
                return Err("Chatwoot needs a text beside a template, to show in the conversation");
            }
            _ => {}
        }
        // It passes choices on unchecked, and on most networks drops them.
        let buttons = match network {
            Some(WIDGET) => Some(text),
            Some(WHATSAPP) => {
                labels_fit(choices, 10, if choices.len() <= 3 { 20 } else { 24 }).then_some(1_024)
            }
            Some("Telegram") => (labels_fit(choices, 100, 64)
                && choices.iter().all(|choice| choice.label.len() <= 64))
            .then_some(text),
            _ => None,
        };
        let buttons = buttons.map(|text| Buttons { text, on_media: false });
        Ok(Layout { buttons, quotes: true, templates, ..Layout::text(Dialect::Markdown, text) })
    }

    fn send(&self, route: &Route, bubble: &Bubble<'_>) -> Option<Call> {
        // Only the widget sends a value back. Elsewhere a press comes as a text, which must then be the label.
        // Items are not rendered as Liquid, so an escape in one would show.
        let is_widget = route.network.as_deref() == Some(WIDGET);
        let item = |Choice { id, label }: &Choice| json!({ "title": label, "value": if is_widget { id } else { label } });
        let items = (!bubble.choices.is_empty()).then(|| bubble.choices.iter().map(item).collect::<Value>());
        let quote = bubble.quote.and_then(|id| id.parse::<u64>().ok());
        let body = json!({
            "content": liquid::escape(&bubble.words.text),
            "message_type": "outgoing",
            "private": false,
            "content_type": items.is_some().then_some("input_select"),
            "content_attributes": (items.is_some() || quote.is_some()).then(|| json!({ "items": items, "in_reply_to": quote })),
            "template_params": bubble.template.map(template),
        });
        self.call(route, "messages", body)
    }

    fn objection(&self, answer: &Value) -> Option<Objection> {
        let reason = answer["error"].text().or(answer["errors"][0].text())?;
        Some(Objection::Error(format!("{reason} (Chatwoot error)")))
    }

    /// Its webhooks tell of a failure, but not of a delivery.
    fn message_id(&self, answer: &Value) -> Option<String> {
        answer["id"].id()
    }

    /// Staff do not see a conversation while it is `pending`.
    fn hand_off(&self, route: &Route) -> Option<Call> {
        self.call(route, "toggle_status", json!({ "status": "open" }))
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

fn template(template: &Template) -> Value {
    let body: Value =
        variables(template).into_iter().map(|(name, value)| (name, liquid::escape_value(value))).collect();
    json!({ "name": template.name, "language": template.language, "processed_params": { "body": body } })
}
