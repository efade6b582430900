//! lull's HTTP router, served by Lambda and by `lull serve` alike.

mod addressed;
mod api;
mod commit;
pub mod contracts;
mod error;
mod gate;
mod health;
mod queries;
mod webhooks;

pub use addressed::Addressed;
pub use api::{BODY_BYTES, router};
pub use commit::WithCommitKey;
pub use error::ApiError;
pub use gate::{Access, Gate, Tokens, authorize};
pub use health::{Troubles, health, health_with};
pub use lull_channels::Providers;
pub use lull_runtime::CommitKey;
pub use webhooks::{WEBHOOK_BYTES, take_in, webhooks, webhooks_with_media};
