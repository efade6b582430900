use lull_core::{Refusal, Status, limits};
use serde_json::{Value, json};

use crate::chat::Chat;

/// A conversation whose first turn, "a", went to the agent at 1000.
pub fn processing(reply: Value) -> Chat {
    let mut chat = Chat::new(json!({ "quietMs": 1_000, "reply": reply }));
    chat.say("a");
    chat.at(1_000);
    chat
}

#[test]
fn a_late_arrival_withholds_the_reply_and_joins_the_turn() {
    let mut chat = processing(json!({}));
    let first = chat.last("turn");
    chat.at(1_500).say("b");
    assert_eq!(chat.at(1_600).reply(&["outdated"]), Status::Stale);
    assert_eq!(chat.at(3_000).reply(&["current"]), Status::Accepted);
    assert_eq!(chat.log(), ["1000 turn a", "2500 turn a+b", "3000 send current"]);
    let second = chat.last("turn");
    assert_eq!((&second["supersedes"], &second["isNewSession"]), (&first["id"], &json!(true)));
    assert_eq!(chat.claim(&first, "slow"), Status::Stale);
}

#[test]
fn the_next_turn_waits_for_the_live_one() {
    let mut chat = processing(json!({ "maxReprocessAttempts": 0 }));
    chat.at(1_100).say("b");
    assert_eq!(chat.at(9_000).view()["phase"], "processing");
    chat.reply(&["one"]);
    chat.at(9_500).deliver();
    assert_eq!(chat.log(), ["1000 turn a", "9000 send one", "9500 turn b"]);
}

#[test]
fn reprocessing_is_bounded() {
    let mut chat = processing(json!({}));
    let statuses = [(1_100, "b"), (3_100, "c"), (5_100, "d")].map(|(at, text)| {
        chat.at(at).say(text);
        chat.reply(&[])
    });
    assert_eq!(statuses, [Status::Stale, Status::Stale, Status::Accepted]);
    assert_eq!(chat.at(7_000).log()[2..], ["4100 turn a+b+c", "6100 turn d"]);
}

#[test]
fn a_superseding_turn_inherits_the_context() {
    let mut chat = Chat::new(json!({ "quietMs": 1_000, "reply": {} }));
    chat.post("takeover", json!({ "text": "refunded", "takeoverTtlMs": 1 }));
    chat.at(10).say("a");
    chat.at(2_000).say("b");
    chat.reply(&["outdated"]);
    assert_eq!(chat.at(3_000).last("turn")["context"][0]["text"], "refunded");
}

#[test]
fn a_commit_protects_a_turn_unless_a_correction_came_first() {
    let mut chat = processing(json!({}));
    assert_eq!(chat.answer("turn", "commit", json!({})), Status::Granted);
    chat.say("b");
    assert_eq!(chat.answer("turn", "commit", json!({})), Status::Granted);
    assert_eq!(chat.reply(&["booked"]), Status::Accepted);

    let mut chat = processing(json!({}));
    chat.say("b");
    assert_eq!(chat.answer("turn", "commit", json!({})), Status::Stale);
    assert_eq!(chat.at(2_000).log()[1], "2000 turn a+b");
}

#[test]
fn a_reply_counts_once_and_only_for_the_live_turn() {
    let mut chat = processing(json!({}));
    assert_eq!(chat.post("reply", json!({ "eventId": "made up", "messages": ["x"] })), Status::Stale);
    assert_eq!([chat.reply(&["x"]), chat.reply(&["x"])], [Status::Accepted, Status::Duplicate]);

    let mut chat = processing(json!({}));
    chat.signal("takeover");
    chat.signal("release");
    assert_eq!(chat.reply(&["x"]), Status::Stale);

    let mut chat = processing(Value::Null);
    assert_eq!(chat.reply(&["x"]), Status::Stale);
}

#[test]
fn a_silent_agent_is_asked_again_and_then_reported() {
    let mut chat = processing(json!({ "timeoutMs": 2_000, "maxAttempts": 2 }));
    let first = chat.last("turn");
    chat.say("b");
    assert_eq!(
        chat.at(6_000).log(),
        ["1000 turn a", "2000 turn a+b", "4000 turn a+b", "6000 failure agentTimeout"]
    );
    assert_eq!(chat.outputs[1]["supersedes"], first["id"]);
    assert_eq!(chat.last("failure")["messages"], chat.last("turn")["messages"]);
    chat.say("c");
    assert_eq!(chat.at(7_000).last("turn")["isNewSession"], true, "no agent has seen this session yet");
}

#[test]
fn a_committed_turn_is_never_offered_again() {
    let mut chat = processing(json!({ "timeoutMs": 2_000 }));
    chat.answer("turn", "commit", json!({}));
    assert_eq!(chat.finish().log(), ["1000 turn a", "3000 failure agentTimeout"]);
}

#[test]
fn a_full_buffer_behind_a_live_turn_refuses() {
    let mut chat = processing(json!({ "maxReprocessAttempts": 0 }));
    for number in 1..2 * limits::TURN_MESSAGES {
        chat.say(&number.to_string());
    }
    let more = json!({ "messageId": "more", "text": "more" });
    assert!(matches!(chat.try_post("message", more.clone()), Err(Refusal::Full(_))));
    assert_eq!(chat.say("7"), Status::Duplicate);
    assert_eq!(chat.reply(&[]), Status::Accepted);
    assert_eq!(chat.post("message", more), Status::Buffered);
}

#[test]
fn a_nudge_or_expire_can_be_answered_until_the_person_writes() {
    let mut chat =
        Chat::new(json!({ "reply": {}, "nudge": { "after": "1m", "max": 1 }, "expire": { "after": "5m" } }));
    let hello = json!({ "messages": ["hello?"] });
    chat.say("a");
    chat.at(5_000).reply(&[]);
    assert_eq!(chat.at(61_000).answer("nudge", "reply", hello.clone()), Status::Accepted);
    assert_eq!(chat.last("send")["replyTo"], chat.last("nudge")["id"]);
    chat.at(301_000).say("b");
    assert_eq!(chat.answer("expire", "reply", hello), Status::Stale);
}

#[test]
fn two_bots_are_stopped() {
    let mut chat = processing(json!({ "maxTurnsPerMinute": 3 }));
    for round in 1..=3 {
        chat.at(round * 1_000).reply(&["ping"]);
        chat.deliver();
        chat.say(&format!("pong {round}"));
    }
    let failure = chat.at(4_000).last("failure");
    assert_eq!((&failure["reason"], &failure["messages"][0]["id"]), (&json!("turnLimit"), &json!("pong 3")));
    assert_eq!(chat.say("pong 4"), Status::Paused);
}
