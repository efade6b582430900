use super::*;

#[test]
fn a_provider_with_a_blank_secret_is_off() {
    let config = r#"{"slack": {"signingSecret": " ", "botToken": "b"}, "twilio": null, "telegram": {"secretToken": "s"}}"#;
    assert_eq!(
        Channels::parse(&format!("\u{feff}{config}\r\n")).unwrap().names().collect::<Vec<_>>(),
        ["telegram"]
    );
    assert_eq!(Channels::parse("").unwrap().names().count(), 0);
}

#[test]
fn a_mistake_is_named_and_no_value_is_quoted() {
    for (config, cause) in [
        ("private", "not valid JSON"),
        (r#""private""#, "a JSON object"),
        (r#"{"watsapp": {}}"#, "watsapp: is not one of whatsapp, twilio"),
        (r#"{"slack": "private"}"#, "slack: must be an object that holds signingSecret"),
        (r#"{"slack": {"signing_secret": "private"}}"#, "must be spelt signingSecret"),
        (r#"{"slack": {"secret": "private"}}"#, "slack: needs signingSecret"),
        (r#"{"telegram": {"botToken": "1:private"}}"#, "telegram: needs secretToken"),
        (r#"{"slack": {"signingSecret": "s", "token": "private"}}"#, "unknown field `token`"),
        (
            r#"{"slack": {"signingSecret": "s", "operators": "private"}}"#,
            "slack.operators: must be a sequence",
        ),
        (r#"{"slack": {"signingSecret": 1234}}"#, "slack.signingSecret: must be a string"),
        (r#"{"twilio": {"authToken": "private"}}"#, "twilio: missing field `publicUrl`"),
        (
            r#"{"twilio": {"authToken": "s", "publicUrl": "private.example"}}"#,
            "twilio.publicUrl: must be a whole URL",
        ),
        (r#"{"telegram": {"secretToken": "s", "botToken": "private"}}"#, "as BotFather gave it"),
        (r#"{"telegram": {"poll": true}}"#, "telegram: needs botToken, to poll with"),
        (r#"{"slack": {"signingSecret": "s", "poll": true}}"#, "unknown field `poll`"),
        (r#"{"sendblue": {"signingSecret": "s", "apiKey": "private"}}"#, "both apiKey and apiSecret"),
        (r#"{"chatwoot": {"signingSecret": "s", "accessToken": "private"}}"#, "needs apiUrl"),
    ] {
        let error = Channels::parse(config).err().unwrap().to_string();
        assert!(error.contains(cause) && !error.contains("private") && !error.contains("1234"), "{error}");
    }
}
