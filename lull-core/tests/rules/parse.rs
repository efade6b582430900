use lull_core::host::Cue;
use lull_core::{Incoming, Input, Millis, Output, Policy, Refusal, Request, Timestamp, limits};
use serde_json::{Value, json};

use crate::chat::Chat;

fn message(mut fields: Value) -> Result<Incoming, Refusal> {
    for (key, value) in [("conversationId", "c"), ("messageId", "m"), ("text", "hi")] {
        fields.as_object_mut().unwrap().entry(key).or_insert(value.into());
    }
    match Request::parse("message".parse().unwrap(), fields.to_string().as_bytes())?.input {
        Input::Message(message) => Ok(message),
        other => panic!("read as {other:?}"),
    }
}

#[test]
fn ids_may_be_whole_numbers() {
    let body = br#"{"conversationId": -1001234567890, "messageId": 18446744073709551615, "text": ""}"#;
    let request = Request::parse("message".parse().unwrap(), body).unwrap();
    assert_eq!(request.conversation.as_str(), "-1001234567890");
    assert_eq!(request.input, Incoming::new("18446744073709551615", "").into());
}

#[test]
fn a_senders_time_has_many_spellings() {
    for at in [
        json!(1_800_000_000.25),
        json!("1800000000.250000"),
        json!(1_800_000_000_250_u64),
        json!("1800000000250"),
        json!("2027-01-15T08:00:00.250Z"),
        json!("2027-01-15 05:00:00.25-03:00"),
    ] {
        assert_eq!(message(json!({ "at": at })).unwrap().at, Some(Timestamp(1_800_000_000_250)), "{at}");
    }
}

#[test]
fn nulls_count_as_absent_and_text_may_be_missing_beside_an_attachment() {
    let fields = json!({ "text": null, "at": null, "author": null, "metadata": null, "attachments": [{ "url": "u" }] });
    let read = message(fields).unwrap();
    assert_eq!((read.text.as_str(), read.at, read.author, read.attachments.len()), ("", None, None, 1));
}

#[test]
fn only_a_provider_can_set_the_route() {
    assert_eq!(message(json!({ "route": { "to": "someone else" } })).unwrap().route, None);
}

#[test]
fn a_bad_field_is_named() {
    let deep = (0..=limits::DEPTH).fold(json!(1), |inner, _| json!([inner]));
    for (field, value) in [
        ("conversationId", json!("")),
        ("conversationId", json!("x".repeat(limits::ID_BYTES + 1))),
        ("conversationId", json!(["c"])),
        ("messageId", json!("")),
        ("messageId", json!(1.5)),
        ("text", json!(7)),
        ("text", json!(null)),
        ("text", json!("x".repeat(limits::TEXT_BYTES + 1))),
        ("at", json!("2027-01-15T08:00:00")),
        ("at", json!(-1)),
        ("at", json!("NaN")),
        ("at", json!(1e18)),
        ("attachments", json!({})),
        ("attachments", json!(vec![0; limits::ATTACHMENTS + 1])),
        ("metadata", deep),
        ("metadata", json!("x".repeat(limits::METADATA_BYTES))),
    ] {
        let refusal = message(json!({ field: value })).unwrap_err().to_string();
        assert!(refusal.starts_with(&format!("{field}: ")), "{field}: {refusal}");
    }
}

