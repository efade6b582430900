//! `lull replay`: the reducer on a virtual clock.

mod callbacks;
mod rehearsal;
mod script;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use lull_core::{Millis, Output, Policy, Timeline};
use lull_relay::AgentUrl;

use self::script::Line;
use crate::files::{self, PolicyArg};

/// Long enough for a script to get a correction in, and about what one call of a model takes.
const AGENT_TIME: Millis = Millis::seconds(3);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policy: PolicyArg,
    /// Post each turn to this agent, signed with LULL_AGENT_SECRET. Its parts are delivered at once
    #[arg(long, value_name = "URL")]
    agent: Option<AgentUrl>,
    /// How long each answer takes on the virtual clock [default with --agent: 3s]. Without --agent, a
    /// stand-in answers with one part
    #[arg(long, value_name = "DURATION")]
    agent_time: Option<Millis>,
    /// One input a line, such as {"after": "10s", "text": "hi"}. Use - for stdin
    file: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let policy = args.policy.load()?;
    let lines = script::parse(&files::read(&args.file)?)?;
    let refused = match args.agent {
        Some(url) => {
            ensure!(!lines.is_empty(), "the script is empty, so it would not test the agent");
            crate::block_on(rehearsal::run(url, args.agent_time.unwrap_or(AGENT_TIME), &policy, lines))?
        }
        None => run_alone(args.agent_time, policy, lines)?,
    };
    ensure!(refused == 0, "lines refused: {refused}");
    Ok(())
}

/// Returns how many lines were refused.
fn run_alone(agent_time: Option<Millis>, policy: Policy, lines: Vec<Line>) -> io::Result<usize> {
    let mut stdout = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let mut written = Ok(());
    let mut timeline = Timeline::new(policy, |output| {
        if written.is_ok() {
            written = write_line(&mut stdout, &output);
        }
    });
    if let Some(agent_time) = agent_time {
        timeline = timeline.with_agent(agent_time);
    }
    let refused = lines.into_iter().map(|line| usize::from(!line.play(&mut timeline))).sum();
    timeline.finish();
    written.and_then(|()| stdout.flush())?;
    Ok(refused)
}

/// Writes an output as one line of JSON.
pub fn write_line(mut writer: impl Write, output: &Output) -> io::Result<()> {
    serde_json::to_writer(&mut writer, output)?;
    writer.write_all(b"\n")
}
