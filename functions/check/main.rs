//! The stack's custom resources. One fails a deploy whose settings would lose webhooks. The other, once
//! every function has a changed policy, starts taking it to the stored conversations.

use anyhow::Context;
use lambda_runtime::{Error, LambdaEvent, service_fn};
use lull_aws::{Retime, RetimeQueue};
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
    resource_properties: Properties,
    old_resource_properties: Option<Properties>,
}

/// What is empty is not in use, or belongs to the other resource.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Properties {
    policy: String,
    event_bus_name: String,
    agent_url: String,
    /// Where to start a pass over the stored conversations.
    queue_url: String,
    /// An agent turns the policy's replies on.
    has_agent: String,
    /// What the check found, for the deploy that creates the other resource and so has no past to compare.
    policy_changed: String,
}

impl Request {
    fn changes_policy(&self) -> bool {
        let new = &self.resource_properties;
        match &self.old_resource_properties {
            Some(old) => (&old.policy, &old.has_agent) != (&new.policy, &new.has_agent),
            None => new.policy_changed == "true",
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    lull_functions::log::init();
    lambda_runtime::run(service_fn(|event: LambdaEvent<Request>| answer(event.payload))).await
}

async fn answer(request: Request) -> Result<(), Error> {
    let verdict = act(&request).await;
    let response = json!({
        "Status": if verdict.is_ok() { "SUCCESS" } else { "FAILED" },
        "Reason": verdict.err().map(|error| format!("{error:#}")).unwrap_or_default(),
        // Random, lasting and in no log, so the template uses it to salt log references.
        "PhysicalResourceId": request.physical_resource_id.as_ref().unwrap_or(&request.request_id),
        "StackId": request.stack_id,
        "RequestId": request.request_id,
        "LogicalResourceId": request.logical_resource_id,
        "Data": { "PolicyChanged": request.changes_policy().to_string() },
    });

    // The URL is a credential, and was signed for a body without a content type.
    let url = request.response_url.parse()?;
    let sent = lull_relay::http_client(&url)?.put(url).body(response.to_string()).send().await;
    sent.and_then(reqwest::Response::error_for_status).map_err(reqwest::Error::without_url)?;
    Ok(())
}

async fn act(request: &Request) -> anyhow::Result<()> {
    let properties = &request.resource_properties;
    // Bad settings must not block the deletion of a stack, or its rollback.
    if request.request_type == "Delete" {
        return Ok(());
    }
    if properties.queue_url.is_empty() {
        return check(properties).await;
    }
    if request.changes_policy() {
        let queue = RetimeQueue::new(&lull_aws::lambda_config().await, properties.queue_url.clone());
        queue.send(Retime::default()).await.context("the policy cannot be taken to stored conversations")?;
    }
    Ok(())
}

async fn check(settings: &Properties) -> anyhow::Result<()> {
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

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn changes_policy(old: Value, new: Value) -> bool {
        let request = json!({
            "RequestType": "", "ResponseURL": "", "StackId": "", "RequestId": "", "LogicalResourceId": "",
            "OldResourceProperties": old, "ResourceProperties": new,
        });
        serde_json::from_value::<Request>(request).unwrap().changes_policy()
    }

    #[test]
    fn only_another_policy_or_agent_is_a_change() {
        let with =
            |policy, agent, changed| json!({ "Policy": policy, "HasAgent": agent, "PolicyChanged": changed });
        assert!(changes_policy(with("a", "true", "true"), with("b", "true", "true")));
        assert!(changes_policy(with("a", "true", "false"), with("a", "false", "false")));
        assert!(!changes_policy(with("a", "true", "true"), with("a", "true", "false")));
        assert!(changes_policy(Value::Null, with("a", "true", "true")));
        assert!(!changes_policy(Value::Null, with("a", "true", "false")));
    }
}
