//! Messaging providers for lull: their webhooks in, their send APIs out.
//!
//! Each provider is a [`Channel`]. This crate does no I/O: it turns a webhook into inputs, and a part of
//! a reply into a [`Call`] for someone else to make. So what receives webhooks links no HTTP client.

mod address;
mod call;
mod config;
mod draft;
mod inbox;
pub mod markup;
mod media;
mod outbound;
mod parts;
mod payload;
mod poll;
mod providers;
mod route;
mod source;
mod webhook;

use lull_core::ConversationId;

pub use call::{Call, Objection};
pub use config::{BadConfig, Channels, PROVIDERS};
pub use inbox::{Answer, Inbox};
pub use media::{
    Download, File, Files, Get, Hosts, MediaLinks, MediaSecret, Step, Ticket, Unavailable, served_as,
};
pub use outbound::Outbound;
pub use parts::{Bubble, Buttons, Layout, Message, Unsendable, messages};
pub use poll::{Polled, Rebuff, Update};
pub use route::{Ephemeral, Prompt, Route};
pub use source::Providers;
pub use webhook::Webhook;

/// One provider, with its secrets.
pub trait Channel: Inbound + Outbound + Files + Send + Sync {
    /// Whether the provider sent exactly these bytes, and recently enough.
    fn verify(&self, webhook: &Webhook<'_>) -> bool;

    /// The answer to a GET with this query string, if it is the provider's handshake and is authentic.
    fn handshake(&self, _query: &str) -> Option<String> {
        None
    }

    /// The way to ask for its updates, if it is set to be asked.
    fn polled(&self) -> Option<&dyn Polled> {
        None
    }

    /// The conversation that an id means, as its webhooks would name it, and the route there. There is
    /// none if the id is not of this provider's form.
    fn locate(&self, id: &ConversationId) -> Option<(ConversationId, Route)>;

    /// The route to someone who has never written, from the conversation's id alone.
    fn address(&self, id: &ConversationId) -> Option<Route> {
        self.locate(id).map(|(_, route)| route)
    }

    /// Mends an id as people type it, such as one with a phone number that has spaces or lacks its plus.
    fn canonical(&self, id: &ConversationId) -> Option<ConversationId> {
        self.locate(id).map(|(id, _)| id)
    }
}

/// The half of a [`Channel`] that reads.
pub trait Inbound {
    /// Reads the body of a verified webhook. It cannot fail, since a provider would only send it again.
    fn read(&self, body: &[u8]) -> Inbox;
}
