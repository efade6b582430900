//! The one place where errors become statuses.

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use lull_core::Refusal;
use lull_runtime::{Cause, Error};
use schemars::JsonSchema;
use serde::Serialize;

/// An error response: `{"error": {"code", "message"}}`.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(inline, description = "")]
pub struct ApiError {
    #[serde(skip)]
    status: StatusCode,
    /// Stable, for programs.
    code: &'static str,
    /// The cause, for people.
    message: String,
}

impl ApiError {
    /// An error with this status, code and cause.
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into() }
    }

    pub(crate) fn unauthorized() -> Self {
        let message = "send a valid token, as Authorization: Bearer <token>";
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
    }

    pub(crate) fn forbidden() -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", "this route needs the control token")
    }

    /// A 400, with this cause.
    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid", message)
    }

    pub(crate) fn too_large(message: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "tooLarge", message)
    }

    pub(crate) fn is_too_large(&self) -> bool {
        self.status == StatusCode::PAYLOAD_TOO_LARGE
    }

    /// Not every provider retries a 429.
    pub(crate) fn for_provider(self) -> Self {
        Self { status: StatusCode::INTERNAL_SERVER_ERROR, ..self }
    }

    pub(crate) fn secrets(cause: Cause) -> Self {
        Self::passing("the secrets could not be fetched", &lull_runtime::chain(&*cause))
    }

    /// Always 500, the one status that every provider retries. The details go to the log alone.
    fn passing(summary: &str, details: &str) -> Self {
        tracing::error!(error = details, "request failed");
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "unavailable",
            format!("{summary}; send the request again"),
        )
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        let message = refusal.to_string();
        match refusal {
            Refusal::TooLarge { .. } => Self::too_large(message),
            Refusal::Full(_) => Self::new(StatusCode::TOO_MANY_REQUESTS, "full", message),
            _ => Self::bad_request(message),
        }
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(refusal) => refusal.into(),
            error => Self::passing(&error.to_string(), &error.chain()),
        }
    }
}

/// Why a request was not dealt with.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Error")]
pub(crate) struct Envelope {
    error: ApiError,
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let header = match self.status {
            StatusCode::UNAUTHORIZED => Some([(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))]),
            StatusCode::TOO_MANY_REQUESTS => Some([(RETRY_AFTER, HeaderValue::from_static("1"))]),
            _ => None,
        };
        (self.status, header, Json(Envelope { error: self })).into_response()
    }
}
