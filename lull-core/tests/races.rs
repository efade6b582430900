//! Faults that the simulation has found, or that need an outage at just the wrong time, by example.
#![expect(clippy::unwrap_used, reason = "a test's helpers may fail as the test itself would")]

use lull_core::host::{Carry, Decision, Deed, Duties, Outcome, Signal, Taken, decide};
use lull_core::{
    Claim, Commit, EventId, Incoming, Input, Outgoing, OutputKind, Policy, Reply, Speaker, State, Status,
    Takeover, Timestamp,
};

const RELAY: Duties = Duties { agent: true, providers: true, published: false };

struct Chat(State, Policy);

impl Chat {
    fn new(id: &str, duties: Duties) -> Self {
        let policy = Policy::parse(r#"{"quietMs": 0, "reply": {}, "nudge": {"after": "5s", "max": 1}}"#);
        Self(State::new(id.parse().unwrap()), policy.unwrap().with_relay(duties))
    }

    fn at(&mut self, now: u64, input: impl Into<Input>) -> Decision {
        decide(&mut self.0, input.into(), Timestamp(now), &self.1).unwrap()
    }

    /// The id of the one output that this brings.
    fn output(&mut self, now: u64, input: impl Into<Input>) -> EventId {
        let events = self.at(now, input).events;
        assert_eq!(events.len(), 1, "{events:?}");
        events[0].id().clone()
    }
}

fn message(id: &str) -> Incoming {
    Incoming { route: serde_json::from_str("{}").ok(), ..Incoming::new(id, "hi") }
}

fn claim(id: &EventId) -> Input {
    Input::Claim(Claim { event_id: id.clone(), claimant: "me".into() })
}

fn reply(id: &EventId, parts: &[&str]) -> Reply {
    Reply::new(id.clone(), parts.iter().copied())
}

fn carry(deed: Deed) -> Signal {
    Signal::Carry(Carry { caller: 1, deed, go_on: true })
}

#[test]
fn a_relay_that_missed_its_leave_gets_none_for_a_part_that_has_been_stopped() {
    for stop in [Input::Takeover(Takeover::default()), Input::Block, message("b").into(), Input::Typing] {
        let mut chat = Chat::new("c", RELAY);
        let answer = carry(Deed::Reply(reply(&chat.output(0, message("a")), &["one"])));
        assert!(chat.at(1, answer.clone()).chores.leave.is_some());
        chat.at(2, stop.clone());
        assert_eq!(chat.at(3, answer).chores.leave.is_some(), stop == Input::Typing, "{stop:?}");
    }
}

#[test]
fn a_relay_that_missed_its_leave_gets_the_whole_time_for_its_call() {
    let mut chat = Chat::new("c", RELAY);
    let answer = carry(Deed::Reply(reply(&chat.output(0, message("a")), &["one"])));
    chat.at(1, answer.clone());
    chat.at(29_000, answer);
    // The second would end a call that had been timed from the first leave.
    assert_eq!([35_000, 40_000].map(|tick| chat.at(tick, Input::Tick).events), [[], []]);
}

#[test]
fn the_answer_to_a_committed_turn_outlasts_an_outage_of_the_store() {
    for (ticks, status) in
        [(&[200_000][..], Status::Accepted), (&[200_000, 204_000], Status::Stale), (&[60_000], Status::Stale)]
    {
        let mut chat = Chat::new("c", RELAY);
        let turn = chat.output(0, message("a"));
        chat.at(0, claim(&turn));
        chat.at(0, Input::Commit(Commit { event_id: turn.clone() }));
        ticks.iter().for_each(|tick| drop(chat.at(*tick, Input::Tick)));
        assert_eq!(
            chat.at(204_000, carry(Deed::Reply(reply(&turn, &["booked"])))).answer.status,
            status,
            "{ticks:?}"
        );
    }
}

#[test]
fn an_unclaimed_answer_to_a_nudge_cannot_be_claimed_after_an_opt_out() {
    let mut chat = Chat::new("c", Duties::default());
    let turn = chat.output(0, message("a"));
    chat.at(0, Input::Reply(reply(&turn, &[])));
    let nudge = chat.output(5_000, Input::Tick);
    let send = chat.output(5_000, Input::Reply(reply(&nudge, &["still there?"])));
    chat.at(35_000, Input::Tick);
    chat.at(36_000, Input::OptOut);
    assert_eq!(chat.at(37_000, claim(&send)).answer.status, Status::Stale);
}

#[test]
fn an_unclaimed_part_of_an_alias_goes_along_to_its_conversation() {
    for (then, status) in [(Input::Typing, Status::Granted), (Input::Block, Status::Stale)] {
        let [mut phone, mut user] = ["phone", "user"].map(|id| Chat::new(id, Duties::default()));
        let turn = phone.output(0, message("a"));
        let send = phone.output(0, Input::Reply(reply(&turn, &["one"])));
        let point = user.at(1, Incoming { alias: "phone".parse().ok(), ..message("b") }).chores.forward;
        let absorb = phone.at(1, point.unwrap().input).chores.forward;
        let joined = user.at(1, absorb.unwrap().input);
        assert_eq!(joined.events[0].kind(), OutputKind::Turn);
        user.at(2, then);
        assert_eq!(user.at(3, claim(&send)).answer.status, status);
    }
}

#[test]
fn a_long_part_of_an_alias_goes_on_where_it_was() {
    let [mut phone, mut user] = ["phone", "user"].map(|id| Chat::new(id, RELAY));
    let send = |text| {
        Input::Send(Outgoing { route: message("a").route, ..Outgoing::new(Speaker::Business, [text]) })
    };
    let long = phone.output(0, send("long"));
    let report = |piece, outcome| carry(Deed::Report { event_id: long.clone(), piece, outcome });
    phone.at(0, carry(Deed::Claim(long.clone())));
    phone.at(0, report(0, Outcome::Taken(Taken { next: Some("rest".into()), ..Taken::default() })));
    phone.at(0, report(1, Outcome::Later { wait: None, error: "slow down".into() }));
    user.at(0, send("short"));
    let point = user.at(1, Incoming { alias: "phone".parse().ok(), ..message("b") }).chores.forward;
    user.at(1, phone.at(1, point.unwrap().input).chores.forward.unwrap().input);
    let again = user.output(1_000, Input::Tick);
    assert_eq!(user.at(1_000, carry(Deed::Claim(again))).chores.leave.unwrap().piece, 1);
}
