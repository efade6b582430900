//! Tokens that are good for answering one output, and for nothing else.

use hmac::{Hmac, KeyInit, Mac};
use lull_core::{ConversationId, EventId};
use sha2::Sha256;

/// Makes agents' tokens for a relay, and checks them for the router. The agent must not know it.
///
/// A token needs no expiry: once its output is answered or superseded, all it can get is `stale`.
#[derive(Clone)]
pub struct CommitKey(Hmac<Sha256>);

impl CommitKey {
    /// What every token starts with.
    pub const PREFIX: &str = "lull-commit.";

    /// The key for this random secret.
    pub fn new(secret: impl AsRef<[u8]>) -> Self {
        Self(Hmac::new_from_slice(secret.as_ref()).expect("HMAC takes a key of any length"))
    }

    /// The bearer token that allows `commit`, `say`, `reply` and `fail` of this output.
    pub fn token(&self, conversation: &ConversationId, output: &EventId) -> String {
        let conversation = conversation.as_str();
        let subject = format!("{}:{conversation}{output}", conversation.len());
        format!(
            "{}{}",
            Self::PREFIX,
            hex::encode(self.0.clone().chain_update(subject).finalize().into_bytes())
        )
    }
}
