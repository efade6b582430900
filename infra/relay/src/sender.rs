//! Making calls to providers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use lull_channels::{Call, Channel, Channels, Providers, Route};
use lull_core::Output;
use lull_core::host::Outcome;
use lull_runtime::{Cause, chain};
use reqwest::{Client, Url};
use tokio::sync::Semaphore;

use crate::client::{client, read_body};

/// More than any provider's answer, which may quote the text.
const ANSWER_BYTES: usize = 1024 * 1024;
/// Calls for typing indicators at once.
pub(crate) const COURTESIES: usize = 16;

/// The providers, and a client for each that has been called.
pub(crate) struct Sender {
    providers: Arc<dyn Providers>,
    clients: Mutex<HashMap<String, Client>>,
    /// Bounds the calls that are only a courtesy, as lanes bound the others.
    pub courtesies: Semaphore,
}

impl Sender {
    pub fn new(providers: Arc<dyn Providers>) -> Self {
        Self { providers, clients: Mutex::default(), courtesies: Semaphore::new(COURTESIES) }
    }

    /// Where an answer to this output goes, if that is to a provider.
    pub async fn route(&self, output: &Output) -> Result<Option<(Arc<Channels>, Route)>, Cause> {
        let Some(route) = output.route.as_ref().and_then(|route| route.parse().ok()) else { return Ok(None) };
        Ok(Some((self.providers.channels().await?, route)))
    }

    /// Makes a call, once.
    pub async fn call(&self, channel: &dyn Channel, call: &Call, limit: Duration) -> Outcome {
        let unreached =
            |cause| Outcome::Later { wait: None, error: format!("the provider cannot be reached: {cause}") };
        let url = match Url::parse(&call.url) {
            Ok(url) => url,
            Err(error) => return unreached(error.to_string()),
        };
        let error = match self.post(url, call, limit).await {
            Ok(answer) => return call.outcome(channel, &answer),
            Err(error) => error,
        };
        let never_left = error.is_connect() || error.is_builder();
        // Telegram's token is in the URL.
        let cause = call.conceal(chain(&error.without_url()));
        if never_left {
            unreached(cause)
        } else {
            Outcome::Unknown(format!(
                "the provider did not answer, so the part may or may not have gone out: {cause}"
            ))
        }
    }

    async fn post(&self, url: Url, call: &Call, limit: Duration) -> reqwest::Result<http::Response<Vec<u8>>> {
        let post = self.client(&url)?.post(url).timeout(limit).body(call.body.clone());
        let post = call.headers.iter().fold(post, |post, (name, value)| post.header(*name, value));
        let mut response = post.send().await?;
        // The status says enough, should the body break off.
        let mut answer =
            http::Response::new(read_body(&mut response, ANSWER_BYTES).await.unwrap_or_default());
        (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
        Ok(answer)
    }

    fn client(&self, url: &Url) -> reqwest::Result<Client> {
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        let origin = url.origin().ascii_serialization();
        if let Some(client) = clients.get(&origin) {
            return Ok(client.clone());
        }
        Ok(clients.entry(origin).or_insert(client(url)?).clone())
    }
}
