//! An agent at a URL.

use std::str::FromStr;

use lull_core::EventId;
use lull_runtime::{Cause, Clock, SystemClock, async_trait};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Response, StatusCode, Url};

use crate::agent::Busy;
use crate::answer::{self, PENDING};
use crate::client::{client, is_loopback, read_body};
use crate::{ANSWER_BYTES, Signer, Transport};

/// Where an agent listens: HTTPS, or plain HTTP that never leaves this machine.
#[derive(Clone)]
pub struct AgentUrl(Url);

/// A URL that turns may not be sent to.
#[derive(Debug, thiserror::Error)]
#[error("an agent's URL must start with https://, or with http:// for localhost, 127.0.0.1 or [::1]")]
pub struct BadUrl;

impl AgentUrl {
    /// Also takes plain HTTP to any host. The caller vouches for the network, where anybody could read
    /// people's words and the agent's tokens.
    pub fn on_private_network(url: &str) -> Result<Self, BadUrl> {
        Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).map(Self).ok_or(BadUrl)
    }
}

impl FromStr for AgentUrl {
    type Err = BadUrl;

    fn from_str(url: &str) -> Result<Self, BadUrl> {
        let Self(url) = Self::on_private_network(url)?;
        if url.scheme() == "https" || is_loopback(&url) { Ok(Self(url)) } else { Err(BadUrl) }
    }
}

/// Posts signed requests to an agent.
#[derive(Clone)]
pub struct Webhook {
    client: Client,
    url: Url,
}

impl Webhook {
    /// A client for this URL, which keeps its connections open.
    ///
    /// # Errors
    ///
    /// The system's root certificates cannot be loaded.
    pub fn new(AgentUrl(url): AgentUrl) -> reqwest::Result<Self> {
        Ok(Self { client: client(&url)?, url })
    }

    /// The transport that signs every request with this one signer.
    pub fn signed_by(self, signer: Signer) -> impl Transport {
        Signed(self, signer)
    }

    /// Makes one [`Transport::call`], for a transport whose secret may be rotated.
    pub async fn post(&self, signer: &Signer, id: &EventId, request: Vec<u8>) -> Result<Vec<u8>, Cause> {
        let mut response = self.send(signer, id, request).await?;
        match response.status() {
            status if status.is_success() => {}
            StatusCode::TOO_MANY_REQUESTS => return Err(Busy.into()),
            status if status.is_redirection() => {
                return Err(format!("it answered {status}, and redirects are not followed").into());
            }
            status if matches!(status.as_u16(), 401 | 403) => {
                return Err(format!("it answered {status}; does it have lull's signing secret?").into());
            }
            status => return Err(format!("it answered {status}").into()),
        }
        let body = read_body(&mut response, ANSWER_BYTES).await?;
        let answers_later = response.status() == StatusCode::ACCEPTED && answer::read(id, &body).is_err();
        Ok(if answers_later { PENDING.into() } else { body })
    }

    /// Posts something that needs no answer, signed alike, and gives the status.
    pub async fn notify(&self, signer: &Signer, id: &EventId, body: Vec<u8>) -> reqwest::Result<StatusCode> {
        let mut response = self.send(signer, id, body).await?;
        // Only so that the connection can be used again.
        let _ = read_body(&mut response, ANSWER_BYTES).await;
        Ok(response.status())
    }

    async fn send(&self, signer: &Signer, id: &EventId, body: Vec<u8>) -> reqwest::Result<Response> {
        let now = SystemClock.now().0 / 1_000;
        let post = (self.client.post(self.url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id.as_str())
            .header("webhook-timestamp", now)
            .header("webhook-signature", signer.sign(id.as_str(), now, &body))
            .body(body);
        // The URL may hold a key.
        post.send().await.map_err(reqwest::Error::without_url)
    }
}

struct Signed(Webhook, Signer);

#[async_trait]
impl Transport for Signed {
    async fn call(&self, id: &EventId, request: Vec<u8>) -> Result<Vec<u8>, Cause> {
        self.0.post(&self.1, id, request).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_alone() {
        for url in
            ["https://agent.example/turn", "http://localhost:8000", "http://127.0.0.1/", "http://[::1]:1"]
        {
            assert!(url.parse::<AgentUrl>().is_ok(), "{url}");
        }
        for url in [
            "http://agent.example",
            "http://localhost.example",
            "http://127.0.0.1@agent.example",
            "http://192.0.2.1",
            "ftp://localhost",
            "localhost:8000",
            "",
        ] {
            assert!(url.parse::<AgentUrl>().is_err(), "{url}");
        }
    }
}
