//! The route that a load balancer or a supervisor asks.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use lull_runtime::Conversations;
use schemars::JsonSchema;
use serde::Serialize;

use crate::ApiError;

/// The store takes writes.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "status", rename_all = "camelCase")]
pub(crate) enum Health {
    Ok,
}

/// `GET /health`: 200 if the store takes writes, else 503. It shows no data, and needs no token.
pub fn health(conversations: Arc<dyn Conversations>) -> Router {
    Router::new().route("/health", get(check)).with_state(conversations)
}

async fn check(State(conversations): State<Arc<dyn Conversations>>) -> Result<Json<Health>, ApiError> {
    conversations.probe().await.map_err(|error| {
        tracing::warn!(error = error.chain(), "the health check failed");
        ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", error.to_string())
    })?;
    Ok(Json(Health::Ok))
}
