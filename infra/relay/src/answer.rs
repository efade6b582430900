//! Reading what the agent returned.

use lull_core::host::read_object;
use lull_core::{Content, EventId, Input, Refusal, Reply};
use serde::Deserialize;

/// The largest answer: room for the longest reply with every character escaped.
pub const ANSWER_BYTES: usize = 512 * 1024;
/// The answer of an agent that will reply later.
pub(crate) const PENDING: &[u8] = br#"{"pending": true}"#;

pub(crate) enum Answer {
    Reply(Reply),
    /// The agent will post its reply, under its token.
    Pending,
}

/// `null` is as good as a key left out, and other keys are passed over.
#[derive(Deserialize)]
struct AnswerJson {
    message: Option<Content>,
    messages: Option<Vec<Content>>,
    silence: Option<bool>,
    handoff: Option<bool>,
    end: Option<bool>,
    pending: Option<bool>,
}

/// What is wrong with an answer. It is logged, so it never quotes the answer, as serde's type errors would.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Nonsense {
    #[error("it is over the limit of {ANSWER_BYTES} bytes")]
    TooLarge,
    #[error(
        r#"it must be a JSON object with one of "message", "messages", "silence": true and "pending": true"#
    )]
    Shape,
    #[error("{0:.80}: is of the wrong type, or an unknown key")]
    Field(String, Refusal),
    #[error(transparent)]
    Refused(#[from] Refusal),
}

pub(crate) fn read(output: &EventId, body: &[u8]) -> Result<Answer, Nonsense> {
    if body.len() > ANSWER_BYTES {
        return Err(Nonsense::TooLarge);
    }
    let json: AnswerJson = read_object(body).map_err(|refusal| match &refusal {
        Refusal::Invalid { field, .. } => Nonsense::Field(field.clone(), refusal),
        _ => Nonsense::Refused(refusal),
    })?;
    let [silence, handoff, end, pending] =
        [json.silence, json.handoff, json.end, json.pending].map(Option::unwrap_or_default);

    let messages = match (json.message, json.messages) {
        (Some(message), None) if !silence => vec![message],
        (None, Some(messages)) if !silence => messages,
        (None, None) if silence || handoff || end => Vec::new(),
        (None, None) if pending => return Ok(Answer::Pending),
        _ => return Err(Nonsense::Shape),
    };
    let reply = Reply { event_id: output.clone(), messages, handoff, end };
    Input::Reply(reply.clone()).check()?;
    Ok(Answer::Reply(reply))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(body: &str) -> Result<(Vec<String>, bool), String> {
        match read(&"turn".into(), body.as_bytes()).map_err(|nonsense| nonsense.to_string())? {
            Answer::Reply(reply) => {
                Ok((reply.messages.into_iter().map(|part| part.text).collect(), reply.handoff))
            }
            Answer::Pending => Err("pending".into()),
        }
    }

    #[test]
    fn each_form_gives_its_parts() {
        let forms: [(_, &[_], _); 8] = [
            (r#"{"message": "a"}"#, &["a"], false),
            (r#"{"messages": ["a", "b"], "handoff": true}"#, &["a", "b"], true),
            (r#"{"silence": true}"#, &[], false),
            (r#"{"silence": true, "handoff": true}"#, &[], true),
            (r#"{"handoff": true}"#, &[], true),
            (r#"{"messages": []}"#, &[], false),
            (
                r#"{"message": "a", "messages": null, "silence": false, "handoff": null, "usage": 3}"#,
                &["a"],
                false,
            ),
            ("\u{feff}{\r\n\"message\": \"a\"\r\n}\r\n", &["a"], false),
        ];
        for (body, parts, handoff) in forms {
            assert_eq!(reply(body), Ok((parts.iter().map(ToString::to_string).collect(), handoff)), "{body}");
        }
    }

    #[test]
    fn nonsense_is_named_and_never_quoted() {
        let long = format!(r#"{{"message": "{}"}}"#, "private ".repeat(9_000));
        let huge = format!(r#"{{"silence": true, "notes": "{}"}}"#, "private ".repeat(70_000));
        for (body, cause) in [
            ("", "a JSON object"),
            (r#"{"pending": true}"#, "pending"),
            (r#"{"message": "private",}"#, "trailing comma at column"),
            (r#""private""#, "a JSON object"),
            (r#"["private"]"#, "a JSON object"),
            ("{}", "one of"),
            (r#"{"silence": false}"#, "one of"),
            (r#"{"statusCode": 200, "body": "private"}"#, "one of"),
            (r#"{"message": "private", "messages": ["private"]}"#, "one of"),
            (r#"{"message": "private", "silence": true}"#, "one of"),
            (r#"{"messages": "private"}"#, "messages: is of the wrong type"),
            (r#"{"message": ["private"]}"#, "message: is of the wrong type"),
            (r#"{"messages": ["a", {"text": "a", "colour": "private"}]}"#, "messages[1].colour"),
            (r#"{"message": "a", "handoff": "private"}"#, "handoff: is of the wrong type"),
            (r#"{"message": " "}"#, "blank"),
            (&long, "65536 bytes"),
            (&huge, "524288 bytes"),
        ] {
            let error = reply(body).unwrap_err();
            assert!(error.contains(cause) && !error.contains("private"), "{error}");
        }
    }
}
