//! Whom lull calls: `--agent` and `--events-url`.

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use lull_core::host::Duties;
use lull_relay::{Agent, AgentUrl, Background, Signer, Webhook};
use lull_runtime::CommitKey;

use super::budget::{Budget, raise_file_limit};
use super::log::Log;
use super::outputs::events::{self, Events};
use super::{random_hex, variable};

#[derive(clap::Args)]
#[group(id = "relay")]
pub struct Args {
    /// Post each turn to this agent, and take its answer as the reply. Requests are signed with
    /// LULL_AGENT_SECRET, or else with a secret that is generated and shown
    #[arg(long, value_name = "URL")]
    agent: Option<String>,
    /// Calls of the agent at once [default: what the limit on open files allows, up to 1024]
    #[arg(long, value_name = "COUNT", requires = "agent")]
    agent_calls: Option<NonZeroUsize>,
    /// Post every output here, signed like the agent's requests, and again until it is taken
    #[arg(long, value_name = "URL")]
    events_url: Option<String>,
    /// Let --agent and --events-url be plain http:// beyond this machine. Only for a private network
    #[arg(long)]
    allow_http_agent: bool,
    /// When a part that no provider delivers counts as sent [default: printed if there is an agent
    /// and stdout is a terminal, without --events-url; or else confirmed]
    #[arg(long, value_name = "WHEN")]
    sends: Option<Sends>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Sends {
    /// Once it is on stdout
    Printed,
    /// Once you post /v1/delivered, or after the policy's deliveryTimeoutMs
    Confirmed,
}

/// The far ends, checked and ready to be called.
pub struct Callees {
    agent: Option<(Webhook, Signer)>,
    pub events: Option<Arc<Events>>,
}

impl Callees {
    pub fn agent(self, api_url: &str, key: CommitKey) -> Option<Agent> {
        self.agent.map(|(webhook, signer)| Agent::new(webhook.signed_by(signer), api_url, key))
    }
}

impl Args {
    pub fn has_agent(&self) -> bool {
        self.agent.is_some()
    }

    pub fn duties(&self, has_providers: bool, log: &Log) -> Duties {
        Duties {
            agent: self.has_agent(),
            providers: has_providers,
            published: self.sends(log) == Sends::Printed,
        }
    }

    /// Leaves room for one account with each provider.
    pub fn budget(&self, providers: usize) -> Result<Budget> {
        let events = if self.events_url.is_some() { events::CONNECTIONS } else { 0 };
        let agent_calls = if self.has_agent() { self.agent_calls.map(NonZeroUsize::get) } else { Some(0) };
        Budget::new(raise_file_limit(), Background::provider_calls(providers) + events, agent_calls)
    }

    pub fn callees(&self, log: &Log) -> Result<Callees> {
        let webhook = |option, url: &Option<String>| {
            let webhook = url.as_ref().map(|url| self.webhook(url));
            webhook.transpose().with_context(|| format!("bad {option}"))
        };
        let (agent, events) = (webhook("--agent", &self.agent)?, webhook("--events-url", &self.events_url)?);
        let signer = (agent.is_some() || events.is_some()).then(|| signer(log)).transpose()?;
        let events = events.zip(signer.clone()).map(|(webhook, signer)| Events::new(webhook, signer));
        Ok(Callees { agent: agent.zip(signer), events })
    }

    fn webhook(&self, url: &str) -> Result<Webhook> {
        let url = match (url.parse(), AgentUrl::on_private_network(url)) {
            (Ok(url), _) => url,
            (_, Ok(url)) if self.allow_http_agent => url,
            (Err(error), Ok(_)) => {
                return Err(anyhow!("{error}; on a private network, add --allow-http-agent"));
            }
            (Err(error), Err(_)) => return Err(error.into()),
        };
        Ok(Webhook::new(url)?)
    }

    fn sends(&self, log: &Log) -> Sends {
        match (self.sends, &self.agent) {
            (Some(sends), _) => sends,
            (None, None) => Sends::Confirmed,
            // No program reads a terminal, so none is going to confirm.
            (None, Some(_)) if io::stdout().is_terminal() && self.events_url.is_none() => Sends::Printed,
            (None, Some(_)) => {
                log.tell(
                    "A part that no provider delivers waits for POST /v1/delivered. \
                     To just watch, add --sends printed.",
                );
                Sends::Confirmed
            }
        }
    }
}

fn signer(log: &Log) -> Result<Signer> {
    let secret = match variable("LULL_AGENT_SECRET") {
        Some(secret) => secret,
        None => {
            // Hex digits are base64 digits too.
            let secret = format!("whsec_{}{}", random_hex()?, random_hex()?);
            log.tell(&format!("The agent's secret, for this run: LULL_AGENT_SECRET={secret}"));
            secret
        }
    };
    secret.parse().context("bad LULL_AGENT_SECRET")
}
