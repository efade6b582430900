//! Listening in on the pages' conversations. Everything passes through unchanged.

use std::sync::Arc;

use lull_core::{ConversationId, Fail, HistoryLine, Input, Output, Request, Said, Status, Timestamp};
use lull_runtime::{Applied, Cause, Conversations, Error, Inspection, Outlet, WaitingPage, async_trait};

use super::feed::{Event, Feed, is_playground};

pub struct Tap<T> {
    inner: T,
    feed: Arc<Feed>,
}

impl<T> Tap<T> {
    pub(super) fn new(inner: T, feed: Arc<Feed>) -> Self {
        Self { inner, feed }
    }

    fn note(&self, Request { conversation, input }: Request, status: Status) {
        let event = match (input.reply(), &input, status) {
            (Some(reply), _, Status::Accepted | Status::Stale) => {
                let parts = reply.messages.iter().map(|part| part.text.clone()).collect();
                Event::Reply { event_id: reply.event_id.clone(), parts, status }
            }
            (_, Input::Fail(Fail { event_id, error }), Status::Accepted) => {
                Event::Fail { event_id: event_id.clone(), error: error.clone() }
            }
            (_, Input::Forget, _) => return self.feed.forget(&conversation),
            _ => return,
        };
        self.feed.record(conversation, event);
    }
}

#[async_trait]
impl<O: Outlet> Outlet for Tap<O> {
    async fn publish(&self, outputs: &[Output]) -> Result<(), Cause> {
        // First, so that a page does not wait for whoever reads stdout.
        for output in outputs.iter().filter(|output| is_playground(&output.conversation_id)) {
            self.feed.record(output.conversation_id.clone(), Event::Output(Box::new(output.clone())));
        }
        self.inner.publish(outputs).await
    }
}

#[async_trait]
impl<C: Conversations> Conversations for Tap<C> {
    async fn apply(&self, request: Request) -> Result<Applied, Error> {
        let copy = is_playground(&request.conversation).then(|| request.clone());
        let applied = self.inner.apply(request).await?;
        if let Some(request) = copy {
            self.note(request, applied.answer.status);
        }
        Ok(applied)
    }

    async fn inspect(&self, id: &ConversationId) -> Result<Inspection, Error> {
        self.inner.inspect(id).await
    }

    async fn history(&self, id: &ConversationId) -> Result<Vec<HistoryLine>, Error> {
        self.inner.history(id).await
    }

    async fn brief(&self, output: &mut Output, max_lines: usize) -> Result<Vec<Said>, Error> {
        self.inner.brief(output, max_lines).await
    }

    async fn waiting(
        &self,
        after: Option<(Timestamp, ConversationId)>,
        limit: usize,
    ) -> Result<WaitingPage, Error> {
        self.inner.waiting(after, limit).await
    }

    async fn probe(&self) -> Result<(), Error> {
        self.inner.probe().await
    }
}
