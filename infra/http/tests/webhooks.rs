//! The webhook routes, over a real runtime. Signatures are tested end to
//! end, in `tests/agents`.
#![expect(clippy::unwrap_used, reason = "a test's helpers may fail as the test itself would")]

use std::sync::Arc;

use axum::body::Body;
use axum::http::{self, StatusCode};
use hmac::{Hmac, KeyInit, Mac};
use lull_channels::Channels;
use lull_core::{Incoming, Policy, limits};
use lull_http::{Providers, WEBHOOK_BYTES};
use lull_runtime::{Cause, Conversations, MemoryStore, Runtime, async_trait};
use serde_json::{Value, json};
use tower::ServiceExt;

/// The secret is `new`, and a cache still holds `old`.
struct Rotated;

fn channels(secret: &str) -> Arc<Channels> {
    let config = json!({ "whatsapp": { "appSecret": secret }, "telegram": { "secretToken": secret } });
    Arc::new(Channels::parse(&config.to_string()).unwrap())
}

#[async_trait]
impl Providers for Rotated {
    async fn channels(&self) -> Result<Arc<Channels>, Cause> {
        Ok(channels("old"))
    }

    async fn latest(&self) -> Result<Option<Arc<Channels>>, Cause> {
        Ok(Some(channels("new")))
    }
}

/// Posts with both providers' proofs, and returns the status and the texts that wait. Person 1 has
/// room for one message more.
async fn post(provider: &str, secret: &str, body: String) -> (StatusCode, Vec<String>) {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(&body);
    let request = http::Request::post(format!("/webhooks/{provider}"))
        .header("x-hub-signature-256", format!("sha256={}", hex::encode(mac.finalize().into_bytes())))
        .header("x-telegram-bot-api-secret-token", secret);
    let runtime = Runtime::builder(
        MemoryStore::default(),
        Policy::parse(r#"{"quietMs": "1h", "maxWaitMs": "1h", "reply": {}}"#).unwrap(),
    )
    .start();
    for number in 1..2 * limits::TURN_MESSAGES {
        runtime.ingest("whatsapp:1:1", Incoming::new(number.to_string(), "")).await.unwrap();
    }
    let router = lull_http::webhooks(Arc::new(runtime.clone()), Arc::new(Rotated));
    let status = router.oneshot(request.body(Body::from(body)).unwrap()).await.unwrap().status();
    let mut texts = Vec::new();
    for person in ["whatsapp:1:1", "whatsapp:1:2"] {
        let waiting = runtime.inspect(&person.parse().unwrap()).await.unwrap().view.waiting;
        texts.extend(waiting.into_iter().map(|message| message.text).filter(|text| !text.is_empty()));
    }
    (status, texts)
}

fn batch(messages: &[(&str, &str)]) -> String {
    let message =
        |(from, text)| json!({ "from": from, "id": text, "type": "text", "text": { "body": text } });
    let messages: Value = messages.iter().copied().map(message).collect();
    let value = json!({ "metadata": { "phone_number_id": "1" }, "messages": messages });
    json!({ "entry": [{ "changes": [{ "field": "messages", "value": value }] }] }).to_string()
}

#[tokio::test]
async fn a_full_conversation_asks_for_a_retry_keeps_its_order_and_holds_up_no_other() {
    let (status, taken) =
        post("whatsapp", "old", batch(&[("1", "a"), ("1", "full"), ("1", "b"), ("2", "c")])).await;
    assert_eq!((status, taken), (StatusCode::INTERNAL_SERVER_ERROR, vec!["a".into(), "c".into()]));
}

#[tokio::test]
async fn a_secret_that_has_just_changed_is_looked_up_again() {
    assert_eq!(post("whatsapp", "new", batch(&[("1", "a")])).await, (StatusCode::OK, vec!["a".into()]));
    assert_eq!(post("whatsapp", "other", batch(&[("1", "a")])).await, (StatusCode::UNAUTHORIZED, vec![]));
}

#[tokio::test]
async fn a_provider_without_its_secret_has_no_route() {
    for provider in ["slack", "pigeon"] {
        assert_eq!(post(provider, "old", String::new()).await.0, StatusCode::NOT_FOUND);
    }
}

#[tokio::test]
async fn what_is_authentic_but_unusable_is_acknowledged() {
    let huge = || " ".repeat(WEBHOOK_BYTES + 1);
    assert_eq!(post("telegram", "old", "not JSON".into()).await.0, StatusCode::OK);
    assert_eq!(post("telegram", "old", huge()).await.0, StatusCode::OK);
    assert_eq!(post("telegram", "other", huge()).await.0, StatusCode::PAYLOAD_TOO_LARGE);
}
