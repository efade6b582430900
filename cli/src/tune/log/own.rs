//! lull's own formats: its outputs, its history and the inputs of a replay.

use std::collections::HashSet;

use anyhow::{Context, Result};
use lull_core::host::Cue;
use serde_json::Value;

use super::json::{Object, cell};
use super::rows::{Origin, Row, Voice};

/// Reads JSON by its keys and not as an `Output`, so that the logs of every release will do.
#[derive(Default)]
pub struct Own {
    /// A message comes again in each turn that replaces another, and any output may come twice.
    seen: HashSet<[String; 3]>,
}

impl Own {
    /// The rows in `object`, or `None` if it is not lull's.
    pub fn rows<'a>(&mut self, object: &'a Object) -> Result<Option<Vec<Row<'a>>>> {
        let has = |key| object.contains_key(key);
        let Some(kind) = object.get("type").and_then(Value::as_str).filter(|_| has("conversationId")) else {
            return Ok(None);
        };
        let role = voice(object.get("role")).filter(|_| has("at"));
        Ok(match (kind, role) {
            ("message", Some(voice)) => {
                Some(vec![Row { id: cell(object.get("messageId")), ..row(object, object, voice) }])
            }
            ("message", None) => None,
            _ if has("sequence") && has("id") && has("at") => Some(self.output(kind, object)?),
            _ => input(object).map(|row| vec![row]),
        })
    }

    fn output<'a>(&mut self, kind: &str, output: &'a Object) -> Result<Vec<Row<'a>>> {
        let list = |key| output.get(key).and_then(Value::as_array).into_iter().flatten();
        let mut rows = Vec::new();
        let mut add = |row: Row<'a>, id: Option<&Value>, at: Option<&Value>| {
            if self.seen.insert([row.origin.conversation.clone(), cell(id).into(), cell(at).into()]) {
                rows.push(row);
            }
        };
        if kind == "send" {
            let staff = voice(output.get("cause")) == Some(Voice::Staff);
            add(row(output, output, if staff { Voice::Staff } else { Voice::Agent }), output.get("id"), None);
            return Ok(rows);
        }
        // Only the context tells of a human who answered elsewhere. Its other lines are drops and sends.
        for line in list("context").filter_map(Value::as_object) {
            if cell(line.get("role")) == "operator" {
                add(row(output, line, Voice::Staff), None, line.get("at"));
            }
        }
        for message in list("messages").chain(output.get("message")) {
            let message = message.as_object().context("expected each message to be a JSON object")?;
            add(row(output, message, Voice::Person), message.get("id"), message.get("at"));
        }
        Ok(rows)
    }
}

/// An input other than a message. It is ours if it says something.
fn input(object: &Object) -> Option<Row<'_>> {
    Cue::parse(&serde_json::to_vec(object).ok()?).ok()?;
    let speaks = ["text", "message", "messages"].into_iter().any(|key| object.contains_key(key));
    Some(Row { service: !speaks, ..row(object, object, Voice::Staff) })
}

fn voice(role: Option<&Value>) -> Option<Voice> {
    match role?.as_str()? {
        "person" => Some(Voice::Person),
        "agent" => Some(Voice::Agent),
        "operator" | "business" => Some(Voice::Staff),
        _ => None,
    }
}

fn row<'a>(outer: &Object, said: &'a Object, voice: Voice) -> Row<'a> {
    let origin = Origin {
        conversation: cell(outer.get("conversationId")).into(),
        sender: cell(said.get("author")).into(),
        voice: Some(voice),
        ..Origin::default()
    };
    // Timers run on the time of arrival.
    let time = cell(said.get("receivedAt").or(said.get("at")));
    Row { origin, time, time_in_ms: true, text: cell(said.get("text")), ..Row::default() }
}
