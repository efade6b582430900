//! What holds for any inputs, in any order, at any times.
#![expect(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use std::collections::{BTreeMap, BTreeSet};

use lull_core::host::{Carry, Deed, Duties, News, Outcome, Signal, Taken, decide};
use lull_core::{
    Body, DropReason, Effects, FailureReason, Incoming, Input, Message, Output, OutputKind, Policy, Refusal,
    Request, State, Status, Timestamp, limits, reduce,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// An input as a user would post it, and how far the clock moves first: sometimes backwards.
#[derive(Clone, Debug)]
struct Event {
    kind: &'static str,
    /// Picks the message, work or claimant.
    name: u8,
    /// Picks an earlier output, counting back, and whatever else there is to choose.
    choice: usize,
    step: i64,
}

impl Event {
    fn input(&self, outputs: &[Output], overrides: &Value) -> Input {
        let Self { kind, name, choice, .. } = *self;
        // Two of the longest fill a turn.
        let text = if name % 8 == 0 { "x".repeat(limits::TEXT_BYTES) } else { format!("text {choice}") };
        let output = outputs.iter().rev().nth(choice / 4).map_or("none", |output| output.id.as_str());
        let (event_id, message_id) = (output.into(), format!("p{}", name % 4));
        let carry =
            |deed| Signal::Carry(Carry { caller: (name % 3 / 2).into(), deed, go_on: name % 2 == 0 }).into();
        match kind {
            "call" => carry(Deed::Claim(event_id)),
            "report" => {
                let (awaits_status, next) = (name % 2 == 0, (name % 5 == 0).then(|| "rest".into()));
                let outcome = match choice % 4 {
                    0 => Outcome::Later { wait: None, error: text },
                    1 if name % 2 == 0 => Outcome::Unknown(text),
                    _ => Outcome::Taken(Taken {
                        message_id: Some(message_id),
                        awaits_status,
                        next,
                        has_buttons: false,
                    }),
                };
                carry(Deed::Report { event_id, piece: usize::from(name > 20), outcome })
            }
            "status" => News::Status { message_id, error: (choice < 2).then_some(text) }.into(),
            "echo" => News::Echo { message_id, text }.into(),
            _ => match self.posted(output, &text, overrides) {
                Input::Message(message) if name > 12 => {
                    Incoming { route: json!({}).try_into().ok(), ..message }.into()
                }
                input => input,
            },
        }
    }

    fn posted(&self, output: &str, text: &str, overrides: &Value) -> Input {
        let Self { kind, name, choice, .. } = *self;
        let body = json!({
            "conversationId": "c", "messageId": name, "workId": name % 2, "claimant": name % 2,
            "text": text, "at": 100 - choice, "eventId": output, "messages": vec!["part"; choice % 3 + usize::from(kind != "reply")],
            "as": if name % 3 == 0 { "operator" } else { "business" }, "end": name == 2,
            "handoff": name == 1, "error": (kind == "fail" || name < 4).then_some("no"),
            "policy": if name % 2 == 0 { overrides.clone() } else { json!({ "dedupeWindow": 1_000_000 }) },
        });
        Request::parse(kind.parse().unwrap(), body.to_string().as_bytes()).unwrap().input
    }
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let kind = prop_oneof![
        6 => Just("message"),
        2 => Just("tick"),
        2 => select(&["call", "call", "report", "report", "status", "status", "echo"][..]),
        4 => select(&["claim", "commit", "reply", "reply", "fail", "delivered", "delivered"][..]),
        2 => select(&["typing", "edit", "delete", "takeover", "release", "release"][..]),
        1 => select(&["send", "send", "say", "say", "opt-out", "opt-in", "block", "unblock", "unblock"][..]),
        1 => select(&["policy", "policy", "work-started", "work-finished", "reset", "forget"][..]),
    ];
    let step = prop_oneof![Just(0), 0..3_000_i64, 0..20_000_i64, -8_000..0_i64];
    let event = (kind, 0..24_u8, 0..8_usize, step).prop_map(|(kind, name, choice, step)| Event {
        kind,
        name,
        choice,
        step,
    });
    prop::collection::vec(event, 0..60)
}

fn overrides() -> impl Strategy<Value = Value> {
    (select(&[0, 2_000, 5_000][..]), any::<[bool; 5]>()).prop_map(|(quiet, [adaptive, grows, nudge, expire, reply])| {
        json!({
            "quietMs": quiet, "takeoverTtlMs": 20_000, "sessionTtlMs": 15_000, "adaptive": adaptive,
            "history": nudge.then(|| json!({})),
            "growthFactor": if grows { 1.5 } else { 1.0 }, "jitter": if grows { 0.2 } else { 0.0 },
            "nudge": nudge.then(|| json!({ "after": 7_000, "max": 2 })),
            "expire": expire.then(|| json!({ "after": 18_000 })),
            "reply": reply.then(|| json!({ "timeoutMs": 12_000, "patienceMs": 40_000, "restart": grows, "fallback": { "after": 9_000, "message": "sorry" },
                "deliveryTimeoutMs": 4_000, "maxTurnsPerMinute": 2 })),
        })
    })
}

const END: Timestamp = Timestamp(4_000_000);

/// One call of the reducer.
#[derive(Debug)]
struct Call {
    before: State,
    input: Input,
    now: Timestamp,
    result: Result<Effects, Refusal>,
    after: State,
}

#[derive(Debug)]
struct Run {
    policy: Policy,
    calls: Vec<Call>,
}

impl Run {
    /// Plays the events, then fires timers until only chores and campaigns can be left.
    fn new(base: &Value, overrides: &Value, events: &[Event]) -> Self {
        let policy = Policy::parse(base.to_string()).unwrap();
        let relays = events.len().is_multiple_of(2);
        let policy = policy.with_relay(Duties {
            agent: relays && policy.reply.is_some(),
            providers: relays,
            published: false,
        });
        let (mut state, mut now) = (State::new("c".parse().unwrap()), Timestamp(1_000_000));
        let (mut calls, mut outputs, mut events) = (Vec::new(), Vec::new(), events.iter());
        loop {
            let input;
            (input, now) = match (events.next(), state.deadline(&policy)) {
                (Some(event), _) => {
                    let input =
                        if event.kind == "tick" { Input::Tick } else { event.input(&outputs, overrides) };
                    (input, Timestamp(now.0.saturating_add_signed(event.step)))
                }
                (None, Some(due)) if due < END => (Input::Tick, due),
                (None, _) => return Self { policy, calls },
            };
            let before = state.clone();
            let mut result = reduce(&mut state, input.clone(), now, &policy);
            if let Ok(effects) = &mut result {
                // A copy of an earlier output tells nothing new.
                effects
                    .outputs
                    .retain(|output| outputs.iter().all(|earlier: &Output| earlier.id != output.id));
                outputs.extend(effects.outputs.clone());
            }
            calls.push(Call { before, input, now, result, after: state.clone() });
            assert!(calls.len() < 1_000, "the timers never end");
        }
    }

    fn taken(&self) -> impl Iterator<Item = (&Call, &Effects)> {
        self.calls.iter().filter_map(|call| Some((call, call.result.as_ref().ok()?)))
    }
}

fn is_duplicate(output: &Output) -> bool {
    matches!(&output.body, Body::Drop(dropped) if dropped.reason == DropReason::Duplicate)
}

fn ids(messages: &[Message]) -> BTreeSet<String> {
    messages.iter().map(|message| message.id.clone()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_message_comes_out_once(base in overrides(), own in overrides(), events in events()) {
        let (mut accepted, mut owed) = (BTreeSet::new(), BTreeSet::new());
        // The turn that each message was last in, unless it was dropped or given up on.
        let mut holders = BTreeMap::new();
        let run = Run::new(&base, &own, &events);
        for (call, effects) in run.taken() {
            match (&call.input, effects.status) {
                (Input::Message(message), status) => {
                    let is_new = accepted.insert(message.message_id.clone());
                    prop_assert_eq!(is_new, status != Status::Duplicate);
                    owed.extend(is_new.then(|| message.message_id.clone()));
                }
                (Input::Delete(delete), Status::Accepted) => drop(owed.remove(&delete.message_id)),
                (Input::Forget, _) => owed.clear(),
                _ => {}
            }
            for output in &effects.outputs {
                let (messages, holder, replaces) = match &output.body {
                    Body::Turn(turn) => (&turn.messages[..], Some(&output.id), Some(turn.supersedes.as_ref())),
                    Body::Drop(dropped) => (dropped.message.as_slice(), None, None),
                    // It lists again what was dropped while no human came.
                    Body::Failure(failure) if failure.reason == FailureReason::HandoffUnanswered => continue,
                    Body::Failure(failure) => (&failure.messages[..], None, None),
                    _ => continue,
                };
                prop_assert_eq!(ids(messages).len(), messages.len());
                for id in ids(messages) {
                    if let Some(earlier) = holders.insert(id.clone(), holder) {
                        prop_assert!(earlier.is_some() && replaces.is_none_or(|turn| turn == earlier), "{id} came twice");
                    }
                    prop_assert!(accepted.contains(&id));
                    owed.remove(&id);
                }
            }
        }
        prop_assert_eq!(owed, BTreeSet::new());
    }

    #[test]
    fn outputs_are_numbered_dated_and_ordered(base in overrides(), own in overrides(), events in events()) {
        let run = Run::new(&base, &own, &events);
        let outputs = run.taken().flat_map(|(_, effects)| &effects.outputs).filter(|output| !is_duplicate(output));
        let (mut latest, mut sessions) = (Timestamp(0), BTreeMap::new());
        for (output, sequence) in outputs.zip(1..) {
            prop_assert_eq!(output.sequence, sequence);
            prop_assert!(output.at >= latest);
            latest = output.at;
            if let Body::Turn(turn) = &output.body {
                prop_assert!(turn.messages.is_sorted_by_key(|message| message.at));
                let number = *sessions.entry(&turn.session_id).or_insert(turn.session.number);
                prop_assert!(number == turn.session.number || events.iter().any(|event| event.kind == "forget"));
            }
        }
    }

    #[test]
    fn the_bot_is_silent_during_a_takeover(base in overrides(), own in overrides(), events in events()) {
        let mut until = Timestamp(0);
        let run = Run::new(&base, &own, &events);
        for (call, effects) in run.taken() {
            match call.input {
                Input::Takeover(_) => until = call.now + run.policy.takeover_ttl_ms,
                Input::Release | Input::Reset | Input::Forget => until = Timestamp(0),
                _ => {}
            }
            for output in &effects.outputs {
                let speaks = match &output.body {
                    Body::Send(part) => part.reply_to.is_some(),
                    body => matches!(body.kind(), OutputKind::Turn | OutputKind::Nudge),
                };
                prop_assert!(!speaks || output.at >= until);
            }
        }
    }

    #[test]
    fn the_schedule_is_exact(base in overrides(), own in overrides(), events in events()) {
        let run = Run::new(&base, &own, &events);
        for (call, effects) in run.taken() {
            prop_assert_eq!(effects.schedule, call.after.deadline(&run.policy));
            let Some(due) = effects.schedule else { continue };
            prop_assert!(due > call.now);
            let tick = |at| reduce(&mut call.after.clone(), Input::Tick, at, &run.policy).unwrap();
            let early = tick(Timestamp(due.0 - 1));
            prop_assert_eq!((early.outputs, early.schedule), (vec![], Some(due)));
            prop_assert!(tick(due).schedule.is_none_or(|next| next > due));
        }
    }

    #[test]
    fn a_refusal_changes_nothing_and_a_redelivery_no_more_than_a_tick(
        base in overrides(), own in overrides(), events in events(),
    ) {
        let run = Run::new(&base, &own, &events);
        for call in &run.calls {
            let mut expected = call.before.clone();
            match (&call.input, call.result.as_ref().map(|effects| effects.status)) {
                (_, Err(_)) => {}
                // A report that comes too late still names a message, whose echo must be known.
                (Input::Signal(Signal::Carry(_)), _) => continue,
                (_, Ok(Status::Duplicate | Status::Ignored)) => {
                    reduce(&mut expected, Input::Tick, call.now, &run.policy).unwrap();
                }
                _ => continue,
            }
            prop_assert_eq!(&call.after, &expected);
        }
    }

    #[test]
    fn states_and_outputs_come_back_from_storage(base in overrides(), own in overrides(), events in events()) {
        let run = Run::new(&base, &own, &events);
        for (call, Effects { outputs, .. }) in run.taken() {
            let events = decide(&mut call.before.clone(), call.input.clone(), call.now, &run.policy).unwrap().events;
            let stored = minicbor::to_vec((&call.after, &events)).unwrap();
            prop_assert_eq!(minicbor::decode::<(State, Vec<_>)>(&stored).unwrap(), (call.after.clone(), events));
            prop_assert_eq!(&serde_json::from_value::<Vec<Output>>(json!(outputs)).unwrap(), outputs);
        }
    }
}
