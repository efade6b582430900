//! Opt-outs, blocks and groups.

use lull_core::host::{Keyword, OptOut, Outcome};
use lull_core::{Status, Timestamp};
use serde_json::json;

use crate::business::remind;
use crate::chat::{Chat, DAY, MINUTE};
use crate::relay::replied;

fn chat() -> Chat {
    Chat::new(
        json!({ "quietMs": 0, "reply": {}, "nudge": { "after": "1m", "max": 2 }, "expire": { "after": "5m" } }),
    )
}

fn keyword(chat: &mut Chat, text: &str, keyword: Keyword) -> Status {
    chat.at(chat.now + 1).receive(text, |message| message.keyword = Some(keyword))
}

#[test]
fn after_stop_questions_are_answered_and_nothing_else_is_sent_until_start() {
    let mut chat = chat();
    chat.text(" Stop! ");
    assert_eq!((&chat.last("turn")["optedOut"], chat.reply(&[])), (&json!(true), Status::Accepted));
    assert_eq!((remind(&mut chat, "offer"), &chat.answer["reason"]), (Status::Refused, &json!("optedOut")));
    assert_eq!(
        chat.at(5 * MINUTE).answer("expire", "reply", json!({ "messages": ["bye"] })),
        Status::Refused
    );
    assert_eq!((chat.count("nudge"), chat.count("send")), (0, 0));
    chat.text("start");
    assert_eq!(remind(&mut chat, "offer"), Status::Accepted);
}

#[test]
fn only_a_whole_message_from_a_provider_in_a_private_chat_opts_out() {
    let mut chat = chat();
    chat.text("where is the bus stop");
    chat.say("STOP");
    chat.receive("stop", |message| message.mentioned = Some(true));
    assert_eq!(chat.view().get("optedOut"), None);
    chat.post("policy", json!({ "policy": { "optOut": { "words": ["ARRÊT"] } } }));
    chat.text("arrêt");
    assert_eq!(chat.view()["optedOut"], true);
}

#[test]
fn where_the_provider_blocks_the_number_messages_are_drops_and_its_keywords_are_not_answered() {
    let mut chat = chat();
    assert_eq!(keyword(&mut chat, "yes", Keyword::Resume), Status::Buffered);
    let statuses = [keyword(&mut chat, "CANCEL", Keyword::Stop), chat.text("why?"), chat.reply(&["late"])];
    assert_eq!(statuses, [Status::Dropped, Status::Dropped, Status::Stale]);
    assert_eq!(chat.post("send", json!({ "as": "operator", "messages": ["hi"] })), Status::Refused);
    assert_eq!(
        [keyword(&mut chat, "YES", Keyword::Resume), keyword(&mut chat, "HELP", Keyword::Help)],
        [Status::Dropped; 2]
    );
    assert_eq!((chat.text("back"), chat.count("turn")), (Status::Buffered, 2));
}

#[test]
fn a_stop_that_its_start_has_overtaken_does_not_count() {
    let mut chat = chat();
    chat.at(MINUTE).text("START");
    chat.receive("STOP", |message| message.at = Some(Timestamp(1)));
    assert_eq!(chat.view().get("optedOut"), None);
}

#[test]
fn an_opt_out_cancels_a_reminder_that_waits_and_reports_it() {
    let mut chat = replied();
    remind(&mut chat, "offer");
    chat.signal("opt-out");
    assert_eq!(chat.last("failure")["parts"], json!(["offer"]));
    for id in ["a", "b", "c"] {
        chat.send_as(id);
    }
    assert_eq!(chat.finish().last("send")["text"], "three");
}

#[test]
fn a_providers_refusal_can_be_an_opt_out() {
    let mut chat = replied();
    chat.call();
    chat.report(Outcome::Refused { error: "unsubscribed".into(), opt_out: Some(OptOut::Everything) });
    assert_eq!((chat.text("hello"), chat.count("failure")), (Status::Dropped, 1));
}

#[test]
fn a_block_ends_what_is_under_way() {
    let mut chat = replied();
    chat.signal("block");
    assert_eq!(
        (chat.call(), chat.text("b"), remind(&mut chat, "r")),
        (Status::Stale, Status::Dropped, Status::Refused)
    );
    assert_eq!(
        (&chat.last("drop")["reason"], &chat.answer["reason"]),
        (&json!("blocked"), &json!("blocked"))
    );
    chat.signal("unblock");
    assert_eq!(chat.text("c"), Status::Buffered);
}

#[test]
fn they_outlast_forget_and_retention_in_a_record_with_no_text() {
    for (kind, forgets) in [("opt-out", true), ("opt-out", false), ("block", true), ("block", false)] {
        let mut chat = Chat::new(json!({}));
        chat.post("takeover", json!({ "text": "private" }));
        chat.signal(kind);
        if forgets {
            chat.signal("forget");
        }
        let stored = minicbor::to_vec(&chat.at(31 * DAY).state).unwrap();
        assert!(!String::from_utf8_lossy(&stored).contains("private"));
        assert_eq!((chat.due(), chat.state.retained_until(&chat.policy)), (None, None));
        assert_eq!(remind(&mut chat, "offer"), Status::Refused);
    }
}

#[test]
fn bystanders_in_a_group_are_context_and_start_withhold_and_interrupt_nothing() {
    let mut chat = Chat::new(json!({ "quietMs": 0, "reply": {}, "groups": "mentioned" }));
    let post = |chat: &mut Chat, text: &str, mentioned| {
        chat.post(
            "message",
            json!({ "messageId": text, "text": text, "mentioned": mentioned, "author": { "id": 1 } }),
        )
    };
    assert_eq!(post(&mut chat, "lunch?", false), Status::Dropped);
    post(&mut chat, "what is open?", true);
    assert_eq!(
        chat.last("turn")["context"],
        json!([{ "role": "person", "text": "lunch?", "at": 0, "author": { "id": 1 } }])
    );
    post(&mut chat, "noodles", false);
    assert_eq!(chat.reply(&["one", "two"]), Status::Accepted);
    post(&mut chat, "or rice", false);
    chat.deliver();
    assert_eq!((chat.count("turn"), &chat.last("send")["text"]), (1, &json!("two")));
}
