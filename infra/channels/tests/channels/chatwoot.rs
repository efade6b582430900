use super::*;

fn with(name: &str, changes: Value) -> Vec<String> {
    lines(read("chatwoot", vary(name, "", changes)))
}

#[test]
fn a_message_in_a_conversation_that_humans_have_is_theirs() {
    let said = "chatwoot:3:42 message 71: Is the café open?";
    assert_eq!(with("chatwoot-message", json!({})), [said]);
    let open = vary("chatwoot-message", "/conversation", json!({ "status": "open" }));
    assert_eq!(lines(read("chatwoot", &open)), ["chatwoot:3:42 parked", said]);

    let channels = Channels::parse(r#"{"chatwoot": {"signingSecret": "s", "answerOpen": true}}"#).unwrap();
    assert_eq!(lines(channels.get("chatwoot").unwrap().read(open.to_string().as_bytes())), [said]);
}

#[test]
fn a_change_of_status_is_a_takeover_only_if_lull_could_not_have_made_it() {
    let status = |status| {
        let event = json!({ "event": "conversation_status_changed", "id": 42, "status": status, "messages": [{ "account_id": 3 }] });
        lines(read("chatwoot", event))
    };
    assert_eq!(status("open"), ["chatwoot:3:42 parked"]);
    assert_eq!(status("snoozed"), ["chatwoot:3:42 takeover"]);
    assert_eq!(status("resolved"), ["chatwoot:3:42 reset"]);
    assert_eq!(status("pending"), ["chatwoot:3:42 release"]);
}

#[test]
fn only_a_public_reply_by_hand_is_an_echo() {
    let echo = ["chatwoot:3:42 echo 72: Let me check."];
    assert_eq!(with("chatwoot-operator", json!({})), echo);
    assert_eq!(
        with("chatwoot-operator", json!({ "sender": null, "content_attributes": { "external_echo": true } })),
        echo
    );
    for changes in [
        json!({ "private": true }),
        json!({ "sender": { "type": "agent_bot" } }),
        json!({ "message_type": "template" }),
        json!({ "content_attributes": { "automation_rule_id": 1 } }),
        json!({ "additional_attributes": { "campaign_id": 1 } }),
        json!({ "event": "message_updated" }),
    ] {
        assert_eq!(with("chatwoot-operator", changes), NOTHING);
    }
}

#[test]
fn an_update_is_an_edit_a_delete_a_press_or_a_failure() {
    let update =
        |name, details| with(name, json!({ "event": "message_updated", "content_attributes": details }));
    assert_eq!(update("chatwoot-message", json!({})), ["chatwoot:3:42 edit 71: Is the café open?"]);
    assert_eq!(update("chatwoot-message", json!({ "deleted": true })), ["chatwoot:3:42 delete 71"]);
    let press = json!({ "submitted_values": [{ "title": "Two", "value": "2" }] });
    assert_eq!(update("chatwoot-operator", press), ["chatwoot:3:42 message press:72: Two"]);
    let failure = json!({ "external_error": "Blocked" });
    assert_eq!(update("chatwoot-operator", failure), ["chatwoot:3:42 failed 72: Blocked (Chatwoot error)"]);
}

#[test]
fn only_the_contacts_typing_counts() {
    let typing = |user| with("chatwoot-message", json!({ "event": "conversation_typing_on", "user": user }));
    assert_eq!(typing(json!({ "id": 4711 })), ["chatwoot:3:42 typing"]);
    assert_eq!(typing(json!({ "id": 9, "type": "user" })), NOTHING);
}

#[test]
fn the_limit_is_that_of_the_network_behind_the_inbox() {
    let sms = vary("chatwoot-message", "/conversation", json!({ "channel": "Channel::TwilioSms" }));
    let route = message(read("chatwoot", sms)).route.unwrap().parse().unwrap();
    assert_eq!(fields(&call(&route, &"a".repeat(1_601)))["content"], "a".repeat(1_600));
}

#[test]
fn automatic_mail_calls_and_blocked_contacts_are_left_alone() {
    for changes in [
        json!({ "content_attributes": { "email": { "auto_reply": true } } }),
        json!({ "content_type": "voice_call" }),
        json!({ "sender": { "id": 4711, "blocked": true } }),
        json!({ "conversation": { "id": 42, "meta": { "sender": { "blocked": true } } } }),
    ] {
        assert_eq!(with("chatwoot-message", changes), NOTHING);
    }
    let subject_only = json!({ "content": null, "content_attributes": { "email": { "subject": "Open?" } } });
    assert_eq!(with("chatwoot-message", subject_only), ["chatwoot:3:42 message 71: Open?"]);
}

#[test]
fn only_the_inboxes_that_are_named_are_read() {
    let channels = Channels::parse(r#"{"chatwoot": {"signingSecret": "s", "inboxes": [5]}}"#).unwrap();
    let count =
        |event: Value| lines(channels.get("chatwoot").unwrap().read(event.to_string().as_bytes())).len();
    assert_eq!(count(sample("chatwoot-message")), 1);
    assert_eq!(count(vary("chatwoot-message", "/inbox", json!({ "id": 6 }))), 0);
    let opened =
        json!({ "event": "conversation_opened", "id": 42, "account_id": 3, "inbox_id": 6, "status": "open" });
    assert_eq!(count(opened), 0);
}

#[test]
fn a_last_word_in_a_resolved_conversation_is_kept_and_takes_nothing_over() {
    let last_word = vary("chatwoot-operator", "/conversation", json!({ "status": "resolved" }));
    assert_eq!(
        lines(read("chatwoot", last_word)),
        ["chatwoot:3:42 echo 72: Let me check.", "chatwoot:3:42 release"]
    );
}

#[test]
fn an_answer_is_no_template() {
    for (text, template) in [
        (r#"{"a": 1} and 5%}"#, r#"{"a": 1} and 5%}"#),
        ("Hi {{contact.email}}", "Hi {{ '{' }}{contact.email}}"),
        ("{% if a %}", "{{ '{' }}% if a %}"),
        ("`{a}` ` {{b}}", "`{a}` ` {{ '{' }}{b}}"),
        ("{`a`", "{{ '{' }}`a`"),
        ("`{% endraw %}`", "`{% endraw %}{{ '{' }}{% raw %}% endraw %}`"),
    ] {
        let question = message(read("chatwoot", sample("chatwoot-message")));
        assert_eq!(answer("chatwoot", question, text)["content"], template);
    }
}
