//! The `/v1` routes, over a real runtime.
#![expect(clippy::unwrap_used, reason = "a test's helpers may fail as the test itself would")]

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::http::Request;
use lull_core::host::InputKind;
use lull_core::{Policy, limits};
use lull_http::{BODY_BYTES, Tokens};
use lull_runtime::{Cause, Conversations, MemoryStore, Runtime, Store};
use serde_json::{Value, json};
use tower::ServiceExt;

const INGEST: &str = "Bearer in";
const CONTROL: &str = "Bearer boss";

struct Api {
    router: Router,
    store: MemoryStore,
}

fn router(conversations: impl Conversations) -> Router {
    let tokens = Tokens { control: "boss".into(), ingest: Some("in".into()) };
    lull_http::router(Arc::new(conversations), Arc::new(tokens))
}

impl Api {
    fn new(policy: &str) -> Self {
        let store = MemoryStore::default();
        Self {
            router: router(Runtime::builder(store.clone(), Policy::parse(policy).unwrap()).start()),
            store,
        }
    }

    async fn call(
        &self,
        method: &str,
        path: &str,
        authorization: &str,
        body: impl Into<Body>,
    ) -> (u16, Value) {
        let request = Request::builder().method(method).uri(path).header("content-type", "text/plain");
        let request =
            if authorization.is_empty() { request } else { request.header("authorization", authorization) };
        let response = self.router.clone().oneshot(request.body(body.into()).unwrap()).await.unwrap();
        let status = response.status().as_u16();
        let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
        (status, serde_json::from_slice(&body).unwrap())
    }

    async fn post(&self, kind: &str, authorization: &str, body: &Value) -> (u16, Value) {
        self.call("POST", &format!("/v1/{kind}"), authorization, body.to_string()).await
    }

    async fn is_empty(&self) -> bool {
        self.store.load(&"c".parse().unwrap()).await.unwrap().is_none()
    }
}

fn message(id: impl Into<Value>, text: &str) -> Value {
    json!({ "conversationId": "c", "messageId": id.into(), "text": text })
}

#[tokio::test]
async fn a_message_is_buffered_once_and_can_be_seen_waiting() {
    let api = Api::new("{}");
    let body = json!({ "conversationId": "wa:+1/2#3 é", "messageId": 1, "text": "hi" });
    assert_eq!(api.post("message", "bearer in", &body).await, (200, json!({ "status": "buffered" })));
    assert_eq!(api.post("message", CONTROL, &body).await, (200, json!({ "status": "duplicate" })));

    let (status, view) = api.call("GET", "/v1/conversation?id=wa%3A%2B1%2F2%233+%C3%A9", CONTROL, "").await;
    assert_eq!(
        (status, &view["phase"], &view["waiting"][0]["text"]),
        (200, &json!("buffering"), &json!("hi"))
    );
    assert_eq!(view["nextDeadline"], view["waiting"][0]["receivedAt"].as_u64().unwrap() + 5_000);
}

#[tokio::test]
async fn a_phone_number_may_be_pasted_into_the_query_as_it_is() {
    let api = Api::new("{}");
    for (written, id) in [("+1555", "+1555"), ("twilio:+1:+2", "twilio:+1:+2"), ("a+b%3A+c", "a b: c")] {
        let (_, view) = api.call("GET", &format!("/v1/conversation?id={written}"), CONTROL, "").await;
        assert_eq!(view["conversationId"], id);
    }
}

#[tokio::test]
async fn every_route_is_closed_without_the_right_token() {
    let api = Api::new("{}");
    let inputs = InputKind::ALL.iter().map(|kind| ("POST", format!("/v1/{}", kind.name)));
    let queries = ["conversation?id=c", "conversations?state=waiting", "history?id=c"];
    for (method, path) in inputs.chain(queries.map(|query| ("GET", format!("/v1/{query}")))) {
        let body = message("m", "hi").to_string();
        for wrong in ["", "Bearer ", "Bearer bos", "Bearer bosss", "Basic boss", "boss"] {
            let (status, answer) = api.call(method, &path, wrong, body.clone()).await;
            assert_eq!((status, &answer["error"]["code"]), (401, &json!("unauthorized")), "{path} {wrong}");
        }
        if !["/v1/message", "/v1/edit", "/v1/delete", "/v1/typing"].contains(&path.as_str()) {
            assert_eq!(api.call(method, &path, INGEST, body).await.0, 403, "{path}");
        }
    }
    assert!(api.is_empty().await);
}

#[tokio::test]
async fn a_refusal_names_its_cause_and_stores_nothing() {
    let api = Api::new("{}");
    for (kind, body, status, cause) in [
        ("message", json!({ "conversationId": "c", "text": "hi" }), 400, "messageId"),
        ("message", json!([]), 400, "JSON object"),
        ("message", message("m", &"x".repeat(limits::TEXT_BYTES + 1)), 413, "text"),
        ("message", message("m", &"x".repeat(BODY_BYTES)), 413, "body"),
        ("takeover", json!({ "conversationId": "c", "takeoverTtlMs": "soon" }), 400, "takeoverTtlMs"),
        (
            "policy",
            json!({ "conversationId": "c", "policy": { "nudge": { "after": 1, "max": 0 } } }),
            400,
            "nudge.max",
        ),
        ("tick", json!({ "conversationId": "c" }), 404, "work-started"),
    ] {
        let (got, answer) = api.post(kind, CONTROL, &body).await;
        assert_eq!(got, status, "{answer}");
        assert!(answer["error"]["message"].as_str().unwrap().contains(cause), "{answer}");
    }
    assert_eq!(api.call("GET", "/v1/conversation", CONTROL, "").await.0, 400);
    assert_eq!(api.call("GET", "/v1/message", CONTROL, "").await.0, 405);
    assert!(api.is_empty().await);
}

#[tokio::test]
async fn the_longest_text_fits_a_body_however_it_is_escaped() {
    let api = Api::new("{}");
    assert_eq!(api.post("message", INGEST, &message("m", &"\u{1}".repeat(limits::TEXT_BYTES))).await.0, 200);
}

#[tokio::test]
async fn a_conversation_that_can_neither_flush_nor_hold_answers_429() {
    let api = Api::new(r#"{"quietMs": 0, "reply": {}}"#);
    for id in 0..2 * limits::TURN_MESSAGES {
        assert_eq!(api.post("message", INGEST, &message(id, "hi")).await.0, 200);
    }
    assert_eq!(api.post("message", INGEST, &message("more", "hi")).await.0, 429);
}

#[tokio::test]
async fn a_passing_fault_is_a_500_that_keeps_its_details_to_the_log() {
    let down = Runtime::builder(MemoryStore::default(), Policy::default())
        .policy_for(async |_| Err(Cause::from("table lull-prod is throttled")))
        .start();
    let api = Api { router: router(down), store: MemoryStore::default() };
    let error = json!({ "code": "unavailable", "message": "the policy hook failed; send the request again" });
    assert_eq!(api.post("message", INGEST, &message("m", "hi")).await, (500, json!({ "error": error })));
}
