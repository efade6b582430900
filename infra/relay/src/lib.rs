//! Calls an agent with lull's turns and delivers its replies.
//!
//! A [`Relay`] acts on one output at a time. On AWS the bus hands it each one; in a process of your own,
//! [`Background`] does.

mod agent;
mod answer;
mod background;
mod client;
mod consult;
mod lane;
mod pace;
mod relay;
mod send;
mod sender;
mod signer;
mod typing;
mod webhook;

pub use agent::{Agent, Transport};
pub use answer::ANSWER_BYTES;
pub use background::Background;
pub use client::client as http_client;
pub use relay::Relay;
pub use signer::{BadSecret, Signer};
pub use webhook::{AgentUrl, BadUrl, Webhook};
