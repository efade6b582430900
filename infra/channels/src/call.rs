//! A request to a provider's API, and what its answer means.

use std::fmt::Display;
use std::time::{Duration, SystemTime};

use http::StatusCode;
use lull_core::Millis;
use lull_core::host::{OptOut, Outcome, Taken};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::config::Secret;
use crate::{Channel, payload};

/// What a failure says when WhatsApp takes no more free-form messages.
pub(crate) const WINDOW_CLOSED: &str =
    "WhatsApp's 24-hour window is closed; until the person writes again, only a template can be sent";

/// A POST to a provider. Its URL and headers hold credentials, so it cannot be printed.
pub struct Call {
    /// Where it goes.
    pub url: String,
    /// Its headers.
    pub headers: Vec<(&'static str, String)>,
    /// Its body.
    pub body: String,
    credentials: Vec<String>,
    /// What is known of its message before the answer.
    known: Taken,
}

/// What a provider says is wrong, in words.
#[derive(Debug, PartialEq, Eq)]
pub enum Objection {
    /// It sent nothing, for a cause that will pass; after this long, if it says.
    Passing(String, Option<Duration>),
    /// The person wants no more.
    Unwanted(String, OptOut),
    /// It broke down, and may have sent the message first.
    Broken(String),
    /// Anything else.
    Error(String),
}

impl Call {
    fn new(url: String, content_type: &str, body: String) -> Self {
        let headers = vec![("content-type", content_type.into())];
        Self { url, headers, body, credentials: Vec::new(), known: Taken::default() }
    }

    /// Leaves out the fields that are `null`, at any depth.
    pub(crate) fn json(url: String, mut body: Value) -> Self {
        prune(&mut body);
        Self::new(url, "application/json; charset=utf-8", body.to_string())
    }

    pub(crate) fn form(url: String, fields: &[(&str, &str)]) -> Self {
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        Self::new(url, "application/x-www-form-urlencoded", body)
    }

    /// Adds a header that holds `scheme`, then a credential.
    pub(crate) fn header(mut self, name: &'static str, scheme: &str, credential: &str) -> Self {
        self.headers.push((name, format!("{scheme}{credential}")));
        self.concealing(credential)
    }

    pub(crate) fn bearer(self, token: &Secret) -> Self {
        self.header("authorization", "Bearer ", token.expose())
    }

    /// Keeps a credential out of the errors that this call leads to.
    pub(crate) fn concealing(mut self, credential: &str) -> Self {
        self.credentials.push(credential.to_owned());
        self
    }

    pub(crate) fn knowing(self, known: Taken) -> Self {
        Self { known, ..self }
    }

    /// A text without this call's credentials. Providers and proxies quote them in their errors.
    pub fn conceal(&self, text: String) -> String {
        self.credentials.iter().fold(text, |text, credential| text.replace(credential, "[redacted]"))
    }

    /// What the answer to this call means.
    pub fn outcome(&self, channel: &dyn Channel, response: &http::Response<Vec<u8>>) -> Outcome {
        let (status, answer) = (response.status(), payload::parse(response.body()).unwrap_or_default());
        let retry_after = response.headers().get("retry-after").and_then(|value| wait(value.to_str().ok()?));
        let later = |error, wait: Option<Duration>| Outcome::Later {
            wait: wait
                .max(retry_after)
                .map(|wait| Millis(wait.as_millis().try_into().unwrap_or(u64::MAX)).min(Millis::MAX)),
            error: self.conceal(error),
        };
        let refused = |error, opt_out| Outcome::Refused { error: self.conceal(error), opt_out };
        let unknown = |error| {
            Outcome::Unknown(self.conceal(format!("{error}, so the part may or may not have gone out")))
        };
        let objection = match channel.objection(&answer) {
            Some(objection) => objection,
            None if status.is_success() => {
                let message_id = channel.message_id(&answer);
                let awaits_status = message_id.is_some() && channel.awaits_status(&answer);
                return Outcome::Taken(Taken { message_id, awaits_status, ..self.known.clone() });
            }
            None => Objection::Error(format!("the provider answered {status}")),
        };
        match objection {
            Objection::Passing(error, wait) => later(error, wait),
            Objection::Unwanted(error, extent) => refused(error, Some(extent)),
            Objection::Broken(error) => unknown(error),
            Objection::Error(error) if is_turned_away(status) => later(error, None),
            Objection::Error(error) if status.is_server_error() => unknown(error),
            Objection::Error(error) => refused(error, None),
        }
    }
}

/// Whether a request was turned away before anything was done, for a cause that will pass. After a 502 or
/// a 504 the server behind the gateway may have done it all. 521 and 523 are Cloudflare's, for one that it
/// could not connect to.
fn is_turned_away(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 503 | 521 | 523)
}

fn prune(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(prune);
        }
        Value::Array(items) => items.iter_mut().for_each(prune),
        _ => {}
    }
}

/// `Retry-After` is seconds or a date.
fn wait(retry_after: &str) -> Option<Duration> {
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    let seconds = retry_after.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(|| httpdate::parse_http_date(retry_after).ok().map(until))
}

/// An id from a webhook, as one segment of a URL's path.
pub(crate) fn segment(id: &str) -> impl Display {
    utf8_percent_encode(id, NON_ALPHANUMERIC)
}
