use lull_core::Status;
use serde_json::{Value, json};

use crate::chat::{Chat, DAY, HOUR, MINUTE};

fn sessions(chat: &Chat) -> Vec<Value> {
    let turns = chat.outputs.iter().filter(|output| output["type"] == "turn");
    turns.map(|turn| json!([turn["sessionId"], turn["session"]["number"], turn["isNewSession"]])).collect()
}

fn is_stored(chat: &Chat, text: &str) -> bool {
    minicbor::to_vec(&chat.state).unwrap().windows(text.len()).any(|bytes| bytes == text.as_bytes())
}

#[test]
fn a_session_ends_after_its_ttl_without_a_timer() {
    let mut chat = Chat::new(json!({ "sessionTtlMs": 10_000, "quietMs": 1_000 }));
    chat.at(7).say("a");
    chat.at(11_007).say("b");
    assert_eq!(chat.at(20_000).due(), None);
    chat.at(22_008).say("c");
    assert_eq!(
        sessions(chat.finish()),
        [json!(["c#7", 1, true]), json!(["c#7", 1, false]), json!(["c#22008", 2, true])]
    );
}

#[test]
fn typing_keeps_a_live_session_and_revives_no_dead_one() {
    let mut chat = Chat::new(json!({}));
    chat.say("a");
    chat.at(25 * MINUTE).signal("typing");
    chat.at(50 * MINUTE).say("b");
    assert_eq!(chat.at(5 * HOUR).signal("typing"), Status::Ignored);
    chat.say("c");
    let new: Vec<_> = sessions(chat.finish()).iter().map(|session| session[2] == true).collect();
    assert_eq!(new, [true, false, true]);
}

#[test]
fn reset_flushes_then_starts_afresh() {
    let mut chat = Chat::new(json!({ "expire": { "after": "1h" } }));
    chat.say("a");
    chat.at(10).signal("reset");
    assert_eq!((chat.log(), chat.due()), (vec!["10 turn a".to_owned()], None));
    chat.post("takeover", json!({ "text": "aside" }));
    chat.signal("reset");
    chat.at(20).say("b");
    assert_eq!(sessions(chat.at(MINUTE)), [json!(["c#0", 1, true]), json!(["c#20", 2, true])]);
    assert_eq!(chat.last("turn").get("context"), None);
}

#[test]
fn forget_erases_the_text_and_the_timers_but_not_the_numbering() {
    let mut chat = Chat::new(json!({ "quietMs": "5s", "reply": {}, "expire": { "after": "1h" } }));
    chat.post("takeover", json!({ "text": "secret aside", "takeoverTtlMs": 1 }));
    chat.at(10).say("secret one");
    chat.at(6_000).say("secret two");
    let turn = chat.last("turn");
    assert!(is_stored(&chat, "secret"));

    chat.signal("forget");
    assert!(!is_stored(&chat, "secret"));
    assert_eq!(
        (chat.due(), chat.claim(&turn, "me"), chat.reply(&["x"])),
        (None, Status::Stale, Status::Stale)
    );
    assert_eq!(chat.say("secret two"), Status::Duplicate);
    chat.say("new");
    let next = chat.at(20_000).last("turn");
    assert_eq!(
        (&next["text"], &next["sequence"], &next["isNewSession"]),
        (&json!("new"), &json!(2), &json!(true))
    );
}

#[test]
fn retention_takes_the_record_and_its_timers() {
    let mut chat = Chat::new(json!({ "retentionMs": "60h", "nudge": { "after": "1d", "max": 9 } }));
    chat.say("a");
    chat.post("policy", json!({ "policy": { "quietMs": 1 } }));
    assert_eq!(chat.at(9 * DAY).log(), ["1 turn a", "86400000 nudge 1", "172800000 nudge 2"]);
    assert_eq!(chat.view()["session"], Value::Null);
    assert_eq!((chat.say("a"), chat.due()), (Status::Buffered, Some(9 * DAY + 5_000)));
}

#[test]
fn retention_never_takes_a_waiting_message_or_a_takeover() {
    let mut chat = Chat::new(json!({ "retentionMs": 1_000 }));
    chat.say("a");
    chat.at(10_000).signal("takeover");
    assert_eq!(chat.at(10 * MINUTE).say("b"), Status::Paused);
    assert_eq!(chat.log()[0], "5000 turn a");
}

#[test]
fn a_record_that_is_made_again_repeats_no_id() {
    let first_turn = |start| {
        let mut chat = Chat::new(json!({}));
        chat.at(start).say("a");
        chat.finish().last("turn")["id"].clone()
    };
    assert_ne!(first_turn(0), first_turn(40 * DAY));
}

#[test]
fn two_sessions_that_start_in_one_millisecond_have_two_ids() {
    let mut chat = Chat::new(json!({}));
    chat.say("a");
    chat.signal("reset");
    chat.say("b");
    let sessions = Vec::from_iter(chat.finish().outputs.iter().map(|turn| &turn["sessionId"]));
    assert_eq!(sessions, ["c#0", "c#1"]);
}

#[test]
fn a_reset_brings_no_overdue_nudge_or_expiry_with_its_turn() {
    let mut chat = Chat::new(json!({ "nudge": { "after": "1m" }, "expire": { "after": "2m" } }));
    chat.say("a");
    chat.late_at(3 * MINUTE).signal("reset");
    assert_eq!(chat.finish().log(), ["180000 turn a"]);
}

#[test]
fn nothing_from_before_a_reset_reaches_the_new_session() {
    for committed in [false, true] {
        let mut chat = Chat::new(json!({ "quietMs": 1_000, "reply": { "maxAttempts": 1 } }));
        chat.post("takeover", json!({ "text": "old context", "takeoverTtlMs": 1 }));
        chat.at(10).say("a");
        chat.at(1_010);
        if committed {
            chat.answer("turn", "commit", json!({}));
        }
        chat.say("b");
        chat.signal("reset");
        chat.say("c");
        let turns: Vec<_> = chat.finish().outputs.iter().filter(|output| output["type"] == "turn").collect();
        let [.., before, after] = turns[..] else { panic!("{turns:?}") };
        assert_eq!((&before["session"]["number"], &before["reason"]), (&json!(1), &json!("reset")));
        assert_eq!((&after["text"], &after["isNewSession"]), (&json!("c"), &json!(true)));
        assert_eq!((after.get("context"), after.get("supersedes")), (None, None));
    }
}

#[test]
fn the_agent_can_end_the_session_unless_the_person_goes_on() {
    for (goes_on, status) in [(false, "expired"), (true, "active")] {
        let mut chat =
            Chat::new(json!({ "quietMs": 1_000, "reply": {}, "nudge": { "after": "1m", "max": 1 } }));
        chat.say("bye");
        chat.at(1_000).answer("turn", "reply", json!({ "messages": ["Goodbye."], "end": true }));
        if goes_on {
            chat.say("wait")
        } else {
            chat.deliver()
        };
        assert_eq!(chat.view()["session"]["status"], status);
        assert!(goes_on || chat.finish().count("nudge") == 0);
    }
}
