//! Those who talk to lull: gateways, an agent, a provider, subscribers, and a stand-in for its own relay.

mod agent;
pub mod client;
pub mod provider;
pub mod relay;
pub mod subscriber;
