//! From a conversation's id back to the person.

use lull_channels::{PROVIDERS, Route};

use super::*;

fn locate(id: &str) -> Option<(String, Route)> {
    let (channels, id) = (channels(), id.parse().unwrap());
    let mut found = PROVIDERS.into_iter().filter_map(|provider| {
        let channel = channels.get(provider).unwrap();
        Some((channel.canonical(&id)?.to_string(), channel.address(&id)?))
    });
    let first = found.next();
    assert_eq!(found.next(), None, "two providers claim {id}");
    first
}

#[test]
fn an_id_alone_gives_the_route_that_a_message_would_have() {
    let telegram = |changes| read("telegram", vary("telegram-message", "/message", changes));
    let twilio = |fields| read("twilio", format!("{}&{fields}", file("twilio-message.form")));
    let whatsapp =
        |changes| read("whatsapp", vary("whatsapp-message", "/entry/0/changes/0/value/messages/0", changes));
    for inbox in [
        telegram(json!({})),
        telegram(json!({ "message_thread_id": 3, "is_topic_message": true, "business_connection_id": "b" })),
        telegram(json!({ "chat": { "id": -207 }, "direct_messages_topic": { "topic_id": 501 } })),
        telegram(json!({ "chat": { "id": -100 }, "message_id": 0 })),
        twilio(""),
        twilio("To=55512"),
        twilio("To=whatsapp:%2B12025550100&From=whatsapp:US.4711"),
        twilio("To=rcs:shop_agent&From=rcs:%2B12025550143"),
        twilio("To=messenger:100200300400500&From=messenger:471147114711"),
        whatsapp(json!({ "from": null, "from_user_id": "BR.1" })),
        whatsapp(json!({ "from": "6834002", "from_user_id": null })),
        whatsapp(json!({ "group_id": "Y2FwaV9ncm91cA" })),
        read("slack", sample("slack-message")),
        read("slack", vary("slack-message", "/event", json!({ "channel": "D300" }))),
        read("sendblue", sample("sendblue-message")),
        read("sendblue", vary("sendblue-message", "", json!({ "number": "ada@example.com" }))),
        read("sendblue", vary("sendblue-message", "", json!({ "group_id": "sb_group_1" }))),
        read("chatwoot", sample("chatwoot-message")),
    ] {
        let id = inbox.requests[0].conversation.to_string();
        // An id does not say which network is behind Chatwoot.
        let route = Route { network: None, ..message(inbox).route.unwrap().parse().unwrap() };
        assert_eq!(locate(&id), Some((id, route)));
    }
}

#[test]
fn an_id_is_mended_as_people_type_it() {
    for (typed, meant) in [
        ("whatsapp:100200300:+1 (202) 555-0143", "whatsapp:100200300:12025550143"),
        ("whatsapp:100200300:+44 (0)20 7946 0143", "whatsapp:100200300:442079460143"),
        ("twilio:12025550100:1-202-555-0143", "twilio:+12025550100:+12025550143"),
        ("twilio:whatsapp:+12025550100:12025550143", "twilio:whatsapp:+12025550100:whatsapp:+12025550143"),
        ("sendblue:12025550100: 12025550143", "sendblue:+12025550100:+12025550143"),
        ("slack:T100:C200:p1798880400000200", "slack:T100:C200:1798880400.000200"),
        ("telegram:77: 4711", "telegram:77:4711"),
        ("chatwoot:3:#42", "chatwoot:3:42"),
    ] {
        assert_eq!(locate(typed), locate(meant));
        assert_eq!(locate(typed).unwrap().0, meant);
    }
}

#[test]
fn no_country_is_guessed_and_no_other_id_is_claimed() {
    for id in [
        "ada",
        "whatsapp:12025550143",
        "whatsapp:shop:12025550143",
        "whatsapp:100200300:(202) 555-0143",
        "whatsapp:100200300:02079460143",
        "twilio:+12025550100:2025550143",
        "twilio:+12025550100:",
        "sendblue:+12025550100:555-0143",
        "slack:T100:U4711",
        "slack:T100:C200:pé12345",
        "telegram:4711",
        "telegram:78:4711",
        "telegram:77:ada",
        "chatwoot:3:../42",
    ] {
        assert_eq!(locate(id), None, "{id}");
    }
}

#[test]
fn a_route_that_an_earlier_release_stored_still_sends() {
    for (stored, expected) in [
        (r#"{"via":"telegram","from":"b","to":"-100","thread":"3"}"#, r#""message_thread_id":3"#),
        (r#"{"via":"slack","to":"C200","thread":"1.2"}"#, r#""thread_ts":"1.2""#),
        (r#"{"via":"whatsapp","from":"1","to":"G1","group":true}"#, r#""recipient_type":"group""#),
        (r#"{"via":"chatwoot","from":"3","to":"42","limit":1600}"#, r#""content":"hi""#),
    ] {
        let route: Route = serde_json::from_str(stored).unwrap();
        assert_eq!(serde_json::to_string(&route).unwrap(), stored);
        assert!(call(&route, "hi").body.contains(expected));
    }
}
