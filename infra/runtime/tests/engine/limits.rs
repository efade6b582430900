//! The largest conversation that inputs can make still fits one item, and still moves.

use std::collections::BTreeSet;

use lull_runtime::core::host::{Carry, Deed, News, Outcome, Signal, Taken};
use lull_runtime::core::{
    Body, Incoming, Input, Json, Millis, Outgoing, Policy, Refusal, Speaker, State, Status, Timestamp,
    limits, reduce,
};
use lull_runtime::{Error, RECORD_BYTES};
use serde_json::json;

use crate::rig::Rig;

/// DynamoDB's limit, less room for the names and numbers beside the key and the body.
const ITEM_BYTES: usize = 400 * 1024 - 256;
// The engine refuses a longer record before compressing it, so every step that succeeds below has fitted.
const _: () = assert!(RECORD_BYTES + limits::ID_BYTES <= ITEM_BYTES);
/// EventBridge's limit, less room for the source, the detail type and the resources.
const EVENT_BYTES: usize = 1_000_000 - 4_096;

/// Each way of filling a turn is the worst for something.
#[derive(Clone, Copy, Debug)]
enum Filling {
    /// One message at every limit, whose text is six times as long in JSON.
    Escapes,
    /// Ids, which a drop holds twice.
    LongIds,
    /// Attachments, each of which is stored with its length.
    SmallAttachments,
}

const FILLINGS: [Filling; 3] = [Filling::Escapes, Filling::LongIds, Filling::SmallAttachments];

fn escapes(bytes: usize) -> String {
    "\u{1}".repeat(bytes)
}

fn json_of(bytes: usize) -> Json {
    json!("x".repeat(bytes - 2)).try_into().unwrap()
}

impl Filling {
    fn message(self, id: &str, size: usize) -> Incoming {
        let message = match self {
            Self::Escapes => Incoming {
                author: Some(json_of(limits::AUTHOR_BYTES)),
                attachments: vec![
                    json_of(limits::ATTACHMENTS_BYTES / limits::ATTACHMENTS);
                    limits::ATTACHMENTS
                ],
                metadata: Some(json_of(limits::METADATA_BYTES)),
                ..Incoming::new(
                    format!("{id}{}", escapes(limits::ID_BYTES - id.len())),
                    escapes(limits::TEXT_BYTES),
                )
            },
            Self::LongIds => {
                let length = size.min(limits::ID_BYTES);
                Incoming::new(format!("{id:x<length$}"), "x".repeat(size - length))
            }
            Self::SmallAttachments => {
                let attachments = vec![json_of(2); limits::ATTACHMENTS];
                Incoming { attachments, ..Incoming::new(id, "x".repeat(size)) }
            }
        };
        let alias = "a".repeat(limits::ID_BYTES).parse().ok();
        Incoming { route: Some(json_of(limits::ROUTE_BYTES)), alias, ..message }
    }

    /// The largest messages that still make one turn.
    fn turn(self, name: usize) -> Vec<Incoming> {
        let count = if matches!(self, Self::Escapes) { 1 } else { limits::TURN_MESSAGES };
        let make = |size| (0..count).map(move |number| self.message(&format!("{name}.{number}"), size));
        let is_one_turn = |size: &usize| {
            let mut state = State::new("c".parse().unwrap());
            let step = |message| {
                reduce(
                    &mut state,
                    Incoming { alias: None, ..message }.into(),
                    Timestamp(0),
                    &Policy::default(),
                )
            };
            make(*size)
                .map(step)
                .take(count)
                .flat_map(|effects| effects.unwrap().outputs)
                .all(|output| matches!(output.body, Body::Turn(turn) if turn.messages.len() == count))
        };
        make(Vec::from_iter(0..2_048).partition_point(is_one_turn) - 1).collect()
    }
}

