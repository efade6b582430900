//! The `/v1` routes.

use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use lull_core::host::{InputKind, Source};
use lull_core::{Answer, Request};
use lull_runtime::Conversations;

use crate::commit::CommitToken;
use crate::gate::authorize;
use crate::{Access, ApiError, Gate, queries};

/// The largest request body: room for the longest text with every character escaped.
pub const BODY_BYTES: usize = 512 * 1024;

#[derive(Clone)]
pub(crate) struct Api {
    pub conversations: Arc<dyn Conversations>,
    pub gate: Arc<dyn Gate>,
}

/// `POST /v1/<type>` for each type of input, and `GET` of `/v1/conversation`, `/v1/conversations` and
/// `/v1/history`.
pub fn router(conversations: Arc<dyn Conversations>, gate: Arc<dyn Gate>) -> Router {
    let inputs = InputKind::ALL.iter().fold(Router::new(), |router, &kind| {
        let handler = move |State(api), headers, body| submit(api, kind, headers, body);
        router.route(&format!("/v1/{}", kind.name), post(handler))
    });
    inputs
        .route("/v1/conversation", get(queries::inspect))
        .route("/v1/conversations", get(queries::waiting))
        .route("/v1/history", get(queries::history))
        .method_not_allowed_fallback(async || {
            let message =
                "inputs take POST, and /v1/conversation, /v1/conversations and /v1/history take GET";
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "methodNotAllowed", message)
        })
        .fallback(async || {
            let names = InputKind::names();
            let message = format!("no such route; inputs go to /v1/<type>, where the type is one of {names}");
            ApiError::new(StatusCode::NOT_FOUND, "notFound", message)
        })
        .with_state(Api { conversations, gate })
}

async fn submit(api: Api, kind: InputKind, headers: HeaderMap, body: Body) -> Result<Json<Answer>, ApiError> {
    let needed = if kind.source == Source::Person { Access::Ingest } else { Access::Control };
    // An agent's token can only be judged against the output that the body names.
    let commit_token = CommitToken::presented(&headers).filter(|_| kind.source == Source::Agent);
    if commit_token.is_none() {
        authorize(&*api.gate, &headers, needed).await?;
    }
    // Gateways label JSON with any content type, so that is not looked at.
    let request = Request::parse(kind, &read_body(body, BODY_BYTES).await?)?;
    if let Some(token) = commit_token {
        token.authorize(&*api.gate, &request).await?;
    }
    Ok(Json(api.conversations.apply(request).await?.answer))
}

/// Reads a body of up to `limit` bytes. One that declares more is refused unread.
pub(crate) async fn read_body(body: Body, limit: usize) -> Result<Bytes, ApiError> {
    let too_large = || ApiError::too_large(format!("the body is over the limit of {limit} bytes"));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match Limited::new(body, limit).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
        Err(error) => Err(ApiError::bad_request(format!("the body could not be read: {error}"))),
    }
}
