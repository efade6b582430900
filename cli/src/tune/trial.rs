//! Plays traffic through the real reducer under one policy, and scores the answers.

use std::num::NonZero;
use std::thread;

use anyhow::{Result, anyhow};
use lull_core::{
    Body, ConversationId, Incoming, Millis, Output, Overrides, Policy, ReplyPolicy, Request, Timeline,
    Timestamp,
};
use serde::Serialize;

use super::traffic::Said;

/// A way of waiting.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Wait {
    Fixed,
    Growing,
    Adaptive,
}

impl Wait {
    pub const ALL: [Self; 3] = [Self::Fixed, Self::Growing, Self::Adaptive];

    pub fn name(self) -> &'static str {
        match self {
            Self::Fixed => "fixed",
            Self::Growing => "growing",
            Self::Adaptive => "adaptive",
        }
    }
}

/// A policy, and how it did.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    pub wait: Wait,
    #[serde(skip)]
    pub quiet: Millis,
    pub policy: serde_json::Value,
    #[serde(flatten)]
    pub score: Score,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Score {
    /// The share of bursts that got more than one answer.
    pub bursts_split: f64,
    /// From the last message of a burst to its answer.
    pub mean_delay_ms: f64,
    pub p95_delay_ms: u64,
    /// Turns, those whose reply was withheld included.
    pub agent_calls: usize,
    /// As a share of one call for each message.
    pub calls_saved: f64,
}

impl Trial {
    /// Without `agent_time` a turn is the answer; with it, the reply loop is on and the reply is.
    pub fn run(people: &[&[Said]], wait: Wait, quiet: Millis, agent_time: Option<Millis>) -> Result<Self> {
        let overrides = Overrides {
            quiet_ms: Some(quiet),
            growth_factor: (wait == Wait::Growing).then_some(1.5),
            adaptive: (wait == Wait::Adaptive).then_some(true),
            ..Overrides::default()
        };
        Self::play(people, wait, overrides, agent_time)
    }

    /// The policy that nobody has tuned.
    pub fn of_default(people: &[&[Said]], agent_time: Option<Millis>) -> Result<Self> {
        let wait = if agent_time.is_some() { Wait::Adaptive } else { Wait::Fixed };
        Self::play(people, wait, Overrides::default(), agent_time)
    }

    fn play(
        people: &[&[Said]],
        wait: Wait,
        overrides: Overrides,
        agent_time: Option<Millis>,
    ) -> Result<Self> {
        let mut written = serde_json::to_value(overrides)?;
        if agent_time.is_some() {
            written["reply"] = serde_json::json!({});
        }
        // A log holds no redeliveries, and its people are not runaway bots.
        let unguarded = ReplyPolicy {
            max_turns_per_minute: u32::MAX,
            max_turns_per_day: u32::MAX,
            ..ReplyPolicy::default()
        };
        let reply = agent_time.map(|_| Some(unguarded));
        let policy = Policy::parse(written.to_string())?.with(&Overrides {
            dedupe_window: Some(0),
            reply,
            ..Overrides::default()
        })?;

        let (quiet, score) = (policy.quiet_ms, score(people, policy, agent_time)?);
        Ok(Self { wait, quiet, policy: written, score })
    }
}

fn score(people: &[&[Said]], policy: Policy, agent_time: Option<Millis>) -> Result<Score> {
    let conversation: ConversationId = "person".parse()?;
    let play_all = |people: &[&[Said]]| {
        let mut tally = Tally::default();
        for messages in people {
            play(messages, &conversation, policy.clone(), agent_time, &mut tally);
        }
        tally
    };
    let threads = thread::available_parallelism().map_or(1, NonZero::get);
    let tallies: thread::Result<Vec<Tally>> = thread::scope(|scope| {
        let shares = people.chunks(people.len().div_ceil(threads).max(1));
        let workers: Vec<_> = shares.map(|share| scope.spawn(|| play_all(share))).collect();
        workers.into_iter().map(|worker| worker.join()).collect()
    });
    let tallies = tallies.map_err(|_| anyhow!("the reducer panicked"))?;

    let messages: usize = people.iter().map(|messages| messages.len()).sum();
    let split: usize = tallies.iter().map(|tally| tally.split).sum();
    let agent_calls = tallies.iter().map(|tally| tally.calls).sum();
    let mut delays: Vec<u64> = tallies.into_iter().flat_map(|tally| tally.delays).collect();
    let bursts = delays.len();
    anyhow::ensure!(bursts > 0, "no burst was answered");
    Ok(Score {
        bursts_split: split as f64 / bursts as f64,
        mean_delay_ms: delays.iter().sum::<u64>() as f64 / bursts as f64,
        p95_delay_ms: *delays.select_nth_unstable(bursts * 95 / 100).1,
        agent_calls,
        calls_saved: 1.0 - agent_calls as f64 / messages as f64,
    })
}

