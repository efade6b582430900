//! `--agent` and `--sends`: how the relay is set up.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use anyhow::{Context, Result};
use lull_core::host::Duties;
use lull_relay::{Agent, AgentUrl, Relay, Signer, Webhook};
use lull_runtime::{CommitKey, Conversations};

use super::{random_hex, variable};

#[derive(clap::Args)]
#[group(id = "relay")]
pub struct Args {
    /// Post each turn to this agent, and take its answer as the reply. Requests are signed with
    /// LULL_AGENT_SECRET, or else with a secret that is generated and shown
    #[arg(long, value_name = "URL")]
    agent: Option<AgentUrl>,
    /// When a part that no provider delivers counts as sent [default: printed if there is an agent
    /// and stdout is a terminal, or else confirmed]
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

impl Args {
    pub fn has_agent(&self) -> bool {
        self.agent.is_some()
    }

    pub fn duties(&self, has_providers: bool) -> Duties {
        Duties {
            agent: self.has_agent(),
            providers: has_providers,
            published: self.sends() == Sends::Printed,
        }
    }

    /// Does all that can fail, and returns what makes the relay once there is a runtime.
    pub fn prepare(
        self,
        api_url: &str,
        key: CommitKey,
    ) -> Result<impl FnOnce(Arc<dyn Conversations>) -> Relay + use<>> {
        let webhook =
            self.agent.map(|url| anyhow::Ok(Webhook::new(url)?.signed_by(signer()?))).transpose()?;
        let agent = webhook.map(|webhook| Agent::new(webhook, api_url, key));
        Ok(move |conversations| Relay::new(conversations).with_agent(agent))
    }

    fn sends(&self) -> Sends {
        match (self.sends, &self.agent) {
            (Some(sends), _) => sends,
            (None, None) => Sends::Confirmed,
            // No program reads a terminal, so none is going to confirm.
            (None, Some(_)) if io::stdout().is_terminal() => Sends::Printed,
            (None, Some(_)) => {
                eprintln!(
                    "A part that no provider delivers waits for POST /v1/delivered. \
                     To just watch, add --sends printed."
                );
                Sends::Confirmed
            }
        }
    }
}

fn signer() -> Result<Signer> {
    let secret = match variable("LULL_AGENT_SECRET") {
        Some(secret) => secret,
        None => {
            // Hex digits are base64 digits too.
            let secret = format!("whsec_{}{}", random_hex()?, random_hex()?);
            eprintln!("The agent's secret, for this run: LULL_AGENT_SECRET={secret}");
            secret
        }
    };
    secret.parse().context("bad LULL_AGENT_SECRET")
}
