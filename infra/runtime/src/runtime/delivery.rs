//! What a handler is given beside its output.

use std::sync::Arc;

use lull_core::{
    Claim, Commit, Content, ConversationId, Delivered, EventId, Fail, Input, Json, Output, Reply, Request,
    Said, Say, Status, Timestamp,
};

use super::Runtime;
use crate::{Conversations, Error};

/// Which output a handler has been given, and the means to answer it.
#[derive(Clone)]
#[non_exhaustive]
pub struct Delivery {
    /// The same in every copy of the output.
    pub id: EventId,
    /// The conversation that it comes from.
    pub conversation: ConversationId,
    /// Rises within the conversation.
    pub sequence: u64,
    /// When it was decided.
    pub at: Timestamp,
    /// Where an answer goes, if the conversation came through a provider.
    pub route: Option<Json>,
    /// For any other input.
    pub runtime: Runtime,
    output: Arc<Output>,
}

impl Delivery {
    pub(super) fn new(runtime: &Runtime, output: &Output) -> Self {
        let Output { id, conversation_id: conversation, sequence, at, route, .. } = output.clone();
        Self {
            id,
            conversation,
            sequence,
            at,
            route,
            runtime: runtime.clone(),
            output: Arc::new(output.clone()),
        }
    }

    /// Asks to be the one that acts on the output. Keep `claimant` the same across retries.
    pub async fn claim(&self, claimant: impl Into<String>) -> Result<Status, Error> {
        self.submit(Input::Claim(Claim { event_id: self.id.clone(), claimant: claimant.into() })).await
    }

    /// The session's latest lines before this output, with the policy's `history` on.
    pub async fn history(&self, max_lines: usize) -> Result<Vec<Said>, Error> {
        self.runtime.brief(&mut Output::clone(&self.output), max_lines).await
    }

    /// Asks leave for a side effect. If it is [`Status::Granted`], the turn will not be run again.
    pub async fn commit(&self) -> Result<Status, Error> {
        self.submit(Input::Commit(Commit { event_id: self.id.clone() })).await
    }

    /// Says something before the answer. A conversation's outputs wait for its handlers, so the parts
    /// go out early only if the work has been spawned.
    pub async fn say(&self, parts: impl IntoIterator<Item = impl Into<Content>>) -> Result<Status, Error> {
        let messages = parts.into_iter().map(Into::into).collect();
        self.submit(Input::Say(Say { event_id: self.id.clone(), messages })).await
    }

    /// Answers a turn, nudge or expire, with the policy's `reply` on. Each part comes back as a `send`.
    pub async fn reply(&self, parts: impl IntoIterator<Item = impl Into<Content>>) -> Result<Status, Error> {
        self.submit(Input::Reply(Reply::new(self.id.clone(), parts))).await
    }

    /// Answers, and then calls for a human.
    pub async fn handoff(
        &self,
        parts: impl IntoIterator<Item = impl Into<Content>>,
    ) -> Result<Status, Error> {
        self.submit(Input::Reply(Reply { handoff: true, ..Reply::new(self.id.clone(), parts) })).await
    }

    /// Says that there will be no answer, so that the next offer comes sooner.
    pub async fn fail(&self, error: impl Into<String>) -> Result<Status, Error> {
        self.submit(Input::Fail(Fail { event_id: self.id.clone(), error: error.into() })).await
    }

    /// Settles a `send`: it went out, or with an `error`, it never will.
    pub async fn delivered(&self, error: Option<String>) -> Result<Status, Error> {
        self.submit(Input::Delivered(Delivered { event_id: self.id.clone(), error })).await
    }

    async fn submit(&self, input: Input) -> Result<Status, Error> {
        self.runtime.submit(Request { conversation: self.conversation.clone(), input }).await
    }
}