#[derive(Default)]
struct Tally {
    /// One for each burst.
    delays: Vec<u64>,
    split: usize,
    calls: usize,
}

impl Tally {
    /// Counts the bursts that end in `covered`. The first of them is split if it `began_earlier`.
    fn answer(&mut self, covered: &[Said], began_earlier: bool, at: Timestamp) {
        let before = self.delays.len();
        let ends = covered.iter().filter(|said| !said.goes_on);
        self.delays.extend(ends.map(|said| (at - Timestamp(said.at)).0));
        self.split += usize::from(began_earlier && self.delays.len() > before);
    }
}

fn play(
    messages: &[Said],
    conversation: &ConversationId,
    policy: Policy,
    agent_time: Option<Millis>,
    tally: &mut Tally,
) {
    // Turns take messages in order, so two counts say which ones an answer covers.
    let (mut offered, mut answered) = (0, 0);
    let on_output = |output: Output| {
        if let Body::Turn(turn) = &output.body {
            tally.calls += 1;
            offered = turn.messages.last().and_then(|last| last.id.parse().ok()).unwrap_or(offered);
        }
        if matches!((&output.body, agent_time), (Body::Turn(_), None) | (Body::Send(_), Some(_))) {
            let began_earlier = messages[..answered].last().is_some_and(|said| said.goes_on);
            tally.answer(&messages[answered..offered], began_earlier, output.at);
            answered = offered;
        }
    };
    let mut timeline = Timeline::new(policy, on_output);
    if let Some(agent_time) = agent_time {
        timeline = timeline.with_agent(agent_time).warmed_up();
    }
    for (number, said) in (1_usize..).zip(messages) {
        let input = Incoming::new(number.to_string(), &said.text).into();
        // A flood is refused, and its sender would retry: the next answer is counted as covering it.
        timeline.play(Request { conversation: conversation.clone(), input }, Timestamp(said.at)).ok();
    }
    timeline.finish();
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A burst with gaps of 1 and 4 s, then a message on its own.
    fn run(quiet_ms: u64, agent_time: Option<Millis>) -> Score {
        let said = |at, goes_on| Said { at, text: "hello".into(), goes_on };
        let messages = [said(0, true), said(1_000, true), said(5_000, false), said(60_000, false)];
        Trial::run(&[&messages], Wait::Fixed, Millis(quiet_ms), agent_time).unwrap().score
    }

    #[test]
    fn a_burst_is_split_once_however_many_answers_it_gets() {
        let figures = |score: Score| (score.bursts_split, score.mean_delay_ms, score.agent_calls);
        assert_eq!(figures(run(500, None)), (0.5, 500.0, 4));
        assert_eq!(figures(run(2_000, None)), (0.5, 2_000.0, 3));
        assert_eq!(figures(run(4_500, None)), (0.0, 4_500.0, 2));
    }

    #[test]
    fn a_withheld_reply_keeps_the_burst_whole_and_costs_a_call() {
        let expected = Score {
            bursts_split: 0.0,
            mean_delay_ms: 5_000.0,
            p95_delay_ms: 5_000,
            agent_calls: 3,
            calls_saved: 0.25,
        };
        assert_eq!(run(2_000, Some(Millis(3_000))), expected);
    }
}
