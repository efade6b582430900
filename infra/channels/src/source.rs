//! Where the providers' settings come from.

use std::error::Error;
use std::sync::Arc;

use async_trait::async_trait;

use crate::Channels;

/// Why the settings could not be had.
type Cause = Box<dyn Error + Send + Sync>;

/// Where the providers' settings come from. They are asked for only when a provider is dealt with.
#[async_trait]
pub trait Providers: Send + Sync + 'static {
    /// The settings, perhaps from a cache.
    async fn channels(&self) -> Result<Arc<Channels>, Cause>;

    /// The settings for a second look, when a request does not pass: they may just have been changed.
    async fn latest(&self) -> Result<Option<Arc<Channels>>, Cause> {
        Ok(None)
    }
}

#[async_trait]
impl Providers for Arc<Channels> {
    async fn channels(&self) -> Result<Arc<Channels>, Cause> {
        Ok(self.clone())
    }
}
