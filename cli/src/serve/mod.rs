//! `lull serve`: the router and the engine, on this machine.

mod budget;
pub mod listen;
mod log;
mod outputs;
mod playground;
mod poll;
mod relay;
mod spool;
mod store;
mod tally;

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use lull_channels::{Channels, MediaLinks};
use lull_core::{Millis, without_bom};
use lull_http::{CommitKey, Tokens, Troubles, WithCommitKey};
use lull_relay::{Background, Relay};
use lull_runtime::Error;

use self::log::Log;
use self::outputs::{Outputs, Print};
use self::playground::{Playground, Setup};
use self::store::StoreArgs;
use self::tally::AgentFaults;
use crate::files::PolicyArg;

#[derive(clap::Args)]
#[command(after_help = "The control token is LULL_TOKEN, or else generated and shown. \
                        Set LULL_INGEST_TOKEN for a second token that can only report messages, \
                        and LULL_CHANNELS to take providers' webhooks.")]
pub struct Args {
    /// The port; 0 picks a free one
    #[arg(long, default_value_t = 8787)]
    port: u16,
    /// The address to listen on, such as 0.0.0.0. Beyond loopback, LULL_TOKEN must be set
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    host: IpAddr,
    /// Where others reach this service, if that is through a proxy or a tunnel
    #[arg(long, value_name = "URL", env = "LULL_PUBLIC_URL", value_parser = base_url)]
    public_url: Option<String>,
    #[command(flatten)]
    store: StoreArgs,
    #[command(flatten)]
    policy: PolicyArg,
    #[command(flatten)]
    relay: relay::Args,
    /// Which outputs go to stdout [default: all on a terminal, or else uncarried]
    #[arg(long, value_name = "WHICH")]
    print: Option<Print>,
    /// How long a stop waits for calls of the agent that are in hand. A second signal ends the wait
    #[arg(long, value_name = "DURATION", default_value = "25s")]
    stop_grace: Millis,
}

pub async fn run(args: Args) -> Result<()> {
    let log = Log::start()?;
    let result = serve(args, &log).await;
    log.flush().await;
    result
}

async fn serve(args: Args, log: &Log) -> Result<()> {
    let policy = args.policy.load()?;
    let (tokens, shown_token) = tokens(args.host)?;
    let channels = Channels::parse(&variable("LULL_CHANNELS").unwrap_or_default());
    let channels = Arc::new(channels.context("bad LULL_CHANNELS")?);
    let callees = args.relay.callees(log)?;
    let mut budget = args.relay.budget(channels.names().count())?;
    let policy = policy.with_relay(args.relay.duties(channels.names().next().is_some(), log));
    let (listener, url) = listen::bind(args.host, args.port)?;
    let public_url = args.public_url.as_ref().unwrap_or(&url);
    let builder = args.store.open(policy).await?;
    let mut stop_signal = stop_signal()?;

    let setup = Setup { has_agent: args.relay.has_agent(), token_is_generated: shown_token.is_some() };
    let playground = Playground::new(Arc::new(tokens.clone()), setup);
    let outputs = Outputs::start(args.print, args.relay.has_agent(), callees.events.clone())?;
    // An agent may answer after a restart, or through a load balancer to any process that has the token.
    let commit_key = CommitKey::new(&tokens.control);
    let agent = callees.agent(public_url, commit_key.clone());
    let background = Background::new(budget.agent_calls);
    let agent_faults = Arc::new(AgentFaults::default());

    let outlet = {
        let (background, playground, outputs) = (background.clone(), playground.clone(), outputs.clone());
        let providers = Arc::new(channels.clone());
        move |runtime| {
            let relay =
                Relay::new(Arc::new(playground.tap(runtime))).with_agent(agent).with_providers(providers);
            background.outlet(relay.clone(), playground.tap(outputs.behind(relay)))
        }
    };
    let runtime = builder.meter(agent_faults.clone()).on_error(log_error).outlet(outlet).start();
    let health = lull_http::health_with(Arc::new(runtime.clone()), {
        let (outputs, log) = (outputs.clone(), log.clone());
        move || troubles(&outputs, &agent_faults, &log)
    });
    let addressed =
        lull_http::Addressed::new(Arc::new(playground.tap(runtime.clone())), Arc::new(channels.clone()));
    let router = lull_http::router(Arc::new(addressed), Arc::new(WithCommitKey(tokens, commit_key)));
    let router = router.merge(health).merge(playground.router());
    let fetches = if channels.names().next().is_some() { budget.take_fetches() } else { 0 };
    let links = MediaLinks::new(public_url);
    let (conversations, providers) = (Arc::new(runtime.clone()), Arc::new(channels.clone()));
    let router = router
        .merge(lull_http::webhooks_with_media(Some(links.clone()), conversations.clone(), providers.clone()))
        .merge(lull_media::router(conversations, providers, lull_media::Direct, fetches));

    for provider in channels.names() {
        if channels.polled().any(|(polled, _)| polled == provider) {
            log.tell(&format!("Polling: {provider}"));
        } else {
            log.tell(&format!("Webhook: {public_url}/webhooks/{provider}"));
        }
    }
    if args.relay.has_agent() {
        log.tell(&format!("Calls of the agent at once: {}", budget.agent_calls));
    }
    if let Some(token) = &shown_token {
        log.tell(&format!("The control token, for this run: LULL_TOKEN={token}"));
    }
    log.tell(&format!("Try it in a browser: {}", playground::link(&url, shown_token.as_deref())));
    log.tell(&format!("lull is listening on http://{}", listener.local_addr()?));

    let polling = poll::start(&channels, &links, Arc::new(runtime.clone()))?;
    let stop = async {
        stop_signal().await;
        tracing::info!(grace = %args.stop_grace, "stopping, once the calls in hand have ended");
        drop(polling);
        // The agent may still have to commit, so its calls end before the listener does.
        tokio::select! {
            () = background.stop(args.stop_grace.into()) => {}
            () = stop_signal() => background.stop(Duration::ZERO).await,
        }
    };
    listen::serve(listener, router, budget.incoming, stop).await;
    // What is not delivered by then stays in the store for the next start.
    let _ = tokio::time::timeout(listen::GRACE, runtime.stop()).await;
    outputs.flush().await;
    Ok(())
}

