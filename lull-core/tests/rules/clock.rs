//! Hours of the day, what comes late, and clocks that go wrong.

use lull_core::{Input, Millis, Policy, Timestamp};
use serde_json::{Value, json};

use crate::chat::{Chat, DAY, HOUR, MINUTE};

fn time(text: &str) -> u64 {
    text.parse::<Timestamp>().unwrap().0
}

fn nudging(hours: Value) -> Chat {
    Chat::new(json!({ "quietMs": 0, "nudge": { "after": "1h", "max": 1, "hours": hours } }))
}

#[test]
fn a_nudge_waits_for_the_next_opening_across_changes_of_the_clocks() {
    for ([from, to], written, nudged) in [
        (["09:00", "20:00"], "2027-03-13T12:00-05:00", "2027-03-13T13:00-05:00"),
        (["09:00", "20:00"], "2027-03-13T19:00-05:00", "2027-03-14T09:00-04:00"),
        (["9:00", "24:00"], "2027-11-06T23:30-04:00", "2027-11-07T09:00-05:00"),
        (["02:30", "08:00"], "2027-03-13T22:00-05:00", "2027-03-14T03:30-04:00"),
        (["01:30", "08:00"], "2027-11-07T01:10-04:00", "2027-11-07T01:30-05:00"),
        (["22:00", "02:00"], "2027-06-01T00:30-04:00", "2027-06-01T01:30-04:00"),
        (["22:00", "02:00"], "2027-06-01T01:30-04:00", "2027-06-01T22:00-04:00"),
    ] {
        let mut chat = nudging(json!({ "from": from, "to": to, "timeZone": "America/New_York" }));
        chat.at(time(written)).say("a");
        assert_eq!(chat.finish().last("nudge")["at"], time(nudged), "{written}");
    }
}

#[test]
fn senseless_hours_are_refused_by_name() {
    for (from, zone, cause) in
        [("9am", "UTC", "from must be"), ("20:00", "UTC", "differ"), ("09:00", "Lisbon", "timeZone")]
    {
        let policy = json!({ "nudge": { "after": 1, "max": 1, "hours": { "from": from, "to": "20:00", "timeZone": zone } } });
        let refusal = Policy::parse(policy.to_string()).unwrap_err().to_string();
        assert!(refusal.starts_with("nudge.hours") && refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn nudges_that_are_long_overdue_are_skipped() {
    let nudge = json!({ "after": "5m", "max": 3 });
    let mut down = Chat::new(json!({ "quietMs": 0, "nudge": nudge }));
    down.say("a");
    down.late_at(3 * DAY).apply(Input::Tick).unwrap();

    let mut turned_on = Chat::new(json!({ "quietMs": 0 }));
    turned_on.say("a");
    turned_on.policy = down.policy.clone();
    turned_on.late_at(20 * MINUTE).signal("typing");
    assert_eq!([down.finish().count("nudge"), turned_on.finish().count("nudge")], [0, 0]);
}

#[test]
fn a_nudge_says_when_the_window_has_closed_and_a_message_when_it_is_late() {
    let mut chat = Chat::new(json!({ "quietMs": 0, "nudge": { "after": "1h", "max": 2 } }));
    chat.at(DAY).receive("a", |message| {
        (message.at, message.window) = (Some(Timestamp(90 * MINUTE)), Some(Millis::days(1)))
    });
    assert_eq!(chat.last("turn")["messages"][0]["late"], true);
    let closed: Vec<_> =
        chat.finish().outputs[1..].iter().map(|nudge| nudge["windowClosed"] == true).collect();
    assert_eq!(closed, [false, true]);
}

#[test]
fn a_clock_that_ran_ahead_holds_nothing_up_once_it_is_back() {
    let mut chat = Chat::new(json!({}));
    chat.at(HOUR).say("a");
    chat.late_at(1_000).say("b");
    assert_eq!((chat.chores.rewound, chat.due()), (Some(Millis(HOUR - 1_000)), Some(6_000)));
}
