//! What a message says of itself, in one shape whatever the provider.

use lull_channels::PROVIDERS;
use lull_core::Millis;

use super::*;

fn telegram_group(mut changes: Value) -> Value {
    changes["chat"] = json!({ "id": -100, "type": "supergroup" });
    changes
}

fn entity(kind: &str, text: &str, offset: usize, length: usize) -> Value {
    telegram_group(
        json!({ "text": text, "entities": [{ "type": kind, "offset": offset, "length": length }] }),
    )
}

#[test]
fn a_private_chat_has_no_mentions() {
    for provider in PROVIDERS {
        let changes = if provider == "slack" { json!({ "channel": "D300" }) } else { json!({}) };
        assert_eq!(message(incoming(provider, changes)).mentioned, None, "{provider}");
    }
    for alone in [json!({ "message_id": 0 }), json!({ "direct_messages_topic": { "topic_id": 4711 } })] {
        assert_eq!(message(incoming("telegram", telegram_group(alone))).mentioned, None);
    }
}

#[test]
fn a_group_says_whether_the_bot_is_addressed() {
    let reply = |from: u32| {
        telegram_group(json!({ "reply_to_message": { "message_id": 1, "from": { "id": from } } }))
    };
    let in_topic =
        json!({ "reply_to_message": { "from": { "id": 77 }, "forum_topic_created": { "name": "n" } } });
    let rich = json!({ "blocks": [{ "text": ["hi ", { "type": "mention", "text": "@cafe_bot" }] }] });
    let whatsapp = |text: &str| json!({ "group_id": "G1", "text": { "body": text } });
    for (provider, changes, expected) in [
        ("telegram", telegram_group(json!({})), false),
        ("telegram", reply(77), true),
        ("telegram", reply(78), false),
        ("telegram", telegram_group(in_topic), false),
        ("telegram", entity("mention", "😀 @cafe_bot hi", 3, 9), true),
        ("telegram", entity("mention", "@ada hi", 0, 4), false),
        ("telegram", entity("mention", "@cafe_bot", 5, usize::MAX), false),
        ("telegram", entity("bot_command", "/menu", 0, 5), true),
        ("telegram", entity("bot_command", "try /menu", 4, 5), false),
        ("telegram", telegram_group(json!({ "text": null, "rich_message": rich })), true),
        ("slack", json!({}), false),
        ("slack", json!({ "text": "<@UBOT> hi" }), true),
        ("slack", json!({ "thread_ts": "1.0", "parent_user_id": "UBOT" }), true),
        ("whatsapp", whatsapp("@120255501009 hi"), false),
        ("whatsapp", whatsapp("hi @12025550100!"), true),
        ("whatsapp", json!({ "group_id": "G1", "context": { "from": "12025550100", "id": "w" } }), true),
        ("sendblue", json!({ "group_id": "g1", "content": "the corner cafés" }), false),
        ("sendblue", json!({ "group_id": "g1", "content": "@corner CAFÉ, open?" }), true),
    ] {
        assert_eq!(message(incoming(provider, changes.clone())).mentioned, Some(expected), "{changes}");
    }
}

#[test]
fn a_telegram_bot_that_knows_its_name_leaves_other_bots_theirs() {
    let channels = Channels::parse(r#"{"telegram": {"secretToken": "s", "username": "@Cafe_bot"}}"#).unwrap();
    for (kind, text, expected) in [
        ("mention", "@cafe_bot", true),
        ("mention", "@taxi_bot", false),
        ("bot_command", "/menu@cafe_bot", true),
        ("bot_command", "/menu@taxi_bot", false),
    ] {
        let update = vary("telegram-message", "/message", entity(kind, text, 0, text.len()));
        let inbox = channels.get("telegram").unwrap().read(update.to_string().as_bytes());
        assert_eq!(message(inbox).mentioned, Some(expected), "{text}");
    }
}

#[test]
fn a_press_is_a_choice_with_its_label_as_the_text() {
    let row = json!({ "type": "list_reply", "list_reply": { "id": "table:2", "title": "Two" } });
    let submitted = json!({ "submitted_values": [{ "title": "Two", "value": "table:2" }] });
    for press in [
        read("telegram", sample("telegram-press")),
        incoming("whatsapp", json!({ "type": "interactive", "interactive": row })),
        incoming("whatsapp", json!({ "type": "button", "button": { "text": "Two", "payload": "table:2" } })),
        incoming("twilio", json!({ "Body": "Two", "ButtonText": "Two", "ButtonPayload": "table:2" })),
        incoming("twilio", json!({ "Body": "table:2", "ListTitle": "Two", "ListId": "table:2" })),
        incoming(
            "chatwoot",
            json!({ "event": "message_updated", "message_type": "outgoing", "content_attributes": submitted }),
        ),
    ] {
        let press = message(press);
        assert_eq!(
            (press.text.as_str(), json!(press.choice)),
            ("Two", json!({ "id": "table:2", "label": "Two" }))
        );
    }
}

#[test]
fn a_choice_that_is_too_large_costs_no_message() {
    let inbox = incoming("twilio", json!({ "ButtonText": "Two", "ButtonPayload": "2".repeat(9_000) }));
    assert_eq!(inbox.requests[0].input.check(), Ok(()));
    assert_eq!(message(inbox).text, "Two");
}

#[test]
fn a_quote_names_its_message_as_receipts_do() {
    let original = json!({ "message_id": 8, "text": "At six or seven?" });
    for (provider, changes, expected) in [
        (
            "telegram",
            json!({ "reply_to_message": original }),
            json!({ "id": "8", "text": "At six or seven?" }),
        ),
        (
            "telegram",
            json!({ "reply_to_message": original, "quote": { "text": "six" } }),
            json!({ "id": "8", "text": "six" }),
        ),
        ("whatsapp", json!({ "context": { "id": "wamid.out1" } }), json!({ "id": "wamid.out1" })),
        ("whatsapp", json!({ "context": { "forwarded": true } }), json!(null)),
        ("twilio", json!({ "OriginalRepliedMessageSid": "SMout1" }), json!({ "id": "SMout1" })),
        ("sendblue", json!({ "reply_to": { "message_handle": "out1" } }), json!({ "id": "out1" })),
        ("chatwoot", json!({ "content_attributes": { "in_reply_to": 72 } }), json!({ "id": "72" })),
    ] {
        assert_eq!(json!(message(incoming(provider, changes)).quote), expected, "{provider}");
    }
}

#[test]
fn a_window_opens_only_where_the_network_has_one() {
    let window = |provider, changes| message(incoming(provider, changes)).window;
    for provider in PROVIDERS.into_iter().filter(|provider| *provider != "whatsapp") {
        assert_eq!(window(provider, json!({})), None, "{provider}");
    }
    for (provider, changes) in [
        ("whatsapp", json!({})),
        ("twilio", json!({ "To": "whatsapp:+12025550100", "From": "whatsapp:+12025550143" })),
        ("telegram", json!({ "business_connection_id": "b" })),
        ("chatwoot", json!({ "conversation": { "id": 42, "channel": "Channel::Whatsapp" } })),
        (
            "chatwoot",
            json!({ "conversation": { "id": 42, "contact_inbox": { "source_id": "whatsapp:+1" } } }),
        ),
    ] {
        assert_eq!(window(provider, changes), Some(Millis(86_400_000)), "{provider}");
    }
}
