//! Messaging providers for lull: their webhooks in, their send APIs out.
//!
//! Each provider is a [`Channel`]. This crate does no I/O: it turns a webhook into inputs, and a part of
//! a reply into a [`Call`] for someone else to make. So what receives webhooks links no HTTP client.

mod call;
mod config;
mod draft;
mod inbox;
pub mod markup;
mod outbound;
mod payload;
mod providers;
mod route;
mod source;
mod split;
mod webhook;

pub use call::{Call, Objection, Outcome};
pub use config::{BadConfig, Channels, PROVIDERS};
pub use inbox::{Answer, Inbox};
pub use outbound::Outbound;
pub use route::{Ephemeral, Prompt, Route};
pub use source::Providers;
pub use split::split;
pub use webhook::Webhook;

/// One provider, with its secrets.
pub trait Channel: Inbound + Outbound + Send + Sync {
    /// Whether the provider sent exactly these bytes, and recently enough.
    fn verify(&self, webhook: &Webhook<'_>) -> bool;

    /// The answer to a GET with this query string, if it is the provider's handshake and is authentic.
    fn handshake(&self, _query: &str) -> Option<String> {
        None
    }
}

/// The half of a [`Channel`] that reads.
pub trait Inbound {
    /// Reads the body of a verified webhook. It cannot fail, since a provider would only send it again.
    fn read(&self, body: &[u8]) -> Inbox;
}
