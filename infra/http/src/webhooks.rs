//! The `/webhooks/<provider>` routes.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, RawQuery, State};
use axum::http::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use futures_util::{StreamExt, stream};
use lull_channels::{Answer, Channel, Channels, Inbox, MediaLinks, PROVIDERS, Providers, Webhook};
use lull_core::{Refusal, Request};
use lull_runtime::{Clock, Conversations, Error, SystemClock};

use crate::ApiError;
use crate::api::read_body;

/// The largest webhook: twice what Meta, the most generous, says that it sends.
pub const WEBHOOK_BYTES: usize = 6 * 1024 * 1024;
/// Conversations of one webhook that are written at once.
const CONCURRENCY: usize = 32;

#[derive(Clone)]
struct Webhooks {
    conversations: Arc<dyn Conversations>,
    providers: Arc<dyn Providers>,
    links: Option<MediaLinks>,
}

/// `/webhooks/<provider>`, to be merged with [`router`](crate::router).
pub fn webhooks(conversations: Arc<dyn Conversations>, providers: Arc<dyn Providers>) -> Router {
    webhooks_with_media(None, conversations, providers)
}

/// The same, and with `links` each message has `media`, for `lull-media` to serve.
pub fn webhooks_with_media(
    links: Option<MediaLinks>,
    conversations: Arc<dyn Conversations>,
    providers: Arc<dyn Providers>,
) -> Router {
    Router::new().route("/webhooks/{provider}", get(handshake).post(receive)).with_state(Webhooks {
        conversations,
        providers,
        links,
    })
}

impl Webhooks {
    /// What `check` makes of a request, which is nothing unless it is authentic.
    async fn admit<T>(
        &self,
        provider: &str,
        check: impl Fn(&dyn Channel) -> Option<T>,
    ) -> Result<T, ApiError> {
        let not_found = || {
            let message = format!(
                "no such webhook; there is one for each of {} that has its secret",
                PROVIDERS.join(", ")
            );
            ApiError::new(StatusCode::NOT_FOUND, "notFound", message)
        };
        if !PROVIDERS.contains(&provider) {
            return Err(not_found());
        }
        let judge = |channels: Arc<Channels>| {
            check(channels.get(provider).ok_or_else(not_found)?).ok_or_else(|| {
                let message = "the signature, its timestamp or the secret is missing or wrong";
                ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
            })
        };
        let refusal = match judge(self.providers.channels().await.map_err(ApiError::secrets)?) {
            Ok(admitted) => return Ok(admitted),
            Err(refusal) => refusal,
        };
        self.providers.latest().await.map_err(ApiError::secrets)?.map_or(Err(refusal), judge)
    }
}

/// Stores what a provider has reported, each conversation's inputs in order. One conversation's trouble
/// holds up no other. After an error the provider must bring it all again.
pub async fn take_in(conversations: &dyn Conversations, provider: &str, inbox: Inbox) -> Result<(), Error> {
    let mut queues = BTreeMap::<_, Vec<_>>::new();
    for request in inbox.requests {
        queues.entry(request.conversation.clone()).or_default().push(request);
    }
    let runs = stream::iter(queues.into_values()).map(|requests| submit_in_order(conversations, requests));
    let results: Vec<_> = runs.buffer_unordered(CONCURRENCY).collect().await;
    let unusable = inbox.unusable + results.into_iter().sum::<Result<usize, _>>()?;
    if unusable > 0 {
        tracing::warn!(provider, unusable, "acknowledged a webhook that could not be used in full");
    }
    Ok(())
}

/// Says how many were refused for good.
async fn submit_in_order(conversations: &dyn Conversations, requests: Vec<Request>) -> Result<usize, Error> {
    let mut refused = 0;
    for request in requests {
        match conversations.submit(request).await {
            Ok(_) => {}
            Err(Error::Refused(refusal)) if !matches!(refusal, Refusal::Full(_)) => refused += 1,
            Err(error) => return Err(error),
        }
    }
    Ok(refused)
}

async fn handshake(
    State(webhooks): State<Webhooks>,
    Path(provider): Path<String>,
    RawQuery(query): RawQuery,
) -> Result<Response, ApiError> {
    let body = webhooks.admit(&provider, |channel| channel.handshake(query.as_deref()?)).await?;
    Ok(respond(Some(Answer { content_type: "text/plain", body })))
}

async fn receive(
    State(webhooks): State<Webhooks>,
    Path(provider): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    let (headers, now) = (&headers, SystemClock.now());
    let mut inbox = match read_body(body, WEBHOOK_BYTES).await {
        Ok(body) => {
            let webhook = Webhook { headers, body: &body, now };
            let read = |channel: &dyn Channel| {
                let mut inbox = channel.verify(&webhook).then(|| channel.read(&body))?;
                if let Some(links) = &webhooks.links {
                    links.add(&provider, channel, &mut inbox, now);
                }
                Some(inbox)
            };
            webhooks.admit(&provider, read).await?
        }
        // Where a header alone proves the sender, even this is acknowledged, or it would block its chat.
        Err(error) if error.is_too_large() => {
            let unread = || Inbox { unusable: 1, ..Inbox::default() };
            let webhook = Webhook { headers, body: &[], now };
            webhooks
                .admit(&provider, |channel| channel.verify(&webhook).then(unread))
                .await
                .map_err(|_| error)?
        }
        Err(error) => return Err(error),
    };

    let answer = inbox.answer.take();
    let stored = take_in(&*webhooks.conversations, &provider, inbox).await;
    stored.map_err(|error| ApiError::from(error).for_provider())?;
    Ok(respond(answer))
}

fn respond(answer: Option<Answer>) -> Response {
    let Some(Answer { content_type, body }) = answer else { return StatusCode::OK.into_response() };
    ([(CONTENT_TYPE, content_type), (X_CONTENT_TYPE_OPTIONS, "nosniff")], body).into_response()
}
