//! Side effects, and the token that asks leave for them.

use lull_core::host::{InputKind, Source};
use serde_json::json;

use crate::rig::Rig;

#[tokio::test(start_paused = true)]
async fn a_committed_turn_is_not_run_again() {
    let mut rig = Rig::new(json!({}));
    rig.say("ada", "book it").await;
    let call = rig.call().await;
    assert_eq!(call.request["commit"]["url"], "http://lull/v1/commit");
    assert_eq!(rig.commit(&call.request).await, "granted");
    call.fail("crashed");
    rig.idle(1).await;
    let error =
        "the agent committed the turn and did not reply; last error: the call to the agent failed: crashed";
    assert_eq!(rig.seen("failure", "error"), [error]);
    rig.idle(300).await;
}

#[tokio::test(start_paused = true)]
async fn a_committed_nudge_is_not_run_again() {
    let mut rig = Rig::new(json!({ "nudge": { "after": "1m", "max": 1 } }));
    rig.say("ada", "hi").await;
    rig.call().await.answer(json!({ "silence": true }));
    let nudge = rig.call().await;
    assert_eq!(rig.commit(&nudge.request).await, "granted");
    nudge.fail("crashed");
    rig.idle(300).await;
    assert_eq!(rig.seen("failure", "eventId"), rig.seen("nudge", "id"));
}

#[tokio::test(start_paused = true)]
async fn a_run_that_outlives_its_failed_call_may_not_commit() {
    let mut rig = Rig::new(json!({}));
    rig.say("ada", "book it").await;
    let call = rig.call().await;
    let request = call.request.clone();
    call.fail("it answered 504 Gateway Timeout");
    tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    assert_eq!(rig.commit(&request).await, "stale");

    let again = rig.call().await;
    assert_eq!(rig.commit(&request).await, "stale");
    assert_eq!(rig.commit(&again.request).await, "granted");
}

#[tokio::test(start_paused = true)]
async fn a_token_commits_its_own_turn_and_opens_nothing_else() {
    let mut rig = Rig::new(json!({}));
    rig.say("ada", "hi").await;
    let ada = rig.call().await;
    rig.say("bob", "hi").await;
    let bob = rig.call().await;
    let token = ada.request["commit"]["token"].as_str().unwrap();
    let body = |conversation, id| json!({ "conversationId": conversation, "eventId": id, "messages": ["x"] });
    let own = body("ada", &ada.request["id"]);

    for other in
        [body("bob", &bob.request["id"]), body("bob", &ada.request["id"]), body("ada", &bob.request["id"])]
    {
        assert_eq!(rig.post("/v1/commit", token, other).await, "unauthorized");
    }
    for route in InputKind::ALL.iter().filter(|kind| kind.source != Source::Agent).map(|kind| kind.name) {
        assert_eq!(rig.post(&format!("/v1/{route}"), token, own.clone()).await, "unauthorized", "{route}");
    }
    assert_eq!(rig.post("/v1/commit", &token[..token.len() - 1], own.clone()).await, "unauthorized");
    assert_eq!(rig.post("/v1/commit", token, own).await, "granted");
}
