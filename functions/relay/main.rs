//! Takes outputs from the bus, and hands them to the relay.

mod agent;
mod media;

use std::sync::Arc;

use lambda_runtime::{Error, LambdaEvent, service_fn};
use lull_functions::{BusEvent, log, setting};
use lull_relay::Relay;
use lull_runtime::chain;

use crate::agent::StackAgent;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    log::init();
    let aws = lull_aws::lambda_config().await;
    if let Ok(bucket) = setting("LULL_MEDIA_BUCKET") {
        return media::run(&aws, &bucket).await;
    }
    let relay = Relay::new(Arc::new(lull_functions::engine(&aws)?));
    let relay = &relay.with_providers(lull_functions::providers(&aws));
    let agent = &StackAgent::from_settings(&aws)?;

    lambda_runtime::run(service_fn(|event: LambdaEvent<BusEvent>| async move {
        let output = &event.payload.detail;
        let result = async {
            let agent = match agent {
                Some(agent) if output.body.kind().is_for_agent() => Some(agent.current().await?),
                _ => None,
            };
            relay.clone().with_agent(agent).handle(output).await
        };
        // Lambda tries twice more, and then keeps the event in the dead event queue.
        let result = result.await.map_err(|cause| {
            let error = chain(&*cause);
            tracing::error!(sequence = output.sequence, error, "the relay failed");
            Error::from(error)
        });
        log::summarize(&event.context, None);
        result
    }))
    .await
}
