//! The rules of a conversation, by example: a file for each concern.
#![expect(clippy::unwrap_used, reason = "a test's helpers may fail as the test itself would")]

mod alias;
mod buffer;
mod business;
mod chat;
mod claim;
mod clock;
mod consent;
mod fail;
mod handoff;
mod history;
mod lifecycle;
mod loops;
mod parse;
mod receipt;
mod relay;
mod reply;
mod restart;
mod send;
mod session;
mod takeover;
