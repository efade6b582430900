//! Serves the files that people send, at lull's links, which need no credential.
//!
//! [`lull_channels::MediaLinks`] makes the links as webhooks are read. Nothing is fetched until one is
//! opened, so no file can hold up a turn.

mod error;
mod fetch;
mod file;
mod hosts;
mod route;

pub use error::Error;
pub use file::{Chunks, Direct, FILE_BYTES, File, Handover};
pub use route::router;
