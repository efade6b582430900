//! The promises, under faults; that the simulation would notice a broken one; and what the engine costs.
#![expect(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

use lull_core::{Incoming, Input, Millis, Output, OutputKind, Policy, Request, Takeover};
use lull_simulation::{Fault, Mode, Report, Safeguard, Story, Weather, explore, play, request};

const DAY: u64 = Millis::days(1).0;

#[test]
fn the_promises_hold_with_a_queue() {
    let tally = explore(Mode::Queue, 0..4_000).unwrap_or_else(|broken| panic!("{broken}"));
    let counts = [
        Vec::from_iter(tally.faults.values()),
        tally.outages.values().collect(),
        tally.outputs.values().collect(),
        tally.sights.values().collect(),
    ];
    // Five causes of a part, four failures, three drops, three interruptions, and a turn that replaces another.
    assert_eq!(counts.each_ref().map(Vec::len), [Fault::ALL.len(), 4, 7, 16], "{tally:#?}");
    assert!(counts.concat().iter().all(|count| **count >= 10), "too few of something: {tally:#?}");
    assert!(tally.fences >= 100 && tally.conflicts >= 100, "too few races: {tally:#?}");
}

#[test]
fn the_promises_hold_with_two_runtimes_on_one_index() {
    let tally = explore(Mode::Index, 0..200).unwrap_or_else(|broken| panic!("{broken}"));
    assert!(tally.conflicts >= 100 && tally.faults[&Fault::CrashAfter] >= 100, "too gentle: {tally:#?}");
}

#[test]
fn a_seed_plays_the_same_every_time() {
    for (mode, seed) in (0..20).flat_map(|seed| [(Mode::Queue, seed), (Mode::Index, seed)]) {
        assert_eq!(play(Story::draw(mode, seed)), play(Story::draw(mode, seed)), "{mode:?} {seed}");
    }
}

#[test]
fn without_any_one_safeguard_something_is_lost() {
    for (safeguard, loss) in [
        (Safeguard::Fence, "a message reached no turn, drop or failure"),
        (Safeguard::ArmBeforeCommit, "a message reached no turn, drop or failure"),
        (Safeguard::Outbox, "an output was never published"),
        (Safeguard::VersionCheck, "a message reached no turn, drop or failure"),
        (Safeguard::Claim, "a part went out twice"),
        (Safeguard::Claim, "the bot spoke over a human"),
        (Safeguard::Pages, "history lacks what the person wrote"),
    ] {
        let stories =
            (0..10_000).map(|seed| Story { without: Some(safeguard), ..Story::draw(Mode::Queue, seed) });
        let seed = stories.map(play).position(|played| played == Err(loss));
        println!("without {safeguard:?}, {loss} at seed {seed:?}");
        assert!(seed.is_some(), "{safeguard:?} was not missed");
    }
}

fn messages(conversation: &str, times: impl IntoIterator<Item = u64>) -> Vec<(Millis, Request)> {
    let message =
        |(number, time)| (Millis(time), request(conversation, Incoming::new(format!("m{number}"), "hi")));
    times.into_iter().enumerate().map(message).collect()
}

/// Three messages a second apart, every `period`.
fn bursts(conversation: &str, count: u64, period: u64) -> Vec<(Millis, Request)> {
    messages(conversation, (0..3 * count).map(|number| number / 3 * period + number % 3 * 1_000))
}

fn fair(mode: Mode, policy: &str, inputs: Vec<(Millis, Request)>) -> Story {
    Story::fair(mode, Policy::parse(policy).unwrap(), inputs)
}

