use super::*;

const VALUE: &str = "/entry/0/changes/0/value";

fn with(changes: Value) -> Inbox {
    read("whatsapp", vary("whatsapp-message", &format!("{VALUE}/messages/0"), changes))
}

#[test]
fn a_message_keeps_its_author_and_has_the_phone_number_as_an_alias() {
    assert_eq!(lines(with(json!({}))), ["whatsapp:100200300:US.4711 message wamid.in1: Is the café open?"]);
    let message = message(with(json!({ "context": { "id": "wamid.out0" } })));
    assert_eq!(message.alias.unwrap().as_str(), "whatsapp:100200300:12025550143");
    assert_eq!(message.at.unwrap().0, 1_798_880_400_000);
    assert_eq!(
        value(&message.author),
        json!({ "id": "US.4711", "name": "Customer", "phone": "12025550143" })
    );
    assert_eq!(value(&message.metadata), json!({ "type": "text", "context": { "id": "wamid.out0" } }));
    assert_eq!(value(&message.route), json!({ "via": "whatsapp", "from": "100200300", "to": "12025550143" }));
}

#[test]
fn one_request_holds_people_with_either_name_and_a_broken_item_costs_no_other() {
    let messages = json!([
        { "from_user_id": "BR.1", "id": "a", "type": "text", "text": { "body": "no phone" } },
        { "id": "nobody" },
        { "from": "12025550199", "id": "b", "type": "text", "text": { "body": "no user id" } },
        { "from": "12025550143", "id": "c", "type": "text", "text": { "body": "user id in contacts" } },
        { "from": "12025550143", "group_id": "G1", "id": "d", "type": "text", "text": { "body": "group" } },
    ]);
    let expected = [
        "whatsapp:100200300:BR.1 message a: no phone",
        "whatsapp:100200300:12025550199 message b: no user id",
        "whatsapp:100200300:US.4711 message c: user id in contacts",
        "whatsapp:100200300:G1 message d: group",
        "1 unusable",
    ];
    assert_eq!(
        lines(read("whatsapp", vary("whatsapp-message", VALUE, json!({ "messages": messages })))),
        expected
    );
}

#[test]
fn a_person_without_a_number_is_answered_by_user_id() {
    let messages = json!([{ "from_user_id": "BR.1", "id": "a", "type": "text", "text": { "body": "oi" } }]);
    let message = message(read("whatsapp", vary("whatsapp-message", VALUE, json!({ "messages": messages }))));
    let body = answer("whatsapp", message, "olá");
    assert_eq!((&body["recipient"], body.get("to")), (&json!("BR.1"), None));
}

#[test]
fn media_presses_and_locations_are_messages() {
    let image =
        message(with(json!({ "type": "image", "text": null, "image": { "id": "9", "caption": "this" } })));
    assert_eq!(
        (image.text.as_str(), json!(image.attachments)),
        ("this", json!([{ "type": "image", "id": "9" }]))
    );
    let place = message(with(json!({ "type": "location", "text": null, "location": { "latitude": 1.5 } })));
    assert_eq!(json!(place.attachments), json!([{ "type": "location", "latitude": 1.5 }]));

    let choice = json!({ "type": "list_reply", "list_reply": { "id": "t2", "title": "Two" } });
    let press = message(with(json!({ "type": "interactive", "text": null, "interactive": choice })));
    assert_eq!((press.text.as_str(), &value(&press.metadata)["interactive"]), ("Two", &choice));
    assert_eq!(
        message(with(json!({ "type": "button", "button": { "text": "Yes", "payload": "y" } }))).text,
        "Yes"
    );
}

#[test]
fn a_placeholder_leaves_the_id_to_the_readable_message() {
    let expected =
        ["whatsapp:100200300:US.4711 message wamid.in1:unsupported: [unsupported message]", "1 unusable"];
    assert_eq!(lines(with(json!({ "type": "unsupported", "text": null }))), expected);
}

#[test]
fn edits_and_deletes_name_the_original() {
    let edit =
        json!({ "original_message_id": "m0", "message": { "type": "text", "text": { "body": "new" } } });
    assert_eq!(
        lines(with(json!({ "type": "edit", "edit": edit }))),
        ["whatsapp:100200300:US.4711 edit m0: new"]
    );
    let revoke = json!({ "type": "revoke", "revoke": { "original_message_id": "m0" } });
    assert_eq!(lines(with(revoke)), ["whatsapp:100200300:US.4711 delete m0"]);
}

#[test]
fn reactions_notices_and_other_fields_are_nothing() {
    for kind in ["reaction", "system"] {
        assert_eq!(lines(with(json!({ "type": kind }))), NOTHING);
    }
    for (kind, inner) in [("interactive", "call_permission_reply"), ("unsupported", "poll_update")] {
        assert_eq!(lines(with(json!({ "type": kind, kind: { "type": inner } }))), NOTHING);
    }
    for field in ["history", "standby"] {
        let other = vary("whatsapp-message", "/entry/0/changes/0", json!({ "field": field }));
        assert_eq!(lines(read("whatsapp", other)), NOTHING);
    }
}

#[test]
fn a_closed_window_is_named() {
    let [line] = &lines(read("whatsapp", sample("whatsapp-status")))[..] else {
        panic!("expected one input")
    };
    assert!(line.starts_with(
        "whatsapp:100200300:12025550143 failed wamid.out1: WhatsApp's 24-hour window is closed"
    ));
}

#[test]
fn an_operators_reply_is_an_echo_and_an_automatic_one_is_not() {
    let expected = ["whatsapp:100200300:US.4711 echo wamid.app1: Let me check."];
    assert_eq!(lines(read("whatsapp", sample("whatsapp-operator"))), expected);
    let away = json!({ "text": { "body": "We are\naway. " } });
    assert_eq!(
        lines(read("whatsapp", vary("whatsapp-operator", &format!("{VALUE}/message_echoes/0"), away))),
        NOTHING
    );
}
