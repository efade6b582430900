//! The same log in lull's own formats.

use serde_json::{Value, json};

use super::exports::{LOG, START, assert_reads, lines};
use super::*;

fn at(second: u64) -> u64 {
    (START + second) * 1000
}

fn jsonl(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

#[test]
fn outputs_give_each_message_and_send_once() {
    let message = |n: usize| json!({"id": n, "text": LOG[n].3, "at": n, "receivedAt": at(LOG[n].2)});
    let output = |customer: u32, id: &str, second, mut body: Value| {
        let kind = id.split('-').next();
        for (key, value) in [("type", json!(kind)), ("id", json!(id)), ("at", json!(at(second)))] {
            body[key] = value;
        }
        (body["conversationId"], body["sequence"]) = (json!(customer.to_string()), json!(1));
        body
    };
    let context = json!([{"role": "person", "text": "hello", "at": at(2)}, {"role": "operator", "text": "welcome", "at": at(7)}]);
    let outputs = [
        output(1, "turn-1", 1, json!({"messages": [message(0)], "text": "hi"})),
        output(1, "turn-2", 4, json!({"messages": [message(0), message(2)], "supersedes": "turn-1"})),
        output(1, "drop-2", 5, json!({"messageId": "0", "reason": "duplicate"})),
        output(1, "send-3", 8, json!({"text": "yes", "cause": "reply"})),
        output(1, "send-3", 9, json!({"text": "yes", "cause": "reply"})),
        output(1, "turn-4", 11, json!({"messages": [message(5)]})),
        output(1, "failure-5", 40, json!({"messages": [message(5)], "reason": "agentTimeout"})),
        output(2, "drop-1", 2, json!({"messageId": "1", "message": message(1), "reason": "paused"})),
        output(2, "nudge-2", 60, json!({"context": context})),
        output(3, "failure-1", 15, json!({"messages": [message(6), message(7)], "reason": "turnLimit"})),
        output(3, "send-2", 19, json!({"text": "booked", "cause": "operator"})),
        output(3, "expire-3", 900, json!({})),
    ];
    assert_reads(&jsonl(&outputs), &[], 0);
    assert_reads(
        &jsonl(&outputs.map(|output| json!({"detail-type": output["type"], "detail": output}))),
        &[],
        0,
    );
}

#[test]
fn history_reads_as_lines_or_as_pages() {
    let mut history = LOG.map(|(customer, inbound, second, text)| {
        let role = if inbound { "person" } else { ["agent", "operator", "business"][customer as usize - 1] };
        json!({"conversationId": customer.to_string(), "type": "message", "role": role, "text": text, "at": at(second),
            "messageId": format!("m{second}"), "author": {"name": "Support", "type": "bot"}})
    }).to_vec();
    history.extend([
        json!({"conversationId": "1", "type": "drop", "reason": "paused", "at": at(1), "messageId": "m1", "text": "hi"}),
        json!({"conversationId": "3", "type": "failure", "reason": "agentTimeout", "at": at(13), "error": "slow"}),
    ]);
    assert_reads(&jsonl(&history), &[], 2);
    assert_reads(&(jsonl(&history) + &jsonl(&history[..4])), &[], 2);
    let page = |id: &str| {
        let lines: Vec<_> = history.iter().filter(|line| line["conversationId"] == id).collect();
        json!({"conversationId": id, "lines": lines, "next": "x"})
    };
    assert_reads(&jsonl(&["1", "2", "3", "4"].map(page)), &[], 2);
}

#[test]
fn of_a_replays_inputs_only_messages_are_waited_for() {
    let inputs = lines(|(customer, inbound, second, text)| {
        let kind = if inbound { "message" } else { "takeover" };
        json!({"type": kind, "conversationId": customer, "messageId": second, "at": at(second), "text": text})
            .to_string()
    });
    let release = json!({"type": "release", "conversationId": 1, "at": at(2)});
    assert_reads(&format!("{inputs}\n{release}"), &[], 1);
}

#[test]
fn replies_that_keep_cutting_in_end_no_burst() {
    let history = |people: u64, role: &str| {
        let said = [("person", 0), (role, 3), ("person", 6), (role, 9), ("person", 20)];
        let lines = (0..people).flat_map(|person| {
            said.map(|(role, second)| {
                json!({"conversationId": person, "type": "message", "role": role, "text": "x", "at": at(second)})
            })
        });
        let traffic = parse(&jsonl(&lines.collect::<Vec<_>>()), &[]).unwrap();
        (
            traffic.people[0].messages[0].goes_on,
            traffic.people[0].messages[1].goes_on,
            traffic.reading.early_replies,
        )
    };
    assert_eq!(history(10, "agent"), (true, false, 10));
    assert_eq!(history(9, "agent"), (false, false, 0));
    assert_eq!(history(10, "operator"), (false, false, 0));
}
