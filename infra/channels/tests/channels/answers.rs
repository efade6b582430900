//! What the answers to calls mean.

use std::time::{Duration, SystemTime};

use lull_channels::PROVIDERS;
use lull_core::Millis;
use lull_core::host::{OptOut, Outcome};

use super::*;

fn outcome(provider: &str, status: u16, retry_after: Option<&str>, body: Value) -> Outcome {
    let route: Route = serde_json::from_value(json!({ "via": provider, "from": "1", "to": "2" })).unwrap();
    let response = http::Response::builder().status(status);
    let response =
        retry_after.into_iter().fold(response, |response, wait| response.header("retry-after", wait));
    call(&route, "hi")
        .outcome(channels().get(provider).unwrap(), &response.body(body.to_string().into()).unwrap())
}

fn wait(outcome: Outcome) -> Option<Millis> {
    let Outcome::Later { wait, .. } = outcome else { panic!("{outcome:?} is not tried again") };
    wait
}

fn meta(code: u32) -> Value {
    json!({ "error": { "code": code } })
}

fn slack(error: &str) -> Value {
    json!({ "ok": false, "error": error })
}

fn blue(code: Value) -> Value {
    json!({ "status": "ERROR", "error_code": code })
}

#[test]
fn a_wait_is_understood_however_it_is_put() {
    let after = |seconds| Some(Millis::seconds(seconds));
    assert_eq!(wait(outcome("twilio", 429, Some("7"), json!({ "code": 20429 }))), after(7));
    let flood = |seconds: u64| json!({ "ok": false, "parameters": { "retry_after": seconds } });
    assert_eq!(wait(outcome("telegram", 429, None, flood(9))), after(9));
    assert_eq!(wait(outcome("telegram", 429, None, flood(u64::MAX))), Some(Millis::MAX));
    assert_eq!(wait(outcome("whatsapp", 400, None, meta(131_056))), after(6));
    assert_eq!(wait(outcome("chatwoot", 503, Some("2"), json!("busy"))), after(2));
    assert_eq!(wait(outcome("sendblue", 429, Some("soon"), json!({}))), None);

    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(100));
    assert!((after(90)..=after(100)).contains(&wait(outcome("slack", 429, Some(&date), json!({})))));
}

#[test]
fn what_was_certainly_not_sent_and_may_work_later_is_tried_again() {
    let turned_away = PROVIDERS
        .into_iter()
        .flat_map(|provider| [408, 429, 503, 521].map(|status| (provider, status, json!(""))));
    for (provider, status, body) in turned_away.chain([
        ("whatsapp", 400, meta(130_429)),
        ("whatsapp", 500, meta(131_016)),
        ("whatsapp", 500, meta(131_057)),
        ("twilio", 503, json!({ "code": 20503 })),
        ("twilio", 400, json!({ "code": 21611 })),
        ("slack", 200, slack("service_unavailable")),
        ("slack", 200, slack("ratelimited")),
        ("sendblue", 200, blue(json!(4001))),
        ("sendblue", 400, blue(json!("4001"))),
        ("sendblue", 400, blue(json!(429))),
        ("sendblue", 500, blue(json!(5003))),
    ]) {
        assert_eq!(wait(outcome(provider, status, None, body)), None);
    }
}

#[test]
fn what_may_have_gone_out_is_unknown() {
    let broken = PROVIDERS
        .into_iter()
        .flat_map(|provider| [500, 502, 504].map(|status| (provider, status, json!(""))));
    for (provider, status, body) in broken.chain([
        ("whatsapp", 500, meta(131_000)),
        ("twilio", 500, json!({ "code": 20500 })),
        ("telegram", 502, json!({ "ok": false, "error_code": 502, "description": "Bad Gateway" })),
        ("slack", 200, slack("fatal_error")),
        ("sendblue", 200, blue(json!(10002))),
        ("chatwoot", 500, json!({ "error": "Internal Server Error" })),
    ]) {
        let outcome = outcome(provider, status, Some("1"), body);
        assert!(
            matches!(&outcome, Outcome::Unknown(error) if error.contains("may or may not")),
            "{outcome:?}"
        );
    }
}

#[test]
fn the_persons_own_wish_is_an_opt_out() {
    let forbidden =
        |why: &str| json!({ "ok": false, "error_code": 403, "description": format!("Forbidden: {why}") });
    for (provider, status, body, expected) in [
        ("whatsapp", 400, meta(131_050), Some(OptOut::Unprompted)),
        ("whatsapp", 400, meta(131_049), None),
        ("twilio", 400, json!({ "code": 21610 }), Some(OptOut::Everything)),
        ("telegram", 403, forbidden("bot was blocked by the user"), Some(OptOut::Unprompted)),
        ("telegram", 403, forbidden("bot can't initiate conversation with a user"), None),
        (
            "sendblue",
            400,
            json!({ "status": "DECLINED", "error_key": "OPTED_OUT" }),
            Some(OptOut::Everything),
        ),
    ] {
        let outcome = outcome(provider, status, None, body);
        assert!(matches!(outcome, Outcome::Refused { opt_out, .. } if opt_out == expected), "{outcome:?}");
    }
}

#[test]
fn a_refusal_is_one_under_any_status_and_no_error_quotes_a_credential() {
    for (provider, status, body, expected) in [
        ("slack", 200, slack("not_in_channel"), "not_in_channel"),
        ("sendblue", 200, json!({ "status": "ERROR", "error_message": "Bad blue-secret" }), "Bad [redacted]"),
        ("whatsapp", 401, json!({ "error": { "code": 190, "message": "Bad meta-token" } }), "Bad [redacted]"),
        ("whatsapp", 400, meta(131_047), "24-hour window is closed"),
        (
            "telegram",
            404,
            json!({ "ok": false, "description": "/bot77:telegram-key/" }),
            "/bot77:[redacted]/",
        ),
        ("twilio", 302, json!(null), "302 Found"),
    ] {
        let outcome = outcome(provider, status, None, body);
        assert!(
            matches!(&outcome, Outcome::Refused { error, .. } if error.contains(expected)),
            "{outcome:?}"
        );
    }
    for status in [429, 500] {
        let outcome =
            format!("{:?}", outcome("chatwoot", status, None, json!({ "error": "Bad woot-token" })));
        assert!(outcome.contains("Bad [redacted]"), "{outcome}");
    }
}

#[test]
fn a_message_that_can_be_quoted_is_named() {
    for (provider, body, id, awaits_status) in [
        ("whatsapp", json!({ "messages": [{ "id": "wamid.1" }] }), Some("wamid.1"), true),
        ("whatsapp", json!("cut off"), None, false),
        ("twilio", json!({ "sid": "SM1", "error_code": null }), Some("SM1"), true),
        ("telegram", json!({ "ok": true, "result": { "message_id": 8 } }), Some("8"), false),
        ("telegram", json!({ "ok": true, "result": { "message_id": 0 } }), None, false),
        ("sendblue", json!({ "message_handle": "h", "status": "QUEUED" }), Some("h"), true),
        ("sendblue", json!({ "message_handle": "h", "status": "DELIVERED" }), Some("h"), false),
        ("chatwoot", json!({ "id": 72 }), Some("72"), false),
    ] {
        let Outcome::Taken(taken) = outcome(provider, 200, None, body) else {
            panic!("{provider} took nothing")
        };
        assert_eq!((taken.message_id.as_deref(), taken.awaits_status), (id, awaits_status));
    }
}
