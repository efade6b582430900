//! `lull tune`: what each way of waiting would cost on a log of real messages.

pub mod fit;
mod log;
mod plot;
mod report;
mod sweep;
mod traffic;
mod trial;

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use lull_core::{Millis, ReplyPolicy};

use self::log::LogOptions;
use self::report::Report;
use self::sweep::Sweep;
use self::traffic::{Said, Traffic};

/// A longer log is swept on a sample of this many messages, which is plenty to rank policies.
const SAMPLE_MESSAGES: usize = 60_000;

/// The options of `lull tune`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A log of messages as CSV or JSON, or lull's own outputs or history; - for stdin. Without it,
    /// synthetic traffic
    file: Option<PathBuf>,
    /// How long your agent takes to answer
    #[arg(long, value_name = "DURATION", default_value = "3s", value_parser = agent_time)]
    agent_time: Millis,
    /// The percentage of bursts that may be split [default: as many as under a plain 5 s wait]
    #[arg(long, value_name = "PERCENT", value_parser = share)]
    max_split: Option<f64>,
    /// Try every policy on every message, however long the log
    #[arg(long)]
    all: bool,
    /// Also draw the trade-off in this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Print JSON in place of tables
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    log: LogOptions,
}

/// Sweeps the log and prints what it found.
pub fn run(args: &Args) -> Result<()> {
    let report = measure(args)?;
    let text = if args.json { serde_json::to_string_pretty(&report)? + "\n" } else { report.to_string() };
    io::stdout().write_all(text.as_bytes())?;
    if let Some(path) = &args.svg {
        let svg = plot::svg(&report.comparisons)?;
        fs::write(path, svg).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn measure(args: &Args) -> Result<Report> {
    let modes = [None, Some(args.agent_time)];
    let progress = ProgressBar::new((modes.len() * Sweep::STEPS) as u64)
        .with_style(ProgressStyle::with_template("{msg} [{bar:40}] {percent}%")?.progress_chars("=> "))
        .with_finish(ProgressFinish::AndClear);

    progress.set_message("Reading");
    let traffic = match &args.file {
        Some(file) => args.log.read(file)?,
        None => Traffic::synthetic(),
    };
    let everyone: Vec<&[Said]> = traffic.people.iter().map(|person| &person.messages[..]).collect();
    let messages = count(&everyone);
    let sample = (!args.all && messages > SAMPLE_MESSAGES).then(|| traffic.sample(SAMPLE_MESSAGES));

    progress.set_message("Trying policies");
    let sample = sample.as_deref();
    let sweep = Sweep { everyone: &everyone, sample, max_split: args.max_split, progress: &progress };
    Ok(Report {
        synthetic: args.file.is_none(),
        messages,
        bursts: everyone.iter().copied().flatten().filter(|said| !said.goes_on).count(),
        people: everyone.len(),
        reading: traffic.reading,
        sampled_messages: sample.map(count),
        comparisons: modes.into_iter().map(|mode| sweep.compare(mode)).collect::<Result<_>>()?,
    })
}

fn count(people: &[&[Said]]) -> usize {
    people.iter().map(|messages| messages.len()).sum()
}

fn agent_time(text: &str) -> Result<Millis> {
    let time: Millis = text.parse().map_err(anyhow::Error::msg)?;
    let timeout = ReplyPolicy::default().timeout_ms;
    ensure!(time < timeout, "must be under {timeout}, after which a turn is offered again");
    Ok(time)
}

fn share(text: &str) -> Result<f64> {
    let percent = text.trim_end_matches('%').parse::<f64>().ok();
    let percent = percent.filter(|percent| (0.0..=100.0).contains(percent));
    Ok(percent.context("must be a percentage from 0 to 100")? / 100.0)
}
