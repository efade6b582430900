//! What providers report about outbound messages, in every order in which it can arrive.

use lull_core::host::{News, Outcome, Taken, format1};
use lull_core::{Input, Status};
use serde_json::{Value, json};

use crate::chat::Chat;
use crate::relay::replied;

fn calling() -> Chat {
    let mut chat = replied();
    assert_eq!(chat.call(), Status::Granted);
    chat
}

/// The provider takes the part, and will send a status for it.
fn accept(chat: &mut Chat, id: &str) {
    chat.report(Outcome::Taken(Taken {
        message_id: Some(id.into()),
        awaits_status: true,
        ..Taken::default()
    }));
}

fn echo(chat: &mut Chat, id: &str, text: &str) -> Status {
    chat.apply(News::Echo { message_id: id.into(), text: text.into() }).unwrap()
}

fn is_paused(chat: &Chat) -> bool {
    chat.view()["pausedUntil"] != Value::Null
}

#[test]
fn a_status_settles_its_part_whether_or_not_it_overtakes_the_call() {
    let mut chat = calling();
    accept(&mut chat, "a");
    chat.status("other", None);
    assert_eq!(chat.last("send")["text"], "one");
    chat.status("a", None);
    assert_eq!(chat.last("send")["text"], "two");

    chat.call();
    chat.status("b", None);
    assert_eq!(chat.last("send")["text"], "two");
    accept(&mut chat, "b");
    assert_eq!(chat.last("send")["text"], "three");
}

#[test]
fn a_failure_that_overtakes_the_call_ends_the_reply_even_behind_good_news() {
    let mut chat = calling();
    chat.status("a", None);
    chat.status("a", Some("closed"));
    accept(&mut chat, "a");
    assert_eq!(chat.log()[1..], ["0 send one", "0 failure deliveryFailed"]);
    assert_eq!(chat.last("failure")["parts"], json!(["one", "two", "three"]));
}

#[test]
fn a_failure_after_the_reply_is_out_is_reported_once_and_told_to_the_agent() {
    let mut chat = replied();
    for id in ["a", "b", "c"] {
        chat.send_as(id);
    }
    chat.status("b", Some("undelivered"));
    assert_eq!((chat.status("b", Some("undelivered")), chat.count("failure")), (Status::Duplicate, 1));
    assert_eq!(chat.last("failure")["eventId"], chat.outputs[2]["id"]);
    chat.text("hello?");
    let told = json!({ "reason": "deliveryFailed", "sent": ["one", "three"], "cancelled": ["two"] });
    assert_eq!(chat.last("turn")["interrupted"], told);
}

#[test]
fn a_failure_is_reported_after_its_id_is_forgotten_and_memory_stays_small() {
    let mut chat = Chat::relayed(json!({ "quietMs": 0 }));
    for number in 0..200 {
        chat.at(number * 10_000).text(&number.to_string());
        chat.reply(&["ok"]);
        chat.send_as(&number.to_string());
    }
    assert!(minicbor::to_vec(&chat.state).unwrap().len() < 1_600);
    chat.status("0", Some("expired"));
    assert_eq!(chat.count("failure"), 1);
}

#[test]
fn reports_that_change_nothing_cost_no_write() {
    let mut sent = replied();
    for id in ["a", "b"] {
        sent.send_as(id);
    }
    sent.call();
    accept(&mut sent, "last");
    for mut chat in [Chat::new(json!({})), sent] {
        let before = chat.state.clone();
        chat.at(1).status("a", None);
        chat.status("last", None);
        chat.status("campaign", None);
        chat.status("campaign", Some("someone else's message"));
        assert_eq!(chat.state, before);
    }
}

#[test]
fn the_bots_own_echo_is_no_takeover_in_either_order() {
    let mut chat = calling();
    echo(&mut chat, "a", "as the provider rewrote it");
    accept(&mut chat, "a");
    echo(&mut chat, "a", "one");
    assert!(!is_paused(&chat));
}

#[test]
fn a_humans_echo_during_a_call_stops_the_next_part() {
    let mut chat = calling();
    chat.status("a", None);
    echo(&mut chat, "h", "let me take this");
    accept(&mut chat, "a");
    assert!(is_paused(&chat));
    assert_eq!(chat.count("send"), 1);
}

#[test]
fn an_echo_that_is_delivered_again_does_not_undo_a_release() {
    let mut chat = Chat::new(json!({}));
    echo(&mut chat, "h", "hello");
    assert!(is_paused(&chat));
    for input in [Input::Release, Input::Forget] {
        chat.apply(input).unwrap();
        assert_eq!(echo(&mut chat, "h", "hello"), Status::Duplicate);
    }
}

#[test]
fn the_echo_of_a_call_without_an_answer_is_known_by_its_words_in_any_marks() {
    let mut chat = calling();
    chat.report(Outcome::Unknown("no answer".into()));
    echo(&mut chat, "a", "*one*");
    assert!(!is_paused(&chat));
}

#[test]
fn the_echo_of_a_call_that_a_forget_cut_across_brings_no_text_back() {
    let mut chat = calling();
    chat.signal("forget");
    assert_eq!(echo(&mut chat, "a", "one"), Status::Ignored);
}

#[test]
fn a_sender_that_dies_ends_in_a_failure_and_frees_what_waited() {
    let mut chat = calling();
    echo(&mut chat, "h", "let me take this");
    assert_eq!(chat.at(34_000).last("failure")["parts"], json!(["one", "two", "three"]));
    assert!(is_paused(&chat));
}

#[test]
fn a_format_1_sample_with_an_open_call_held_reports_and_an_alias_still_opens() {
    let stored = minicbor::decode(&std::fs::read("tests/rules/receipts.cbor").unwrap()).unwrap();
    let mut chat = Chat::relayed(json!({}));
    chat.state = format1::upgrade(stored, Vec::new()).unwrap().0;
    assert_eq!(echo(&mut chat, "a", "one"), Status::Duplicate);
    assert_eq!(chat.status("b", Some("closed")), Status::Duplicate);
    assert!(chat.at(40_000).outputs.iter().any(|failure| failure["error"] == "closed"));
    chat.say("again");
    assert_eq!(chat.chores.forward.unwrap().conversation.as_str(), "phone");
}
