use super::*;

/// Of two fields with one name, the later counts.
fn with(fields: &str) -> Inbox {
    read("twilio", format!("{}&{fields}", file("twilio-message.form")))
}

#[test]
fn a_message_is_answered_with_empty_twiml() {
    assert_eq!(with("").answer.unwrap().body, "<Response/>");
    assert_eq!(lines(with("")), ["twilio:+12025550100:+12025550143 message SMin1: Is the café open?"]);
}

#[test]
fn a_photo_without_a_caption_is_not_a_status() {
    let photo =
        message(with("Body=&NumMedia=1&MediaUrl0=https://media.example/1&MediaContentType0=image/png"));
    let expected = json!([{ "type": "media", "url": "https://media.example/1", "contentType": "image/png" }]);
    assert_eq!((photo.text.as_str(), json!(photo.attachments)), ("", expected));
    let place = message(with("Body=&Latitude=1.5&Longitude=-2"));
    assert_eq!(json!(place.attachments), json!([{ "type": "location", "latitude": 1.5, "longitude": -2.0 }]));
}

#[test]
fn a_whatsapp_users_number_is_an_alias() {
    let both = with("To=whatsapp:%2B1&From=whatsapp:%2B2&ExternalUserId=whatsapp:US.4711");
    let bare = with("To=whatsapp:%2B1&From=whatsapp:US.4711");
    assert_eq!(both.requests[0].conversation, bare.requests[0].conversation);
    assert_eq!(message(both).alias.unwrap().as_str(), "twilio:whatsapp:+1:whatsapp:+2");
}

#[test]
fn a_status_goes_to_the_conversation_of_its_recipient() {
    let status = |fields| lines(read("twilio", format!("{}&{fields}", file("twilio-status.form"))));
    assert_eq!(status(""), ["twilio:+12025550100:+12025550143 out SMout1"]);
    assert_eq!(status("MessageStatus=queued"), NOTHING);
    assert!(status("MessageStatus=undelivered&ErrorCode=63016")[0].contains("24-hour window is closed"));
}

#[test]
fn a_pick_and_a_form_are_messages_and_leave_to_call_is_not() {
    assert_eq!(message(with("Body=t2&ListId=t2&ListTitle=Two")).text, "Two");
    assert_eq!(message(with("Body=&FlowData=%7B%7D")).text, "{}");
    assert_eq!(lines(with("Body=VOICE_CALL_REQUEST&ButtonPayload=ACCEPTED")), NOTHING);
}
