//! lull's adapters for DynamoDB, SQS, Scheduler, EventBridge, Lambda, S3 and Secrets Manager.
//!
//! Give each the one [`lambda_config`], so that they share connections. None builds its SDK client
//! before its first call.

mod attributes;
mod bucket;
mod bus;
#[cfg(test)]
mod canned;
mod client;
mod detail;
mod error;
mod function;
mod history;
mod retiming;
mod secrets;
mod table;
mod wakeups;

pub use aws_config::SdkConfig;
pub use bucket::Bucket;
pub use bus::{EventBridgeOutlet, find_bus};
pub use client::lambda_config;
pub use error::Error;
pub use function::Function;
pub use retiming::{Retime, RetimeQueue};
pub use secrets::Secret;
pub use table::DynamoStore;
pub use wakeups::{SqsWakeups, WakeupRoute};
