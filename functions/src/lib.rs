//! What lull's Lambda functions share: the engine as the template wires it, and the log.

pub mod gateway;
pub mod log;
mod providers;

use std::sync::Arc;

use anyhow::Context;
use lull_aws::{DynamoStore, EventBridgeOutlet, SdkConfig, SqsWakeups, WakeupRoute};
use lull_core::host::Duties;
use lull_core::{Output, Policy};
use lull_runtime::{Engine, SystemClock};
use serde::Deserialize;

pub use crate::providers::providers;

/// The SDK allocates so much for each call that glibc's allocator shows in a warm request.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// An event from the bus.
#[derive(Deserialize)]
pub struct BusEvent {
    /// What lull published.
    pub detail: Output,
}

/// A variable that the template sets.
pub fn setting(name: &str) -> anyhow::Result<String> {
    std::env::var(name).with_context(|| format!("{name} must be set"))
}

/// The engine over the stack's table, queue and bus.
pub fn engine(aws: &SdkConfig) -> anyhow::Result<Engine> {
    let policy = Policy::parse(setting("LULL_POLICY")?).context("LULL_POLICY is not valid")?;
    let is = |name, value| setting(name).is_ok_and(|set| set == value);
    let policy = if is("LULL_HAS_AGENT", "true") { policy.with_replies() } else { policy };
    let policy = policy.with_relay(Duties {
        agent: is("LULL_CALLS_AGENT", "true"),
        providers: is("LULL_HAS_CHANNELS", "true"),
        published: is("LULL_SENDS", "published"),
    });
    let route = WakeupRoute {
        queue_url: setting("LULL_QUEUE_URL")?,
        queue_arn: setting("LULL_QUEUE_ARN")?,
        schedule_group: setting("LULL_SCHEDULE_GROUP")?,
        scheduler_role: setting("LULL_SCHEDULER_ROLE")?,
    };
    let store = DynamoStore::new(aws, setting("LULL_TABLE")?).with_history(setting("LULL_HISTORY_TABLE")?);
    let wakeups = SqsWakeups::new(aws, route, Arc::new(SystemClock));
    let outlet = EventBridgeOutlet::new(aws, setting("LULL_BUS")?, setting("LULL_STACK_ID")?);

    Ok(Engine::new(Arc::new(store), Arc::new(wakeups), Arc::new(outlet), policy)
        .with_meter(Arc::new(log::Tally))
        .with_log_salt(setting("LULL_LOG_SALT")?))
}
