//! What the answers to calls mean.

use std::time::{Duration, SystemTime};

use lull_channels::{Outcome, Route};

use super::*;

fn outcome(provider: &str, status: u16, retry_after: Option<&str>, body: Value) -> Outcome {
    let route: Route = serde_json::from_value(json!({ "via": provider, "from": "1", "to": "2" })).unwrap();
    let response = http::Response::builder().status(status);
    let response =
        retry_after.into_iter().fold(response, |response, wait| response.header("retry-after", wait));
    let channels = channels();
    let channel = channels.get(provider).unwrap();
    channel.send(&route, "hi").unwrap().outcome(channel, &response.body(body.to_string().into()).unwrap())
}

#[test]
fn a_rate_limit_is_recognised_however_it_is_put() {
    let after = |seconds| Outcome::Later(Some(Duration::from_secs(seconds)));
    assert_eq!(outcome("twilio", 429, Some("7"), json!({ "code": 20429 })), after(7));
    assert_eq!(
        outcome("telegram", 429, None, json!({ "ok": false, "parameters": { "retry_after": 9 } })),
        after(9)
    );
    assert_eq!(outcome("whatsapp", 400, None, json!({ "error": { "code": 131056 } })), after(6));
    assert_eq!(outcome("chatwoot", 503, Some("2"), json!("busy")), after(2));
    assert_eq!(outcome("sendblue", 429, Some("soon"), json!({})), Outcome::Later(None));
    for (status, code) in [(200, json!(4001)), (400, json!("4001")), (500, json!(5003))] {
        let limited = json!({ "status": "ERROR", "error_code": code });
        assert_eq!(outcome("sendblue", status, None, limited), Outcome::Later(None));
    }

    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(100));
    let Outcome::Later(Some(wait)) = outcome("slack", 429, Some(&date), json!({})) else {
        panic!("expected a wait")
    };
    assert!((90..=100).contains(&wait.as_secs()));
}

#[test]
fn an_error_is_a_failure_under_any_status_and_quotes_no_credential() {
    for (provider, status, body, expected) in [
        ("slack", 200, json!({ "ok": false, "error": "not_in_channel" }), "not_in_channel"),
        ("sendblue", 200, json!({ "status": "ERROR", "error_message": "Bad blue-secret" }), "Bad [redacted]"),
        ("whatsapp", 401, json!({ "error": { "code": 190, "message": "Bad meta-token" } }), "Bad [redacted]"),
        ("whatsapp", 400, json!({ "error": { "code": 131047 } }), "24-hour window is closed"),
        (
            "telegram",
            404,
            json!({ "ok": false, "description": "/bot77:telegram-key/" }),
            "/bot77:[redacted]/",
        ),
        ("chatwoot", 502, json!("Bad Gateway"), "may or may not have gone out"),
        ("twilio", 302, json!(null), "302 Found"),
    ] {
        let outcome = outcome(provider, status, None, body);
        assert!(matches!(&outcome, Outcome::Failed(error) if error.contains(expected)), "{outcome:?}");
    }
}
