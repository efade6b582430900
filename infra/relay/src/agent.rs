//! One call of the agent: what it is sent, and how it can fail.

use std::sync::Arc;

use lull_core::{EventId, Output, Reply, Said};
use lull_runtime::{Cause, CommitKey, async_trait, chain};
use serde::Serialize;

use crate::answer::{self, Answer, Nonsense};

/// A way to reach an agent, such as a [`Webhook`](crate::Webhook).
#[async_trait]
pub trait Transport: Send + Sync + 'static {
    /// Hands over the JSON request for the output `id`, and returns the JSON answer.
    ///
    /// Do not retry inside: the agent may have committed. An error is logged, so it must hold no text.
    async fn call(&self, id: &EventId, request: Vec<u8>) -> Result<Vec<u8>, Cause>;
}

#[async_trait]
impl Transport for Arc<dyn Transport> {
    async fn call(&self, id: &EventId, request: Vec<u8>) -> Result<Vec<u8>, Cause> {
        (**self).call(id, request).await
    }
}

/// A [`Transport`]'s error when the agent asks for fewer calls.
#[derive(Debug, thiserror::Error)]
#[error("it answered 429 Too Many Requests")]
pub(crate) struct Busy;

/// A function from turn to answer.
#[derive(Clone)]
pub struct Agent {
    transport: Arc<dyn Transport>,
    api_url: String,
    commit_key: CommitKey,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AgentRequest<'a> {
    #[serde(flatten)]
    output: &'a Output,
    #[serde(skip_serializing_if = "Option::is_none")]
    history: Option<&'a [Said]>,
    api_url: &'a str,
    commit: Grant,
}

#[derive(Serialize)]
struct Grant {
    url: String,
    token: String,
}

/// Why a call gave no reply.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("the history could not be read")]
    History(#[source] lull_runtime::Error),
    #[error("the call to the agent failed")]
    Call(#[source] Cause),
    #[error("the agent took longer than reply.timeoutMs")]
    Timeout,
    #[error("the agent's answer cannot be used")]
    Nonsense(#[from] Nonsense),
}

impl Fault {
    pub fn is_throttle(&self) -> bool {
        matches!(self, Self::Call(cause) if cause.is::<Busy>())
    }

    /// With the details that may quote the answer, which are for the conversation and not for the log.
    pub fn in_full(&self) -> String {
        match self {
            Self::Nonsense(Nonsense::Field(_, refusal)) => format!("{self}: {refusal}"),
            _ => chain(self),
        }
    }
}

impl Agent {
    /// The agent behind `transport`. It calls back to the API under `api_url`, whose gate has `commit_key`.
    pub fn new(transport: impl Transport, api_url: &str, commit_key: CommitKey) -> Self {
        Self { transport: Arc::new(transport), api_url: api_url.trim_end_matches('/').to_owned(), commit_key }
    }

    /// Makes one call, for a caller that keeps the conversation itself. `None` means that the agent will
    /// reply later. An error may quote the answer, so it is not for a log.
    pub async fn reply_to(&self, output: &Output, history: Option<&[Said]>) -> Result<Option<Reply>, Cause> {
        match self.ask(output, history).await.map_err(|fault| fault.in_full())? {
            Answer::Reply(reply) => Ok(Some(reply)),
            Answer::Pending => Ok(None),
        }
    }

    pub(crate) async fn ask(&self, output: &Output, history: Option<&[Said]>) -> Result<Answer, Fault> {
        let token = self.commit_key.token(&output.conversation_id, &output.id);
        let commit = Grant { url: format!("{}/v1/commit", self.api_url), token };
        let request = AgentRequest { output, history, api_url: &self.api_url, commit };
        let call = async { self.transport.call(&output.id, serde_json::to_vec(&request)?).await };
        Ok(answer::read(&output.id, &call.await.map_err(Fault::Call)?)?)
    }
}
