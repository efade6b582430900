//! Canned answers under the real SDK, for what the emulator does not enforce.

use std::collections::VecDeque;
use std::future;
use std::sync::{Arc, Mutex};

use aws_config::{Region, SdkConfig};
use aws_sdk_dynamodb::config::Credentials;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use serde_json::{Value, json};

#[derive(Debug)]
pub enum Answer {
    Json(u16, Value),
    Silence,
}

pub fn ok(body: Value) -> Answer {
    Answer::Json(200, body)
}

pub fn error(status: u16, code: &str) -> Answer {
    Answer::Json(status, json!({ "__type": code, "message": "canned" }))
}

/// Gives its answers in order, and remembers what it was asked.
#[derive(Clone, Debug)]
pub struct Canned {
    answers: Arc<Mutex<VecDeque<Answer>>>,
    requests: Arc<Mutex<Vec<HttpRequest>>>,
}

impl Canned {
    pub fn new(answers: impl IntoIterator<Item = Answer>) -> Self {
        Self { answers: Arc::new(Mutex::new(answers.into_iter().collect())), requests: Arc::default() }
    }

    /// The configuration that ships, with this in place of the network.
    pub async fn config(&self) -> SdkConfig {
        let connector = SharedHttpConnector::new(self.clone());
        crate::client::loader(http_client_fn(move |_, _| connector.clone()))
            .region(Region::from_static("us-east-1"))
            .credentials_provider(Credentials::new("test", "test", None, None, "test"))
            .endpoint_url("http://127.0.0.1:9")
            .load()
            .await
    }

    pub fn bodies(&self) -> Vec<Value> {
        let requests = self.requests.lock().unwrap();
        requests
            .iter()
            .map(|request| serde_json::from_slice(request.body().bytes().unwrap()).unwrap())
            .collect()
    }

    pub fn uris(&self) -> Vec<String> {
        self.requests.lock().unwrap().iter().map(|request| request.uri().to_owned()).collect()
    }
}

impl HttpConnector for Canned {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        self.requests.lock().unwrap().push(request);
        match self.answers.lock().unwrap().pop_front().expect("more requests than answers") {
            Answer::Json(status, body) => HttpConnectorFuture::ready(Ok(HttpResponse::new(
                status.try_into().unwrap(),
                body.to_string().into(),
            ))),
            Answer::Silence => HttpConnectorFuture::new(future::pending()),
        }
    }
}
