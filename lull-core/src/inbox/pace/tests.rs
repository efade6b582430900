use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Incoming, Input, Json, State, Timestamp, reduce};

/// One person writing to the real reducer.
struct Chat {
    state: State,
    policy: Policy,
    now: Timestamp,
}

impl Chat {
    fn new(keys: &str) -> Self {
        let policy = Policy::parse(format!(r#"{{"adaptive": true, {keys}}}"#)).unwrap();
        Self { state: State::new("c".parse().unwrap()), policy, now: Timestamp(0) }
    }

    /// Says `text` after `gap_ms`, and returns how long lull then waits.
    fn say(&mut self, gap_ms: u64, text: &str) -> u64 {
        self.send(gap_ms, Incoming::new(format!("m{}", self.now.0 + gap_ms), text))
    }

    fn send(&mut self, gap_ms: u64, message: Incoming) -> u64 {
        self.now = self.now + Millis(gap_ms);
        reduce(&mut self.state, Input::Tick, self.now, &self.policy).unwrap();
        let effects = reduce(&mut self.state, message.into(), self.now, &self.policy).unwrap();
        effects.schedule.map_or(0, |due| (due - self.now).0)
    }

    /// The wait for a new burst, after ten rounds of these gaps.
    fn wait_after(mut self, gaps_ms: &[u64]) -> u64 {
        for gap_ms in gaps_ms.repeat(10) {
            self.say(gap_ms, "about the flat");
        }
        self.say(120_000, "about the flat")
    }
}

#[test]
fn someone_who_writes_one_message_at_a_time_is_answered_at_once() {
    assert_eq!(Chat::new(r#""quietMs": 4000"#).wait_after(&[60_000]), 250);
}

#[test]
fn someone_who_writes_in_bursts_is_given_their_own_time() {
    let wait = |gap| Chat::new(r#""quietMs": 2000"#).wait_after(&[60_000, gap, gap]);
    assert!((1_000..7_500).contains(&wait(800)), "{}", wait(800));
    assert_eq!(wait(6_000), 10_000);
}

#[test]
fn a_question_is_answered_sooner_in_any_script() {
    let wait = |text| Chat::new(r#""quietMs": 4000"#).say(0, text);
    for (statement, question) in
        [("it is open", "is it open?"), ("今天营业", "今天营业吗？"), ("مفتوح", "مفتوح؟")]
    {
        assert!(wait(question) < 1_000, "{question}");
        assert!(wait(statement) > 4_000, "{statement}");
    }
}

#[test]
fn a_bare_attachment_waits_for_its_caption() {
    let picture = |text| {
        let attachment: Json = serde_json::from_str(r#"{"type": "image"}"#).unwrap();
        Incoming { attachments: vec![attachment], ..Incoming::new("picture", text) }
    };
    let wait = |text| Chat::new(r#""quietMs": 1000"#).send(0, picture(text));
    assert_eq!(wait(""), 10_000);
    assert_eq!(wait("is this the one?"), 1_000, "it may be the first of an album");
}

#[test]
fn the_agents_thinking_counts_as_waiting_only_if_its_reply_can_be_withheld() {
    let mut pace = Pace::default();
    for gap in [800, 60_000].repeat(10) {
        pace.observe("about the flat", Some(Millis(gap)), gap == 800);
    }
    let policy = Chat::new(r#""quietMs": 500, "reply": {}"#).policy;
    assert!(pace.quiet(true, &policy).0 + 1_000 < pace.quiet(false, &policy).0);
}

#[test]
fn the_slower_the_agent_is_found_to_be_the_less_is_waited() {
    let policy = Policy::default().with_replies();
    let wait = |learn: &dyn Fn(&mut Pace)| {
        let mut pace = Pace::default();
        pace.observe("so", None, false);
        learn(&mut pace);
        pace.quiet(true, &policy).0
    };
    let timed = [1, 3, 15].map(|time| wait(&|pace| pace.time_agent(Millis::seconds(time))));
    assert!(timed[0] > timed[1] && timed[1] > timed[2] && timed[2] == 1_250, "{timed:?}");
    assert_eq!(wait(&|_| ()), wait(&|pace| pace.time_agent(Millis::seconds(6))));
    assert_eq!(wait(&|pace| pace.guess_agent(Some(Millis::seconds(1)))), timed[0]);
    let own_first = |pace: &mut Pace| {
        pace.time_agent(Millis::seconds(15));
        pace.guess_agent(Some(Millis::seconds(1)));
    };
    assert_eq!(wait(&own_first), timed[2]);
}

#[test]
fn a_message_that_joins_a_burst_does_not_keep_an_earlier_one_past_the_limit() {
    let mut chat = Chat::new(r#""quietMs": 6000, "reply": {}"#);
    let [first, _, third] = [0, 4_000, 3_000].map(|gap| chat.say(gap, "so"));
    assert_eq!((first, third), (7_900, 900));
}

#[test]
fn max_wait_and_max_quiet_still_hold() {
    assert_eq!(Chat::new(r#""quietMs": 5000, "maxWaitMs": 3000"#).say(0, "so"), 3_000);
    assert_eq!(Chat::new(r#""quietMs": 5000, "maxQuietMs": 2000"#).say(0, "so"), 2_000);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_history_gives_a_bounded_wait_and_a_few_bytes(
        history in prop::collection::vec((".{0,20}", prop::option::of(0..100_000_u64), any::<bool>()), 1..60),
        quiet_ms in prop_oneof![0..20_000_u64, Just(0), Just(Millis::MAX.0)],
    ) {
        let mut pace = Pace::default();
        for (text, gap, joins) in history {
            pace.observe(&text, gap.map(Millis), joins);
        }
        let wait = pace.quiet(false, &Chat::new(&format!(r#""quietMs": {quiet_ms}"#)).policy).0;
        prop_assert!(wait >= quiet_ms / 16);
        prop_assert!(wait <= (quiet_ms * 10).min((quiet_ms * 2).max(20_000) - 10_000));

        let stored = minicbor::to_vec(&pace).unwrap();
        prop_assert!(stored.len() <= 27);
        prop_assert_eq!(minicbor::decode::<Pace>(&stored).unwrap(), pace);
    }
}