#[test]
fn a_body_must_be_one_json_object() {
    let deep = format!(r#"{{"conversationId": "c", "messageId": "m", "metadata": {}"#, "[".repeat(100_000));
    for body in [
        b"".as_slice(),
        b"[\"c\"]",
        b"null",
        b"{",
        b"{} {}",
        b"{\"conversationId\": \"\xff\"}",
        deep.as_bytes(),
    ] {
        assert!(Request::parse("message".parse().unwrap(), body).is_err());
    }
    assert!(
        Request::parse("typing".parse().unwrap(), "\u{feff}\r\n{\"conversationId\": 1}\r\n".as_bytes())
            .is_ok()
    );
}

#[test]
fn in_a_replay_line_a_number_is_milliseconds() {
    let line = Cue::parse(
        br#"{"type":"message","conversationId":"c","messageId":"m","text":"","at":5,"receivedAt":9}"#,
    );
    let Cue { arrival, request } = line.unwrap();
    assert_eq!(arrival, Timestamp(9));
    assert_eq!(request.input, Incoming { at: Some(Timestamp(5)), ..Incoming::new("m", "") }.into());
}

#[test]
fn durations_are_milliseconds_or_words() {
    for (written, millis) in
        [(json!(250), 250), (json!("250"), 250), (json!("1.5s"), 1_500), (json!("1d 5m"), 86_700_000)]
    {
        assert_eq!(
            Policy::parse(json!({ "quietMs": written }).to_string()).unwrap().quiet_ms,
            Millis(millis)
        );
    }
}

#[test]
fn a_bad_policy_is_refused_by_key() {
    for (key, policy) in [
        ("quietMS", json!({ "quietMS": 1 })),
        ("quietMs", json!({ "quietMs": "soon" })),
        ("quietMs", json!({ "quietMs": -1 })),
        ("quietMs", json!({ "quietMs": 1.5 })),
        ("maxWaitMs", json!({ "maxWaitMs": 0 })),
        ("retentionMs", json!({ "retentionMs": 1e30 })),
        ("dedupeWindow", json!({ "dedupeWindow": 1_000_000 })),
        ("growthFactor", json!({ "growthFactor": 0.5 })),
        ("jitter", json!({ "jitter": 20 })),
        ("nudge.max", json!({ "nudge": { "after": "5m", "max": 0 } })),
        ("nudge.max", json!({ "nudge": { "after": "5m" } })),
        ("nudge.after", json!({ "nudge": { "after": "5 moments", "max": 1 } })),
        ("expire", json!({ "expire": "1h" })),
        ("reply.timeout", json!({ "reply": { "timeout": 1 } })),
        ("reply.maxAttempts", json!({ "reply": { "maxAttempts": 0 } })),
    ] {
        let refusal = Policy::parse(policy.to_string()).unwrap_err().to_string();
        assert!(refusal.starts_with(&format!("{key}: ")), "{key}: {refusal}");
    }
}

#[test]
fn a_turn_carries_what_it_was_given_and_reads_back() {
    let mut chat = Chat::new(json!({}));
    let carried = json!({ "author": "+15550100", "attachments": [{ "lat": 0.123_456_789_012_345_68 }], "metadata": { "n": u64::MAX } });
    let mut body = carried.clone();
    body["messageId"] = "m".into();
    chat.post("message", body);
    let turn = chat.finish().last("turn");
    for (key, value) in carried.as_object().unwrap() {
        assert_eq!(&turn["messages"][0][key], value);
    }
    assert_eq!(json!(serde_json::from_str::<Output>(&turn.to_string()).unwrap()), turn);
}

#[test]
fn a_list_is_no_policy_at_any_depth() {
    for policy in
        ["[]", "[1000, 2000]", r#"{"reply": []}"#, r#"{"nudge": [1000, 1000, 1]}"#, r#"{"history": [5]}"#]
    {
        assert!(Policy::parse(policy).is_err(), "{policy}");
        let body = format!(r#"{{"conversationId": "c", "policy": {policy}}}"#);
        assert!(Request::parse("policy".parse().unwrap(), body.as_bytes()).is_err(), "{policy}");
    }
}

#[test]
fn a_bad_part_is_named_with_its_key() {
    let choice = json!({ "id": "a", "label": "A" });
    for (part, field) in [
        (json!(" "), "messages[1]: is blank"),
        (json!(7), "messages[1]: invalid type"),
        (json!({ "text": "a", "colour": "red" }), "messages[1].colour"),
        (json!({ "text": "a", "format": "html" }), "messages[1].format"),
        (json!({ "media": { "kind": "image", "url": "file:///etc/hosts" } }), "messages[1].media.url"),
        (json!({ "media": { "kind": "gif", "url": "https://a.example/a" } }), "messages[1].media.kind"),
        (json!({ "choices": [choice] }), "messages[1].text"),
        (json!({ "text": "a", "choices": [choice, choice] }), "messages[1].choices[1].id"),
        (json!({ "text": "a", "choices": [{ "id": "a", "label": " " }] }), "messages[1].choices[0].label"),
        (json!({ "template": { "name": "t", "variables": "x" } }), "messages[1].template.variables"),
    ] {
        let body = json!({ "conversationId": "c", "as": "business", "messages": ["fine", part] });
        let refusal = Request::parse("send".parse().unwrap(), body.to_string().as_bytes()).unwrap_err();
        assert!(refusal.to_string().starts_with(field), "{refusal}");
    }
}

#[test]
fn a_gateways_own_use_of_a_newer_key_is_passed_over() {
    let body = br#"{"conversationId": "c", "messageId": "m", "text": "", "mentioned": ["x"], "quote": "y", "choice": 1}"#;
    let input = Request::parse("message".parse().unwrap(), body).unwrap().input;
    assert_eq!(input, Incoming::new("m", "").into());
}

#[test]
fn the_wait_goes_with_replies_unless_it_is_written() {
    let wait = |json: &str| Policy::parse(json).map(|policy| (policy.quiet_ms.0, policy.adaptive)).unwrap();
    assert_eq!(wait("{}"), (5_000, false));
    assert_eq!(wait(r#"{"reply": {}}"#), (800, true));
    assert_eq!(wait(r#"{"reply": {}, "quietMs": 2000}"#), (2_000, false));
    assert_eq!(wait(r#"{"reply": {}, "adaptive": false}"#), (5_000, false));
    assert_eq!(wait(r#"{"reply": {}, "adaptive": true}"#), (5_000, true));
}
