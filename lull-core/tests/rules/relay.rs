//! Parts that lull's own relay takes to a provider.

use lull_core::host::{Deed, Duties, Outcome, Taken};
use lull_core::{Millis, Reply, Status};
use serde_json::{Value, json};

use crate::chat::{Chat, HOUR, MINUTE};

/// The agent has replied "one", "two", "three" at 0, and the relay has yet to claim the first.
pub fn replied() -> Chat {
    let mut chat = Chat::relayed(json!({ "quietMs": 0 }));
    chat.text("a");
    chat.reply(&["one", "two", "three"]);
    chat
}

fn throttled(seconds: Option<u64>) -> Outcome {
    Outcome::Later { wait: seconds.map(Millis::seconds), error: "slow down".into() }
}

/// What the next turn is told.
fn told(chat: &mut Chat) -> Value {
    chat.text("b");
    chat.last("turn")["interrupted"].take()
}

#[test]
fn a_throttled_part_comes_again_as_it_was_and_not_before() {
    let mut chat = replied();
    chat.call();
    chat.report(throttled(Some(8)));
    assert_eq!((chat.at(7_999).call(), chat.count("send")), (Status::Duplicate, 1));
    assert_eq!((chat.at(8_000).call(), &chat.outputs[2]), (Status::Granted, &chat.outputs[1]));
}

#[test]
fn a_provider_is_tried_until_patience_ends() {
    let mut chat = replied();
    while chat.count("failure") == 0 {
        chat.call();
        chat.report(throttled(None));
        chat.due().map(|due| chat.at(due));
    }
    let failure = chat.last("failure");
    assert_eq!((&failure["at"], &failure["parts"]), (&json!(15 * MINUTE), &json!(["one", "two", "three"])));

    let mut chat = replied();
    chat.call();
    chat.report(throttled(Some(3_600)));
    assert_eq!(chat.last("failure")["at"], 0);
}

#[test]
fn a_correction_cancels_a_part_that_rests_or_waits_for_the_relay() {
    for rests in [true, false] {
        let mut chat = replied();
        if rests {
            chat.call();
            chat.report(throttled(Some(6)));
        }
        assert_eq!(
            told(&mut chat),
            json!({ "reason": "message", "sent": [], "cancelled": ["one", "two", "three"] })
        );
        assert_eq!((chat.at(10_000).call(), chat.count("send")), (Status::Stale, 1));
    }
}

#[test]
fn the_next_turn_waits_to_be_told_what_came_of_a_call() {
    for (outcome, sent, cancelled) in [
        (Outcome::Taken(Taken::default()), json!(["one"]), json!(["two", "three"])),
        (throttled(None), json!([]), json!(["one", "two", "three"])),
    ] {
        let mut chat = replied();
        chat.call();
        chat.text("b");
        assert_eq!(chat.at(500).count("turn"), 1);
        chat.report(outcome);
        assert_eq!(
            chat.last("turn")["interrupted"],
            json!({ "reason": "message", "sent": sent, "cancelled": cancelled })
        );
    }
}

#[test]
fn a_refused_reply_is_told_to_the_agent() {
    let mut chat = replied();
    chat.send_as("1");
    chat.call();
    chat.report(Outcome::Refused { error: "no".into(), opt_out: None });
    assert_eq!(
        told(&mut chat),
        json!({ "reason": "deliveryFailed", "sent": ["one"], "cancelled": ["two", "three"] })
    );
}

#[test]
fn a_call_that_a_crash_cuts_off_is_reported_though_the_chat_goes_on_and_is_never_repeated() {
    let mut chat = replied();
    chat.call();
    for second in 1..30 {
        chat.at(second * 1_000).text("more");
    }
    assert_eq!(chat.carry(2, Deed::Claim(chat.last_id("send")), false).0, Status::Duplicate);
    assert_eq!(chat.at(34_000).last("failure")["parts"][0], "one");
    assert_eq!((&chat.last("turn")["interrupted"]["unsure"], chat.count("send")), (&json!(["one"]), 1));
}

#[test]
fn a_report_that_an_outage_of_the_store_held_up_is_still_in_time() {
    let mut chat = replied();
    chat.call();
    chat.late_at(10 * MINUTE).apply(lull_core::Input::Tick).unwrap();
    assert_eq!(chat.at(10 * MINUTE + 1_000).report(Outcome::Taken(Taken::default())), Status::Accepted);
    assert_eq!((chat.count("failure"), &chat.last("send")["text"]), (0, &json!("two")));
}

#[test]
fn the_relay_takes_what_its_own_write_releases_and_can_repeat_each_step() {
    let mut chat = Chat::relayed(json!({ "quietMs": 0 }));
    chat.text("a");
    let (mut deed, mut calls) =
        (Deed::Reply(Reply::new(chat.last_id("turn"), ["long", "short"])), Vec::new());
    loop {
        let [leave, again] = [(); 2].map(|()| chat.carry(7, deed.clone(), true).1);
        assert_eq!(leave, again);
        let Some(leave) = leave else { break };
        calls.push((json!(leave.send)["text"].take(), leave.piece));
        let taken = Taken { next: (calls.len() == 1).then(|| "its rest".into()), ..Taken::default() };
        deed = Deed::Report { event_id: leave.send.id, piece: leave.piece, outcome: Outcome::Taken(taken) };
    }
    assert_eq!(json!(calls), json!([["long", 0], ["long", 1], ["short", 0]]));
    assert!(chat.outputs[1..].iter().all(|send| send["claimed"] == true) && chat.outputs.len() == 3);
    assert_eq!(chat.due(), None);
}

#[test]
fn a_long_part_goes_on_from_where_a_throttle_stopped_it() {
    let mut chat = replied();
    chat.call();
    chat.report(Outcome::Taken(Taken { next: Some("its rest".into()), ..Taken::default() }));
    chat.carry(
        1,
        Deed::Report { event_id: chat.last_id("send"), piece: 1, outcome: throttled(Some(2)) },
        false,
    );
    let id = chat.at(2_000).last_id("send");
    assert_eq!(chat.carry(2, Deed::Claim(id), false).1.unwrap().piece, 1);
}

#[test]
fn a_part_that_the_relay_lost_unclaimed_is_announced_again_and_never_skipped() {
    let mut chat = replied();
    assert!(
        chat.at(10 * MINUTE).outputs[1..].iter().all(|send| send["text"] == "one") && chat.count("send") > 1
    );
    assert_eq!(chat.at(HOUR).last("failure")["parts"], json!(["one", "two", "three"]));
}

#[test]
fn a_part_that_the_relay_declines_is_a_subscribers() {
    let mut chat = replied();
    chat.carry(1, Deed::Decline(chat.last_id("send")), false);
    assert_eq!(chat.at(30_000).log()[1..], ["0 send one", "30000 send two"]);
}

#[test]
fn where_publishing_is_sending_a_reply_takes_one_step() {
    let mut chat = Chat::new(json!({ "quietMs": 0 }));
    chat.policy = chat.policy.with_relay(Duties { agent: true, providers: false, published: true });
    chat.say("a");
    chat.reply(&["one", "two"]);
    assert_eq!((chat.count("send"), chat.due()), (2, None));
}
