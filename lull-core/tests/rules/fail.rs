//! An agent that says that it has failed.

use lull_core::Status;
use serde_json::{Value, json};

use crate::chat::{Chat, HOUR, MINUTE};
use crate::reply::processing;

fn fail(chat: &mut Chat) -> Status {
    chat.answer("turn", "fail", json!({ "error": "overloaded" }))
}

/// Fails every offer of this type until then, or until lull gives up. Gives the time of each.
fn outage(chat: &mut Chat, kind: &str, until: u64) -> Vec<u64> {
    let mut offers = Vec::new();
    while chat.now < until && chat.count("failure") == 0 {
        offers.push(chat.now);
        chat.answer(kind, "fail", json!({ "error": "overloaded" }));
        chat.due().filter(|_| chat.count("failure") == 0).map(|due| chat.at(due));
    }
    offers
}

#[test]
fn an_outage_just_short_of_patience_causes_no_failure() {
    let mut chat = processing(json!({}));
    outage(&mut chat, "turn", 1_000 + 15 * MINUTE - 1);
    assert_eq!((chat.reply(&["at last"]), chat.count("failure")), (Status::Accepted, 0));
}

#[test]
fn offers_back_off_to_half_a_minute_until_patience_ends() {
    let mut chat = processing(json!({}));
    let offers = outage(&mut chat, "turn", HOUR);
    let gaps: Vec<_> = offers.array_windows().map(|[first, next]| next - first).collect();
    for (gap, longest) in gaps.iter().zip([1_000, 2_000, 4_000, 8_000, 16_000, 30_000, 30_000]) {
        assert!((longest * 3 / 4..=longest).contains(gap), "{gaps:?}");
    }
    assert_ne!(gaps[5], gaps[6], "there is jitter");
    let failure = chat.last("failure");
    assert_eq!((&failure["at"], &failure["messages"][0]["text"]), (&json!(1_000 + 15 * MINUTE), &json!("a")));
    let error = format!("the agent did not reply; offers made: {}; last error: overloaded", offers.len());
    assert_eq!(failure["error"], error);
}

#[test]
fn an_explicit_max_attempts_holds_and_timeouts_stop_at_three() {
    assert_eq!(outage(&mut processing(json!({ "maxAttempts": 4 })), "turn", HOUR).len(), 4);
    let log = ["1000 turn a", "61000 turn a", "121000 turn a", "181000 failure agentTimeout"];
    assert_eq!(processing(json!({})).finish().log(), log);
}

#[test]
fn what_is_written_during_an_outage_joins_the_next_offer_however_often() {
    let mut chat = processing(json!({ "maxReprocessAttempts": 0 }));
    for text in ["b", "c", "d"] {
        fail(&mut chat);
        chat.say(text);
        chat.at(chat.now + 5_000);
    }
    assert_eq!(chat.last("turn")["text"], "a\n---\nb\n---\nc\n---\nd");
    assert_eq!(chat.last("turn")["supersedes"], chat.outputs[2]["id"]);
}

#[test]
fn what_was_given_up_on_waits_for_the_next_turn_in_whatever_session() {
    let mut chat = processing(json!({ "maxAttempts": 1 }));
    fail(&mut chat);
    assert_eq!(chat.view()["unattended"], json!({ "reason": "agentTimeout", "since": 1_000 }));
    chat.at(5 * HOUR).say("b");
    assert_eq!(chat.at(5 * HOUR + 1_000).context(), ["person: a?"]);
    chat.reply(&["sorry"]);
    chat.deliver();
    assert_eq!(chat.view()["unattended"], Value::Null);
}

#[test]
fn the_fallback_is_said_once_and_the_agent_hears_of_it() {
    let mut chat = processing(json!({ "fallback": { "after": "5s", "message": "Sorry for the wait." } }));
    fail(&mut chat);
    chat.at(6_000).deliver();
    fail(&mut chat);
    assert_eq!(chat.at(50_000).context(), ["agent: Sorry for the wait."]);
    assert_eq!((chat.count("send"), &chat.last("send")["cause"]), (1, &json!("fallback")));
    assert_eq!(chat.reply(&["here"]), Status::Accepted);
}

