//! What the engine offers.

use async_trait::async_trait;
use lull_core::host::Leave;
use lull_core::{
    Answer, ConversationId, HistoryLine, Output, Policy, Request, Said, Status, Timestamp, Unattended, View,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Error;

/// What a router or a relay talks to: an [`Engine`](crate::Engine) or a [`Runtime`](crate::Runtime).
#[async_trait]
pub trait Conversations: Send + Sync + 'static {
    /// Applies an input. Once this succeeds, the input survives any crash.
    async fn apply(&self, request: Request) -> Result<Applied, Error>;

    /// The same, where only the status matters.
    async fn submit(&self, request: Request) -> Result<Status, Error> {
        Ok(self.apply(request).await?.answer.status)
    }

    /// Shows a conversation. One that lull has never heard of is idle.
    async fn inspect(&self, id: &ConversationId) -> Result<Inspection, Error>;

    /// All of a conversation's history, oldest first.
    async fn history(&self, id: &ConversationId) -> Result<Vec<HistoryLine>, Error>;

    /// What was said in an output's session, without its own messages. Its quotes get their texts.
    async fn brief(&self, output: &mut Output, max_lines: usize) -> Result<Vec<Said>, Error>;

    /// Up to `limit` of those who wait for a human, oldest first, after a page's [`next`](WaitingPage::next).
    async fn waiting(
        &self,
        after: Option<(Timestamp, ConversationId)>,
        limit: usize,
    ) -> Result<WaitingPage, Error>;

    /// Succeeds if an input could be stored now.
    async fn probe(&self) -> Result<(), Error>;
}

/// An input that is stored.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Applied {
    /// What became of it.
    pub answer: Answer,
    /// The conversation's policy, overrides included.
    pub policy: Policy,
    /// A turn waits or is live.
    pub owes_answer: bool,
    /// What the logs call the conversation.
    pub log_reference: String,
    /// The call that the relay should make now.
    #[doc(hidden)]
    pub leave: Option<Leave>,
}

/// A conversation's [`View`], and how to find it in the logs.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Conversation", description = "A conversation as an operator sees it.")]
#[non_exhaustive]
pub struct Inspection {
    /// The conversation.
    #[serde(flatten)]
    pub view: View,
    /// What the logs call it, in place of its id.
    pub log_reference: String,
}

/// A person who waits for a human.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Waiting {
    /// Their conversation.
    pub conversation_id: ConversationId,
    /// Why, and since when.
    #[serde(flatten)]
    pub unattended: Unattended,
}

/// Some of those who wait.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WaitingPage {
    /// Oldest first. There may be more even if this is short.
    pub conversations: Vec<Waiting>,
    /// Where to go on from, unless that is all.
    pub next: Option<(Timestamp, ConversationId)>,
}
