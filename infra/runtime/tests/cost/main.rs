//! What a conversation is billed for on AWS: calls to the ports, and the size of each write.
//!
//! These are exact. If a change moves one, `tests/bench` says what that does to the bill.

mod bursts;
mod chat;
mod relay;
