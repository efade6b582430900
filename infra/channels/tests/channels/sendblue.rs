use super::*;

const CHAT: &str = "sendblue:+12025550100:+12025550143";

fn with(changes: Value) -> Vec<String> {
    lines(read("sendblue", vary("sendblue-message", "", changes)))
}

#[test]
fn imessage_sms_and_typing_are_one_conversation() {
    assert_eq!(with(json!({})), [format!("{CHAT} message in1: Is the café open?")]);
    assert_eq!(with(json!({ "service": "SMS", "was_downgraded": true })), with(json!({})));
    assert_eq!(lines(read("sendblue", sample("sendblue-typing"))), [format!("{CHAT} typing")]);
    assert_eq!(lines(read("sendblue", vary("sendblue-typing", "", json!({ "is_typing": false })))), NOTHING);
    assert!(with(json!({ "group_id": "g1" }))[0].starts_with("sendblue:+12025550100:g1 "));
}

#[test]
fn a_tapback_is_nothing_and_words_like_one_are_a_message() {
    for tapback in
        ["Loved “It is.”", "Laughed at an image", "Reacted 👀 to “It is.”", "Removed a like from “It is.”"]
    {
        assert_eq!(with(json!({ "content": tapback })), NOTHING, "{tapback}");
    }
    for words in [
        "Loved the cake",
        "Loved “Dune”, any more?",
        "Reacted badly to “the pills”",
        "Removed the tag from “it”",
    ] {
        assert_eq!(with(json!({ "content": words })).len(), 1, "{words}");
    }
}

#[test]
fn an_imessage_is_out_when_delivered_and_an_sms_when_sent() {
    let status = |changes| lines(read("sendblue", vary("sendblue-status", "", changes)));
    let both = [format!("{CHAT} echo out1: It is."), format!("{CHAT} out out1")];
    assert_eq!(status(json!({})), both);
    assert_eq!(status(json!({ "status": "SENT" })), both[..1]);
    assert_eq!(status(json!({ "status": "SENT", "service": "SMS" })), both);
    let failed = status(json!({ "status": "ERROR", "error_code": 4000, "error_message": "Blocked" }));
    assert_eq!(failed, [format!("{CHAT} failed out1: Blocked (Sendblue error 4000)")]);
}

#[test]
fn an_agent_that_sends_for_itself_is_not_taken_for_a_human() {
    let channels = Channels::parse(r#"{"sendblue": {"signingSecret": "s"}}"#).unwrap();
    let status = |changes| {
        lines(
            channels
                .get("sendblue")
                .unwrap()
                .read(vary("sendblue-status", "", changes).to_string().as_bytes()),
        )
    };
    assert_eq!(status(json!({ "status": "SENT" })), NOTHING);
    assert_eq!(status(json!({ "status": "SENT", "seat_id": "s1" })), [format!("{CHAT} echo out1: It is.")]);
}

#[test]
fn an_app_card_is_a_message() {
    let card = vary("sendblue-message", "", json!({ "content": "", "app_card": { "revision": 2 } }));
    assert_eq!(
        json!(message(read("sendblue", card)).attachments),
        json!([{ "type": "app_card", "revision": 2 }])
    );
}
