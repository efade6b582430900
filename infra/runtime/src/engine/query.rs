//! Reading without changing anything.

use futures_util::{StreamExt, TryStreamExt, stream};
use lull_core::host::{Stored, Transcript};
use lull_core::{ConversationId, Policy, State, Timestamp};

use super::Engine;
use crate::{Error, Waiting, WaitingPage};

/// The pages of history in the first read, which is enough for most sessions, and at most in any.
const PAGES: (usize, usize) = (16, 512);
/// Records of one list that are read at once.
const READS: usize = 16;

impl Engine {
    /// The conversation that an id names, or is an alias of, and its policy.
    pub(super) async fn find(&self, id: &ConversationId) -> Result<(State, Policy), Error> {
        let mut state = self.load(id).await?.record.state;
        if let Some(home) = state.home(self.clock.now()) {
            state = self.load(home).await?.record.state;
        }
        let policy = self.policy(state.id()).await?;
        Ok((state, policy))
    }

    /// Reads a history from its end, until it has all or `enough`.
    pub(super) async fn read_history(
        &self,
        id: &ConversationId,
        enough: impl Fn(&Transcript) -> bool,
    ) -> Result<Transcript, Error> {
        let (state, policy) = self.find(id).await?;
        let (mut transcript, mut limit) = (state.transcript(self.clock.now(), &policy), PAGES.0);
        while let Some(shelf) = transcript.shelf().filter(|_| !enough(&transcript)).cloned() {
            let pages = self.store.pages(&shelf.id, shelf.below, limit).await.map_err(Error::Store)?;
            for page in &pages {
                let read = transcript.read_page(page.number, &page.body);
                read.map_err(|error| Error::Unreadable { what: "page of history", source: error.into() })?;
            }
            if pages.len() < limit || pages.last().is_some_and(|page| page.number <= shelf.from) {
                transcript.close_shelf();
            }
            limit = (4 * limit).min(PAGES.1);
        }
        Ok(transcript)
    }

    pub(super) async fn list_waiting(
        &self,
        after: Option<(Timestamp, ConversationId)>,
        limit: usize,
    ) -> Result<WaitingPage, Error> {
        let mut listed = self.store.waiting(after.as_ref(), limit + 1).await.map_err(Error::Store)?;
        let has_more = listed.len() > limit;
        listed.truncate(limit);
        let next = listed.last().filter(|_| has_more).cloned();
        let found = stream::iter(listed).map(|(_, id)| self.still_waiting(id)).buffered(READS);
        let found: Vec<_> = found.try_collect().await?;
        Ok(WaitingPage { conversations: found.into_iter().flatten().collect(), next })
    }

    /// An index may lag, and a record may outstay its retention.
    async fn still_waiting(&self, id: ConversationId) -> Result<Option<Waiting>, Error> {
        let view = self.load(&id).await?.record.state.view(self.clock.now(), &self.policy(&id).await?);
        Ok(view.unattended.map(|unattended| Waiting { conversation_id: id, unattended }))
    }
}