#[test]
fn a_day_long_timer_costs_at_most_four_wakeups_and_is_on_time() {
    for count in [1, 2, 100] {
        let run = |policy| play(fair(Mode::Queue, policy, bursts("c", count, 600_000))).unwrap();
        let (plain, timed) = (run("{}"), run(r#"{"expire": {"after": "1d"}}"#));
        let extra = timed.tally.wakeups - plain.tally.wakeups;
        assert!(extra <= 4, "{extra} wake-ups after {count} bursts");

        let (at, expire) = timed.published.last().unwrap();
        let due = (count - 1) * 600_000 + 2_000 + DAY;
        assert_eq!(expire.body.kind(), OutputKind::Expire);
        assert!((due..due + 100).contains(&at.0), "due at {due}, published at {}", at.0);
    }
}

#[test]
fn a_busy_conversation_leaves_no_trail_of_wakeups() {
    let policies = [
        r#"{"nudge": {"after": "1d", "max": 1}}"#,
        r#"{"expire": {"after": "1d"}}"#,
        r#"{"nudge": {"after": "6h", "max": 1}, "expire": {"after": "1d"}, "reply": {}}"#,
    ];
    let takeover = Input::Takeover(Takeover { takeover_ttl_ms: Some(Millis(1_000)), text: None });
    for policy in policies {
        for between in [Input::Typing, takeover.clone(), Input::Reset, Input::Forget] {
            let mut inputs = bursts("c", 100, 60_000);
            inputs.extend(
                (0..100).map(|burst| (Millis(burst * 60_000 + 45_000), request("c", between.clone()))),
            );
            let most = play(fair(Mode::Queue, policy, inputs)).unwrap().tally.most_in_flight;
            assert!(most <= 10, "{most} in flight, with {between:?} between bursts under {policy}");
        }
    }
}

#[test]
fn duplicated_wakeups_die_out() {
    // The deadline moves with every message, so each wake-up finds a reason to go on.
    let inputs = messages("c", (0..600).map(|number| number * 2_000));
    let story = fair(Mode::Queue, r#"{"maxWaitMs": "1h"}"#, inputs);
    let weather = Weather::default().with(Fault::Duplicate, 0.9);
    let most = play(Story { weather, ..story }).unwrap().tally.most_in_flight;
    assert!(most <= 20, "{most} in flight");
}

#[test]
fn a_writer_slower_than_its_own_timer_still_lands() {
    let weather = Weather { latency: (Millis(0), Millis(900)), ..Weather::default() };
    let story = Story { weather, ..fair(Mode::Queue, r#"{"quietMs": 1}"#, messages("c", [0])) };
    let tallies = Vec::from_iter((0..500).map(|seed| play(Story { seed, ..story.clone() }).unwrap().tally));
    assert!(tallies.iter().any(|tally| tally.fences > 1));
    assert!(tallies.iter().all(|tally| tally.outputs.get("turn") == Some(&1)));
}

#[test]
fn a_flooded_conversation_slows_no_other() {
    let times = |report: Report| -> Vec<Millis> {
        let is_quiet = |(_, output): &(Millis, Output)| output.conversation_id.as_str() == "quiet";
        report.published.into_iter().filter(is_quiet).map(|(at, _)| at).collect()
    };
    for mode in [Mode::Queue, Mode::Index] {
        let quiet = bursts("quiet", 2, 8_000);
        // Two hundred a second is twice what one record can take, with calls of 10 ms.
        let flooded = [quiet.clone(), messages("flood", (0..500).map(|number| 6_000 + number * 5))].concat();
        let [alone, beside] = [quiet, flooded].map(|inputs| {
            // The flood does slow its own conversation.
            times(play(Story { leeway: Millis::minutes(1), ..fair(mode, "{}", inputs) }).unwrap())
        });
        assert_eq!((alone.len(), &alone), (2, &beside), "{mode:?}");
    }
}

#[test]
fn ten_times_the_load_costs_about_ten_times_the_calls() {
    let calls = |people: u64, count, period| {
        let inputs = (0..people).flat_map(|person| bursts(&format!("c{person}"), count, period)).collect();
        play(fair(Mode::Queue, "{}", inputs)).unwrap().tally.calls()
    };
    let usual = calls(10, 5, 300_000);
    assert!(calls(100, 5, 300_000) <= usual * 21 / 2, "ten times the people");
    assert!(calls(10, 50, 30_000) <= usual * 21 / 2, "each writing ten times as often");
}
