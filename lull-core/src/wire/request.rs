//! Inputs as JSON: the bodies of `POST /v1/<type>`, and the lines of a replay file.

use std::collections::BTreeMap;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::read::read_object;
use crate::id::lenient;
use crate::time::Scalar;
use crate::timeline::LATEST;
use crate::{
    Claim, Commit, ConversationId, Delete, Delivered, Edit, Fail, Incoming, Input, Outgoing, Refusal, Reply,
    Say, SetPolicy, Takeover, Timestamp, WorkFinished, WorkStarted,
};

/// The `<type>` in `POST /v1/<type>`: a row of [`InputKind::ALL`], which is the one list of them.
#[derive(Clone, Copy, Debug)]
pub struct InputKind {
    /// Its name in a path or a replay line.
    pub name: &'static str,
    /// Who has it to say.
    pub source: Source,
    read: fn(&[u8]) -> Result<Input, Refusal>,
    /// The schema of its fields, beside `conversationId`.
    pub fields: fn(&mut SchemaGenerator) -> Schema,
}

/// Who has an input to say, which decides the token that it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The gateway, about what the person did.
    Person,
    /// The business and its staff.
    Operator,
    /// Whoever acts on outputs, about one of them.
    Subscriber,
    /// The agent, about the output that it was asked to answer.
    Agent,
}

macro_rules! kinds {
    (@fields $meaning:literal) => { |_| json_schema!({ "type": "object", "description": $meaning }) };
    (@fields $fields:ty) => { <$fields>::json_schema };
    (@read $variant:ident) => { |_| Ok(Input::$variant) };
    (@read $variant:ident $fields:ty) => { |json| read_object(json).map(Input::$variant) };
    ($($name:literal, $source:ident => $variant:ident $(($fields:ty))? $($meaning:literal)?;)*) => {
        &[$(InputKind {
            name: $name,
            source: Source::$source,
            read: kinds!(@read $variant $($fields)?),
            fields: kinds!(@fields $($fields)? $($meaning)?),
        }),*]
    };
}

impl InputKind {
    /// Every kind.
    pub const ALL: &[Self] = kinds! {
        "message", Person => Message(Incoming);
        "edit", Person => Edit(Edit);
        "delete", Person => Delete(Delete);
        "typing", Person => Typing "The person is composing. Holds an open turn open, and never opens one.";
        "takeover", Operator => Takeover(Takeover);
        "release", Operator => Release "The human hands the conversation back.";
        "send", Operator => Send(Outgoing);
        "opt-out", Operator => OptOut "The person wants nothing unprompted.";
        "opt-in", Operator => OptIn "The person takes an opt-out back.";
        "block", Operator => Block "Nothing in, nothing out.";
        "unblock", Operator => Unblock "Lifts a block.";
        "policy", Operator => Policy(SetPolicy);
        "work-started", Operator => WorkStarted(WorkStarted);
        "work-finished", Operator => WorkFinished(WorkFinished);
        "reset", Operator => Reset "Flushes what waits, then ends the session and any takeover.";
        "forget", Operator => Forget "Erases all that was said.";
        "claim", Subscriber => Claim(Claim);
        "commit", Agent => Commit(Commit);
        "say", Agent => Say(Say);
        "reply", Agent => Reply(Reply);
        "fail", Agent => Fail(Fail);
        "delivered", Subscriber => Delivered(Delivered);
    };

    /// Every name, for a message.
    pub fn names() -> String {
        Self::ALL.iter().map(|kind| kind.name).collect::<Vec<_>>().join(", ")
    }

    fn read(self, json: &[u8]) -> Result<Input, Refusal> {
        let input = (self.read)(json)?;
        input.check()?;
        Ok(input)
    }
}

impl FromStr for InputKind {
    type Err = Refusal;

    fn from_str(name: &str) -> Result<Self, Refusal> {
        let known = Self::ALL.iter().find(|kind| kind.name == name).copied();
        known.ok_or_else(|| Refusal::invalid("type", format!("must be one of {}", Self::names())))
    }
}

/// An input, and the conversation that it is for.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// The conversation.
    pub conversation: ConversationId,
    /// What happened to it.
    pub input: Input,
}

impl Request {
    /// Reads a request body. Fields that lull does not know are passed over.
    pub fn parse(kind: InputKind, body: &[u8]) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Head {
            #[serde(deserialize_with = "lenient")]
            conversation_id: String,
        }

        let head: Head = read_object(body)?;
        Ok(Self { conversation: head.conversation_id.parse()?, input: kind.read(body)? })
    }
}

/// A line of a replay file: a request body, with its `type` and a time.
#[derive(Clone, Debug, PartialEq)]
pub struct Cue {
    /// `receivedAt`, or else `at`.
    pub arrival: Timestamp,
    /// What arrives. Without an `eventId`, it is for a [`Timeline`](crate::Timeline) to fill one in.
    pub request: Request,
}

impl Cue {
    /// Reads a line. Here a number is always milliseconds, so that a file can start at 0.
    pub fn parse(line: &[u8]) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Head {
            r#type: String,
            #[serde(deserialize_with = "lenient")]
            conversation_id: String,
            at: Option<Scalar>,
            received_at: Option<Scalar>,
            event_id: Option<IgnoredAny>,
        }

        let head: Head = read_object(line)?;
        let kind: InputKind = head.r#type.parse()?;
        let instant = |field, time: Option<Scalar>| {
            time.map(Scalar::instant).transpose().map_err(|problem| Refusal::invalid(field, problem))
        };
        let at = instant("at", head.at)?;
        let arrival = instant("receivedAt", head.received_at)?.or(at);
        let arrival =
            arrival.ok_or_else(|| Refusal::invalid("at", "is required, unless there is a receivedAt"))?;

        let names_output = matches!(kind.source, Source::Subscriber | Source::Agent);
        let mut input = if names_output && head.event_id.is_none() {
            let mut fields: BTreeMap<String, Value> = read_object(line)?;
            fields.insert("eventId".into(), LATEST.into());
            kind.read(Value::from_iter(fields).to_string().as_bytes())?
        } else {
            kind.read(line)?
        };
        if let Input::Message(message) = &mut input {
            message.at = at;
        }
        Ok(Self { arrival, request: Request { conversation: head.conversation_id.parse()?, input } })
    }
}
