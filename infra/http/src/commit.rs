//! Agents' tokens, which are good for answering one output and for nothing else.

use async_trait::async_trait;
use axum::http::HeaderMap;
use lull_core::Request;
use lull_runtime::{Cause, CommitKey};

use crate::gate::bearer;
use crate::{Access, ApiError, Gate, Tokens};

/// A gate that takes the tokens made with this key, beside those of another gate.
pub struct WithCommitKey<G>(pub G, pub CommitKey);

#[async_trait]
impl<G: Gate> Gate for WithCommitKey<G> {
    async fn access(&self, token: &str) -> Result<Option<Access>, Cause> {
        self.0.access(token).await
    }

    async fn commit_key(&self) -> Result<Option<CommitKey>, Cause> {
        Ok(Some(self.1.clone()))
    }
}

/// A bearer token that has the form of an agent's, and is yet to be judged.
pub(crate) struct CommitToken<'a>(&'a str);

impl<'a> CommitToken<'a> {
    pub fn presented(headers: &'a HeaderMap) -> Option<Self> {
        bearer(headers).filter(|token| token.starts_with(CommitKey::PREFIX)).map(Self)
    }

    /// Lets a request through if it is about the very output that the token was made for.
    pub async fn authorize(self, gate: &dyn Gate, request: &Request) -> Result<(), ApiError> {
        match (gate.commit_key().await.map_err(ApiError::secrets)?, request.input.subject()) {
            (Some(key), Some(output))
                if Tokens::matches(self.0, &key.token(&request.conversation, output)) =>
            {
                Ok(())
            }
            _ => Err(ApiError::unauthorized()),
        }
    }
}
