//! `lull serve`: the router and the engine, on this machine.

pub mod listen;
mod playground;
mod poll;
mod relay;
mod stdout;
mod store;

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use lull_channels::Channels;
use lull_http::{CommitKey, Tokens, WithCommitKey};
use lull_relay::Background;

use self::playground::{Playground, Setup};
use self::store::StoreArgs;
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
}

pub async fn run(args: Args) -> Result<()> {
    tracing_subscriber::fmt().json().flatten_event(true).with_span_list(false).with_writer(io::stderr).init();
    let policy = args.policy.load()?;
    let (tokens, shown_token) = tokens(args.host)?;
    let channels = Channels::parse(&variable("LULL_CHANNELS").unwrap_or_default());
    let channels = Arc::new(channels.context("bad LULL_CHANNELS")?);
    let policy = policy.with_relay(args.relay.duties(channels.names().next().is_some()));
    let (listener, url) = listen::bind(args.host, args.port).await?;
    let builder = args.store.open(policy).await?;
    let stop = stop_signal()?;

    let setup = Setup { has_agent: args.relay.has_agent(), token_is_generated: shown_token.is_some() };
    let playground = Playground::new(Arc::new(tokens.clone()), setup);
    let stdout = playground.tap(stdout::Stdout::start()?);
    // An agent may answer after a restart, or through a load balancer to any process that has the token.
    let commit_key = CommitKey::new(&tokens.control);
    let relay = args.relay.prepare(args.public_url.as_ref().unwrap_or(&url), commit_key.clone())?;
    let background = Background::new(256);
    let (calls, providers, pages) = (background.clone(), Arc::new(channels.clone()), playground.clone());
    let relay = move |runtime| relay(Arc::new(pages.tap(runtime)));

    let runtime =
        builder.outlet(move |runtime| calls.outlet(relay(runtime).with_providers(providers), stdout)).start();
    let addressed =
        lull_http::Addressed::new(Arc::new(playground.tap(runtime.clone())), Arc::new(channels.clone()));
    let router = lull_http::router(Arc::new(addressed), Arc::new(WithCommitKey(tokens, commit_key)));
    let router = router.merge(lull_http::health(Arc::new(runtime.clone()))).merge(playground.router());
    let router = router.merge(lull_http::webhooks(Arc::new(runtime.clone()), Arc::new(channels.clone())));
    for provider in channels.names() {
        if channels.polled().any(|(polled, _)| polled == provider) {
            eprintln!("Polling: {provider}");
        } else {
            eprintln!("Webhook: {}/webhooks/{provider}", args.public_url.as_ref().unwrap_or(&url));
        }
    }
    if let Some(token) = &shown_token {
        eprintln!("The control token, for this run: LULL_TOKEN={token}");
    }
    eprintln!("Try it in a browser: {}", playground::link(&url, shown_token.as_deref()));
    eprintln!("lull is listening on http://{}", listener.local_addr()?);
    let polling = poll::start(&channels, Arc::new(runtime.clone()))?;
    let stop = async {
        stop.await;
        drop(polling);
        // The agent may still have to commit, so its calls end before the listener does.
        background.stop(std::time::Duration::from_secs(25)).await;
    };
    listen::serve(listener, router, stop).await;
    // What is not delivered by then stays in the store for the next start.
    let _ = tokio::time::timeout(listen::GRACE, runtime.stop()).await;
    Ok(())
}

fn base_url(url: &str) -> Result<String> {
    let is_web = |url: reqwest::Url| matches!(url.scheme(), "http" | "https") && url.query().is_none();
    ensure!(url.parse().is_ok_and(is_web), "expected a URL without a query, such as https://lull.example");
    Ok(url.trim().trim_end_matches('/').to_owned())
}

/// A setting, which may have been read in from a file with its byte-order mark and line end.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim_start_matches('\u{feff}').trim().to_owned()).filter(|value| !value.is_empty())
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

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { drop(interrupt.recv().await) })
}
