//! Conversations as people name them: by a provider's id, typed by hand, of someone who may never have written.

use std::sync::Arc;

use async_trait::async_trait;
use lull_channels::{PROVIDERS, Providers, Route};
use lull_core::{ConversationId, HistoryLine, Input, Output, Request, Said, Timestamp};
use lull_runtime::{Applied, Conversations, Error, Inspection, WaitingPage};

/// Mends the ids of the providers that are set up, and gives a `send` the route that its id names.
///
/// A user's own gateway may have ids that look like a provider's. Its conversations stay where they are,
/// and stay its own to deliver.
pub struct Addressed {
    conversations: Arc<dyn Conversations>,
    providers: Arc<dyn Providers>,
}

impl Addressed {
    /// For [`router`](crate::router). Webhooks need none of it.
    pub fn new(conversations: Arc<dyn Conversations>, providers: Arc<dyn Providers>) -> Self {
        Self { conversations, providers }
    }

    /// What the provider makes of an id, if it is that of a provider which is set up.
    async fn locate(&self, id: &ConversationId) -> Result<Option<(ConversationId, Route)>, Error> {
        let provider = id.as_str().split_once(':').map(|(provider, _)| provider);
        let Some(provider) = provider.filter(|provider| PROVIDERS.contains(provider)) else {
            return Ok(None);
        };
        let channels = self.providers.channels().await.map_err(Error::Providers)?;
        Ok(channels.get(provider).and_then(|channel| channel.locate(id)))
    }

    /// The conversation that an id means, with its route if it is a provider's.
    async fn resolve(&self, id: &ConversationId) -> Result<(ConversationId, Option<Route>), Error> {
        match self.locate(id).await? {
            Some((meant, route)) if meant == *id || !self.holds(id).await? => Ok((meant, Some(route))),
            _ => Ok((id.clone(), None)),
        }
    }

    async fn mend(&self, id: &ConversationId) -> Result<ConversationId, Error> {
        match self.resolve(id).await {
            // Whatever the settings say, this id would stand.
            Err(Error::Providers(_)) if self.holds(id).await? => Ok(id.clone()),
            resolved => resolved.map(|(id, _)| id),
        }
    }

    async fn holds(&self, id: &ConversationId) -> Result<bool, Error> {
        Ok(self.conversations.inspect(id).await?.view.known)
    }
}

#[async_trait]
impl Conversations for Addressed {
    async fn apply(&self, request: Request) -> Result<Applied, Error> {
        let Request { conversation: id, mut input } = request;
        let conversation = match &mut input {
            // Only a gateway reports these, and it must find its turns under the id that it gave.
            Input::Message(_) | Input::Edit(_) | Input::Delete(_) | Input::Typing => id,
            Input::Send(outgoing) => {
                let (id, route) = self.resolve(&id).await?;
                // Someone who has written has a route already, or else came through a gateway.
                if let Some(route) = route
                    && self.conversations.inspect(&id).await?.view.session.is_none()
                {
                    outgoing.route = route.to_json();
                }
                id
            }
            _ => self.mend(&id).await?,
        };
        self.conversations.apply(Request { conversation, input }).await
    }

    async fn inspect(&self, id: &ConversationId) -> Result<Inspection, Error> {
        self.conversations.inspect(&self.mend(id).await?).await
    }

    async fn history(&self, id: &ConversationId) -> Result<Vec<HistoryLine>, Error> {
        self.conversations.history(&self.mend(id).await?).await
    }

    async fn brief(&self, output: &mut Output, max_lines: usize) -> Result<Vec<Said>, Error> {
        self.conversations.brief(output, max_lines).await
    }

    async fn waiting(
        &self,
        after: Option<(Timestamp, ConversationId)>,
        limit: usize,
    ) -> Result<WaitingPage, Error> {
        self.conversations.waiting(after, limit).await
    }

    async fn probe(&self) -> Result<(), Error> {
        self.conversations.probe().await
    }
}
