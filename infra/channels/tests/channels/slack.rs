use super::*;

const THREAD: &str = "slack:T100:C200:1798880400.000200";

fn with(changes: Value) -> Inbox {
    read("slack", vary("slack-message", "/event", changes))
}

fn interact(payload: &Value) -> Inbox {
    read(
        "slack",
        form_urlencoded::Serializer::new(String::new()).append_pair("payload", &payload.to_string()).finish(),
    )
}

fn ephemeral_press(thread: Option<&str>, mut action: Value) -> Inbox {
    action["action_ts"] = "9.5".into();
    interact(&json!({
        "type": "block_actions", "team": { "id": "T100" }, "user": { "id": "U4711" }, "actions": [action],
        "container": { "is_ephemeral": true, "channel_id": "C200", "message_ts": "9.0", "thread_ts": thread },
    }))
}

#[test]
fn the_handshake_is_answered() {
    assert_eq!(read("slack", sample("slack-handshake")).answer.unwrap().body, "a-challenge");
}

#[test]
fn both_events_of_a_mention_are_the_same_message() {
    let text = "<@UBOT> a &lt; b &amp;amp; c";
    let mention = with(json!({ "type": "app_mention", "channel_type": null, "text": text }));
    assert_eq!(with(json!({ "text": text })).requests, mention.requests);
    let mention = message(mention);
    assert_eq!(
        (mention.text.as_str(), &value(&mention.metadata)["mentioned"]),
        ("<@UBOT> a < b &amp; c", &json!(true))
    );
}

#[test]
fn a_post_and_its_replies_are_one_conversation_and_so_is_a_direct_channel() {
    let chat = |changes| with(changes).requests[0].conversation.to_string();
    assert_eq!(chat(json!({})), THREAD);
    assert_eq!(chat(json!({ "ts": "1798880409.000100", "thread_ts": "1798880400.000200" })), THREAD);
    assert_eq!(chat(json!({ "channel": "D300" })), "slack:T100:D300");
}

#[test]
fn bots_notices_and_reactions_are_nothing() {
    for changes in [
        json!({ "bot_id": "B1" }),
        json!({ "user": "UBOT" }),
        json!({ "user": "USLACK", "channel": "D300" }),
        json!({ "bot_id": "B1", "app_id": "A100", "channel": "D300" }),
        json!({ "subtype": "channel_join" }),
        json!({ "type": "reaction_added" }),
    ] {
        assert_eq!(lines(with(changes)), NOTHING);
    }
}

#[test]
fn edits_and_deletes_become_those_inputs_and_a_preview_does_not() {
    let version = |text| json!({ "user": "U4711", "ts": "1798880400.000200", "text": text });
    let change = |subtype, text| {
        lines(with(
            json!({ "subtype": subtype, "ts": "9.0", "message": version(text), "previous_message": version("old") }),
        ))
    };
    assert_eq!(change("message_changed", "new"), [format!("{THREAD} edit 1798880400.000200: new")]);
    assert_eq!(change("message_changed", "old"), NOTHING);
    assert_eq!(change("message_deleted", ""), [format!("{THREAD} delete 1798880400.000200")]);
}

#[test]
fn an_operator_takes_over_a_thread_but_may_start_one() {
    let reply = json!({ "user": "UOPS", "text": "Mine", "ts": "9.0", "thread_ts": "1798880400.000200" });
    assert_eq!(lines(with(reply)), [format!("{THREAD} echo 9.0: Mine")]);
    assert_eq!(value(&message(with(json!({ "user": "UOPS" }))).author), json!({ "id": "UOPS" }));
}

#[test]
fn files_and_presses_are_messages() {
    let files = json!([{ "id": "F1", "name": "a.png", "thumb_64": "…" }]);
    let shared = message(with(json!({ "subtype": "file_share", "text": "", "files": files })));
    assert_eq!(json!(shared.attachments), json!([{ "type": "file", "id": "F1", "name": "a.png" }]));

    let press = json!({
        "type": "block_actions", "team": { "id": "T100" }, "channel": { "id": "C200" }, "user": { "id": "U4711" },
        "message": { "ts": "9.0", "thread_ts": "1798880400.000200" },
        "actions": [{ "action_ts": "9.5", "text": { "text": "Two & more" }, "value": "2" }],
    });
    assert_eq!(lines(interact(&press)), [format!("{THREAD} message press:9.5: Two & more")]);
}