fn log_error(error: Error) {
    // Putting an output off is routine, and each destination raises its own alarm.
    if !matches!(error, Error::Outlet(_)) {
        tracing::error!(error = %error.chain(), "background work failed");
    }
}

fn troubles(outputs: &Outputs, agent_faults: &AgentFaults, log: &Log) -> Result<Troubles, &'static str> {
    if outputs.is_stuck() {
        return Err("stdout is stalled or closed, and outputs that have no other way out are waiting");
    }
    let mut troubles = outputs.troubles();
    (troubles.agent_faults, troubles.unlogged) = (agent_faults.0.recent(), log.lost());
    Ok(troubles)
}

fn base_url(url: &str) -> Result<String> {
    let is_web = |url: reqwest::Url| matches!(url.scheme(), "http" | "https") && url.query().is_none();
    ensure!(url.parse().is_ok_and(is_web), "expected a URL without a query, such as https://lull.example");
    Ok(url.trim().trim_end_matches('/').to_owned())
}

/// A setting, which may have been read in from a file with its byte-order mark and line end.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(str::from_utf8(without_bom(value.as_bytes())).ok()?.trim().to_owned())
        .filter(|value| !value.is_empty())
}

/// The tokens, and the control token again if it was generated. One that the user set is never shown.
fn tokens(host: IpAddr) -> Result<(Tokens, Option<String>)> {
    let (control, generated) = match variable("LULL_TOKEN") {
        Some(token) => (token, None),
        None => {
            ensure!(
                host.is_loopback(),
                "set LULL_TOKEN to listen on {host}; a generated token would be logged"
            );
            random_hex().map(|token| (token.clone(), Some(token)))?
        }
    };
    let ingest = variable("LULL_INGEST_TOKEN");
    for (name, token) in [("LULL_TOKEN", Some(&control)), ("LULL_INGEST_TOKEN", ingest.as_ref())] {
        ensure!(
            host.is_loopback() || token.is_none_or(|token| token.len() >= Tokens::MIN_BYTES),
            "{name} needs {} characters or more to listen on {host}; try openssl rand -hex 16",
            Tokens::MIN_BYTES
        );
    }
    Ok((Tokens { control, ingest }, generated))
}

/// 128 random bits.
pub fn random_hex() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)?;
    Ok(hex::encode(bytes))
}

/// Gives a function that waits for the next request to stop.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl AsyncFnMut()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move || {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl AsyncFnMut()> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move || drop(interrupt.recv().await))
}
