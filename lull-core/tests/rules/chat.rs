//! One conversation under test, driven by JSON as a user would drive it.

use lull_core::host::{Carry, Chores, Deed, Duties, Leave, News, Outcome, Signal, Taken, decide};
use lull_core::{Incoming, Input, Policy, Refusal, Request, State, Status, Timestamp};
use serde_json::{Value, json};

pub const MINUTE: u64 = 60_000;
pub const HOUR: u64 = 60 * MINUTE;
pub const DAY: u64 = 24 * HOUR;

pub struct Chat {
    pub state: State,
    pub policy: Policy,
    pub now: u64,
    due: Option<Timestamp>,
    pub outputs: Vec<Value>,
    /// Of the last input.
    pub chores: Chores,
    pub answer: Value,
}

impl Chat {
    pub fn new(policy: Value) -> Self {
        Self::named("c", policy)
    }

    pub fn named(id: &str, policy: Value) -> Self {
        let (state, policy) = (State::new(id.parse().unwrap()), Policy::parse(policy.to_string()).unwrap());
        let (now, due, outputs, chores, answer) = Default::default();
        Self { state, policy, now, due, outputs, chores, answer }
    }

    /// With lull's relay carrying turns to an agent, and parts to a provider.
    pub fn relayed(policy: Value) -> Self {
        let chat = Self::new(policy);
        Self {
            policy: chat.policy.with_relay(Duties { agent: true, providers: true, published: false }),
            ..chat
        }
    }

    /// Lets time pass, with every timer firing on time.
    pub fn at(&mut self, time: u64) -> &mut Self {
        while let Some(due) = self.due.filter(|due| due.0 <= time) {
            self.now = due.0;
            self.apply(Input::Tick).unwrap();
        }
        self.late_at(time)
    }

    /// Lets time pass with no tick, as when the queue is behind.
    pub fn late_at(&mut self, time: u64) -> &mut Self {
        self.now = time;
        self
    }

    /// Lets time pass until no timer is left.
    pub fn finish(&mut self) -> &mut Self {
        self.at(u64::MAX)
    }

    /// Every state goes through storage, as it does between any two inputs.
    pub fn apply(&mut self, input: impl Into<Input>) -> Result<Status, Refusal> {
        let decision = decide(&mut self.state, input.into(), Timestamp(self.now), &self.policy)?;
        let stored: State = minicbor::decode(&minicbor::to_vec(&self.state).unwrap()).unwrap();
        assert_eq!(stored, self.state);
        self.due = stored.deadline(&self.policy);
        self.outputs.extend(decision.events.into_iter().map(|event| json!(event.into_output(stored.id()))));
        (self.chores, self.answer) = (decision.chores, json!(decision.answer));
        Ok(decision.answer.status)
    }

    pub fn try_post(&mut self, kind: &str, mut body: Value) -> Result<Status, Refusal> {
        body["conversationId"] = "c".into();
        self.apply(Request::parse(kind.parse()?, body.to_string().as_bytes())?.input)
    }

    pub fn post(&mut self, kind: &str, body: Value) -> Status {
        self.try_post(kind, body).unwrap()
    }

    /// An input with no fields.
    pub fn signal(&mut self, kind: &str) -> Status {
        self.post(kind, json!({}))
    }

    /// A message whose id is its text.
    pub fn say(&mut self, text: &str) -> Status {
        self.post("message", json!({ "messageId": text, "text": text }))
    }

    /// An input about the latest output of a type.
    pub fn answer(&mut self, output: &str, kind: &str, mut body: Value) -> Status {
        body["eventId"] = self.last(output)["id"].clone();
        self.post(kind, body)
    }

    pub fn reply(&mut self, parts: &[&str]) -> Status {
        self.answer("turn", "reply", json!({ "messages": parts }))
    }

    pub fn deliver(&mut self) -> Status {
        self.answer("send", "delivered", json!({}))
    }

    pub fn claim(&mut self, output: &Value, claimant: &str) -> Status {
        self.post("claim", json!({ "eventId": output["id"], "claimant": claimant }))
    }

    /// A message through a provider.
    pub fn receive(&mut self, text: &str, with: impl FnOnce(&mut Incoming)) -> Status {
        let route = json!({ "to": "c" }).try_into().ok();
        let mut message = Incoming { route, ..Incoming::new(format!("{text}@{}", self.now), text) };
        with(&mut message);
        self.apply(message).unwrap()
    }

    pub fn text(&mut self, text: &str) -> Status {
        self.receive(text, |_| ())
    }

    pub fn carry(&mut self, caller: u64, deed: Deed, go_on: bool) -> (Status, Option<Leave>) {
        (self.apply(Signal::Carry(Carry { caller, deed, go_on })).unwrap(), self.chores.leave.take())
    }

    /// The relay claims the latest `send`.
    pub fn call(&mut self) -> Status {
        self.carry(1, Deed::Claim(self.last_id("send")), false).0
    }

    pub fn report(&mut self, outcome: Outcome) -> Status {
        self.carry(1, Deed::Report { event_id: self.last_id("send"), piece: 0, outcome }, false).0
    }

    /// The provider takes the latest `send` under this id, and has no more to say of it.
    pub fn send_as(&mut self, message_id: &str) {
        assert_eq!(self.call(), Status::Granted);
        self.report(Outcome::Taken(Taken { message_id: Some(message_id.into()), ..Taken::default() }));
    }

    pub fn status(&mut self, message_id: &str, error: Option<&str>) -> Status {
        self.apply(News::Status { message_id: message_id.into(), error: error.map(Into::into) }).unwrap()
    }

    pub fn last_id(&self, kind: &str) -> lull_core::EventId {
        self.last(kind)["id"].as_str().unwrap().into()
    }

    pub fn count(&self, kind: &str) -> usize {
        self.outputs.iter().filter(|output| output["type"] == kind).count()
    }

    /// The context of the latest turn, a line each. What still wants an answer ends in `?`.
    pub fn context(&self) -> Vec<String> {
        let line = |line: &Value| {
            let mark = if line["unanswered"] == true { "?" } else { "" };
            format!("{}: {}{mark}", line["role"].as_str().unwrap(), line["text"].as_str().unwrap())
        };
        self.last("turn")["context"].as_array().into_iter().flatten().map(line).collect()
    }

    pub fn last(&self, kind: &str) -> Value {
        self.outputs.iter().rfind(|output| output["type"] == kind).cloned().unwrap()
    }

    pub fn due(&self) -> Option<u64> {
        self.due.map(|due| due.0)
    }

    pub fn view(&self) -> Value {
        json!(self.state.clone().view(Timestamp(self.now), &self.policy))
    }

    /// Each output as its time, its type and its gist.
    pub fn log(&self) -> Vec<String> {
        let line = |output: &Value| {
            let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
            let gist = match output["type"].as_str().unwrap() {
                "turn" => word(&output["text"]).replace("\n---\n", "+"),
                "drop" => format!("{} {}", word(&output["messageId"]), word(&output["reason"])),
                "nudge" => word(&output["session"]["nudgeCount"]),
                "send" => word(&output["text"]),
                "failure" => word(&output["reason"]),
                _ => String::new(),
            };
            format!("{} {} {gist}", output["at"], word(&output["type"])).trim_end().to_owned()
        };
        self.outputs.iter().map(line).collect()
    }
}