#[test]
fn time_spent_waiting_for_the_relay_uses_up_no_offer() {
    let mut chat = Chat::relayed(json!({ "quietMs": 0, "reply": { "maxAttempts": 1 } }));
    chat.say("a");
    let turn = chat.at(10 * MINUTE).outputs[0].clone();
    assert!(chat.outputs.len() > 1 && chat.outputs.iter().all(|copy| *copy == turn));
    assert_eq!((chat.claim(&turn, "relay"), chat.due()), (Status::Granted, Some(11 * MINUTE)));
}

#[test]
fn a_turn_that_the_relay_never_gets_to_is_reported() {
    let mut chat = Chat::relayed(json!({ "quietMs": 0 }));
    chat.say("a");
    assert_eq!(chat.finish().last("failure")["messages"][0]["text"], "a");
}

fn nudged(chat: fn(Value) -> Chat) -> Chat {
    let mut chat = chat(json!({ "quietMs": 0, "reply": {}, "nudge": { "after": "1m", "max": 1 } }));
    chat.say("a");
    chat.reply(&[]);
    chat.at(MINUTE);
    chat
}

#[test]
fn a_nudge_that_is_cut_off_or_fails_comes_again() {
    let mut chat = nudged(Chat::relayed);
    let nudge = chat.last("nudge");
    chat.claim(&nudge, "killed");
    assert_eq!((chat.at(2 * MINUTE).count("nudge"), chat.claim(&nudge, "next")), (2, Status::Granted));
    outage(&mut chat, "nudge", 5 * MINUTE);
    assert_eq!(chat.answer("nudge", "reply", json!({ "messages": ["hello?"] })), Status::Accepted);
}

#[test]
fn a_subscriber_need_not_answer_a_nudge() {
    assert_eq!(nudged(Chat::new).finish().log(), ["0 turn a", "60000 nudge 1"]);
}

#[test]
fn a_repeated_or_late_report_changes_nothing() {
    let mut chat = processing(json!({}));
    let first = chat.last("turn");
    fail(&mut chat);
    let due = chat.due();
    assert_eq!((fail(chat.at(1_500)), chat.due()), (Status::Duplicate, due));
    assert_eq!(chat.at(2_000).post("fail", json!({ "eventId": first["id"], "error": "" })), Status::Stale);
    chat.reply(&[]);
    assert_eq!((fail(&mut chat), chat.finish().outputs.len()), (Status::Duplicate, 2));
}

#[test]
fn a_live_turn_is_not_offered_again_once_replies_are_off() {
    let mut chat = processing(json!({}));
    chat.post("policy", json!({ "policy": { "reply": null } }));
    assert_eq!(chat.finish().log(), ["1000 turn a"]);
}

#[test]
fn a_committed_turn_is_granted_to_nobody_and_fails_at_once() {
    let mut chat = processing(json!({}));
    let turn = chat.last("turn");
    chat.claim(&turn, "me");
    chat.answer("turn", "commit", json!({}));
    assert_eq!(chat.claim(&turn, "me"), Status::Duplicate);
    fail(&mut chat);
    assert_eq!(chat.finish().log(), ["1000 turn a", "1000 failure agentTimeout"]);
}

#[test]
fn with_replies_off_it_is_reported_once_and_not_during_a_takeover() {
    let mut chat = processing(Value::Null);
    assert_eq!([fail(&mut chat), fail(&mut chat)], [Status::Accepted, Status::Duplicate]);
    chat.say("b");
    chat.at(2_000).signal("takeover");
    assert_eq!(fail(&mut chat), Status::Stale);
    assert_eq!(chat.log(), ["1000 turn a", "1000 failure agentTimeout", "2000 turn b"]);
}
