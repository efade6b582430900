//! An example agent that subscribes to the bus: it claims each turn, and replies through lull's API.

use std::time::Duration;

use lambda_runtime::{Error, LambdaEvent, service_fn};
use lull_aws::Secret;
use lull_core::{Answer, Body, Output, Status, Turn};
use lull_functions::{BusEvent, log, setting};
use serde_json::{Value, json};

/// Call your model here. Before a side effect, post `commit`, and go on only if that is granted.
async fn answer(turn: &Turn) -> Result<Vec<String>, Error> {
    Ok(vec![format!("You said: {:.500}", turn.messages.text())])
}

async fn handle(lull: &Lull, event: LambdaEvent<BusEvent>) -> Result<(), Error> {
    let output = &event.payload.detail;
    let Body::Turn(turn) = &output.body else { return Ok(()) };

    // The bus may deliver a turn twice. Lambda's own retries keep the request id, and so the claim.
    if lull.post("claim", output, json!({ "claimant": event.context.request_id })).await? != Status::Granted {
        return Ok(());
    }
    // Whatever the status, our part is done: if the person has written since, a newer turn follows.
    match answer(turn).await {
        Ok(messages) => lull.post("reply", output, json!({ "messages": messages })).await?,
        Err(error) => lull.post("fail", output, json!({ "error": error.to_string() })).await?,
    };
    Ok(())
}

struct Lull {
    client: reqwest::Client,
    url: String,
    tokens: Secret,
}

impl Lull {
    /// Posts an input about an output.
    async fn post(&self, input: &str, output: &Output, mut body: Value) -> Result<Status, Error> {
        body["conversationId"] = json!(output.conversation_id);
        body["eventId"] = json!(output.id);
        // The secret holds two tokens while one replaces the other.
        let tokens = self.tokens.value().await?;
        let token = tokens.split_whitespace().next().unwrap_or_default();
        let post = self.client.post(format!("{}/v1/{input}", self.url)).bearer_auth(token).json(&body);
        let response = post.timeout(Duration::from_secs(20)).send().await?;
        Ok(response.error_for_status()?.json::<Answer>().await?.status)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    log::init();
    let url = setting("LULL_API_URL")?;
    let lull = Lull {
        client: lull_relay::http_client(&url.parse()?)?,
        url,
        tokens: Secret::new(&lull_aws::lambda_config().await, setting("LULL_CONTROL_SECRET")?),
    };
    lambda_runtime::run(service_fn(|event| handle(&lull, event))).await
}
