//! A request to a provider's API, and what its answer means.

use std::fmt::Display;
use std::time::{Duration, SystemTime};

use http::StatusCode;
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
}

/// What a provider says is wrong.
#[derive(Debug, PartialEq, Eq)]
pub enum Objection {
    /// Too many calls; with the time to wait, if it gives one.
    Throttled(Option<Duration>),
    /// Anything else, in words.
    Error(String),
}

/// What became of a call that was answered.
#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The provider took the message; with its id, if webhooks will mention it.
    Taken(Option<(String, bool)>),
    /// It was certainly not sent, and may be tried again; after this long, if the provider said.
    Later(Option<Duration>),
    /// It must not be tried again, for this reason.
    Failed(String),
}

impl Call {
    fn new(url: String, content_type: &str, body: String) -> Self {
        Self { url, headers: vec![("content-type", content_type.into())], body, credentials: Vec::new() }
    }

    /// Leaves out the fields that are `null`.
    pub(crate) fn json(url: String, mut body: Value) -> Self {
        if let Value::Object(fields) = &mut body {
            fields.retain(|_, value| !value.is_null());
        }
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

    /// A text without this call's credentials. Providers and proxies quote them in their errors.
    pub fn conceal(&self, text: String) -> String {
        self.credentials.iter().fold(text, |text, credential| text.replace(credential, "[redacted]"))
    }

    /// What the answer to this call means.
    pub fn outcome(&self, channel: &dyn Channel, response: &http::Response<Vec<u8>>) -> Outcome {
        let (status, answer) = (response.status(), payload::parse(response.body()).unwrap_or_default());
        let retry_after = response.headers().get("retry-after").and_then(|value| wait(value.to_str().ok()?));
        // After any other server error the message may have gone out.
        let later = status == StatusCode::TOO_MANY_REQUESTS
            || (status == StatusCode::SERVICE_UNAVAILABLE && retry_after.is_some());
        match channel.objection(&answer) {
            Some(Objection::Throttled(wait)) => Outcome::Later(wait.max(retry_after)),
            _ if later => Outcome::Later(retry_after),
            Some(Objection::Error(error)) => Outcome::Failed(self.conceal(error)),
            None if status.is_success() => Outcome::Taken(channel.receipt(&answer)),
            None if status.is_server_error() => Outcome::Failed(format!(
                "the provider answered {status}, so the part may or may not have gone out"
            )),
            None => Outcome::Failed(format!("the provider answered {status}")),
        }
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
