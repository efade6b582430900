//! `lull replay`: the reducer on a virtual clock.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use lull_core::host::Cue;
use lull_core::{Millis, Output, Timeline};

use crate::files::{self, PolicyArg};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policy: PolicyArg,
    /// Answer each turn after this long, such as 3s, with one part that is delivered at once
    #[arg(long, value_name = "DURATION")]
    agent_time: Option<Millis>,
    /// One input a line: a request body, with its `type` and `at`. Use - for stdin
    file: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let policy = args.policy.load()?;
    let mut lines = parse(&files::read(&args.file)?)?;
    lines.sort_by_key(|(_, line)| line.arrival);

    let mut stdout = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let mut written = Ok(());
    let mut timeline = Timeline::new(policy, |output| {
        if written.is_ok() {
            written = write_line(&mut stdout, &output);
        }
    });
    if let Some(agent_time) = args.agent_time {
        timeline = timeline.with_agent(agent_time);
    }
    let mut refused = 0;
    for (number, line) in lines {
        if let Err(refusal) = timeline.play(line.request, line.arrival) {
            eprintln!("lull: line {number}: {refusal}");
            refused += 1;
        }
    }
    timeline.finish();
    written.and_then(|()| stdout.flush())?;
    ensure!(refused == 0, "lines refused: {refused}");
    Ok(())
}

/// Every line that is not blank, with its number. One bad line stops the replay before it starts.
fn parse(text: &[u8]) -> Result<Vec<(usize, Cue)>> {
    let lines = text.chunk_by(|byte, next| *byte != b'\n' && (*byte != b'\r' || *next == b'\n'));
    let lines = (1..).zip(lines).filter(|(_, line)| !line.trim_ascii().is_empty());
    lines
        .map(|(number, line)| {
            Ok((number, Cue::parse(line.trim_ascii_end()).with_context(|| format!("line {number}"))?))
        })
        .collect()
}

/// Writes an output as one line of JSON.
pub fn write_line(mut writer: impl Write, output: &Output) -> io::Result<()> {
    serde_json::to_writer(&mut writer, output)?;
    writer.write_all(b"\n")
}
