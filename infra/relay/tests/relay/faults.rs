//! An agent that fails.

use std::time::Duration;

use lull_core::{Input, Overrides, SetPolicy};
use serde_json::json;

use crate::rig::Rig;

#[tokio::test(start_paused = true)]
async fn a_passing_error_costs_under_a_second() {
    let mut rig = Rig::new(json!({}));
    rig.say("ada", "hi").await;
    rig.call().await.fail("overloaded");
    let again = rig.call().await;
    assert_eq!((rig.seconds(), &again.request["supersedes"]), (5, &rig.seen("turn", "id")[0]));
    again.answer(json!({ "message": "hello" }));
    rig.idle(300).await;
    assert_eq!(rig.seen("send", "text"), ["hello"]);
    assert!(rig.outputs("failure").is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_lasting_fault_is_reported_with_its_cause_and_the_messages() {
    let mut rig = Rig::new(json!({ "reply": { "maxAttempts": 3 } }));
    rig.say("ada", "hi").await;
    for _ in 0..3 {
        rig.call().await.answer(json!({ "message": 7 }));
    }
    rig.idle(1).await;
    let error = "the agent did not reply; offers made: 3; last error: the agent's answer cannot be used: \
                 message: invalid type: integer `7`, expected a string, or an object with text, media, choices or template";
    assert_eq!(rig.seen("failure", "error"), [error]);
    assert_eq!(rig.seen("failure", "messages")[0][0]["text"], "hi");
    rig.idle(300).await;
}

#[tokio::test(start_paused = true)]
async fn a_call_ends_at_the_conversations_own_timeout() {
    let mut rig = Rig::new(json!({}));
    let policy: Overrides =
        serde_json::from_value(json!({ "reply": { "timeoutMs": "90s", "maxAttempts": 2 } })).unwrap();
    rig.runtime.input("ada", Input::Policy(Box::new(SetPolicy { policy }))).await.unwrap();
    rig.say("ada", "hi").await;

    let first = rig.call().await;
    rig.idle(89).await;
    assert!(!first.was_hung_up());
    let second = rig.call().await;
    rig.idle(300).await;
    assert!(first.was_hung_up() && second.was_hung_up());
    assert_eq!(rig.seen("failure", "at"), [185_000]);
}

#[tokio::test(start_paused = true)]
async fn a_nudge_is_tried_again_and_then_reported() {
    let mut rig = Rig::new(json!({ "nudge": { "after": "1m", "max": 1 }, "reply": { "patienceMs": "5s" } }));
    rig.say("ada", "hi").await;
    rig.call().await.answer(json!({ "silence": true }));
    while rig.seconds() < 65 {
        rig.call().await.fail("overloaded");
    }
    rig.idle(300).await;
    assert_eq!(rig.seen("failure", "eventId"), rig.seen("nudge", "id")[..1]);
}

#[tokio::test(start_paused = true)]
async fn a_crowd_is_answered_a_few_at_a_time_and_waiting_uses_up_no_offer() {
    let mut rig = Rig::start(json!({ "reply": { "maxAttempts": 1 } }), true, 2);
    for person in 0..20 {
        rig.say(&person.to_string(), "hi").await;
    }
    for _ in 0..10 {
        let calls = [rig.call().await, rig.call().await];
        rig.idle(50).await;
        calls.into_iter().for_each(|call| call.answer(json!({ "message": "hello" })));
    }
    rig.idle(300).await;
    assert_eq!((rig.outputs("send").len(), rig.outputs("failure").len()), (20, 0));
}

#[tokio::test(start_paused = true)]
async fn a_nudge_is_not_tried_again_once_the_person_has_written() {
    let mut rig = Rig::new(json!({ "nudge": { "after": "1m", "max": 1 } }));
    rig.say("ada", "hi").await;
    rig.call().await.answer(json!({ "silence": true }));
    let nudge = rig.call().await;
    rig.say("ada", "back").await;
    nudge.fail("overloaded");
    assert_eq!(rig.call().await.request["text"], "back");
    assert!(rig.outputs("failure").is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_stop_waits_for_a_quick_call_and_gives_back_a_slow_one() {
    let mut rig = Rig::new(json!({}));
    rig.say("quick", "hi").await;
    let quick = rig.call().await;
    rig.say("slow", "hi").await;
    let slow = rig.call().await;

    tokio::join!(rig.background.stop(Duration::from_secs(4)), async {
        quick.answer(json!({ "message": "bye" }))
    });
    assert!(slow.was_hung_up());
    rig.idle(2).await;
    assert_eq!(rig.seen("send", "conversationId"), ["quick"]);
    // The next offer is decided, and waits in the outbox for the next start.
    let view =
        lull_runtime::Conversations::inspect(&rig.runtime, &"slow".parse().unwrap()).await.unwrap().view;
    assert_ne!(json!(view.awaiting_reply_to.unwrap()), slow.request["id"]);
    assert_eq!(rig.seen("turn", "conversationId"), ["quick", "slow"]);
}
