//! A person who writes first by phone alone, and then under their user id with the phone as its alias.

use lull_core::host::{Outcome, Taken};
use lull_core::{Input, Refusal, Request, Status};
use serde_json::{Value, json};

use crate::chat::{Chat, DAY};

struct Pair {
    phone: Chat,
    user: Chat,
}

impl Pair {
    fn new(policy: Value) -> Self {
        let [phone, user] = ["phone", "user"].map(|id| {
            let policy = Chat::relayed(policy.clone()).policy;
            let mut chat = Chat::named(id, json!({}));
            chat.policy = policy;
            chat
        });
        Self { phone, user }
    }

    fn at(&mut self, time: u64) -> &mut Self {
        self.phone.at(time);
        self.user.at(time);
        self
    }

    /// The person writes under both ids, and that many steps of the link are taken before a crash.
    fn link(&mut self, steps: usize) {
        self.user.receive("b", |message| message.alias = "phone".parse().ok());
        self.forward(steps);
    }

    /// Takes each step twice, as a retry would.
    fn forward(&mut self, steps: usize) {
        for _ in 0..steps {
            let next = self.user.chores.forward.take().or(self.phone.chores.forward.take());
            let Some(Request { conversation, input }) = next else { return };
            let chat = if conversation.as_str() == "user" { &mut self.user } else { &mut self.phone };
            for _ in 0..2 {
                chat.apply(input.clone()).unwrap();
            }
        }
    }
}

#[test]
fn what_waited_joins_one_turn_wherever_a_crash_falls() {
    for steps in 0..=3 {
        let mut pair = Pair::new(json!({ "quietMs": 4_000 }));
        pair.phone.say("a");
        pair.at(1).link(steps);
        pair.at(3_001).forward(3);
        pair.at(3_002).forward(3);
        assert_eq!(pair.at(4_001).user.log(), ["4001 turn a+b"], "{steps}");
        assert_eq!((pair.phone.outputs.len(), pair.phone.due()), (0, None));
        assert!(matches!(pair.phone.apply(Input::Typing), Err(Refusal::Moved { in_transit: false, .. })));
        assert_eq!(pair.user.say("a"), Status::Duplicate);
    }
}

#[test]
fn a_takeover_under_the_alias_holds_even_against_a_turn_that_does_not_wait() {
    let mut pair = Pair::new(json!({ "quietMs": 0 }));
    pair.phone.post("takeover", json!({ "text": "front desk" }));
    pair.link(3);
    assert_eq!(pair.user.count("turn"), 0);
    pair.user.signal("release");
    pair.user.say("c");
    assert_eq!(pair.user.context(), ["operator: front desk"]);
}

#[test]
fn a_live_turn_is_offered_again_unless_it_is_committed() {
    for (committed, status, text) in [(false, Status::Stale, "a\n---\nb"), (true, Status::Accepted, "b")] {
        let mut pair = Pair::new(json!({ "quietMs": 0 }));
        pair.phone.text("a");
        if committed {
            pair.phone.answer("turn", "commit", json!({}));
        }
        pair.at(1).link(3);
        let reply = json!({ "eventId": pair.phone.last_id("turn"), "messages": [] });
        assert_eq!((pair.user.post("reply", reply), &pair.user.last("turn")["text"]), (status, &json!(text)));
    }
}

#[test]
fn a_call_under_way_is_reported_to_the_conversation_and_the_rest_is_cancelled() {
    let mut pair = Pair::new(json!({ "quietMs": 0 }));
    pair.phone.text("a");
    pair.phone.reply(&["one", "two"]);
    pair.phone.call();
    pair.link(3);
    pair.user.outputs.push(pair.phone.last("send"));
    assert_eq!(pair.user.report(Outcome::Taken(Taken::default())), Status::Accepted);
    assert_eq!(
        pair.user.last("turn")["interrupted"],
        json!({ "reason": "message", "sent": ["one"], "cancelled": ["two"] })
    );
}

#[test]
fn with_replies_off_an_earlier_turn_can_still_be_claimed() {
    let mut pair =
        Pair { phone: Chat::named("phone", json!({ "quietMs": 0 })), user: Chat::named("user", json!({})) };
    pair.phone.say("a");
    pair.link(3);
    assert_eq!(pair.phone.claim(&pair.phone.last("turn"), "me"), Status::Granted);
}

#[test]
fn forget_leaves_no_text_under_either_id_even_across_a_link() {
    for steps in 0..=3 {
        let mut pair = Pair::new(json!({ "quietMs": 4_000 }));
        pair.phone.say("private");
        pair.link(steps);
        pair.user.signal("forget");
        pair.at(3_000).forward(3);
        pair.at(3_001).forward(3);
        let stored = minicbor::to_vec([&pair.phone.state, &pair.user.state]).unwrap();
        assert!(!String::from_utf8_lossy(&stored).contains("private"), "{steps}");
    }
}

#[test]
fn the_alias_lasts_as_long_as_an_opt_out() {
    let mut pair = Pair::new(json!({ "quietMs": 4_000 }));
    pair.link(3);
    pair.user.signal("block");
    pair.forward(3);
    assert_eq!(pair.phone.state.retained_until(&pair.phone.policy), None);
    assert!(matches!(pair.at(900 * DAY).phone.apply(Input::Typing), Err(Refusal::Moved { .. })));
}

#[test]
fn time_does_not_run_backwards_across_the_join() {
    let mut pair = Pair::new(json!({ "quietMs": 0 }));
    pair.phone.post("takeover", json!({ "takeoverTtlMs": 2_000 }));
    pair.phone.at(3_000);
    pair.user.at(1_000);
    pair.link(3);
    assert_eq!(pair.user.log(), ["3000 turn b"]);
}
