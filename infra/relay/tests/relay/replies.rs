//! An agent that works.

use lull_core::{Incoming, Json};
use serde_json::json;

use crate::rig::Rig;

#[tokio::test(start_paused = true)]
async fn an_answer_goes_out_in_order_and_then_hands_off() {
    let mut rig = Rig::new(json!({}));
    rig.say("ada", "hi").await;
    let call = rig.call().await;
    assert_eq!((&call.request["type"], &call.request["text"]), (&json!("turn"), &json!("hi")));
    call.answer(json!({ "messages": ["one", "two"], "handoff": true }));

    rig.idle(1).await;
    assert_eq!(rig.seen("send", "text"), ["one", "two"]);
    assert_eq!(rig.seen("handoff", "conversationId"), ["ada"]);
}

#[tokio::test(start_paused = true)]
async fn a_correction_while_the_agent_thinks_gives_one_answer() {
    let mut rig = Rig::new(json!({}));
    rig.say("ada", "friday").await;
    let first = rig.call().await;
    rig.say("ada", "no, saturday").await;
    first.answer(json!({ "message": "friday it is" }));

    let second = rig.call().await;
    assert_eq!(second.request["text"], "friday\n---\nno, saturday");
    second.answer(json!({ "message": "saturday it is" }));
    rig.idle(300).await;
    assert_eq!(rig.seen("send", "text"), ["saturday it is"]);
}

#[tokio::test(start_paused = true)]
async fn by_default_a_part_waits_for_whoever_delivers_the_one_before() {
    let mut rig = Rig::start(json!({}), false, 1);
    rig.say("ada", "hi").await;
    rig.call().await.answer(json!({ "messages": ["one", "two", "three"] }));
    rig.idle(20).await;
    let [first] = &rig.seen("send", "id")[..] else { panic!("expected one part") };

    let body = json!({ "conversationId": "ada", "eventId": first, "claimant": "me" });
    assert_eq!(rig.post("/v1/claim", "control", body.clone()).await, "granted");
    assert_eq!(rig.post("/v1/delivered", "control", body).await, "accepted");
    rig.say("ada", "wait").await;
    let interrupted = json!({ "reason": "message", "sent": ["one", "two"], "cancelled": ["three"] });
    assert_eq!(rig.call().await.request["interrupted"], interrupted);
}

#[tokio::test(start_paused = true)]
async fn publishing_does_not_deliver_a_part_that_has_a_route() {
    let mut rig = Rig::new(json!({}));
    let route = Some(Json::try_from(json!({ "to": "ada" })).unwrap());
    rig.runtime.ingest("ada", Incoming { route, ..Incoming::new("m1", "hi") }).await.unwrap();
    rig.call().await.answer(json!({ "messages": ["one", "two"] }));
    rig.idle(20).await;
    assert_eq!(rig.seen("send", "text"), ["one"]);
}

#[tokio::test(start_paused = true)]
async fn nudges_and_expiry_reach_the_agent() {
    let mut rig = Rig::new(json!({ "nudge": { "after": "1m", "max": 1 }, "expire": { "after": "2m" } }));
    rig.say("ada", "hi").await;
    for kind in ["turn", "nudge", "expire"] {
        let call = rig.call().await;
        assert_eq!(call.request["type"], kind);
        call.answer(json!({ "message": kind }));
    }
    rig.idle(1).await;
    assert_eq!(rig.seen("send", "text"), ["turn", "nudge", "expire"]);
}

#[tokio::test(start_paused = true)]
async fn a_second_copy_of_a_turn_does_not_reach_the_agent() {
    let mut rig = Rig::new(json!({}));
    rig.say("ada", "hi").await;
    let call = rig.call().await;
    let copy = &rig.outputs("turn")[0];
    rig.relay.handle(copy).await.unwrap();
    call.answer(json!({ "silence": true }));
    rig.idle(1).await;
    rig.relay.handle(copy).await.unwrap();
    rig.idle(300).await;
    assert!(rig.outputs("send").is_empty() && rig.outputs("failure").is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_slow_agent_holds_up_no_output() {
    let mut rig = Rig::new(json!({}));
    rig.say("slow", "hi").await;
    let _thinking = rig.call().await;

    rig.say("slow", "hi").await;
    rig.say("quick", "hi").await;
    rig.call().await.answer(json!({ "message": "hello" }));
    rig.idle(1).await;
    assert_eq!(rig.seen("send", "conversationId"), ["quick"]);
    assert_eq!(rig.seen("drop", "conversationId"), ["slow"]);
    assert_eq!(rig.seconds(), 11);
}

#[tokio::test(start_paused = true)]
async fn an_overtaken_call_is_hung_up_on_when_the_next_begins() {
    let mut rig = Rig::new(json!({ "quietMs": 0 }));
    rig.say("ada", "friday").await;
    let first = rig.call().await;
    rig.say("ada", "no, saturday").await;
    let second = rig.call().await;
    rig.idle(1).await;
    assert!(first.was_hung_up() && !second.was_hung_up());
}

#[tokio::test(start_paused = true)]
async fn an_agent_may_speak_for_longer_than_the_timeout_and_answer_later_under_its_token() {
    let mut rig = Rig::new(json!({}));
    rig.say("ada", "a report, please").await;
    let call = rig.call().await;
    let token = call.request["commit"]["token"].as_str().unwrap().to_owned();
    let id = call.request["id"].clone();
    let body = |text| json!({ "conversationId": "ada", "eventId": id, "messages": [text] });
    for text in ["one", "two"] {
        rig.idle(50).await;
        assert_eq!(rig.post("/v1/say", &token, body(text)).await, "accepted");
    }
    call.answer(json!({ "pending": true }));
    rig.idle(50).await;
    assert_eq!(rig.post("/v1/reply", &token, body("done")).await, "accepted");
    rig.idle(300).await;
    assert_eq!(rig.seen("send", "text"), ["one", "two", "done"]);
}

#[tokio::test(start_paused = true)]
async fn with_history_on_a_request_has_the_session_so_far() {
    let mut rig = Rig::new(json!({ "history": {} }));
    rig.say("ada", "hi").await;
    rig.call().await.answer(json!({ "message": "hello" }));
    rig.idle(1).await;
    rig.say("ada", "bye").await;
    let history = rig.call().await.request["history"].take();
    let lines: Vec<_> =
        history.as_array().unwrap().iter().map(|line| [&line["role"], &line["text"]]).collect();
    assert_eq!(lines, [["person", "hi"], ["agent", "hello"]]);
}
