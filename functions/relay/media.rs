//! The media function: it serves people's files behind API Gateway, and deletes the copies that takes.
//!
//! It is the relay's program under other settings. They link much the same code, and one more program
//! would add a minute to every build.

use std::sync::Arc;
use std::time::Duration;

use aws_lambda_events::sqs::SqsEvent;
use axum::body::Bytes;
use axum::http::Method;
use axum::http::header::CONTENT_LENGTH;
use axum::response::{IntoResponse, Redirect, Response};
use futures_util::{TryStreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use lambda_runtime::{LambdaEvent, service_fn};
use lull_aws::{Bucket, SdkConfig};
use lull_functions::{gateway, log, setting};
use lull_media::{Error, File, Handover};
use lull_runtime::{Cause, async_trait};
use reqwest::{RequestBuilder, Url};
use serde::Deserialize;

/// What fits Lambda's answer of 6 MB, in base64.
const INLINE_BYTES: u64 = 4 * 1024 * 1024;
/// How long a copy's URL works. The template's queue has the copy deleted soon after.
const COPY_URL: Duration = Duration::from_secs(60);
/// For a request to S3. With the wait for the provider, it fits API Gateway's 30 s.
const S3: Duration = Duration::from_secs(15);

#[derive(Deserialize)]
#[serde(untagged)]
enum Event {
    Request(gateway::Event),
    Expired(SqsEvent),
}

pub async fn run(aws: &SdkConfig, bucket: &str) -> Result<(), lambda_runtime::Error> {
    let (domain, queue_url) = (setting("LULL_MEDIA_DOMAIN")?, setting("LULL_MEDIA_QUEUE_URL")?);
    let copies = &Copies(Arc::new(Bucket::new(aws, bucket, &domain, queue_url)));
    let engine = Arc::new(lull_functions::engine(aws)?);
    // Lambda gives a process one request at a time.
    let router = &lull_media::router(engine, lull_functions::providers(aws), copies.clone(), 1);

    lambda_runtime::run(service_fn(|event: LambdaEvent<Event>| async move {
        let answer = match event.payload {
            Event::Request(request) => gateway::serve(router, request).await.map(Some).map_err(Cause::from),
            Event::Expired(batch) => copies.delete(batch).await.map(|()| None),
        };
        let answer =
            answer.inspect_err(|error| tracing::error!(error = &**error, "the media function failed"));
        log::summarize(&event.context, answer.iter().flatten().next().map(|answer| answer.status_code));
        answer
    }))
    .await
}

/// Answers with a small file itself, and with a redirect to a copy of a large one.
#[derive(Clone)]
struct Copies(Arc<Bucket>);

#[async_trait]
impl Handover for Copies {
    async fn hand(&self, mut file: File) -> Result<Response, Error> {
        if let Some(length) = file.length.filter(|length| *length > INLINE_BYTES) {
            return self.copy(file, length).await.map_err(Error::Internal);
        }
        // S3 must be told the length first, and Lambda takes an answer whole.
        let chunks: Vec<Bytes> = file.chunks.try_collect().await?;
        let length = chunks.iter().map(|chunk| chunk.len() as u64).sum();
        file.chunks = Box::pin(stream::iter(chunks.into_iter().map(Ok)));
        if length > INLINE_BYTES {
            return self.copy(file, length).await.map_err(Error::Internal);
        }
        Ok(file.into_response())
    }
}

impl Copies {
    async fn copy(&self, file: File, length: u64) -> Result<Response, Cause> {
        let mut key = [0; 16];
        getrandom::fill(&mut key)?;
        let key = hex::encode(key);
        // First, so that no crash leaves a copy behind.
        self.0.delete_later(&key).await?;

        let put = self.request(Method::PUT, &key).await?.header(CONTENT_LENGTH, length);
        let put = file.headers.into_iter().fold(put, |put, (name, value)| put.header(name, value));
        send(put.body(reqwest::Body::wrap(StreamBody::new(file.chunks.map_ok(Frame::data))))).await?;
        Ok(Redirect::temporary(&self.0.presign("GET", &key, COPY_URL).await?).into_response())
    }

    /// After an error the whole batch comes again, which does no harm.
    async fn delete(&self, batch: SqsEvent) -> Result<(), Cause> {
        for key in batch.records.into_iter().filter_map(|record| record.body) {
            send(self.request(Method::DELETE, &key).await?).await?;
        }
        Ok(())
    }

    async fn request(&self, method: Method, key: &str) -> Result<RequestBuilder, Cause> {
        let url: Url = self.0.presign(method.as_str(), key, COPY_URL).await?.parse()?;
        Ok(lull_relay::http_client(&url)?.request(method, url).timeout(S3))
    }
}

/// The URL is a credential, so it is kept out of the error.
async fn send(request: RequestBuilder) -> reqwest::Result<()> {
    let response = request.send().await.and_then(reqwest::Response::error_for_status);
    response.map(drop).map_err(reqwest::Error::without_url)
}
