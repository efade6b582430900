//! An agent at a URL.

use std::str::FromStr;

use lull_core::EventId;
use lull_runtime::{Cause, Clock, SystemClock, async_trait};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, StatusCode, Url};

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

impl FromStr for AgentUrl {
    type Err = BadUrl;

    fn from_str(url: &str) -> Result<Self, BadUrl> {
        let url = Url::parse(url).map_err(|_| BadUrl)?;
        let private = url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url));
        if private { Ok(Self(url)) } else { Err(BadUrl) }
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
        let now = SystemClock.now().0 / 1_000;
        let post = (self.client.post(self.url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id.as_str())
            .header("webhook-timestamp", now)
            .header("webhook-signature", signer.sign(id.as_str(), now, &request))
            .body(request);
        // The URL may hold a key.
        let mut response = post.send().await.map_err(reqwest::Error::without_url)?;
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
