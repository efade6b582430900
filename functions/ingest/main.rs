//! Serves lull's router behind API Gateway.

mod gate;

use std::sync::Arc;

use lambda_runtime::{Error, LambdaEvent, service_fn};
use lull_aws::Secret;
use lull_functions::{gateway, log, setting};

use crate::gate::SecretGate;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    log::init();
    let aws = lull_aws::lambda_config().await;
    let gate = SecretGate {
        ingest: Secret::new(&aws, setting("LULL_INGEST_SECRET")?),
        control: Secret::new(&aws, setting("LULL_CONTROL_SECRET")?),
        commit: setting("LULL_COMMIT_SECRET").ok().map(|id| Secret::new(&aws, id)),
    };
    let engine = Arc::new(lull_functions::engine(&aws)?);
    let providers = lull_functions::providers(&aws);
    let links = setting("LULL_API_URL").ok().map(|url| lull_channels::MediaLinks::new(&url));
    let webhooks = lull_http::webhooks_with_media(links, engine.clone(), providers.clone());
    let addressed = Arc::new(lull_http::Addressed::new(engine, providers));
    let router = &lull_http::router(addressed, Arc::new(gate)).merge(webhooks);

    lambda_runtime::run(service_fn(|event: LambdaEvent<gateway::Event>| async move {
        let answer = gateway::serve(router, event.payload).await?;
        log::summarize(&event.context, Some(answer.status_code));
        Ok::<_, Error>(answer)
    }))
    .await
}
