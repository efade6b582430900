use lull_core::Status;
use serde_json::json;

use crate::chat::Chat;
use crate::reply::processing;

#[test]
fn each_part_waits_for_the_one_before() {
    let mut chat = processing(json!({ "deliveryTimeoutMs": 3_000 }));
    chat.reply(&["one", "two", "three"]);
    let first = json!({ "eventId": chat.last("send")["id"] });
    chat.at(1_200).deliver();
    assert_eq!(chat.post("delivered", first), Status::Duplicate);
    assert_eq!(chat.finish().log()[1..], ["1000 send one", "1200 send two", "4200 send three"]);
    assert_eq!(json!([chat.last("send")["part"], chat.last("send")["parts"]]), json!([3, 3]));
}

#[test]
fn a_message_cancels_the_rest_and_the_agent_is_told() {
    let mut chat = processing(json!({ "cancelledMessageMaxLength": 2 }));
    chat.reply(&["the first", "👩‍👩‍👧e\u{301}x", "三个字"]);
    chat.say("wait");
    assert_eq!(chat.deliver(), Status::Accepted);
    let interrupted =
        json!({ "reason": "message", "sent": ["the first"], "cancelled": ["👩‍👩‍👧e\u{301}", "三个"] });
    assert_eq!(chat.at(2_000).last("turn")["interrupted"], interrupted);
    assert_eq!(chat.log()[1..], ["1000 send the first", "2000 turn wait"]);
}

#[test]
fn a_message_after_the_last_part_interrupts_nothing() {
    let mut chat = processing(json!({}));
    chat.reply(&["only"]);
    chat.say("b");
    assert_eq!(chat.claim(&chat.last("send"), "relay"), Status::Granted);
    assert_eq!(chat.at(2_000).last("turn").get("interrupted"), None);
}

#[test]
fn a_takeover_stops_even_the_part_in_flight() {
    let mut chat = processing(json!({}));
    chat.reply(&["one", "two"]);
    chat.signal("takeover");
    assert_eq!((chat.claim(&chat.last("send"), "relay"), chat.due()), (Status::Stale, None));
    chat.signal("release");
    chat.say("b");
    let told = json!({ "reason": "takeover", "sent": [], "cancelled": ["one", "two"] });
    assert_eq!(chat.at(2_000).last("turn")["interrupted"], told);
}

#[test]
fn a_part_that_fails_ends_the_reply_and_lists_what_is_unsent() {
    let mut chat = processing(json!({}));
    chat.reply(&["one", "two", "three"]);
    chat.deliver();
    let error = json!({ "error": "blocked" });
    chat.answer("send", "delivered", error.clone());
    assert_eq!(chat.answer("send", "delivered", error), Status::Duplicate);
    let failure = chat.finish().last("failure");
    assert_eq!((&failure["parts"], &failure["error"]), (&json!(["two", "three"]), &json!("blocked")));
    assert_eq!(chat.outputs.len(), 4);
}

#[test]
fn a_failure_is_reported_even_after_the_reply_has_moved_on() {
    let mut chat = processing(json!({ "deliveryTimeoutMs": 100 }));
    chat.reply(&["one"]);
    chat.at(5_000).answer("send", "delivered", json!({ "error": "expired token" }));
    assert_eq!(chat.last("failure")["eventId"], chat.last("send")["id"]);
}

#[test]
fn a_handoff_follows_the_last_part() {
    let mut chat = processing(json!({}));
    chat.answer("turn", "reply", json!({ "messages": ["one moment"], "handoff": true }));
    chat.at(1_500).deliver();
    assert_eq!(chat.last("handoff")["pausedUntil"], 901_500);
    chat.say("b");
    assert_eq!(chat.log()[1..], ["1000 send one moment", "1500 handoff", "1500 drop b paused"]);
}

#[test]
fn an_interruption_does_not_lose_a_handoff() {
    let mut chat = processing(json!({}));
    chat.answer("turn", "reply", json!({ "messages": ["one", "two"], "handoff": true }));
    assert_eq!(chat.say("ok"), Status::Paused);
    assert_eq!(chat.log()[2..], ["1000 handoff", "1000 drop ok paused"]);
}

#[test]
fn a_reply_that_a_human_forestalled_is_told_to_the_agent() {
    let mut chat = processing(json!({}));
    chat.signal("takeover");
    assert_eq!(chat.reply(&["too late"]), Status::Stale);
    chat.signal("release");
    chat.say("b");
    let told = json!({ "reason": "takeover", "sent": [], "cancelled": ["too late"] });
    assert_eq!(chat.at(2_000).last("turn")["interrupted"], told);
}

#[test]
fn interim_parts_settle_nothing_keep_their_order_and_restart_the_timeout() {
    let mut chat = processing(json!({}));
    assert_eq!(
        chat.at(50_000).answer("turn", "say", json!({ "messages": ["one moment"] })),
        Status::Accepted
    );
    chat.at(100_000).answer("turn", "say", json!({ "messages": ["nearly"] }));
    assert_eq!(chat.reply(&["found it"]), Status::Accepted);
    chat.at(100_100).deliver();
    assert_eq!(chat.log()[1..], ["50000 send one moment", "100000 send nearly", "100100 send found it"]);
    assert_eq!(chat.answer("turn", "say", json!({ "messages": ["more"] })), Status::Stale);
}

#[test]
fn an_overtaken_turn_may_say_no_more_and_the_next_knows_what_it_said() {
    let mut chat = processing(json!({}));
    chat.answer("turn", "say", json!({ "messages": ["one moment"] }));
    chat.deliver();
    chat.say("b");
    assert_eq!(chat.answer("turn", "say", json!({ "messages": ["more"] })), Status::Stale);
    assert_eq!(chat.at(2_000).context(), ["agent: one moment"]);
}

#[test]
fn a_number_or_a_label_is_a_choice_until_the_subject_changes() {
    let choices = json!([{ "id": "two", "label": "2" }, { "id": "sat", "label": "Saturday" }, { "id": "sun", "label": "Sunday" }]);
    let mut chat = processing(json!({}));
    chat.answer("turn", "reply", json!({ "messages": [{ "text": "Which?", "choices": choices }] }));
    assert_eq!(chat.last("send")["choices"], choices);
    for text in ["2", " 3. ", "saturday", "4", "3 please"] {
        chat.say(text);
    }
    let chosen = |chat: &Chat| -> Vec<_> {
        chat.last("turn")["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|message| message["choice"]["id"].clone())
            .collect()
    };
    assert_eq!(json!(chosen(chat.at(2_000))), json!(["two", "sun", "sat", null, null]));
    chat.reply(&["How many?"]);
    chat.say("3");
    assert_eq!(json!(chosen(chat.at(3_000))), json!([null]));
}
