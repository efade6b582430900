//! The routes on which an agent calls back during a replay: `commit`, `say`, `reply` and `fail`.

use std::net::Ipv4Addr;

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use lull_core::host::{InputKind, Source};
use lull_core::{Refusal, Request, Status};
use lull_http::{ApiError, BODY_BYTES, CommitKey, Tokens};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use crate::serve::listen;

/// A request under the right token, which waits for its answer.
pub struct Callback {
    pub request: Request,
    pub answer: oneshot::Sender<Result<Status, Refusal>>,
}

/// Listens on a free port of loopback, and gives its URL. The server ends once the receiver is dropped.
pub async fn listen(key: CommitKey) -> Result<(String, mpsc::UnboundedReceiver<Callback>, JoinHandle<()>)> {
    let (sender, receiver) = mpsc::unbounded_channel();
    let kinds = InputKind::ALL.iter().filter(|kind| kind.source == Source::Agent);
    let router = kinds.fold(Router::new(), |router, &kind| {
        let handler = move |State(desk), headers, body| take(desk, kind, headers, body);
        router.route(&format!("/v1/{}", kind.name), post(handler))
    });
    let router = router
        .fallback(async || {
            ApiError::new(StatusCode::NOT_FOUND, "notFound", "a replay has only commit, say, reply and fail")
        })
        .layer(DefaultBodyLimit::max(BODY_BYTES))
        .with_state(Desk { key, sender: sender.clone() });
    let (listener, url) = listen::bind(Ipv4Addr::LOCALHOST.into(), 0)?;
    let server =
        tokio::spawn(listen::serve(listener, router, listen::FEW, async move { sender.closed().await }));
    Ok((url, receiver, server))
}

#[derive(Clone)]
struct Desk {
    key: CommitKey,
    sender: mpsc::UnboundedSender<Callback>,
}

async fn take(desk: Desk, kind: InputKind, headers: HeaderMap, body: Bytes) -> Result<Json<Value>, ApiError> {
    let request = Request::parse(kind, &body)?;
    let wanted = request.input.subject().map(|output| desk.key.token(&request.conversation, output));
    let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    if !given.zip(wanted).is_some_and(|((_, given), wanted)| Tokens::matches(given.trim(), &wanted)) {
        let message = "send the request's commit.token, as Authorization: Bearer <token>";
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", message));
    }
    let (answer, answered) = oneshot::channel();
    // Nobody answers for a call that is over.
    let _ = desk.sender.send(Callback { request, answer });
    Ok(Json(json!({ "status": answered.await.unwrap_or(Ok(Status::Stale))? })))
}
