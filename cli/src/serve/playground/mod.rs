//! A page that plays the person and the agent against this service, through the ordinary API.
//!
//! What the API does not show, outputs and the fate of the agent's answers, the page polls for here.
//! A stream would hold one of the six connections that a browser allows all its tabs together.

mod feed;
mod page;
mod tap;

use std::sync::Arc;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::http::header::CACHE_CONTROL;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use lull_core::ConversationId;
use lull_http::{Access, ApiError, Gate, authorize};
use serde::{Deserialize, Serialize};

use self::feed::{Feed, News, PREFIX, is_playground};
use self::tap::Tap;

/// What the page must know of how the service was started.
#[derive(Clone, Copy)]
pub struct Setup {
    /// Without one, the page pretends to be the agent.
    pub has_agent: bool,
    /// The control token is in the printed link, and in no `LULL_TOKEN`.
    pub token_is_generated: bool,
}

#[derive(Clone)]
pub struct Playground {
    gate: Arc<dyn Gate>,
    setup: Setup,
    feed: Arc<Feed>,
    /// Tells this process from the one before it.
    run: u32,
}

impl Playground {
    pub fn new(gate: Arc<dyn Gate>, setup: Setup) -> Self {
        Self { gate, setup, feed: Arc::default(), run: fastrand::u32(..) }
    }

    /// The same outlet, or the same conversations, with the pages listening in.
    pub fn tap<T>(&self, inner: T) -> Tap<T> {
        Tap::new(inner, self.feed.clone())
    }

    pub fn router(&self) -> Router {
        page::router(self.setup).route("/playground/events", get(events).with_state(self.clone()))
    }
}

/// The page's address. A token goes in the fragment, which a browser sends to no server.
pub fn link(url: &str, token: Option<&str>) -> String {
    let fragment = token.map(|token| format!("#{token}")).unwrap_or_default();
    format!("{url}/playground{fragment}")
}

#[derive(Deserialize)]
struct Lookup {
    id: ConversationId,
    /// The `next` of the answer before, in the same run.
    #[serde(default)]
    from: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    run: u32,
    has_agent: bool,
    #[serde(flatten)]
    news: News,
}

async fn events(
    State(Playground { gate, setup, feed, run }): State<Playground>,
    headers: HeaderMap,
    lookup: Result<Query<Lookup>, QueryRejection>,
) -> Result<impl IntoResponse, ApiError> {
    authorize(&*gate, &headers, Access::Control).await?;
    let Query(Lookup { id, from }) = lookup.map_err(|error| ApiError::bad_request(error.body_text()))?;
    if !is_playground(&id) {
        return Err(ApiError::bad_request(format!("id must start with {PREFIX:?}")));
    }
    let answer = Answer { run, has_agent: setup.has_agent, news: feed.read(&id, from) };
    Ok(([(CACHE_CONTROL, "no-store")], Json(answer)))
}
