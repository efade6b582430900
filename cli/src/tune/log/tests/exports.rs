//! One small log, in the shapes that providers and helpdesks give it.

use serde_json::{Value, json};

use super::*;

/// The customer, whether the message came in, its second and its text.
pub type Message = (u32, bool, u64, &'static str);

pub const LOG: [Message; 9] = [
    (1, true, 1, "hi"),
    (2, true, 2, "hello"),
    (1, true, 4, "open today?"),
    (2, false, 7, "welcome"),
    (1, false, 8, "yes"),
    (1, true, 11, "thanks"),
    (3, true, 12, "a table"),
    (3, true, 14, "for two"),
    (3, false, 19, "booked"),
];
pub const START: u64 = 1_710_513_000;

pub fn lines(row: impl Fn(Message) -> String) -> String {
    LOG.map(row).join("\n")
}

#[track_caller]
pub fn assert_reads(export: &str, options: &[&str], service_rows: usize) {
    let traffic = parse(export, options).unwrap();
    let mut found = bursts(&traffic);
    found.sort();
    let expected = [
        vec![("a table", true), ("for two", false)],
        vec![("hello", false)],
        vec![("hi", true), ("open today?", false), ("thanks", false)],
    ];
    assert_eq!(found, expected, "{export}");
    assert_eq!((traffic.reading.our_messages, traffic.reading.service_rows), (3, service_rows), "{export}");
}

/// A message's `from` and `to`. The first and the third customer are one person, who writes to two numbers.
fn ends((customer, inbound, ..): Message, network: &str) -> (String, String) {
    let person = format!("{network}+1555010{}", customer % 2);
    let business = format!("{network}+1555090{}", customer / 3);
    if inbound { (person, business) } else { (business, person) }
}

fn addressed(header: &str, network: &str, ways: [&str; 2]) -> String {
    let rows = lines(|message @ (_, inbound, second, text)| {
        let (from, to) = ends(message, network);
        format!("{to},{text},{from},2024-03-15T14:30:{second:02}Z,{}", ways[usize::from(inbound)])
    });
    format!("{header}\n{rows}")
}

fn helpdesk(header: &str, labels: [&str; 2]) -> String {
    let rows = lines(|(customer, inbound, second, text)| {
        format!("{customer},{},{text},{}", START + second, labels[usize::from(inbound)])
    });
    format!("conversation_id,created_at,content,{header}\n{rows}")
}

#[test]
fn two_ends_and_a_direction_make_a_conversation() {
    for (header, network, ways) in [
        ("To,Body,From,SentDate,Direction", "", ["outbound-api", "inbound"]),
        ("To,Body,From,SentDate,Direction", "whatsapp:", ["Outgoing API", "Incoming"]),
        ("recipient,text,sender,time,type", "", ["out", "in"]),
        ("to_number,content,from_number,date_sent,is_outbound", "", ["TRUE", "FALSE"]),
    ] {
        assert_reads(&addressed(header, network, ways), &[], 0);
    }
}

#[test]
fn a_number_is_the_same_however_it_is_written() {
    let export = addressed("to,body,from,time,direction", "", ["outbound", "inbound"]);
    assert_reads(&export.replace("\n+1555", "\n1 (555) "), &[], 0);
    assert!(refusal(&export.replace("+15550101", "1.55501E+07")).contains("lost digits"));
}

#[test]
fn pages_may_overlap_and_run_newest_first() {
    let messages = LOG.into_iter().rev().map(|message @ (_, inbound, second, text)| {
        let (from, to) = ends(message, "whatsapp:");
        json!({"sid": format!("SM{second}"), "from": from, "to": to, "body": text,
            "direction": if inbound { "inbound" } else { "outbound-reply" },
            "date_sent": format!("Fri, 15 Mar 2024 14:30:{second:02} +0000")})
    });
    let mut messages: Vec<Value> = messages.collect();
    messages
        .push(json!({"from": null, "to": "+15550101", "body": "x", "status": "failed", "date_sent": null}));
    let pages = [&messages[..5], &messages[3..], &[]].map(|page| json!({"messages": page, "page_size": 5}));
    assert_reads(&format!("{:#}", json!(pages)), &[], 1);
    assert_reads(&pages.map(|page| page.to_string()).join("\n"), &[], 1);
    assert_reads(&json!({"data": messages}).to_string(), &[], 1);
}

#[test]
fn a_page_is_not_taken_for_a_conversation() {
    let page = json!({"page": 0, "messages": [{"from": "+15550101", "body": "hi", "time": START}]});
    assert!(refusal(&page.to_string()).contains(r#"no conversation column among "body", "from", "time""#));
}

#[test]
fn a_list_is_a_conversation_unless_its_messages_name_their_own() {
    let list = |customer| {
        let messages =
            LOG.into_iter().filter(|message| message.0 == customer).map(|(_, inbound, second, text)| {
                let (from, to) = if inbound { ("user", "bot") } else { ("bot", "user") };
                json!({"from": from, "to": to, "time": START + second, "text": text})
            });
        json!({"messages": messages.collect::<Vec<_>>()})
    };
    assert_reads(&json!([1, 2, 3].map(list)).to_string(), &[], 0);
    let messages = LOG.map(|(customer, inbound, second, text)| {
        json!({"chat": customer, "incoming": inbound, "time": START + second, "text": text})
    });
    assert_reads(&json!({"id": "export-1", "messages": messages}).to_string(), &[], 0);
}

#[test]
fn without_a_direction_each_of_our_numbers_must_be_named() {
    let export = addressed("to,body,from,time,price", "whatsapp:", ["1", "1"]);
    assert!(refusal(&export).ends_with(r#"--ours "whatsapp:+15550900""#));
    assert!(refusal_with(&export, &["--ours", "+15550900"]).ends_with(r#"--ours "whatsapp:+15550901""#));
    assert_reads(&export, &["--ours", "+15550900", "--ours", "whatsapp:+15550901"], 0);
}

#[test]
fn one_end_alone_is_no_conversation() {
    let export = addressed("to,body,from,time,direction", "", ["outbound", "inbound"]);
    for column in ["conversation=from", "conversation=to"] {
        assert!(
            refusal_with(&export, &["--column", column]).contains("no conversation has messages from both")
        );
    }
}

#[test]
fn our_side_is_told_by_its_role_or_type() {
    for (header, labels) in [
        ("message_type", ["1", "0"]),
        ("message_type", ["template", "incoming"]),
        ("sender_type,sender_id", ["AgentBot,7", "Contact,7"]),
        ("sender_type,sender_id", ["User,7", "Contact,8"]),
        ("message_type,sender_type", ["3,NULL", "0,Contact"]),
        ("role", ["assistant", "user"]),
        ("author_role", ["Agent", "End-user"]),
        ("role", ["bot", "cliente"]),
        ("author", ["system", "ana"]),
        ("from_me", ["1", "0"]),
        ("direction,sender", ["out,ana", "in,Support"]),
    ] {
        assert_reads(&helpdesk(header, labels), &[], 0);
    }
}

#[test]
fn notes_and_activity_end_no_burst() {
    let at = START + 2;
    for [outgoing, incoming, activity] in [["1", "0", "2"], ["outgoing", "incoming", "activity"]] {
        let labels = [&*format!("{outgoing},f,User"), &*format!("{incoming},f,Contact")];
        let export = helpdesk("message_type,private,sender_type", labels);
        assert_reads(
            &format!("{export}\n1,{at},a regular,{outgoing},t,User\n1,{at},Assigned,{activity},f,"),
            &[],
            2,
        );
    }
    let export = helpdesk("role,public", ["agent,true", "end-user,true"]);
    assert_reads(&format!("{export}\n1,{at},a regular,agent,false\n1,{at},Assigned,system,true"), &[], 2);
}

#[test]
fn a_nested_sender_has_a_role() {
    let payload = LOG.map(|(customer, inbound, second, text)| {
        let sender = json!({"id": 7, "name": "Ana", "type": if inbound { "contact" } else { "agent_bot" }});
        json!({"id": second, "conversation_id": customer, "created_at": START + second, "content": text, "sender": sender})
    });
    assert_reads(&json!({"meta": {}, "payload": payload}).to_string(), &[], 0);
}

#[test]
fn a_doubtful_side_stops_the_run_until_it_is_named() {
    for (header, labels, doubt, options) in [
        ("role", ["loja", "cliente"], r#"these are on: "cliente", "loja""#, ["--ours", "loja"]),
        ("role", ["user", "customer"], r#"line 5: cannot tell whose side"#, ["--ours", "user"]),
        ("direction,sender", ["2,1", "1,2"], r#"these are on: "1", "2""#, ["--ours", "2"]),
        ("type", ["1", "0"], r#"these are on: "0", "1""#, ["--ours", "1"]),
        ("Way", ["outbound", "inbound"], r#"pass --column role="Way""#, ["--column", "role=Way"]),
        ("sender", ["Marta", "customer"], r#""Marta" talks to others in 3 of 3"#, ["--ours", "marta"]),
        ("direction,role", ["in,agent", "in,customer"], "disagree", ["--ours", "agent"]),
    ] {
        let export = helpdesk(header, labels);
        assert!(refusal(&export).contains(doubt), "{}", refusal(&export));
        assert_reads(&export, &options, 0);
    }
    let export = helpdesk("role", ["agent", "customer"]);
    let with = |role| format!("{export}\n1,{},tagged,{role}", START + 2);
    assert!(refusal(&with("")).starts_with("line 11: the row has no role"));
    assert!(refusal(&with("trigger")).contains("\"trigger\""));
    assert_reads(&with("trigger"), &["--skip", "trigger"], 1);
    assert_eq!(parse(&helpdesk("sender", ["B", "A"]), &["--theirs", "B"]).unwrap().people.len(), 6);
}

#[test]
fn a_name_that_matches_nobody_is_refused() {
    let refusal = refusal_with(CLEAN, &["--ours", "Marta"]);
    assert!(
        refusal.starts_with(r#"--ours "Marta" matches nobody; its senders: "ana", "agent""#),
        "{refusal}"
    );
}

#[test]
fn ours_is_suggested_only_where_there_are_senders() {
    let hints = |log| parse(log, &[]).unwrap().reading.to_string().contains("--ours");
    assert!(hints("chat,from,at,text\n1,ana,5,hi") && !hints("chat,at,text\n1,5,hi"));
}
