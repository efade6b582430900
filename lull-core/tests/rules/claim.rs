use lull_core::Status::{Duplicate, Granted, Stale};
use serde_json::json;

use crate::chat::Chat;
use crate::reply::processing;

fn turns(count: u64) -> Chat {
    let mut chat = Chat::new(json!({ "quietMs": 0 }));
    for number in 0..count {
        chat.at(number).say(&number.to_string());
    }
    chat
}

#[test]
fn the_first_claimant_and_its_retries_get_a_turn() {
    let mut chat = turns(2);
    let earlier = chat.outputs[0].clone();
    assert_eq!(["a", "b", "a"].map(|claimant| chat.claim(&earlier, claimant)), [Granted, Duplicate, Granted]);
}

#[test]
fn a_send_is_granted_once_even_to_one_claimant() {
    let mut chat = processing(json!({}));
    chat.reply(&["one"]);
    let send = chat.last("send");
    assert_eq!([chat.claim(&send, "a"), chat.claim(&send, "a")], [Granted, Duplicate]);
}

#[test]
fn an_answered_turn_is_not_granted_again() {
    let mut chat = processing(json!({}));
    let turn = chat.last("turn");
    chat.claim(&turn, "a");
    chat.reply(&["one"]);
    assert_eq!(chat.claim(&turn, "a"), Duplicate);
}

#[test]
fn hundreds_of_turns_are_each_granted_once_in_any_order() {
    let mut chat = turns(300);
    let outputs = chat.outputs.clone();
    let (earlier, later) = outputs.split_at(150);
    assert!(later.iter().rev().chain(earlier).all(|turn| chat.claim(turn, "a") == Granted));
    assert!(outputs.iter().all(|turn| chat.claim(turn, "b") == Duplicate));
}

#[test]
fn a_takeover_stales_a_turn_but_not_a_drop() {
    let mut chat = turns(1);
    chat.signal("takeover");
    chat.say("b");
    chat.signal("takeover");
    assert_eq!([chat.claim(&chat.last("turn"), "a"), chat.claim(&chat.last("drop"), "a")], [Stale, Granted]);
    assert_eq!(chat.answer("turn", "commit", json!({})), Stale);
}

#[test]
fn a_new_message_stales_a_nudge_but_not_an_expire() {
    let mut chat = Chat::new(json!({ "quietMs": 0, "nudge": { "after": 10 }, "expire": { "after": 15 } }));
    chat.say("a");
    chat.at(12).say("b");
    assert_eq!(chat.claim(&chat.last("nudge"), "a"), Stale);
    chat.at(30).say("c");
    assert_eq!(chat.claim(&chat.last("expire"), "a"), Granted);
}

#[test]
fn an_id_that_was_never_given_out_is_stale() {
    let mut chat = turns(1);
    let id = chat.last("turn")["id"].as_str().unwrap().to_owned();
    for wrong in
        [String::new(), id.replace("-1-", "-2-"), format!("{id}0"), "turn-99999999999999999999-0".into()]
    {
        assert_eq!(chat.claim(&json!({ "id": wrong }), "a"), Stale, "{wrong}");
    }
}

#[test]
fn a_commit_holds_with_replies_off() {
    let mut chat = turns(1);
    let turn = chat.last("turn");
    chat.claim(&turn, "run");
    assert_eq!((chat.answer("turn", "commit", json!({})), chat.claim(&turn, "run")), (Granted, Duplicate));
}

#[test]
fn a_part_that_timed_out_unclaimed_cannot_follow_a_later_one_and_is_reported() {
    let mut chat = processing(json!({ "deliveryTimeoutMs": 100 }));
    chat.reply(&["one", "two", "three"]);
    let [one, two, three] = [1, 2, 3].map(|index| chat.at(1_200).outputs[index].clone());
    assert_eq!([&two, &one, &three].map(|send| chat.claim(send, "late")), [Granted, Stale, Granted]);
    assert_eq!(chat.last("failure")["parts"], json!(["one"]));
    chat.say("b");
    let told = json!({ "reason": "deliveryFailed", "sent": ["two", "three"], "cancelled": ["one"] });
    assert_eq!(chat.at(2_200).last("turn")["interrupted"], told);
}
