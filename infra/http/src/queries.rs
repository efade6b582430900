//! The `/v1` routes that only read.

use std::collections::HashMap;

use axum::Json;
use axum::extract::{RawQuery, State};
use axum::http::HeaderMap;
use lull_core::{ConversationId, HistoryLine, Timestamp, limits};
use lull_runtime::{Inspection, Waiting};
use schemars::JsonSchema;
use serde::Serialize;

use crate::api::Api;
use crate::gate::authorize;
use crate::{Access, ApiError};

/// The entries of a page, unless `limit` says otherwise, and at most.
pub(crate) const WAITING_PAGE: (usize, usize) = (100, 1_000);
pub(crate) const HISTORY_PAGE: (usize, usize) = (1_000, 1_000);
/// A page of history ends early past this many bytes, so that Lambda can return it.
const HISTORY_BYTES: usize = 1024 * 1024;

/// Some of those who wait for a human, oldest first.
#[derive(Serialize, JsonSchema)]
pub(crate) struct WaitingList {
    conversations: Vec<Waiting>,
    /// If there are more, pass this as `next`.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

/// Some of a conversation's history, oldest first.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct History {
    conversation_id: ConversationId,
    lines: Vec<HistoryLine>,
    /// If there are more, pass this as `next`.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

struct Query(HashMap<String, String>);

impl Query {
    async fn authorized(api: &Api, headers: &HeaderMap, RawQuery(query): RawQuery) -> Result<Self, ApiError> {
        authorize(&*api.gate, headers, Access::Control).await?;
        // People paste phone numbers as they are. Elsewhere a plus is a space, as encoders write it.
        let query = query.unwrap_or_default().replace("id=+", "id=%2B").replace(":+", ":%2B");
        Ok(Self(form_urlencoded::parse(query.as_bytes()).into_owned().collect()))
    }

    fn id(&self) -> Result<ConversationId, ApiError> {
        Ok(self.0.get("id").ok_or_else(|| ApiError::bad_request("id: is required, as ?id=..."))?.parse()?)
    }

    fn limit(&self, (usual, most): (usize, usize)) -> Result<usize, ApiError> {
        let limit = self.0.get("limit").map_or(Some(usual), |limit| limit.parse().ok());
        let limit = limit.filter(|limit| (1..=most).contains(limit));
        limit.ok_or_else(|| ApiError::bad_request(format!("limit: must be a number from 1 to {most}")))
    }

    /// A cursor is a time, and what tells apart the entries that share it.
    fn cursor<T>(&self, read: impl Fn(&str) -> Option<T>) -> Result<Option<(Timestamp, T)>, ApiError> {
        let Some(cursor) = self.0.get("next").filter(|cursor| !cursor.is_empty()) else { return Ok(None) };
        let time = |time: &str| time.parse().ok().map(Timestamp).filter(|time| *time <= Timestamp::MAX);
        let read = cursor.split_once('-').and_then(|(at, rest)| time(at).zip(read(rest)));
        read.map(Some).ok_or_else(|| ApiError::bad_request("next: must be the `next` of the page before"))
    }
}

pub(crate) async fn inspect(
    State(api): State<Api>,
    headers: HeaderMap,
    query: RawQuery,
) -> Result<Json<Inspection>, ApiError> {
    let id = Query::authorized(&api, &headers, query).await?.id()?;
    Ok(Json(api.conversations.inspect(&id).await?))
}

pub(crate) async fn waiting(
    State(api): State<Api>,
    headers: HeaderMap,
    query: RawQuery,
) -> Result<Json<WaitingList>, ApiError> {
    let query = Query::authorized(&api, &headers, query).await?;
    if query.0.get("state").is_none_or(|state| state != "waiting") {
        return Err(ApiError::bad_request("state: must be waiting, as /v1/conversations?state=waiting"));
    }
    let after = query.cursor(|id| String::from_utf8(hex::decode(id).ok()?).ok()?.parse().ok())?;
    let page = api.conversations.waiting(after, query.limit(WAITING_PAGE)?).await?;
    let next = page.next.map(|(since, id)| format!("{}-{}", since.0, hex::encode(id.as_str())));
    Ok(Json(WaitingList { conversations: page.conversations, next }))
}

pub(crate) async fn history(
    State(api): State<Api>,
    headers: HeaderMap,
    query: RawQuery,
) -> Result<Json<History>, ApiError> {
    let query = Query::authorized(&api, &headers, query).await?;
    let (id, limit, cursor) =
        (query.id()?, query.limit(HISTORY_PAGE)?, query.cursor(|place| place.parse().ok())?);
    let mut lines = api.conversations.history(&id).await?;

    let first_at = |lines: &[HistoryLine], at| lines.partition_point(|line| line.at() < at);
    let start = cursor
        .map_or(0, |(at, place): (_, usize)| first_at(&lines, at).saturating_add(place))
        .min(lines.len());
    let (mut end, mut bytes) = (start, 0);
    while let Some(line) = lines.get(end).filter(|_| end - start < limit && bytes < HISTORY_BYTES) {
        (end, bytes) = (end + 1, bytes + limits::json_len(line));
    }
    let next = lines.get(end).map(|line| format!("{}-{}", line.at().0, end - first_at(&lines, line.at())));
    Ok(Json(History { conversation_id: id, lines: lines.drain(start..end).collect(), next }))
}
