//! The `lull` command.

mod client;
mod demo;
mod files;
mod replay;
mod serve;
mod tune;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// Turns bursts of chat messages into turns for an agent.
#[derive(Parser)]
#[command(name = "lull", version)]
enum Command {
    /// Start the service, play a burst, a redelivery and a takeover, and show what comes out
    Demo,
    /// Run the service. Outputs are JSON Lines on stdout, and logs go to stderr
    Serve(serve::Args),
    /// Run timed inputs through the reducer on a virtual clock, JSON Lines in and out
    Replay(replay::Args),
    /// Measure what each way of waiting would cost on a log of your messages, and recommend a policy
    Tune(tune::Args),
    /// Work out the constants of the adaptive wait from logs
    #[command(hide = true)]
    Fit(tune::fit::Args),
    #[command(flatten)]
    Client(client::Command),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Demo => block_on(demo::run()),
        Command::Serve(args) => block_on(serve::run(args)),
        Command::Replay(args) => replay::run(args),
        Command::Tune(args) => tune::run(&args),
        Command::Fit(args) => tune::fit::run(&args),
        Command::Client(command) => block_on(client::run(command)),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads our output, such as `head`, has seen enough.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            let _ = writeln!(io::stderr(), "lull: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn block_on<T>(command: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(command);
    // A write to a stdout that nobody reads must not keep the process alive.
    runtime.shutdown_background();
    result
}
