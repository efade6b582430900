//! lull's engine, the ports that it runs over, and a [`Runtime`] to embed in your own service.
//!
//! ```
//! use lull_runtime::core::{Incoming, Policy};
//! use lull_runtime::{MemoryStore, Runtime};
//!
//! # #[tokio::main(flavor = "current_thread", start_paused = true)]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let (answered, mut answers) = tokio::sync::mpsc::unbounded_channel();
//! let runtime = Runtime::builder(MemoryStore::default(), Policy::default())
//! #   .clock(lull_runtime::TokioClock::starting_at(lull_runtime::core::Timestamp(0)))
//!     .on_turn(move |_, turn| {
//!         let answered = answered.clone();
//!         async move { Ok(answered.send(turn.messages.text())?) } // Call your agent here.
//!     })
//!     .start();
//!
//! // In your webhook handler:
//! runtime.ingest("+15550100", Incoming::new("m1", "hi")).await?;
//! runtime.ingest("+15550100", Incoming::new("m2", "about the flat")).await?;
//!
//! assert_eq!(answers.recv().await.as_deref(), Some("hi\n---\nabout the flat"));
//! runtime.stop().await;
//! # Ok(())
//! # }
//! ```
//!
//! The [`Engine`] loads a conversation, reduces, commits and publishes. It is woken in one of two ways:
//! by a queue of [`Wakeups`], as on AWS, or by a [`Runtime`] that watches a store's [`DueIndex`].

mod clock;
pub mod conformance;
mod conversations;
mod engine;
mod error;
mod memory;
mod ports;
mod record;
mod runtime;
mod store;
mod token;
mod wakeup;

pub use async_trait::async_trait;
pub use clock::{Clock, SystemClock, TokioClock};
pub use conversations::{Applied, Conversations, Inspection, Waiting, WaitingPage};
pub use engine::Engine;
pub use error::{Cause, Error, Rejected, chain};
pub use lull_core as core;
pub use memory::MemoryStore;
pub use ports::{Meter, Metric, Outlet, Wakeups};
pub use record::RECORD_BYTES;
pub use runtime::{Builder, Delivery, Runtime};
pub use store::{DueIndex, Item, Page, Saved, Stamp, Store, Timers};
pub use token::CommitKey;
pub use wakeup::Wakeup;
