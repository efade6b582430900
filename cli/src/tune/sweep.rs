//! Tries each way of waiting over a range of `quietMs`, and picks one.

use anyhow::Result;
use indicatif::ProgressBar;
use lull_core::{Millis, Policy};
use serde::Serialize;

use super::traffic::Said;
use super::trial::{Score, Trial, Wait};

const QUIET_MS: [u64; 8] = [0, 250, 1_000, 2_000, 3_000, 5_000, 7_000, 10_000];
/// Halvings of the step in which a wait first meets the goal.
const REFINEMENTS: usize = 4;
/// A recommended policy makes at most this many times the baseline's agent calls.
const MOST_CALLS: f64 = 1.15;

/// The ways of waiting side by side, with or without the reply loop.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    /// How long the agent takes, when the reply loop is on.
    pub agent_time_ms: Option<Millis>,
    /// The usual fixed wait of 5 s, with no reply loop. Beside those that have one, it has the same agent.
    pub baseline: Trial,
    /// What lull does untuned, which without the reply loop is the baseline.
    pub default: Trial,
    pub recommended: Trial,
    /// If not, the recommended policy is the one that splits least.
    pub goal_met: bool,
    pub trials: Vec<Trial>,
}

impl Comparison {
    pub fn title(&self) -> String {
        match self.agent_time_ms {
            Some(time) => format!("With the reply loop and an agent that takes {time}"),
            None => "Without the reply loop".to_owned(),
        }
    }

    /// What delay is measured to.
    pub fn answer(&self) -> &'static str {
        if self.agent_time_ms.is_some() { "reply" } else { "turn" }
    }
}

pub struct Sweep<'a> {
    pub everyone: &'a [&'a [Said]],
    /// Those on whom every policy is tried, if not everyone.
    pub sample: Option<&'a [&'a [Said]]>,
    /// The share of bursts that may be split; by default, what the baseline splits.
    pub max_split: Option<f64>,
    pub progress: &'a ProgressBar,
}

impl Sweep<'_> {
    /// The steps of progress in one comparison.
    pub const STEPS: usize = Wait::ALL.len() * QUIET_MS.len() + 2;

    pub fn compare(&self, agent_time: Option<Millis>) -> Result<Comparison> {
        let people = self.sample.unwrap_or(self.everyone);
        let run = |wait, quiet| Trial::run(people, wait, quiet, agent_time);
        let mut baseline = baseline(people, agent_time)?;
        let max_split = self.max_split.unwrap_or(baseline.score.bursts_split);
        let max_calls = baseline.score.agent_calls as f64 * MOST_CALLS;
        let meets_goal =
            |score: &Score| score.bursts_split <= max_split && score.agent_calls as f64 <= max_calls;

        let mut trials = Vec::new();
        for wait in Wait::ALL {
            for quiet in QUIET_MS {
                trials.push(run(wait, Millis(quiet))?);
                self.progress.inc(1);
            }
        }

        let delay = |trial: &Trial| trial.score.mean_delay_ms;
        let mut default = Trial::of_default(people, agent_time)?;
        let passing = [&default].into_iter().chain(&trials).filter(|trial| meets_goal(&trial.score));
        let mut best = passing.min_by(|a, b| delay(a).total_cmp(&delay(b))).cloned();
        // The quickest policy lies between two that were tried. The adaptive wait goes first, since
        // it tends to win and so spares the search of the others.
        for [short, long] in trials.array_windows().rev() {
            let crosses = short.wait == long.wait && !meets_goal(&short.score) && meets_goal(&long.score);
            let Some(best) = best.as_mut().filter(|best| crosses && delay(short) < delay(best)) else {
                continue;
            };
            let (mut fails, mut passes) = (short.quiet.0, long.quiet.0);
            for _ in 0..REFINEMENTS {
                let middle = fails.midpoint(passes).next_multiple_of(50);
                let trial = run(short.wait, Millis(middle))?;
                if !meets_goal(&trial.score) {
                    fails = middle;
                    continue;
                }
                passes = middle;
                if delay(&trial) < delay(best) {
                    *best = trial;
                }
            }
        }
        self.progress.inc(1);

        let goal_met = best.is_some();
        let mut recommended = best.unwrap_or_else(|| least_split(&baseline, &trials).clone());
        if self.sample.is_some() {
            baseline = self::baseline(self.everyone, agent_time)?;
            let is_default = recommended.policy == default.policy;
            default = Trial::of_default(self.everyone, agent_time)?;
            recommended = match is_default {
                true => default.clone(),
                false => Trial::run(self.everyone, recommended.wait, recommended.quiet, agent_time)?,
            };
        }
        self.progress.inc(1);
        Ok(Comparison { agent_time_ms: agent_time, baseline, default, recommended, goal_met, trials })
    }
}

fn baseline(people: &[&[Said]], agent_time: Option<Millis>) -> Result<Trial> {
    let mut trial = Trial::run(people, Wait::Fixed, Policy::default().quiet_ms, None)?;
    let thinking = agent_time.unwrap_or_default().0;
    trial.score.mean_delay_ms += thinking as f64;
    trial.score.p95_delay_ms += thinking;
    Ok(trial)
}

fn least_split<'a>(baseline: &'a Trial, trials: &'a [Trial]) -> &'a Trial {
    let split = |trial: &&Trial| trial.score.bursts_split;
    trials.iter().min_by(|a, b| split(a).total_cmp(&split(b))).unwrap_or(baseline)
}
