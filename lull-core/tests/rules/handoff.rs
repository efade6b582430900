//! An agent that asks for a human.

use lull_core::host::News;
use serde_json::{Value, json};

use crate::chat::{Chat, DAY, MINUTE};
use crate::reply::processing;

/// Handed off at 1000, after which the person has written.
fn handed_off() -> Chat {
    let mut chat = processing(json!({}));
    chat.answer("turn", "reply", json!({ "messages": [], "handoff": true }));
    chat.at(2_000).say("it is urgent");
    chat.post("message", json!({ "messageId": "p", "attachments": [{ "type": "location" }] }));
    chat
}

#[test]
fn one_that_nobody_takes_up_is_reported_and_its_words_wait_for_the_next_turn() {
    let mut chat = handed_off();
    assert_eq!(chat.view()["pausedBecause"], "handoff");
    assert_eq!(chat.view()["unattended"], json!({ "reason": "handoff", "since": 1_000 }));
    // Being put in the staff's queue is not being seen to.
    chat.at(10 * MINUTE).apply(News::Parked).unwrap();
    let failure = chat.at(DAY).last("failure");
    assert_eq!((&failure["at"], &failure["messages"][0]["text"]), (&json!(901_000), &json!("it is urgent")));
    assert_eq!(chat.view()["unattended"], json!({ "reason": "handoffUnanswered", "since": 1_000 }));
    chat.say("hello?");
    assert_eq!(chat.at(DAY + 1_000).context(), ["person: it is urgent?", "person: [location]?"]);
}

#[test]
fn any_act_of_a_human_takes_it_up() {
    let send = json!({ "as": "operator", "messages": ["here"] });
    for (kind, body) in
        [("takeover", json!({})), ("release", json!({})), ("reset", json!({})), ("send", send)]
    {
        let mut chat = handed_off();
        chat.post(kind, body);
        assert_eq!(chat.view()["unattended"], Value::Null, "{kind}");
        assert_eq!(chat.finish().count("failure"), 0, "{kind}");
    }
}
