//! The agent that the stack's parameters name.

use std::sync::Arc;

use lull_aws::{Function, SdkConfig, Secret};
use lull_core::EventId;
use lull_functions::setting;
use lull_relay::{Agent, Transport, Webhook};
use lull_runtime::{Cause, CommitKey, async_trait};

pub struct StackAgent {
    transport: Arc<dyn Transport>,
    api_url: String,
    commit_key: Secret,
}

impl StackAgent {
    /// `None` if there is no agent for the relay to call.
    pub fn from_settings(aws: &SdkConfig) -> anyhow::Result<Option<Self>> {
        let transport: Arc<dyn Transport> = if let Ok(url) = setting("LULL_AGENT_URL") {
            let secret = Secret::new(aws, setting("LULL_SIGNING_SECRET")?);
            Arc::new(AtUrl { webhook: Webhook::new(url.parse()?)?, secret })
        } else if let Ok(arn) = setting("LULL_AGENT_FUNCTION") {
            Arc::new(InLambda(Function::new(aws, arn)))
        } else {
            return Ok(None);
        };
        let commit_key = Secret::new(aws, setting("LULL_COMMIT_SECRET")?);
        Ok(Some(Self { transport, api_url: setting("LULL_API_URL")?, commit_key }))
    }

    /// The agent, under the commit key as it is now.
    pub async fn current(&self) -> Result<Agent, Cause> {
        let commit_key = CommitKey::new(&*self.commit_key.value().await?);
        Ok(Agent::new(self.transport.clone(), &self.api_url, commit_key))
    }
}

struct AtUrl {
    webhook: Webhook,
    secret: Secret,
}

#[async_trait]
impl Transport for AtUrl {
    async fn call(&self, id: &EventId, request: Vec<u8>) -> Result<Vec<u8>, Cause> {
        self.webhook.post(&self.secret.value().await?.parse()?, id, request).await
    }
}

/// IAM says who is calling, so nothing is signed.
struct InLambda(Function);

#[async_trait]
impl Transport for InLambda {
    async fn call(&self, _: &EventId, request: Vec<u8>) -> Result<Vec<u8>, Cause> {
        Ok(self.0.invoke(request).await?)
    }
}
