use super::*;

fn with(kind: &str, changes: Value) -> Inbox {
    let message = &vary("telegram-message", "/message", changes)["message"];
    read("telegram", json!({ "update_id": 1, kind: message }))
}

#[test]
fn a_topic_is_a_conversation_and_a_chain_of_replies_is_not() {
    let chat = |changes| with("message", changes).requests[0].conversation.to_string();
    assert_eq!(chat(json!({ "message_thread_id": 3 })), "telegram:77:4711");
    assert_eq!(chat(json!({ "message_thread_id": 3, "is_topic_message": true })), "telegram:77:4711:3");
}

#[test]
fn a_photo_is_its_largest_size_with_its_caption_and_album() {
    let sizes = json!([{ "file_id": "small" }, { "file_id": "large" }]);
    let photo = message(with(
        "message",
        json!({ "text": null, "caption": "this", "photo": sizes, "media_group_id": "g" }),
    ));
    assert_eq!(
        (photo.text.as_str(), json!(photo.attachments)),
        ("this", json!([{ "type": "photo", "file_id": "large" }]))
    );
    assert_eq!(value(&photo.metadata), json!({ "media_group_id": "g" }));
}

#[test]
fn a_press_says_its_label_and_stops_the_spinner() {
    let press = || read("telegram", sample("telegram-press"));
    assert_eq!(lines(press()), ["telegram:77:4711 message press:9001: Two"]);
    assert_eq!(value(&message(press()).metadata)["data"], "table:2");
    assert_eq!(
        press().answer.unwrap().body,
        r#"{"callback_query_id":"9001","method":"answerCallbackQuery"}"#
    );
}

#[test]
fn edits_and_deletes_become_those_inputs() {
    assert_eq!(lines(with("edited_message", json!({ "text": "new" }))), ["telegram:77:4711 edit 7: new"]);
    let deleted =
        with("deleted_business_messages", json!({ "business_connection_id": "b", "message_ids": [7] }));
    assert_eq!(lines(deleted), ["telegram:77:4711:b delete 7"]);
}

#[test]
fn service_messages_are_nothing_and_an_unreadable_one_is_a_placeholder() {
    assert_eq!(lines(with("message", json!({ "text": null, "new_chat_title": "x" }))), NOTHING);
    assert_eq!(lines(with("message_reaction", json!({}))), NOTHING);
    assert_eq!(lines(with("channel_post", json!({}))), NOTHING);
    for unreadable in [
        json!({ "text": null }),
        json!({ "text": null, "forward_date": 1 }),
        json!({ "text": null, "hologram": { "file_id": "f" } }),
    ] {
        assert_eq!(message(with("message", unreadable)).text, "[unsupported message]");
    }
}

#[test]
fn only_the_business_owners_own_hand_is_an_echo() {
    let owner = |mark: &str, value: Value| {
        lines(with(
            "business_message",
            json!({ "business_connection_id": "b", "from": { "id": 1 }, mark: value }),
        ))
    };
    assert_eq!(owner("text", json!("Mine")), ["telegram:77:4711:b echo 7: Mine"]);
    assert_eq!(owner("is_from_offline", json!(true)), NOTHING);
    assert_eq!(owner("sender_business_bot", json!({ "id": 77 })), NOTHING);
    assert_eq!(message(with("business_message", json!({ "business_connection_id": "b" }))).message_id, "7");
}

#[test]
fn each_person_who_writes_to_a_channel_has_a_conversation_which_its_staff_take_over() {
    let direct = |person: u32, from: u32| {
        let topic = json!({ "topic_id": person, "user": { "id": person } });
        let chat = json!({ "id": -207, "type": "supergroup", "is_direct_messages": true });
        with(
            "message",
            json!({ "chat": chat, "from": { "id": from }, "direct_messages_topic": topic, "text": "hi" }),
        )
    };
    assert_eq!(lines(direct(501, 501)), ["telegram:77:-207:direct:501 message 7: hi"]);
    assert_eq!(lines(direct(502, 9)), ["telegram:77:-207:direct:502 echo 7: hi"]);
    let call = answer("telegram", message(direct(502, 502)), "hello");
    assert_eq!((&call["chat_id"], &call["direct_messages_topic_id"]), (&json!(-207), &json!(502)));
}

