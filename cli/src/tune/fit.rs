//! `lull fit`: works out the constants of the adaptive wait from logs.

use std::array;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use lull_core::host::{Habits, Model};

use super::log::LogOptions;
use super::traffic::Person;

/// The time to the next message is also fitted on each log played at half and at double speed. A
/// corpus has one pace, and without this the model would trust that pace over the person's own.
const OTHER_SPEEDS: [f64; 2] = [0.5, 2.0];
/// The seconds at which the time to the next message is fitted: the range of useful waits.
const HORIZONS: [f64; 5] = [2.0, 4.0, 6.0, 8.0, 10.0];
/// Keeps a weight at zero when its cue never varies, and finite when it never errs.
const RIDGE: f64 = 1e-5;

/// The options of `lull fit`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Logs as `lull tune` reads them. Each counts the same, whatever its size
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    log: LogOptions,
}

/// Fits on every other conversation, prints the model, and judges it on the rest.
pub fn run(args: &Args) -> Result<()> {
    let mut training = Examples::default();
    let mut held_out = Vec::new();
    for file in &args.files {
        let people = args.log.read(file)?.people;
        let (seen, unseen): (Vec<_>, Vec<_>) =
            people.into_iter().partition(|person| person.conversation % 2 == 0);
        let (fitting, judging) = (Examples::new(&seen, 1.0), Examples::new(&unseen, 1.0));
        ensure!(
            !fitting.next_gap.is_empty() && !judging.next_gap.is_empty(),
            "{} has too few bursts to fit on some and judge on others",
            file.display()
        );
        training.continues.extend(fitting.continues);
        training.goes_on.extend(fitting.goes_on);
        training.next_gap.extend(fitting.next_gap);
        training.next_gap.extend(OTHER_SPEEDS.iter().flat_map(|&speed| Examples::new(&seen, speed).next_gap));
        held_out.push((file, judging));
    }
    let model = Model {
        continues: regress(&training.continues),
        goes_on: regress(&training.goes_on),
        next_gap: regress(&training.next_gap),
    };

    let mut out = io::stdout().lock();
    writeln!(out, "continues: {:.2?},", model.continues)?;
    writeln!(out, "goes_on: {:.2?},", model.goes_on)?;
    writeln!(out, "next_gap: {:.2?},", model.next_gap)?;
    for (file, examples) in held_out {
        eprintln!(
            "{}: on held-out conversations, log loss is lower than without cues by {:.1}% \
             (continues), {:.1}% (goes_on) and {:.1}% (next_gap)",
            file.display(),
            gain(&model.continues, &examples.continues),
            gain(&model.goes_on, &examples.goes_on),
            gain(&model.next_gap, &examples.next_gap),
        );
    }
    Ok(())
}

/// A yes or no whose log-odds are `offset` plus the weighted cues.
struct Example<const N: usize> {
    cues: [f64; N],
    offset: f64,
    outcome: bool,
    weight: f64,
}

impl<const N: usize> Example<N> {
    fn chance(&self, weights: &[f64; N]) -> f64 {
        Model::chance(self.offset + Model::weigh(weights, &self.cues))
    }
}

#[derive(Default)]
struct Examples {
    continues: Vec<Example<3>>,
    goes_on: Vec<Example<4>>,
    next_gap: Vec<Example<4>>,
}

impl Examples {
    fn new(people: &[Person], speed: f64) -> Self {
        let messages: usize = people.iter().map(|person| person.messages.len()).sum();
        let mut examples = Self::default();
        for person in people {
            examples.add(person, speed, 1.0 / messages as f64);
        }
        examples
    }

    fn add(&mut self, Person { messages, .. }: &Person, speed: f64, weight: f64) {
        let gap_after = |n: usize| (messages[n + 1].at - messages[n].at) as f64 / 1000.0 / speed;
        let mut habits = Habits::default();
        for (n, said) in messages.iter().enumerate() {
            let previous = n.checked_sub(1);
            let cues = habits.observe(&said.text, previous.map(gap_after));
            self.continues.extend(previous.map(|previous| Example {
                cues: cues.continues,
                offset: 0.0,
                outcome: messages[previous].goes_on,
                weight,
            }));
            self.goes_on.push(Example { cues: cues.goes_on, offset: 0.0, outcome: said.goes_on, weight });
            if said.goes_on {
                // The odds of a message by time t are (t / median)².
                self.next_gap.extend(HORIZONS.map(|horizon| Example {
                    cues: cues.next_gap.map(|cue| -2.0 * cue),
                    offset: 2.0 * horizon.ln(),
                    outcome: gap_after(n) < horizon,
                    weight,
                }));
            }
        }
    }
}

/// Logistic regression by Newton's method, one weight at a time.
fn regress<const N: usize>(examples: &[Example<N>]) -> [f64; N] {
    let mut weights = [0.0; N];
    for _ in 0..500 {
        let mut moved = 0.0_f64;
        for n in 0..N {
            let (mut slope, mut curvature) = (-RIDGE * weights[n], RIDGE);
            for example in examples {
                let (chance, cue) = (example.chance(&weights), example.cues[n]);
                slope += example.weight * cue * (f64::from(example.outcome) - chance);
                curvature += example.weight * cue * cue * chance * (1.0 - chance);
            }
            // Far from the answer, a full step overshoots.
            let step = (slope / curvature).clamp(-0.5, 0.5);
            weights[n] += step;
            moved = moved.max(step.abs());
        }
        if moved < 1e-5 {
            break;
        }
    }
    weights
}

/// By how many percent the cues lower the log loss, against the first weight alone.
fn gain<const N: usize>(weights: &[f64; N], examples: &[Example<N>]) -> f64 {
    let loss = |weights: &[f64; N]| -> f64 {
        let surprise = |example: &Example<N>| {
            let chance = example.chance(weights);
            -(if example.outcome { chance } else { 1.0 - chance }).ln()
        };
        examples.iter().map(surprise).sum()
    };
    let without_cues = array::from_fn(|n| if n == 0 { weights[0] } else { 0.0 });
    100.0 * (1.0 - loss(weights) / loss(&without_cues))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regression_recovers_the_weights_behind_its_examples() {
        let truth = [-0.5, 2.0, -1.0];
        let mut rng = fastrand::Rng::with_seed(1);
        let example = |_| {
            let (cues, offset) = ([1.0, rng.f64() * 2.0 - 1.0, rng.f64()], rng.f64());
            let outcome = rng.f64() < Model::chance(offset + Model::weigh(&truth, &cues));
            Example { cues, offset, outcome, weight: 1e-4 }
        };
        let examples: Vec<_> = (0..10_000).map(example).collect();
        let fitted = regress(&examples);
        for (fitted, truth) in fitted.iter().zip(truth) {
            assert!((fitted - truth).abs() < 0.15, "{fitted} for {truth}");
        }
        assert!(gain(&fitted, &examples) > 10.0);
    }
}
