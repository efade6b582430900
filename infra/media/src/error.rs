//! Why a link gave no file.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use lull_channels::Unavailable;
use lull_http::ApiError;
use lull_runtime::{Cause, chain};

use crate::FILE_BYTES;

/// Why a link gave no file. Anyone who has the link may read it, so it holds no credential and no URL.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// lull did not make it.
    #[error("no such file; the link is not whole, or the provider's secret has changed since it was made")]
    NotFound,
    /// Its time is up, or its conversation was forgotten.
    #[error("this link has expired")]
    Expired,
    /// The provider's settings lack this key.
    #[error("set {0} in this provider's settings, for lull to fetch its files")]
    Unset(&'static str),
    /// The file, or a redirect, is at this origin.
    #[error("the file is at {0}, which is neither one of the provider's own hosts nor in its settings")]
    Foreign(String),
    /// It is over [`FILE_BYTES`].
    #[error("the file is larger than {} MiB", FILE_BYTES >> 20)]
    TooLarge,
    /// The provider refused, failed or could not be reached.
    #[error("the provider did not give the file: {0}")]
    Provider(String),
    /// The provider was too slow.
    #[error("the provider took too long over the file; try again")]
    Slow,
    /// No other fetch ended in time.
    #[error("too many files are being fetched; try again")]
    Busy,
    /// The store, the secrets or the place for copies failed.
    #[error("the file cannot be served just now; try again")]
    Internal(#[source] Cause),
}

impl Error {
    /// A fault on lull's own side. Its cause goes to the log alone.
    pub fn internal(cause: impl Into<Cause>) -> Self {
        Self::Internal(cause.into())
    }

    pub(crate) fn log(&self) {
        match self {
            Self::NotFound | Self::Expired => {}
            Self::Internal(cause) => tracing::error!(error = chain(&**cause), "a file could not be served"),
            error => tracing::warn!(error = error.to_string(), "a file could not be fetched"),
        }
    }
}

impl From<Unavailable> for Error {
    fn from(why: Unavailable) -> Self {
        match why {
            Unavailable::Unset(key) => Self::Unset(key),
            Unavailable::Refused(reason) => Self::Provider(reason),
        }
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        // Telegram's token is in the URL.
        if error.is_timeout() { Self::Slow } else { Self::Provider(chain(&error.without_url())) }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (status, code) = match self {
            Self::NotFound => (StatusCode::NOT_FOUND, "notFound"),
            Self::Expired => (StatusCode::GONE, "expired"),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "tooLarge"),
            Self::Unset(_) | Self::Foreign(_) => (StatusCode::FORBIDDEN, "forbidden"),
            Self::Provider(_) => (StatusCode::BAD_GATEWAY, "provider"),
            Self::Slow => (StatusCode::GATEWAY_TIMEOUT, "provider"),
            Self::Busy => (StatusCode::TOO_MANY_REQUESTS, "full"),
            Self::Internal(_) => (StatusCode::INTERNAL_SERVER_ERROR, "unavailable"),
        };
        ApiError::new(status, code, self.to_string()).into_response()
    }
}