fn ephemeral(id: u32, date: i64) -> Value {
    let chat = json!({ "id": -100, "type": "supergroup" });
    json!({ "chat": chat, "message_id": 0, "ephemeral_message_id": id, "date": date, "text": "/balance" })
}

#[test]
fn ephemeral_commands_are_told_apart_and_kept_from_the_group() {
    let command = |id, date| with("message", ephemeral(id, date));
    assert_eq!(lines(command(1, 5)), ["telegram:77:-100:ephemeral:4711 message ephemeral:1:5: /balance"]);
    assert_ne!(message(command(1, 5)).message_id, message(command(1, 6)).message_id);

    let to_sender = json!({ "receiver_user_id": 4711 });
    let prompt = answer("telegram", message(command(2, jiff::Timestamp::now().as_second() + 600)), "12");
    assert_eq!(prompt["ephemeral_message_parameters"], to_sender);
    assert_eq!(prompt["reply_parameters"], json!({ "ephemeral_message_id": 2 }));
    let late = answer("telegram", message(command(2, 5)), "12");
    assert_eq!((&late["ephemeral_message_parameters"], late.get("reply_parameters")), (&to_sender, None));

    let route = message(command(1, 5)).route.unwrap().parse().unwrap();
    assert!(channels().get("telegram").unwrap().show_typing(&route, "1").is_none());
}

#[test]
fn a_press_on_an_ephemeral_message_is_answered_to_whoever_pressed() {
    let press = read("telegram", vary("telegram-press", "/callback_query/message", ephemeral(1, 5)));
    assert_eq!(
        answer("telegram", message(press), "12")["ephemeral_message_parameters"],
        json!({ "receiver_user_id": 4711, "callback_query_id": "9001" })
    );
}

#[test]
fn a_rich_message_gives_its_words_and_its_media() {
    let paragraph = |text| json!({ "type": "paragraph", "text": text });
    let link = json!({ "type": "url", "text": "menu", "url": "https://cafe.example" });
    let blocks = json!([
        paragraph(json!(["From the ", { "type": "bold", "text": link }, ":"])),
        { "type": "list", "items": [{ "label": "1.", "blocks": [paragraph(json!("soup"))] }] },
        { "type": "table", "cells": [[{ "text": "tea" }, { "text": "2" }]] },
        { "type": "collage", "blocks": [{ "type": "photo", "photo": [{ "file_id": "p" }], "caption": { "text": "this" } }] },
    ]);
    let rich = message(with("message", json!({ "text": null, "rich_message": { "blocks": blocks } })));
    assert_eq!(rich.text, "From the menu (https://cafe.example):\n1. soup\ntea | 2\nthis");
    assert_eq!(json!(rich.attachments), json!([{ "type": "photo", "file_id": "p" }]));
}

#[test]
fn what_a_person_shares_is_a_message_and_what_merely_happens_is_not() {
    let only = |field: &str| with("message", json!({ "text": null, field: { "id": 1 } }));
    for kind in ["users_shared", "chat_shared", "game", "invoice", "passport_data"] {
        assert_eq!(json!(message(only(kind)).attachments)[0]["type"], kind);
    }
    for notice in ["managed_bot_created", "poll_option_added", "community_chat_joined"] {
        assert_eq!(lines(only(notice)), NOTHING, "{notice}");
    }
}

#[test]
fn machines_are_left_alone_and_an_anonymous_administrator_is_not_one() {
    let bot = json!({ "id": 9, "is_bot": true });
    assert_eq!(lines(with("message", json!({ "from": bot }))), NOTHING);
    assert_eq!(lines(with("message", json!({ "is_automatic_forward": true }))), NOTHING);
    assert_eq!(
        message(with("message", json!({ "from": bot, "sender_chat": { "id": -100 } }))).message_id,
        "7"
    );
}
