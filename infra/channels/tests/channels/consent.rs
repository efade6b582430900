//! The providers' own signs that a person wants no more, or wants it again.

use lull_core::host::Keyword::{Help, Resume, Start, Stop};

use super::*;

#[test]
fn a_keyword_is_a_word_that_the_provider_itself_acts_on() {
    for (provider, changes, expected) in [
        ("twilio", json!({ "Body": " Stop\n" }), Some(Stop)),
        ("twilio", json!({ "Body": "cancel" }), Some(Stop)),
        ("twilio", json!({ "Body": "the bus stop" }), None),
        ("twilio", json!({ "Body": "unstop" }), Some(Start)),
        ("twilio", json!({ "Body": "info" }), Some(Help)),
        ("twilio", json!({ "Body": "yes" }), Some(Resume)),
        ("twilio", json!({ "Body": "yes", "OptOutType": "START" }), Some(Resume)),
        ("twilio", json!({ "Body": "yes", "To": "+18005550100" }), None),
        ("twilio", json!({ "Body": "arrêt", "OptOutType": "STOP" }), Some(Stop)),
        ("twilio", json!({ "Body": "STOP", "To": "55512" }), None),
        ("twilio", json!({ "Body": "STOP", "To": "55512", "MessagingServiceSid": "MG1" }), Some(Stop)),
        ("twilio", json!({ "Body": "STOP", "To": "whatsapp:+12025550100", "OptOutType": "STOP" }), None),
        ("sendblue", json!({ "content": "Opt out" }), Some(Stop)),
        ("sendblue", json!({ "content": "start" }), Some(Start)),
        ("sendblue", json!({ "content": "STOP", "group_id": "g1" }), None),
        ("whatsapp", json!({ "text": { "body": "STOP" } }), None),
        ("telegram", json!({ "text": "/stop" }), None),
    ] {
        assert_eq!(message(incoming(provider, changes.clone())).keyword, expected, "{changes}");
    }
}

#[test]
fn whatsapps_switch_for_offers_reaches_both_of_a_persons_ids() {
    let switch = |value| {
        let preference = json!({ "wa_id": "12025550143", "category": "marketing_messages", "value": value });
        let changes = json!({ "messages": null, "user_preferences": [preference] });
        let mut body = vary("whatsapp-message", "/entry/0/changes/0/value", changes);
        body["entry"][0]["changes"][0]["field"] = "user_preferences".into();
        lines(read("whatsapp", body))
    };
    let both = |news| ["US.4711", "12025550143"].map(|name| format!("whatsapp:100200300:{name} {news}"));
    assert_eq!(switch("stop"), both("optedout(unprompted)"));
    assert_eq!(switch("resume"), both("optedin"));
}

#[test]
fn a_failed_status_may_be_an_opt_out() {
    let twilio = |code| format!("{}&MessageStatus=failed&ErrorCode={code}", file("twilio-status.form"));
    let whatsapp = |code: u32| {
        vary("whatsapp-status", "/entry/0/changes/0/value/statuses/0/errors/0", json!({ "code": code }))
    };
    let sendblue = |key| vary("sendblue-status", "", json!({ "status": "DECLINED", "error_key": key }));
    let chatwoot = |error| {
        vary(
            "chatwoot-operator",
            "",
            json!({ "event": "message_updated", "content_attributes": { "external_error": error } }),
        )
    };
    for (inbox, extent) in [
        (read("twilio", twilio(21_610)), Some("everything")),
        (read("twilio", twilio(63_033)), Some("unprompted")),
        (read("twilio", twilio(30_003)), None),
        (read("whatsapp", whatsapp(131_050)), Some("unprompted")),
        (read("whatsapp", whatsapp(131_049)), None),
        (read("sendblue", sendblue("OPTED_OUT")), Some("everything")),
        (read("sendblue", sendblue("PRE_REPLY_LIMIT_REACHED")), None),
        (read("chatwoot", chatwoot("131050: Unable to deliver")), Some("unprompted")),
        (read("chatwoot", chatwoot("+12161055501 is not a mobile number")), None),
    ] {
        let lines = lines(inbox);
        assert!(lines[0].contains(" failed "), "{lines:?}");
        let news = lines.get(1).map(|line| line.split_once(' ').unwrap().1.to_owned());
        assert_eq!(news, extent.map(|extent| format!("optedout({extent})")), "{lines:?}");
    }
}

#[test]
fn blocking_a_telegram_bot_is_an_opt_out_and_unblocking_ends_it() {
    let change = |kind, old, new| {
        let (old, new) = (json!({ "status": old }), json!({ "status": new }));
        let change =
            json!({ "chat": { "id": 4711, "type": kind }, "old_chat_member": old, "new_chat_member": new });
        lines(read("telegram", json!({ "update_id": 1, "my_chat_member": change })))
    };
    assert_eq!(change("private", "member", "kicked"), ["telegram:77:4711 optedout(unprompted)"]);
    assert_eq!(change("private", "kicked", "member"), ["telegram:77:4711 optedin"]);
    assert_eq!(change("supergroup", "member", "kicked"), NOTHING);
}

#[test]
fn sendblues_flag_comes_before_the_message_and_never_undoes_a_start() {
    let flagged = |text| lines(incoming("sendblue", json!({ "content": text, "opted_out": true })));
    assert!(flagged("hello")[0].ends_with(" optedout(everything)"));
    assert_eq!(flagged("START").len(), 1);
}
