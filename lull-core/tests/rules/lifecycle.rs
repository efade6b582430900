use lull_core::{Input, Refusal, Status, limits};
use serde_json::json;

use crate::chat::{Chat, HOUR, MINUTE};

fn chat(policy: serde_json::Value) -> Chat {
    let mut chat = Chat::new(policy);
    chat.post("policy", json!({ "policy": { "quietMs": 100 } }));
    chat.say("a");
    chat
}

#[test]
fn nudges_come_until_expiry_which_wins_a_tie() {
    let mut chat =
        chat(json!({ "nudge": { "after": 1_000, "interval": 2_000 }, "expire": { "after": 5_000 } }));
    assert_eq!(chat.finish().log(), ["100 turn a", "1000 nudge 1", "3000 nudge 2", "5000 expire"]);
    assert_eq!(chat.last("nudge")["scheduledAt"], 1_000);
    let session = json!({ "id": "c#0", "number": 1, "status": "expired", "startedAt": 0, "lastActivityAt": 0, "nudgeCount": 2 });
    assert_eq!(chat.last("expire")["session"], session);
}

#[test]
fn only_a_new_message_restarts_the_silence() {
    let mut chat = chat(json!({ "nudge": { "after": 1_000, "max": 1 } }));
    chat.at(500).say("a");
    chat.at(600).signal("typing");
    chat.at(1_500).say("b");
    let log = ["100 turn a", "500 drop a duplicate", "1000 nudge 1", "1600 turn b", "2500 nudge 1"];
    assert_eq!(chat.finish().log(), log);
}

#[test]
fn forgotten_work_holds_nudges_back_until_it_times_out() {
    let mut chat = chat(json!({ "nudge": { "after": "25m", "max": 1 } }));
    chat.post("work-started", json!({ "workId": 7 }));
    assert_eq!(chat.finish().log()[1..], [format!("{} nudge 1", 75 * MINUTE)]);
}

#[test]
fn expiry_lists_only_the_work_that_is_still_open() {
    let mut chat = chat(json!({ "expire": { "after": 9_000 } }));
    chat.post("work-started", json!({ "workId": "open" }));
    chat.post("work-started", json!({ "workId": "timed out", "timeoutMs": "1s" }));
    chat.post("work-started", json!({ "workId": "done" }));
    chat.post("work-finished", json!({ "workId": "done" }));
    assert_eq!(chat.at(9_000).last("expire")["cancelledWork"], json!(["open"]));
    assert_eq!(chat.post("work-finished", json!({ "workId": "open" })), Status::Ignored);
}

#[test]
fn open_work_is_bounded() {
    let mut chat = Chat::new(json!({}));
    for id in 0..limits::OPEN_WORK {
        chat.post("work-started", json!({ "workId": id }));
    }
    assert!(matches!(chat.try_post("work-started", json!({ "workId": "more" })), Err(Refusal::Full(_))));
    assert_eq!(chat.post("work-started", json!({ "workId": 0 })), Status::Accepted);
}

#[test]
fn a_takeover_cancels_nudges_and_holds_expiry_until_it_ends() {
    let mut chat = chat(json!({ "nudge": { "after": 1_000 }, "expire": { "after": 3_000 } }));
    chat.at(500).signal("takeover");
    chat.at(600).say("b");
    chat.at(20_000).signal("release");
    assert_eq!(chat.finish().log(), ["100 turn a", "600 drop b paused", "20000 expire"]);
}

#[test]
fn nudges_and_expiry_wait_for_the_agent() {
    let mut chat = chat(json!({ "reply": {}, "nudge": { "after": 1_000 }, "expire": { "after": 3_000 } }));
    chat.at(8_000).reply(&[]);
    assert_eq!(chat.finish().log(), ["100 turn a", "8000 expire"]);
}

#[test]
fn a_message_applies_an_overdue_expiry_first_and_drops_an_overdue_nudge() {
    let mut chat = chat(json!({ "nudge": { "after": 1_000 }, "expire": { "after": 3_000 } }));
    chat.at(100).late_at(2_000).say("b");
    chat.at(2_100).late_at(9_000).say("c");
    assert_eq!(chat.at(9_100).log(), ["100 turn a", "2100 turn b", "9000 expire", "9100 turn c"]);
    assert_eq!(chat.last("turn")["session"]["number"], 2);
}

#[test]
fn a_delay_ends_in_one_nudge() {
    let mut chat = chat(json!({ "nudge": { "after": "40m", "interval": "1m", "max": 5 } }));
    chat.at(100).late_at(HOUR).apply(Input::Tick).unwrap();
    assert_eq!((chat.outputs.len(), chat.due()), (2, Some(HOUR + MINUTE)));
}

#[test]
fn a_conversation_can_turn_its_nudges_on_and_off() {
    let mut chat = chat(json!({}));
    chat.at(500).post("policy", json!({ "policy": { "nudge": { "after": 1_000, "max": 1 } } }));
    assert_eq!(chat.due(), Some(1_000));

    let mut chat = self::chat(json!({ "nudge": { "after": 1_000, "max": 1 } }));
    chat.at(500).post("policy", json!({ "policy": { "nudge": null } }));
    assert_eq!(chat.due(), None);
}

#[test]
fn overrides_are_judged_together_with_the_policy_beneath() {
    let mut chat = chat(json!({ "nudge": { "after": 1_000 }, "expire": { "after": 3_000 } }));
    let refusal = chat.try_post("policy", json!({ "policy": { "expire": null } })).unwrap_err();
    assert!(refusal.to_string().starts_with("nudge.max:"), "{refusal}");
}

#[test]
fn a_late_turn_is_not_followed_at_once_by_its_nudge() {
    let mut chat = Chat::new(json!({ "nudge": { "after": "1m", "max": 1 } }));
    chat.say("a");
    chat.late_at(10 * MINUTE).apply(lull_core::Input::Tick).unwrap();
    assert_eq!(chat.finish().log(), ["600000 turn a", "660000 nudge 1"]);
}
