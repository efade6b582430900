//! API Gateway's payload format 2.0, to and from the router.
//!
//! `lambda_http` does this too, but panics on a host or a query string that it cannot parse.

use std::collections::BTreeMap;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::header::CONTENT_DISPOSITION;
use axum::http::{Request, StatusCode};
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use lull_http::ApiError;
use serde::{Deserialize, Serialize};
use tower::ServiceExt;

/// A request.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    request_context: RequestContext,
    raw_path: String,
    #[serde(default)]
    raw_query_string: String,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    body: Option<String>,
    #[serde(default)]
    is_base64_encoded: bool,
}

#[derive(Deserialize)]
struct RequestContext {
    http: Http,
}

#[derive(Deserialize)]
struct Http {
    method: String,
}

/// A response.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    /// Its status.
    pub status_code: u16,
    headers: BTreeMap<String, String>,
    body: String,
    is_base64_encoded: bool,
}

/// Answers an event.
pub async fn serve(router: &Router, event: Event) -> anyhow::Result<Answer> {
    let response = match event.into_request() {
        Ok(request) => router.clone().oneshot(request).await?,
        Err(error) => ApiError::new(StatusCode::BAD_REQUEST, "invalid", error.to_string()).into_response(),
    };
    let (head, body) = response.into_parts();
    let headers = head.headers.iter().map(|(name, value)| Ok((name.to_string(), value.to_str()?.to_owned())));
    let body = to_bytes(body, usize::MAX).await?;
    // A file goes in base64 even if it is text, which could grow sixfold as JSON.
    let is_file = head.headers.contains_key(CONTENT_DISPOSITION);
    Ok(Answer {
        status_code: head.status.as_u16(),
        headers: headers.collect::<anyhow::Result<_>>()?,
        body: if is_file { BASE64_STANDARD.encode(body) } else { String::from_utf8(body.into())? },
        is_base64_encoded: is_file,
    })
}

impl Event {
    /// Keeps the bytes of the body and the query as they came, since providers sign them.
    fn into_request(self) -> anyhow::Result<Request<Body>> {
        let body = self.body.unwrap_or_default();
        let body = if self.is_base64_encoded { BASE64_STANDARD.decode(body)? } else { body.into_bytes() };
        let uri = match self.raw_query_string.as_str() {
            "" => self.raw_path,
            query => format!("{}?{query}", self.raw_path),
        };
        let request = Request::builder().method(self.request_context.http.method.as_str()).uri(uri);
        let request =
            self.headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        Ok(request.body(body.into())?)
    }
}

#[cfg(test)]
mod tests {
    use axum::body::Bytes;
    use axum::extract::RawQuery;
    use serde_json::{Value, json};

    use super::*;

    /// What a router that echoes makes of the sample, with some of its fields replaced.
    async fn echo(fields: Value) -> Answer {
        let mut event: Value =
            serde_json::from_str(include_str!("../../events/ingest-message.json")).unwrap();
        event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let router =
            Router::new().fallback(async |RawQuery(query), body: Bytes| format!("{query:?} {body:?}"));
        serve(&router, serde_json::from_value(event).unwrap()).await.unwrap()
    }

    #[tokio::test]
    async fn the_query_and_a_base64_body_arrive_byte_for_byte() {
        let answer =
            echo(json!({ "rawQueryString": "b=%2b&a=+", "body": "/wA=", "isBase64Encoded": true })).await;
        assert_eq!(answer.body, r#"Some("b=%2b&a=+") b"\xff\0""#);
        assert_eq!(answer.headers["content-type"], "text/plain; charset=utf-8");
    }

    #[tokio::test]
    async fn what_is_not_http_is_refused() {
        for fields in [
            json!({ "rawQueryString": "id=a b" }),
            json!({ "rawPath": "" }),
            json!({ "headers": { "a b": "c" } }),
            json!({ "body": "!", "isBase64Encoded": true }),
        ] {
            assert_eq!(echo(fields.clone()).await.status_code, 400, "{fields}");
        }
    }
}
