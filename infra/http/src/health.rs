//! The route that a load balancer or a supervisor asks.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use lull_runtime::Conversations;
use schemars::JsonSchema;
use serde::Serialize;

use crate::ApiError;

/// The store takes writes, and no output is stuck.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "status", rename_all = "camelCase")]
pub(crate) enum Health {
    Ok(Troubles),
}

/// What an operator should look into, though the service can take traffic. A count of 0 is left out.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
#[non_exhaustive]
pub struct Troubles {
    /// Calls of the agent that failed or timed out in the last five minutes.
    #[serde(skip_serializing_if = "is_zero")]
    pub agent_faults: u64,
    /// Requests to `--events-url` that failed in the last five minutes.
    #[serde(skip_serializing_if = "is_zero")]
    pub event_faults: u64,
    /// Outputs that never reached `--events-url`, since the start.
    #[serde(skip_serializing_if = "is_zero")]
    pub unposted: u64,
    /// Copies of outputs that stdout did not take, since the start.
    #[serde(skip_serializing_if = "is_zero")]
    pub unprinted: u64,
    /// Lines of the log that stderr did not take, since the start.
    #[serde(skip_serializing_if = "is_zero")]
    pub unlogged: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// `GET /health`: 200 if the store takes writes, else 503. It shows no data, and needs no token.
pub fn health(conversations: Arc<dyn Conversations>) -> Router {
    health_with(conversations, || Ok(Troubles::default()))
}

/// [`health`], and what `host` says of the process. Its error is the message of a 503.
pub fn health_with(
    conversations: Arc<dyn Conversations>,
    host: impl Fn() -> Result<Troubles, &'static str> + Clone + Send + Sync + 'static,
) -> Router {
    let unavailable = |message: &str| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", message);
    let check = move || async move {
        conversations.probe().await.map_err(|error| {
            tracing::warn!(error = error.chain(), "the health check failed");
            unavailable(&error.to_string())
        })?;
        host().map(|troubles| Json(Health::Ok(troubles))).map_err(unavailable)
    };
    Router::new().route("/health", get(check))
}
