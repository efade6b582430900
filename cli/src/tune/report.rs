//! What `lull tune` found, as text for a person or JSON for a program.

use std::fmt;

use serde::Serialize;

use super::sweep::Comparison;
use super::traffic::Reading;
use super::trial::{Score, Trial};

/// Below this, the share of bursts split is uncertain by about six points or more, either way.
const FEW_BURSTS: usize = 200;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub synthetic: bool,
    pub messages: usize,
    pub bursts: usize,
    pub people: usize,
    #[serde(flatten)]
    pub reading: Reading,
    /// The messages on which `trials` were run, if not all.
    pub sampled_messages: Option<usize>,
    pub comparisons: Vec<Comparison>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.synthetic {
            writeln!(
                f,
                "No log given, so this is seeded synthetic traffic: bursts of 1 to 6 messages, 200 to"
            )?;
            writeln!(
                f,
                "1,200 ms apart. People type far more slowly; run `lull tune FILE` before you choose.\n"
            )?;
        }
        writeln!(f, "Messages: {}. Bursts: {}. People: {}.", self.messages, self.bursts, self.people)?;
        if !self.synthetic {
            self.reading.fmt(f)?;
        }
        if self.bursts < FEW_BURSTS {
            writeln!(f, "With under {FEW_BURSTS} bursts, what is recommended may fit this log by chance.")?;
        }
        if let Some(sampled) = self.sampled_messages {
            writeln!(f, "The default and recommended policies ran on every message, and the others on a")?;
            writeln!(f, "seeded sample of {sampled}; --all runs them on every message too.")?;
        }
        self.comparisons.iter().try_for_each(|comparison| write!(f, "\n{comparison}"))
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} (delay is to the {})\n", self.title(), self.answer())?;
        writeln!(f, "  wait         quietMs  bursts split  mean delay  p95 delay  calls saved")?;
        for trial in &self.trials {
            row(f, trial.wait.name(), trial)?;
        }
        writeln!(f)?;
        row(f, "baseline", &self.baseline)?;
        row(f, "default", &self.default)?;
        row(f, "recommended", &self.recommended)?;
        writeln!(f)?;
        if self.goal_met {
            let share = self.recommended.score.mean_delay_ms / self.baseline.score.mean_delay_ms;
            writeln!(f, "  Recommended, at {:.0}% of the delay of a plain 5 s wait:", share * 100.0)?;
        } else {
            writeln!(f, "  No policy tried meets the goal. This one splits the fewest bursts:")?;
        }
        writeln!(f, "  {}", self.recommended.policy)
    }
}

fn row(f: &mut fmt::Formatter<'_>, name: &str, trial: &Trial) -> fmt::Result {
    let Score { bursts_split, mean_delay_ms, p95_delay_ms, calls_saved, .. } = trial.score;
    writeln!(
        f,
        "  {name:<11}{:>9}{:>13.1}%{:>10.1} s{:>9.1} s{:>12.1}%",
        trial.quiet.0,
        bursts_split * 100.0,
        mean_delay_ms / 1000.0,
        p95_delay_ms as f64 / 1000.0,
        calls_saved * 100.0,
    )
}
