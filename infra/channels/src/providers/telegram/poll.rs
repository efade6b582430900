//! `getUpdates`, for a bot that has no public URL.

use std::time::Duration;

use http::StatusCode;
use serde_json::{Value, json};

use super::{API, Telegram};
use crate::config::Url;
use crate::payload::{self, Field};
use crate::{Call, Inbound, Polled, Rebuff, Update};

impl Polled for Telegram {
    fn ask(&self, from: Option<i64>, wait: Duration) -> Call {
        // An empty list means the usual kinds. With none, another program's old choice would hold.
        self.method("getUpdates", json!({ "offset": from, "timeout": wait.as_secs(), "allowed_updates": [] }))
    }

    fn updates(&self, answer: &http::Response<Vec<u8>>) -> Result<Vec<Update>, Rebuff> {
        let body = payload::parse(answer.body()).unwrap_or_default();
        match body["result"].as_array() {
            Some(updates) => Ok(updates.iter().filter_map(|update| self.update(update)).collect()),
            None => Err(Rebuff {
                error: explain(answer.status(), body["description"].text().unwrap_or("no reason given")),
                wait: body["parameters"]["retry_after"].as_u64().map(Duration::from_secs),
            }),
        }
    }
}

impl Telegram {
    fn update(&self, update: &Value) -> Option<Update> {
        let press = update["callback_query"]["id"].id();
        Some(Update {
            number: update["update_id"].as_i64()?,
            inbox: self.read(update.to_string().as_bytes()),
            response: press.map(|id| self.method("answerCallbackQuery", json!({ "callback_query_id": id }))),
        })
    }

    /// Settings that poll always have a token.
    fn method(&self, name: &str, body: Value) -> Call {
        let (bot, key) = self.token_parts().unwrap_or_default();
        let url = format!("{}/bot{bot}:{key}/{name}", Url::base(self.api_url.as_ref(), API));
        Call::json(url, body).concealing(key)
    }
}

fn explain(status: StatusCode, description: &str) -> String {
    match status {
        // lull leaves the webhook alone, since it may be a live service's.
        StatusCode::CONFLICT if description.contains("ebhook") => {
            "this bot has a webhook, so Telegram does not let it poll; use another bot, or if nothing needs \
             that webhook, remove it with Telegram's deleteWebhook"
                .into()
        }
        StatusCode::CONFLICT => {
            "another program polls with this botToken, and takes some of the messages; stop one of the two"
                .into()
        }
        StatusCode::UNAUTHORIZED | StatusCode::NOT_FOUND => {
            "Telegram does not know this botToken; copy it from BotFather again".into()
        }
        _ => format!("Telegram answered {status}: {description}"),
    }
}
