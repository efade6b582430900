//! Handing outputs to the user's closures.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use lull_core::Output;

use super::Runtime;
use crate::{Cause, Error, Outlet};

/// Gives the work to do for an output, if it is of the type that the handler wants.
pub(super) type Handler =
    Box<dyn Fn(&Runtime, &Output) -> Option<BoxFuture<'static, Result<(), Cause>>> + Send + Sync>;
pub(super) type ErrorHandler = Arc<dyn Fn(Error) + Send + Sync>;

pub(super) struct Handlers {
    pub runtime: Runtime,
    pub outlet: Option<Arc<dyn Outlet>>,
    pub handlers: Vec<Handler>,
    pub on_error: ErrorHandler,
}

#[async_trait]
impl Outlet for Handlers {
    async fn publish(&self, outputs: &[Output]) -> Result<(), Cause> {
        if let Some(outlet) = &self.outlet {
            outlet.publish(outputs).await?;
        }
        for output in outputs {
            for handler in &self.handlers {
                let run = async {
                    let Some(work) = handler(&self.runtime, output) else { return Ok(()) };
                    work.await
                };
                let result = AssertUnwindSafe(run).catch_unwind().await;
                if let Err(cause) = result.unwrap_or_else(|_| Err("it panicked".into())) {
                    (self.on_error)(Error::Handler(cause));
                }
            }
        }
        Ok(())
    }
}
