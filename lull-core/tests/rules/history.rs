//! What was really said.

use std::collections::BTreeMap;

use lull_core::host::{Outcome, Signal, Stored, Transcript};
use lull_core::{Incoming, Input, Output, Policy, Quote, State, Timestamp, reduce};
use serde_json::{Value, json};

use crate::chat::{Chat, HOUR, MINUTE};

struct Kept {
    chat: Chat,
    pages: BTreeMap<u64, Vec<u8>>,
}

impl Kept {
    fn new() -> Self {
        Self { chat: Chat::relayed(json!({ "quietMs": 0, "history": {} })), pages: BTreeMap::new() }
    }

    /// Stores a page. Unless the write `lands`, the record never hears of that.
    fn file(&mut self, lands: bool) {
        let page = self.chat.state.unfiled().unwrap();
        self.pages.insert(page.number, page.body);
        if lands {
            self.chat.apply(Signal::Filed(page.number)).unwrap();
        }
    }

    fn read(&self) -> Transcript {
        let mut transcript = self.chat.state.transcript(Timestamp(self.chat.now), &self.chat.policy);
        self.pages.iter().rev().for_each(|(number, body)| transcript.read_page(*number, body).unwrap());
        transcript
    }

    fn export(&self) -> Vec<String> {
        self.read().lines().iter().map(|line| show(&json!(line))).collect()
    }

    /// What the agent is handed with the latest turn, and that turn.
    fn brief(&self, max_lines: usize) -> (Vec<String>, Value) {
        let mut turn: Output = serde_json::from_value(self.chat.last("turn")).unwrap();
        (self.read().brief(&mut turn, max_lines).iter().map(|said| show(&json!(said))).collect(), json!(turn))
    }
}

fn show(line: &Value) -> String {
    let word = |keys: [&str; 2]| keys.into_iter().find_map(|key| line[key].as_str()).unwrap();
    format!("{}: {}", word(["role", "type"]), word(["text", "reason"]))
}

#[test]
fn it_holds_what_the_person_saw_and_the_export_says_what_went_wrong() {
    let mut kept = Kept::new();
    kept.chat.text("two seats");
    let withheld = json!({ "eventId": kept.chat.last_id("turn"), "messages": ["two it is"] });
    kept.chat.text("no, six");
    kept.chat.post("reply", withheld);
    kept.chat.reply(&["six it is", "undelivered", "refused", "cancelled"]);
    kept.file(true);
    for id in ["a", "b"] {
        kept.chat.send_as(id);
    }
    kept.file(true);
    kept.chat.status("b", Some("lost"));
    kept.chat.call();
    kept.chat.report(Outcome::Refused { error: "no".into(), opt_out: None });
    kept.chat.post("takeover", json!({ "text": "window seat" }));
    kept.chat.text("great");
    kept.chat.signal("release");
    kept.chat.text("thanks");

    let said = [
        "person: two seats",
        "person: no, six",
        "agent: six it is",
        "operator: window seat",
        "person: great",
    ];
    assert_eq!(kept.brief(100).0, said);
    assert_eq!(kept.brief(2).0, said[3..]);
    let rest = [
        "failure: deliveryFailed",
        "failure: deliveryFailed",
        said[3],
        said[4],
        "drop: paused",
        "person: thanks",
    ];
    assert_eq!(kept.export(), [&said[..3], &rest].concat());
}

#[test]
fn a_page_that_was_filed_by_a_write_that_lost_doubles_nothing() {
    let mut kept = Kept::new();
    for (text, lands) in [("a", false), ("b", false), ("c", true), ("d", false)] {
        kept.chat.text(text);
        kept.file(lands);
    }
    assert_eq!(kept.export(), ["person: a", "person: b", "person: c", "person: d"]);
}

#[test]
fn edits_and_deletes_amend_it_and_a_quote_gets_its_text_from_any_session() {
    let mut kept = Kept::new();
    for text in ["a", "b"] {
        kept.chat.say(text);
    }
    kept.chat.text("when?");
    kept.chat.reply(&["Friday"]);
    kept.chat.send_as("out");
    kept.file(true);
    kept.chat.post("edit", json!({ "messageId": "a", "text": "A" }));
    kept.chat.post("delete", json!({ "messageId": "b" }));
    kept.chat
        .at(5 * HOUR)
        .receive("this", |message| message.quote = Some(Quote { id: "out".into(), text: None }));
    assert_eq!(kept.export(), ["person: A", "person: when?", "agent: Friday", "person: this"]);
    let (lines, turn) = kept.brief(100);
    assert_eq!((lines.len(), &turn["messages"][0]["quote"]["text"]), (0, &json!("Friday")));
}

#[test]
fn forget_hides_it_at_once_and_has_its_pages_erased_until_they_are() {
    let mut kept = Kept::new();
    kept.chat.text("private");
    kept.file(true);
    kept.chat.signal("forget");
    let erasure = kept.chat.chores.erase.take().unwrap();
    assert!(!erasure.is_final && kept.pages.keys().all(|number| *number < erasure.shelves[0].1));
    assert!(kept.export().is_empty());
    assert!(kept.chat.at(10 * MINUTE).chores.erase.take().unwrap().is_final);
    kept.chat.apply(Signal::Swept).unwrap();
    assert_eq!(kept.chat.due(), None);
}

#[test]
fn it_costs_nothing_when_off() {
    let mut chat = Chat::new(json!({}));
    chat.say("a");
    assert_eq!(chat.finish().state.unfiled(), None);
    chat.signal("forget");
    assert_eq!((chat.chores.erase.take(), chat.due()), (None, None));
}

#[test]
fn the_bare_reducer_keeps_none_and_sets_no_timer_to_erase_it() {
    let play = |policy: &str| {
        let (mut state, policy) = (State::new("c".parse().unwrap()), Policy::parse(policy).unwrap());
        for input in [Incoming::new("m1", "hi").into(), Input::Forget] {
            reduce(&mut state, input, Timestamp(0), &policy).unwrap();
        }
        state
    };
    assert_eq!(play(r#"{"history": {}}"#), play("{}"));
}
