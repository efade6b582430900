//! A file on its way from the provider to whoever opened its link.

use std::pin::Pin;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::HeaderName;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, TryStreamExt, stream};
use lull_runtime::async_trait;
use tokio::time::timeout;

use crate::Error;

/// The largest file that is served.
pub const FILE_BYTES: u64 = 50 * 1024 * 1024;
/// For the provider to give the next bytes.
const STALL: Duration = Duration::from_secs(15);

/// A file's bytes. They end in an error if it breaks off, or passes [`FILE_BYTES`].
pub type Chunks = Pin<Box<dyn Stream<Item = Result<Bytes, Error>> + Send + Sync>>;

/// A file that the provider has begun to give.
pub struct File {
    /// Its type and its name, which keep a browser from showing it. They must go wherever it does.
    pub headers: [(HeaderName, String); 2],
    /// Its size, if the provider said.
    pub length: Option<u64>,
    /// Its bytes.
    pub chunks: Chunks,
}

impl File {
    pub(crate) fn new(format: Option<(&str, &str)>, length: Option<u64>, chunks: Chunks) -> Self {
        let (mime, extension) = format.unwrap_or(("application/octet-stream", "bin"));
        let disposition = format!("attachment; filename=\"file.{extension}\"");
        Self { headers: [(CONTENT_TYPE, mime.into()), (CONTENT_DISPOSITION, disposition)], length, chunks }
    }
}

impl IntoResponse for File {
    /// After the headers an error can only cut the connection, which no client takes for a whole file.
    fn into_response(self) -> Response {
        let length = self.length.map(|length| [(CONTENT_LENGTH, length)]);
        (self.headers, length, Body::from_stream(self.chunks.inspect_err(Error::log))).into_response()
    }
}

/// How a file reaches whoever asked for it.
#[async_trait]
pub trait Handover: Send + Sync + 'static {
    /// The answer to their request.
    async fn hand(&self, file: File) -> Result<Response, Error>;
}

/// Streams each file through, and keeps no copy.
pub struct Direct;

#[async_trait]
impl Handover for Direct {
    async fn hand(&self, file: File) -> Result<Response, Error> {
        Ok(file.into_response())
    }
}

/// A response's body, up to a limit. `held` is dropped when it ends.
pub(crate) fn chunks(response: reqwest::Response, limit: u64, held: impl Send + Sync + 'static) -> Chunks {
    Box::pin(stream::try_unfold((response, limit, held), |(mut response, room, held)| async move {
        let Some(chunk) = timeout(STALL, response.chunk()).await.map_err(|_| Error::Slow)?? else {
            return Ok(None);
        };
        let room = room.checked_sub(chunk.len() as u64).ok_or(Error::TooLarge)?;
        Ok(Some((chunk, (response, room, held))))
    }))
}