#[test]
fn an_answer_cannot_notify_the_channel() {
    let route = message(with(json!({}))).route.unwrap().parse().unwrap();
    assert!(call(&route, "<!channel>").body.contains("&lt;!channel&gt;"));
}

#[test]
fn a_shared_channel_belongs_to_the_workspace_of_the_installation() {
    let chat =
        |changes| read("slack", vary("slack-message", "", changes)).requests[0].conversation.to_string();
    assert_eq!(chat(json!({ "team_id": "TGUEST" })), THREAD);
    let organization = json!({
        "team_id": "TGUEST", "context_team_id": "T100", "is_ext_shared_channel": true,
        "authorizations": [{ "enterprise_id": "E1", "team_id": null, "user_id": "UBOT" }],
    });
    assert_eq!(chat(organization), THREAD);
}

#[test]
fn who_speaks_follows_from_whom_they_address_even_through_an_app() {
    let reply = |user, text, app: Option<&str>| {
        let thread = "1798880400.000200";
        lines(with(json!({ "user": user, "text": text, "bot_id": app, "ts": "9.0", "thread_ts": thread })))
    };
    assert_eq!(reply("UOPS", "Mine", Some("B1")), [format!("{THREAD} echo 9.0: Mine")]);
    assert_eq!(reply("U4711", "<@UBOT> hi", Some("B1")), [format!("{THREAD} message 9.0: <@UBOT> hi")]);
    assert_eq!(reply("UOPS", "<@UBOT|lull> hi", None), [format!("{THREAD} message 9.0: <@UBOT|lull> hi")]);
    assert_eq!(reply("UOPS", "&lt;@UBOT&gt;", None), [format!("{THREAD} echo 9.0: <@UBOT>")]);
    assert_eq!(lines(with(json!({ "bot_id": "B1", "channel": "D300" }))).len(), 1);
}

#[test]
fn a_press_on_an_ephemeral_message_is_a_press() {
    let button = || json!({ "text": { "text": "Two" }, "value": "2" });
    let in_thread = ephemeral_press(Some("1798880400.000200"), button());
    assert_eq!(lines(in_thread), [format!("{THREAD} message press:9.5: Two")]);

    let call = answer("slack", message(ephemeral_press(None, button())), "Booked");
    assert_eq!((&call["call"], &call["user"]), (&json!("chat.postEphemeral"), &json!("U4711")));
    assert_eq!(call.get("thread_ts"), None);
}

#[test]
fn a_press_is_a_choice_that_addresses_the_bot() {
    let press = |action| message(ephemeral_press(None, action));
    let two = json!({ "text": { "text": "Two" }, "value": "2" });
    for action in [two.clone(), json!({ "selected_option": two })] {
        let press = press(action);
        assert_eq!(
            (json!(press.choice), press.mentioned),
            (json!({ "id": "2", "label": "Two" }), Some(true))
        );
    }
    assert_eq!(press(json!({ "selected_date": "2027-01-08", "action_id": "day" })).choice, None);
}

#[test]
fn every_kind_of_menu_says_what_was_picked() {
    let option = |label| json!({ "text": { "text": label }, "value": "v" });
    for (action, label) in [
        (json!({ "selected_option": option("Soup") }), "Soup"),
        (json!({ "selected_options": [option("Soup"), option("Tea")] }), "Soup, Tea"),
        (json!({ "selected_date": "2027-01-08" }), "2027-01-08"),
        (json!({ "selected_users": ["U1", "U2"] }), "U1, U2"),
    ] {
        assert_eq!(message(ephemeral_press(None, action)).text, label);
    }
    assert_eq!(lines(ephemeral_press(None, json!({ "selected_options": [] }))), NOTHING);
}

#[test]
fn a_forward_without_a_word_is_a_message() {
    let forward =
        message(with(json!({ "text": "", "attachments": [{ "is_share": true, "text": "Closed" }] })));
    assert_eq!((forward.text.as_str(), &json!(forward.attachments)[0]["text"]), ("", &json!("Closed")));
}
