//! Reading a script, in which a line may leave out what goes without saying.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use lull_core::host::{Cue, read_object};
use lull_core::{Millis, Output, Timeline, Timestamp};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

/// The conversation of a script that names none.
const CONVERSATION: &str = "chat";

pub struct Line {
    number: usize,
    cue: Cue,
}

impl Line {
    pub fn arrival(&self) -> Timestamp {
        self.cue.arrival
    }

    /// Says whether the reducer took it. If not, it is named on stderr.
    pub fn play(self, timeline: &mut Timeline<impl FnMut(Output)>) -> bool {
        let played = timeline.play(self.cue.request, self.cue.arrival);
        played.inspect_err(|refusal| eprintln!("lull: line {}: {refusal}", self.number)).is_ok()
    }
}

/// Every line but blanks and comments, in order of arrival. One bad line stops the replay before it starts.
pub fn parse(text: &[u8]) -> Result<Vec<Line>> {
    let texts = text.chunk_by(|byte, next| *byte != b'\n' && (*byte != b'\r' || *next == b'\n'));
    let mut lines = Vec::<Line>::new();
    for (number, text) in (1..).zip(texts.map(<[u8]>::trim_ascii_end)).filter(|(_, text)| is_input(text)) {
        // Logs are long and their lines are whole, so only a line that is not pays for a second reading.
        let cue = Cue::parse(text).or_else(|_| anyhow::Ok(Cue::parse(&spell_out(text, &lines)?)?));
        lines.push(Line { number, cue: cue.with_context(|| format!("line {number}"))? });
    }
    lines.sort_by_key(Line::arrival);
    Ok(lines)
}

fn is_input(line: &[u8]) -> bool {
    !matches!(line.trim_ascii_start(), [] | [b'#', ..] | [b'/', b'/', ..])
}

/// The line with what it left out added at its end, so that the rest is read exactly as it was written.
fn spell_out(line: &[u8], earlier: &[Line]) -> Result<Vec<u8>> {
    #[derive(Deserialize)]
    struct Head {
        r#type: Option<String>,
        after: Option<Millis>,
    }

    let keys: BTreeMap<String, IgnoredAny> = read_object(line)?;
    let Head { r#type, after } = read_object(line)?;
    let before = earlier.last().map(|line| &line.cue);
    let conversation = before.map_or(CONVERSATION, |cue| cue.request.conversation.as_str());
    let mut defaults = vec![("type", json!("message")), ("conversationId", json!(conversation))];
    if r#type.is_none_or(|name| name == "message") {
        defaults.push(("messageId", json!(format!("input-{}", earlier.len() + 1))));
    }
    if !keys.contains_key("at") && !keys.contains_key("receivedAt") {
        let after = after.context(r#"at: is required, unless there is a receivedAt or an "after": "10s""#)?;
        defaults.push(("at", json!(before.map_or(Timestamp(0), |cue| cue.arrival) + after)));
    }

    let mut whole = line.strip_suffix(b"}").unwrap_or(line).to_vec();
    for (key, value) in defaults.into_iter().filter(|(key, _)| !keys.contains_key(*key)) {
        let is_slip = |given: &&String| given.replace(['_', '-', ' '], "").eq_ignore_ascii_case(key);
        if let Some(slip) = keys.keys().find(is_slip) {
            bail!("{slip}: must be spelt {key}");
        }
        whole.extend(format!(r#","{key}":{value}"#).bytes());
    }
    whole.push(b'}');
    Ok(whole)
}
