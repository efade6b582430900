//! What the business and its staff say through lull.

use lull_core::host::Outcome;
use lull_core::{Input, Outgoing, Refusal, Speaker, Status, limits};
use serde_json::json;

use crate::chat::{Chat, DAY, HOUR};
use crate::reply::processing;

pub fn remind(chat: &mut Chat, text: &str) -> Status {
    chat.post("send", json!({ "as": "business", "messages": [text], "idempotencyKey": text }))
}

#[test]
fn a_reminder_goes_out_once_and_the_next_turn_has_it_however_late() {
    let mut chat = Chat::new(json!({}));
    assert_eq!(
        [remind(&mut chat, "Friday?"), remind(&mut chat, "Friday?")],
        [Status::Accepted, Status::Duplicate]
    );
    chat.deliver();
    chat.at(3 * DAY).say("Y");
    assert_eq!(chat.finish().context(), ["business: Friday?"]);
    assert_eq!((chat.count("send"), &chat.last("turn")["isNewSession"]), (1, &json!(true)));
    chat.late_at(4 * DAY).signal("forget");
    assert_eq!(remind(&mut chat, "Friday?"), Status::Duplicate);
}

#[test]
fn it_keeps_order_with_the_bots_parts_and_neither_a_message_nor_a_takeover_cancels_it() {
    let mut chat = processing(json!({}));
    chat.reply(&["one", "two"]);
    chat.post("send", json!({ "as": "business", "messages": ["r1", "r2", "r3"] }));
    chat.deliver();
    chat.say("b");
    chat.deliver();
    chat.signal("takeover");
    assert_eq!((chat.claim(&chat.last("send"), "me"), chat.deliver()), (Status::Granted, Status::Accepted));
    let sends: Vec<_> =
        chat.outputs.iter().filter(|output| output["type"] == "send").map(|send| &send["text"]).collect();
    assert_eq!(sends, ["one", "two", "r1", "r2", "r3"]);
}

#[test]
fn an_operator_takes_over_by_speaking() {
    let mut chat = processing(json!({}));
    chat.post("send", json!({ "as": "operator", "messages": ["front desk"] }));
    assert_eq!(
        (chat.reply(&["bot"]), chat.deliver(), chat.say("b")),
        (Status::Stale, Status::Accepted, Status::Paused)
    );
    chat.at(DAY).say("c");
    assert_eq!(chat.at(DAY + 1_000).context(), ["operator: front desk"]);
}

#[test]
fn what_never_arrived_is_reported_and_is_not_context() {
    let route = json!({ "to": "c" }).try_into().ok();
    let reminder =
        || Input::Send(Outgoing { route: route.clone(), ..Outgoing::new(Speaker::Business, ["Friday?"]) });
    let mut chat = Chat::relayed(json!({ "quietMs": 0 }));
    chat.apply(reminder()).unwrap();
    // A campaign may keep it waiting for the relay far longer than patience.
    assert_eq!(chat.at(3 * HOUR).call(), Status::Granted);
    chat.report(Outcome::Refused { error: "no".into(), opt_out: None });
    chat.apply(reminder()).unwrap();
    chat.send_as("r");
    chat.status("r", Some("undelivered"));
    chat.text("hello");
    assert_eq!((chat.count("failure"), chat.context().len()), (2, 0));
    assert_eq!(chat.last("turn").get("interrupted"), None);
}

#[test]
fn the_queue_is_bounded() {
    let mut chat = Chat::new(json!({}));
    for number in 0..limits::QUEUED_PARTS {
        remind(&mut chat, &number.to_string());
    }
    let more = chat.try_post("send", json!({ "as": "business", "messages": ["more"] }));
    assert!(matches!(more, Err(Refusal::Full(_))));
    assert_eq!(remind(&mut chat, "7"), Status::Duplicate);
}

#[test]
fn an_operator_is_told_whether_lull_knows_the_conversation() {
    for kind in ["takeover", "release", "reset", "forget", "opt-out", "block"] {
        let mut chat = Chat::new(json!({}));
        chat.signal(kind);
        assert_eq!(chat.answer["known"], false, "{kind}");
        chat.say("a");
        chat.signal(kind);
        assert_eq!(chat.answer["known"], true, "{kind}");
    }
}
