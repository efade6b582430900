//! The custom resource that fails a deploy whose settings would lose webhooks.

use anyhow::Context;
use lambda_runtime::{Error, LambdaEvent, service_fn};
use lull_core::Policy;
use lull_relay::AgentUrl;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Request {
    request_type: String,
    #[serde(rename = "ResponseURL")]
    response_url: String,
    stack_id: String,
    request_id: String,
    logical_resource_id: String,
    physical_resource_id: Option<String>,
    resource_properties: Settings,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Settings {
    policy: String,
    /// Empty when the stack makes its own.
    #[serde(default)]
    event_bus_name: String,
    /// Empty when there is none.
    #[serde(default)]
    agent_url: String,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    lull_functions::log::init();
    lambda_runtime::run(service_fn(|event: LambdaEvent<Request>| answer(event.payload))).await
}

async fn answer(request: Request) -> Result<(), Error> {
    // Bad settings must not block the deletion of a stack, or its rollback.
    let verdict =
        if request.request_type == "Delete" { Ok(()) } else { check(&request.resource_properties).await };
    let response = json!({
        "Status": if verdict.is_ok() { "SUCCESS" } else { "FAILED" },
        "Reason": verdict.err().map(|error| format!("{error:#}")).unwrap_or_default(),
        // Random, lasting and in no log, so the template uses it to salt log references.
        "PhysicalResourceId": request.physical_resource_id.as_ref().unwrap_or(&request.request_id),
        "StackId": request.stack_id,
        "RequestId": request.request_id,
        "LogicalResourceId": request.logical_resource_id,
    });

    // The URL is a credential, and was signed for a body without a content type.
    let url = request.response_url.parse()?;
    let sent = lull_relay::http_client(&url)?.put(url).body(response.to_string()).send().await;
    sent.and_then(reqwest::Response::error_for_status).map_err(reqwest::Error::without_url)?;
    Ok(())
}

async fn check(settings: &Settings) -> anyhow::Result<()> {
    Policy::parse(&settings.policy).context("the Policy parameter is not valid")?;
    if !settings.agent_url.is_empty() {
        settings.agent_url.parse::<AgentUrl>().context("the AgentUrl parameter is not valid")?;
    }

    let bus = &settings.event_bus_name;
    if !bus.is_empty() {
        let found = lull_aws::find_bus(&lull_aws::lambda_config().await, bus).await;
        found.with_context(|| {
            format!("the bus `{bus}`, named by the EventBusName parameter, was not found")
        })?;
    }
    Ok(())
}