/// A conversation with all at its limit but the messages: ids, dedupe window, work, claims, receipts
/// and context.
async fn crowded() -> Rig {
    let rig = Rig::new(&escapes(limits::ID_BYTES), Policy::default());
    let mut policy = json!({ "dedupeWindow": limits::DEDUPE_WINDOW, "expire": { "after": "1d" } });
    rig.post("policy", json!({ "policy": policy })).await;
    for number in 0..limits::DEDUPE_WINDOW {
        rig.submit(Incoming::new(number.to_string(), "")).await.unwrap();
    }
    for turn in rig.published("turn").iter().step_by(2) {
        rig.post("claim", json!({ "eventId": turn.id, "claimant": "agent" })).await;
    }
    for number in 0..limits::OPEN_WORK {
        let id = format!("{number:x<0$}", limits::NAME_BYTES);
        rig.post("work-started", json!({ "workId": id, "timeoutMs": "2d" })).await;
    }
    policy["history"] = json!({});
    policy["nudge"] = json!({ "after": "1h", "interval": "2h", "max": 1 });
    policy["reply"] = json!({ "maxAttempts": 2, "cancelledMessageMaxLength": 10_000 });
    for adaptive in [true, false] {
        policy["adaptive"] = adaptive.into();
        rig.post("policy", json!({ "policy": policy })).await;
        rig.submit(Incoming::new("question", "")).await.unwrap();
    }
    hear_from_provider(&rig).await;
    rig.wait(Millis::seconds(15)).await;
    rig.answer("turn", "reply", longest_reply()).await;
    for _ in 0..limits::REPLY_PARTS / 2 {
        rig.answer("send", "delivered", json!({})).await;
    }
    for _ in 0..limits::CONTEXT_LINES {
        rig.post("takeover", json!({ "text": escapes(limits::CONTEXT_BYTES / limits::CONTEXT_LINES) })).await;
    }
    rig.post("release", json!({})).await;
    rig
}

/// As many messages as are remembered, and a call that is cut off with as many reports as wait for one.
async fn hear_from_provider(rig: &Rig) {
    let carry =
        async |deed| rig.submit(Signal::Carry(Carry { caller: 1, deed, go_on: false })).await.unwrap();
    rig.wait(Millis::seconds(15)).await;
    rig.answer("turn", "reply", json!({ "messages": ["answer"] })).await;
    let event_id = rig.published("send").pop().unwrap().id;
    assert_eq!(carry(Deed::Claim(event_id.clone())).await, Status::Granted);
    for piece in 0..20 {
        let taken =
            Taken { message_id: Some(format!("p{piece}")), next: Some("more".into()), ..Taken::default() };
        carry(Deed::Report { event_id: event_id.clone(), piece, outcome: Outcome::Taken(taken) }).await;
    }
    for number in (0..8).rev() {
        let (message_id, text) = (number.to_string(), escapes(limits::LINE_BYTES));
        let report = match number {
            0 => News::Echo { message_id, text },
            _ => News::Status { message_id, error: Some(text) },
        };
        assert_eq!(rig.submit(report).await.unwrap(), Status::Accepted);
    }
    rig.wait(Millis::minutes(1)).await;
    rig.post("release", json!({})).await;
    rig.submit(Incoming::new("another question", "")).await.unwrap();
}

fn longest_reply() -> serde_json::Value {
    let parts = vec![escapes(limits::TEXT_BYTES / limits::REPLY_PARTS); limits::REPLY_PARTS];
    json!({ "messages": parts, "handoff": true })
}

/// A crowded conversation with a full turn live, and another waiting behind it.
async fn brimming(filling: Filling) -> (Rig, Vec<Incoming>) {
    let rig = crowded().await;
    let (first, second) = (filling.turn(1), filling.turn(2));
    for turn in [&first, &second] {
        for message in turn {
            assert_eq!(rig.submit(message.clone()).await.unwrap(), Status::Buffered);
        }
        rig.wait(Millis::seconds(15)).await;
    }
    let Body::Turn(live) = rig.published("turn").pop().unwrap().body else { unreachable!() };
    assert_eq!((live.messages.len(), live.context.len()), (first.len(), limits::CONTEXT_LINES));
    assert!(live.interrupted.is_some());
    let refused = rig.submit(filling.message("more", 600)).await;
    assert!(matches!(refused, Err(Error::Refused(Refusal::Full(_)))), "{refused:?}");
    (rig, [first, second].concat())
}

