//! `lull replay`.

mod support;

use serde_json::{Value, json};
use support::{lull, run};

const BURST: &str = include_str!("../../examples/burst.jsonl");

fn replay(args: &[&str], lines: impl AsRef<[u8]>) -> Result<String, String> {
    run(lull(&["replay", "-"]).args(args), lines)
}

fn gist(stdout: &str) -> Vec<Value> {
    let outputs = stdout.lines().map(|line| serde_json::from_str::<Value>(line).expect("a line of JSON"));
    outputs.map(|output| json!([output["at"], output["type"]])).collect()
}

#[test]
fn it_plays_lines_in_order_of_arrival() {
    let stdout = replay(&[], BURST).unwrap();
    assert_eq!(
        json!(gist(&stdout)),
        json!([[1400, "drop"], [5900, "turn"], [12000, "turn"], [64000, "drop"]])
    );
    assert_eq!(replay(&[], BURST.lines().rev().collect::<Vec<_>>().join("\n")), Ok(stdout));
}

#[test]
fn the_stand_in_agent_is_overtaken_by_a_correction() {
    let mut command = lull(&["replay", "-", "--agent-time", "3s"]);
    let outputs = gist(&run(command.env("LULL_POLICY", r#"{"quietMs": "5s"}"#), BURST).unwrap());
    assert_eq!(json!(outputs[1..4]), json!([[5900, "turn"], [12000, "turn"], [15000, "send"]]));
}

#[test]
fn a_timer_goes_before_a_line_of_the_same_moment_and_a_line_answers_the_latest_output() {
    let lines = r#"{"type": "message", "conversationId": 1, "at": 0, "messageId": 1, "text": "hi"}
        {"type": "reply", "conversationId": 1, "at": 5000, "messages": ["one", "two"]}
        {"type": "delivered", "conversationId": 1, "at": 5100}"#;
    let stdout =
        run(lull(&["replay", "-"]).env("LULL_POLICY", r#"{"quietMs": "5s", "reply": {}}"#), lines).unwrap();
    assert_eq!(json!(gist(&stdout)), json!([[5000, "turn"], [5000, "send"], [5100, "send"]]));
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let windows = format!("\u{feff}\r\n{}\r\n", BURST.replace('\n', "\r\n \r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let clean = replay(&[], BURST).unwrap();
    for saved in [windows.into_bytes(), utf16, BURST.replace('\n', "\r").into_bytes()] {
        assert_eq!(replay(&[], saved).unwrap(), clean);
    }
}

#[test]
fn a_bad_line_or_policy_is_named() {
    let error =
        replay(&[], format!("{BURST}\n{{\"type\": \"typing\", \"conversationId\": \"c\"}}")).unwrap_err();
    assert!(error.starts_with("lull: line 8: at: is required"), "{error}");
    let error = run(lull(&["replay", "-"]).env("LULL_POLICY", r#"{"quiet": 1}"#), BURST).unwrap_err();
    assert!(error.starts_with("lull: bad policy in LULL_POLICY: quiet: unknown field"), "{error}");
}

#[test]
fn a_line_may_leave_out_what_goes_without_saying() {
    let short = r#"{"after": 0, "text": "hi", "metadata": {"b": 1.0, "a": 2}}

        # The same words are another message.
        {"after": "2s", "text": "hi"}
        // Somebody else.
        {"at": 1000, "conversationId": "d", "text": "ho"}
        {"after": "1m", "type": "takeover"}
        {"after": 1, "messageId": "m", "text": "thanks"}"#;
    let whole = r#"{"type": "message", "conversationId": "chat", "at": 0, "messageId": "input-1", "text": "hi", "metadata": {"b": 1.0, "a": 2}}
        {"type": "message", "conversationId": "chat", "at": 2000, "messageId": "input-2", "text": "hi"}
        {"type": "message", "conversationId": "d", "at": 1000, "messageId": "input-3", "text": "ho"}
        {"type": "takeover", "conversationId": "d", "at": 61000}
        {"type": "message", "conversationId": "d", "at": 61001, "messageId": "m", "text": "thanks"}"#;
    assert_eq!(replay(&[], short).unwrap(), replay(&[], whole).unwrap());
}

#[test]
fn a_slip_is_not_taken_for_a_key_left_out() {
    for (line, cause) in [
        (
            r#"{"at": 0, "conversation_id": "d", "text": "hi"}"#,
            "conversation_id: must be spelt conversationId",
        ),
        (r#"{"at": 0, "Type": "takeover", "text": "hi"}"#, "Type: must be spelt type"),
        (r#"{"at": 0, "type": "edit", "text": "hi"}"#, "messageId"),
        (r#"{"at": 0, "text": "hi", "text": "ho"}"#, "duplicate field"),
        (r#"{"after": "soon", "text": "hi"}"#, "after: "),
        (r#"{"after": 18446744073709551615, "text": "hi"}"#, "line 1"),
        ("{}", "at: is required"),
    ] {
        let error = replay(&[], line).unwrap_err();
        assert!(error.starts_with("lull: line 1: ") && error.contains(cause), "{error}");
    }
}

#[test]
fn it_ends_after_a_history_is_erased() {
    let lines = r#"{"at": 0, "text": "hi"}
        {"after": "1m", "type": "forget"}"#;
    let stdout = run(lull(&["replay", "-"]).env("LULL_POLICY", r#"{"history": {}}"#), lines).unwrap();
    assert_eq!(json!(gist(&stdout)), json!([[5000, "turn"]]));
}
