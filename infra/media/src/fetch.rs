//! Making the requests that lead to a file.

use std::time::Duration;

use futures_util::TryStreamExt;
use lull_channels::{Download, Hosts, Step, served_as};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderName, LOCATION};
use reqwest::{Response, Url};
use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;

use crate::file::chunks;
use crate::{Error, FILE_BYTES, File, hosts};

const REDIRECTS: usize = 4;
/// For a whole file, however slowly it is given or taken.
const TRANSFER: Duration = Duration::from_secs(120);
/// More than any answer that says where a file is.
const ANSWER_BYTES: u64 = 1024 * 1024;
/// What is kept of a provider's own words.
const REASON_CHARACTERS: usize = 300;

/// Gets as far as the file's first bytes. `name` is the one in its link, and `slot` is held until its last.
pub(crate) async fn fetch(
    download: Download<'_>,
    name: &str,
    slot: OwnedSemaphorePermit,
) -> Result<File, Error> {
    let (conceal, page_means) = (download.concealer(), download.page_means);
    let response = reach(download).await.map_err(|error| match error {
        Error::Provider(reason) => Error::Provider(format!("{:.REASON_CHARACTERS$}", conceal(reason))),
        error => error,
    })?;

    let content_type = header(&response, CONTENT_TYPE).unwrap_or_default().to_ascii_lowercase();
    let format = served_as(name, &content_type);
    // A person may send a page as a file, but then no other format was announced.
    let unexpected = page_means.or(format.map(|_| "it sent a web page"));
    if let Some(cause) = unexpected.filter(|_| content_type.starts_with("text/html")) {
        return Err(Error::Provider(cause.into()));
    }
    let length = response.content_length();
    if length.is_some_and(|length| length > FILE_BYTES) {
        return Err(Error::TooLarge);
    }
    Ok(File::new(format, length, chunks(response, FILE_BYTES, slot)))
}

async fn reach(Download { step, hosts, .. }: Download<'_>) -> Result<Response, Error> {
    let get = match step {
        Step::Fetch(get) => get,
        Step::Ask(get, then) => {
            let url = get.url.parse().map_err(Error::internal)?;
            then(&answer(follow(url, get.authorization, &hosts).await?).await?)?
        }
    };
    let response = follow(hosts::first(&hosts, &get.url)?, get.authorization, &hosts).await?;
    if response.status() == 200 { Ok(response) } else { Err(refusal(&response)) }
}

/// A refusal is JSON too, and says more than its status.
async fn answer(response: Response) -> Result<Value, Error> {
    let refusal = refusal(&response);
    let body: Vec<_> = chunks(response, ANSWER_BYTES, ()).try_collect().await?;
    serde_json::from_slice(&body.concat()).map_err(|_| refusal)
}

async fn follow(
    mut url: Url,
    mut authorization: Option<String>,
    hosts: &Hosts<'_>,
) -> Result<Response, Error> {
    for _ in 0..=REDIRECTS {
        // A client for each request leaves no connection idle, so the bound on fetches bounds sockets.
        let mut request = lull_relay::http_client(&url)?.get(url.clone()).timeout(TRANSFER);
        if let Some(credential) = authorization.take() {
            request = request.header(AUTHORIZATION, credential);
        }
        let response = request.send().await?;
        match header(&response, LOCATION).filter(|_| response.status().is_redirection()) {
            Some(location) => url = hosts::next(hosts, &url, location)?,
            None => return Ok(response),
        }
    }
    Err(Error::Provider(format!("it redirected more than {REDIRECTS} times")))
}

fn header(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

fn refusal(response: &Response) -> Error {
    Error::Provider(format!("it answered {}", response.status()))
}