/// With the bus down, lets the live turn and the open calls time out at once. What that decides stays in the record.
async fn time_out_unheard(rig: &Rig) {
    rig.outside().bus_is_down = true;
    let now = rig.outside().now + Millis::minutes(10);
    rig.outside().now = now;
    let queue = rig.outside().queue.clone();
    for wakeup in queue.iter().filter(|wakeup| wakeup.due <= now) {
        let ticked = rig.engine.tick(wakeup).await;
        assert!(matches!(ticked, Ok(()) | Err(Error::Outlet(_))), "{ticked:?}");
    }
    assert!(!rig.item().await.undelivered().unwrap().is_empty());
}

/// Once the bus is back, all drains in events that fit.
async fn assert_drains(rig: &Rig, messages: &[Incoming]) {
    rig.outside().bus_is_down = false;
    rig.wait(Millis::days(2)).await;
    assert_eq!(rig.item().await.undelivered().unwrap(), []);
    assert_eq!(rig.published("expire").len(), 1);

    let bus = std::mem::take(&mut rig.outside().bus);
    let event = bus.iter().map(|output| json!(output).to_string().len()).max().unwrap();
    assert!(event <= EVENT_BYTES, "an event of {event} bytes");
    let named = bus.iter().flat_map(|output| match &output.body {
        Body::Turn(turn) => &turn.messages[..],
        Body::Drop(dropped) => dropped.message.as_slice(),
        _ => &[],
    });
    let named: BTreeSet<_> = named.map(|message| &message.id).collect();
    assert!(messages.iter().all(|message| named.contains(&message.message_id)));
}

#[tokio::test]
async fn a_tick_can_fail_one_full_turn_and_offer_the_next() {
    for filling in FILLINGS {
        let (rig, messages) = brimming(filling).await;
        rig.wait(Millis::minutes(1)).await;
        rig.answer("turn", "claim", json!({ "claimant": "agent" })).await;
        time_out_unheard(&rig).await;
        let decided = rig.item().await.undelivered().unwrap();
        assert!(matches!((&decided[0].body, &decided[1].body), (Body::Failure(_), Body::Turn(_))));
        assert_drains(&rig, &messages).await;
    }
}

#[tokio::test]
async fn a_human_can_take_over_a_full_buffer_while_the_bus_is_down() {
    for filling in FILLINGS {
        let (rig, messages) = brimming(filling).await;
        time_out_unheard(&rig).await;
        rig.post("takeover", json!({ "text": escapes(limits::LINE_BYTES) })).await;
        assert_drains(&rig, &messages).await;
    }
}

#[tokio::test]
async fn the_longest_reply_can_fail_and_hand_off_a_full_buffer_while_the_bus_is_down() {
    for filling in FILLINGS {
        let (rig, messages) = brimming(filling).await;
        assert_eq!(rig.answer("turn", "reply", longest_reply()).await, Status::Accepted);
        rig.outside().bus_is_down = true;
        rig.answer("send", "delivered", json!({ "error": escapes(limits::TEXT_BYTES) })).await;
        assert_drains(&rig, &messages).await;
    }
}

#[tokio::test]
async fn timers_still_fire_with_a_full_queue_of_reminders_beside_full_turns() {
    for filling in FILLINGS {
        let (rig, messages) = brimming(filling).await;
        for size in [limits::TEXT_BYTES / 2; 2].into_iter().chain([limits::TEXT_BYTES / 16; 16]) {
            let sent = rig.submit(Input::Send(Outgoing::new(Speaker::Business, [escapes(size)]))).await;
            assert!(matches!(sent, Ok(Status::Accepted) | Err(Error::Refused(Refusal::Full(_)))), "{sent:?}");
        }
        time_out_unheard(&rig).await;
        assert_drains(&rig, &messages).await;
    }
}

#[tokio::test]
async fn a_long_outage_of_the_bus_refuses_messages_and_still_takes_a_takeover() {
    let rig = Rig::new("c", Policy::parse(r#"{"expire": {"after": "1d"}}"#).unwrap());
    rig.outside().bus_is_down = true;
    let mut accepted = Vec::new();
    let refusal = loop {
        let message = Incoming::new(accepted.len().to_string(), "x".repeat(2_000));
        match rig.submit(message.clone()).await {
            Ok(_) => accepted.push(message),
            Err(refusal) => break refusal,
        }
    };
    assert!(matches!(refusal, Error::Refused(Refusal::Full(_))), "{refusal:?}");
    rig.post("takeover", json!({})).await;
    assert_drains(&rig, &accepted).await;
}
