//! A turn that the person overtakes, and how soon the next follows.

use lull_core::host::Signal;
use lull_core::{Choice, Status};
use serde_json::json;

use crate::chat::Chat;
use crate::reply::processing;

fn watch(chat: &mut Chat, turn: usize) -> Status {
    let id = chat.outputs[turn]["id"].as_str().unwrap().into();
    chat.apply(Signal::Watch(id)).unwrap()
}

#[test]
fn an_overtaken_turn_is_replaced_without_waiting_for_its_agent() {
    let mut chat = processing(json!({}));
    assert_eq!(
        (chat.claim(&chat.last("turn"), "relay"), watch(&mut chat, 0)),
        (Status::Granted, Status::Granted)
    );
    chat.at(1_500).say("b");
    assert_eq!(chat.at(2_500).log(), ["1000 turn a", "2500 turn a+b"]);
    assert_eq!(watch(&mut chat, 0), Status::Stale);
}

#[test]
fn without_restart_the_next_turn_waits_for_the_call_to_end() {
    let mut chat = processing(json!({ "restart": false }));
    chat.at(1_500).say("b");
    assert_eq!(watch(chat.at(9_000), 0), Status::Granted);
    assert_eq!(chat.reply(&["outdated"]), Status::Stale);
    assert_eq!(chat.log(), ["1000 turn a", "9000 turn a+b"]);
}

#[test]
fn someone_who_never_stops_writing_is_answered() {
    let mut chat = Chat::new(json!({ "reply": {} }));
    let mut answered_at = None;
    for second in 0..120 {
        chat.at(second * 1_000).say(&format!("and {second}"));
        let turn = chat.outputs.iter().rfind(|output| output["type"] == "turn");
        let is_done = turn.is_some_and(|turn| turn["at"].as_u64().unwrap() + 8_000 <= chat.now);
        if is_done && chat.reply(&["ok"]) == Status::Accepted {
            answered_at.get_or_insert(second);
        }
    }
    assert!(answered_at.is_some_and(|second| second < 60), "{answered_at:?}");
}

#[test]
fn a_committed_turn_is_neither_withdrawn_nor_hung_up_on() {
    let mut chat = processing(json!({}));
    chat.answer("turn", "commit", json!({}));
    chat.say("b");
    assert_eq!(chat.post("edit", json!({ "messageId": "a", "text": "x" })), Status::Ignored);
    assert_eq!((chat.at(30_000).count("turn"), watch(&mut chat, 0)), (1, Status::Granted));
    chat.signal("takeover");
    assert_eq!(watch(&mut chat, 0), Status::Ignored);
}

#[test]
fn an_edit_or_delete_in_the_live_turn_is_a_correction() {
    let mut chat = processing(json!({}));
    assert_eq!(chat.post("edit", json!({ "messageId": "a", "text": "a" })), Status::Ignored);
    assert_eq!(chat.at(1_200).post("edit", json!({ "messageId": "a", "text": "A" })), Status::Accepted);
    assert_eq!(chat.reply(&["outdated"]), Status::Stale);
    assert_eq!(chat.at(3_000).post("delete", json!({ "messageId": "a" })), Status::Accepted);
    assert_eq!(chat.reply(&["outdated"]), Status::Stale);
    assert_eq!(chat.finish().log(), ["1000 turn a", "2200 turn A"]);
}

#[test]
fn by_default_a_question_a_press_and_a_command_do_not_wait_and_pictures_do() {
    let wait = |policy, act: &dyn Fn(&mut Chat) -> Status| {
        let mut chat = Chat::new(policy);
        act(&mut chat);
        chat.at(20_000).outputs[0]["at"].as_u64().unwrap()
    };
    let (default, fixed) = (|| json!({ "reply": {} }), || json!({ "reply": {}, "quietMs": "5s" }));
    let press = |chat: &mut Chat| {
        chat.receive("Friday", |message| {
            message.choice = Some(Choice { id: "fri".into(), label: "Friday".into() })
        })
    };
    assert_eq!(wait(default(), &|chat| chat.say("What time do you open on Saturday?")), 0);
    assert_eq!([wait(fixed(), &press), wait(fixed(), &|chat| chat.say("/help@shop_bot me"))], [0, 0]);
    assert_eq!(
        [wait(fixed(), &|chat| chat.say("/etc/hosts")), wait(json!({}), &|chat| chat.say("/help"))],
        [5_000; 2]
    );

    for caption in ["", "Which of these do you have?"] {
        let picture = json!({ "messageId": "p", "text": caption, "attachments": [{}] });
        assert!(wait(default(), &|chat| chat.post("message", picture.clone())) >= 5_000);
    }
}

#[test]
fn typing_soon_after_a_turn_that_did_not_wait_takes_it_back_and_holds_it() {
    let turns = |typing_at| {
        let mut chat = Chat::new(json!({ "reply": {} }));
        chat.say("Is it free?");
        chat.at(typing_at).signal("typing");
        chat.at(20_000).log()
    };
    assert_eq!(turns(2_000), ["0 turn Is it free?", "7000 turn Is it free?"]);
    assert_eq!(turns(5_000), ["0 turn Is it free?"]);
}

#[test]
fn by_default_fragments_that_are_fired_off_make_one_turn() {
    let mut chat = Chat::new(json!({ "reply": {} }));
    for (at, text) in [(0, "hi"), (300, "i wanted to ask"), (1_500, "about the flat")] {
        chat.at(at).say(text);
    }
    let turns = &chat.at(20_000).outputs;
    assert_eq!((turns.len(), turns[0]["messages"].as_array().unwrap().len()), (1, 3));
}
