//! Providers' settings that live in Secrets Manager.

use std::sync::Arc;

use lull_aws::{SdkConfig, Secret};
use lull_channels::Channels;
use lull_http::Providers;
use lull_runtime::{Cause, async_trait};

use crate::setting;

/// The providers of the stack's `ChannelsSecretArn`, or none. Nothing is read until one is needed.
pub fn providers(aws: &SdkConfig) -> Arc<dyn Providers> {
    match setting("LULL_CHANNELS_SECRET") {
        Ok(id) => Arc::new(InSecret(Secret::new(aws, id))),
        Err(_) => Arc::new(Arc::<Channels>::default()),
    }
}

struct InSecret(Secret);

#[async_trait]
impl Providers for InSecret {
    async fn channels(&self) -> Result<Arc<Channels>, Cause> {
        // A mistake may have been mended since it was cached.
        match parse(&self.0.value().await?) {
            Ok(channels) => Ok(channels),
            Err(_) => parse(&self.0.latest().await?),
        }
    }

    async fn latest(&self) -> Result<Option<Arc<Channels>>, Cause> {
        parse(&self.0.latest().await?).map(Some)
    }
}

fn parse(json: &str) -> Result<Arc<Channels>, Cause> {
    let invalid = |problem: String| format!("the channels secret is not valid: {problem}");
    let channels = Channels::parse(json).map_err(|error| invalid(error.to_string()))?;
    if let Some((provider, _)) = channels.polled().next() {
        let problem =
            format!("{provider}.poll: only lull serve can poll; remove it, and register the webhook");
        return Err(invalid(problem).into());
    }
    Ok(Arc::new(channels))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn polling_is_refused_by_name() {
        let telegram =
            |poll| format!(r#"{{"telegram": {{"secretToken": "s", "botToken": "7:k", "poll": {poll}}}}}"#);
        assert!(parse(&telegram(false)).is_ok());
        assert!(parse(&telegram(true)).is_err_and(|error| error.to_string().contains("telegram.poll")));
    }
}
