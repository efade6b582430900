//! The `/media/<provider>/<name>` route.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderName, Method};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use lull_channels::{Channels, Providers, Ticket};
use lull_core::{Millis, View};
use lull_runtime::Conversations;
use serde::Deserialize;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};
use tracing::Instrument;

use crate::fetch::fetch;
use crate::{Error, File, Handover};

/// How long a link works once its message has been dealt with, from that message's arrival.
const LIFETIME: Millis = Millis::hours(1);
/// For another fetch to end, when there are too many.
const QUEUE: Duration = Duration::from_secs(4);
/// For that, and for the file to begin. `lull serve` ends a request that has no answer after 15 s.
const START: Duration = Duration::from_secs(13);
/// No cache may outlast `forget`, and nothing may run in lull's origin, where the playground has a token.
const GUARDS: [(HeaderName, &str); 3] = [
    (CACHE_CONTROL, "no-store"),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox"),
];

struct Media {
    conversations: Arc<dyn Conversations>,
    providers: Arc<dyn Providers>,
    handover: Box<dyn Handover>,
    slots: Arc<Semaphore>,
}

#[derive(Deserialize)]
struct Token {
    t: String,
}

/// `/media/<provider>/<name>`, to be served at the address that [`lull_channels::MediaLinks`] was given.
/// At most `fetches` files are on their way at once, each with a socket and a buffer.
pub fn router(
    conversations: Arc<dyn Conversations>,
    providers: Arc<dyn Providers>,
    handover: impl Handover,
    fetches: usize,
) -> Router {
    let slots = Arc::new(Semaphore::new(fetches));
    let media = Media { conversations, providers, handover: Box::new(handover), slots };
    Router::new().route("/media/{provider}/{name}", get(serve)).with_state(Arc::new(media))
}

async fn serve(
    State(media): State<Arc<Media>>,
    method: Method,
    path: Result<Path<(String, String)>, PathRejection>,
    query: Result<Query<Token>, QueryRejection>,
) -> impl IntoResponse {
    let answer = match (path, query) {
        (Ok(Path((provider, name))), Ok(Query(Token { t }))) => {
            media.serve(method, &provider, &name, &t).await
        }
        _ => Err(Error::NotFound),
    };
    (GUARDS, answer.inspect_err(Error::log))
}

impl Media {
    async fn serve(
        &self,
        method: Method,
        provider: &str,
        name: &str,
        token: &str,
    ) -> Result<Response, Error> {
        let (channels, ticket) = self.admit(provider, name, token).await?;
        let inspection = self.conversations.inspect(&ticket.conversation).await.map_err(Error::internal)?;
        if !is_valid(&ticket, token, &inspection.view) {
            return Err(Error::Expired);
        }
        let span = tracing::error_span!("media", provider, conversation = %inspection.log_reference);
        let answer = async {
            let file = self.open(&channels, provider, name, &ticket).await?;
            if method == Method::HEAD { Ok(file.into_response()) } else { self.handover.hand(file).await }
        };
        let logged = async { answer.await.inspect_err(Error::log).into_response() };
        Ok(logged.instrument(span).await)
    }

    async fn admit(&self, provider: &str, name: &str, token: &str) -> Result<(Arc<Channels>, Ticket), Error> {
        let open = |channels: Arc<Channels>| {
            let ticket = Ticket::open(provider, name, token, channels.get(provider)?.media_secret())?;
            Some((channels, ticket))
        };
        match open(self.providers.channels().await.map_err(Error::Internal)?) {
            Some(admitted) => Ok(admitted),
            // Whoever made the link may have seen a new secret first.
            None => {
                self.providers.latest().await.map_err(Error::Internal)?.and_then(open).ok_or(Error::NotFound)
            }
        }
    }

    async fn open(
        &self,
        channels: &Channels,
        provider: &str,
        name: &str,
        ticket: &Ticket,
    ) -> Result<File, Error> {
        let download = channels.get(provider).ok_or(Error::NotFound)?.download(&ticket.source)?;
        let began = Instant::now();
        let slot = timeout_at(began + QUEUE, self.slots.clone().acquire_owned()).await;
        let slot = slot.map_err(|_| Error::Busy)?.map_err(Error::internal)?;
        timeout_at(began + START, fetch(download, name, slot)).await.map_err(|_| Error::Slow)?
    }
}

fn is_valid(ticket: &Ticket, token: &str, view: &View) -> bool {
    let mut held = view.waiting.iter().chain(&view.answering).flat_map(|message| &message.media);
    // The memory of a `forget` goes with the record, so no link may outlive that.
    let is_fresh = view.at < ticket.issued + LIFETIME.min(view.policy.retention_ms);
    let is_forgotten = !view.known || view.forgotten_at.is_some_and(|at| at >= ticket.issued);
    held.any(|media| media.url.ends_with(token)) || (is_fresh && !is_forgotten)
}
