//! Conversations in DynamoDB, an item each.

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_config::retry::RetryConfig;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::error::SdkError;
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::types::{AttributeValue, ReturnValuesOnConditionCheckFailure};
use lull_core::{ConversationId, Timestamp};
use lull_runtime::{Cause, Item, Page, Saved, Stamp, Store, Timers};

use crate::Error;
use crate::attributes::{
    Attributes, BODY, ID, LINE, PLACE, TOKEN, TTL, VERSION, key, line, number, place, read_body, read_id,
    read_number, read_since, ttl,
};
use crate::client::Lazy;
use crate::history::History;

const WAITING_INDEX: &str = "waiting";
/// Items in one step of a scan. A tick must rewrite them all in five seconds, on a fraction of a core.
const SCAN: i32 = 32;

/// A table whose partition key is the string `id`, with time to live on `ttl`.
///
/// [`Store::waiting`] needs a global index named `waiting`, on the number `w` and the string `p`.
#[derive(Debug)]
pub struct DynamoStore {
    client: Lazy<Client>,
    /// Never retries: a second attempt would meet the first, and call that a conflict.
    writer: Lazy<Client>,
    table: String,
    history: Option<String>,
}

impl DynamoStore {
    /// Names the table.
    pub fn new(config: &SdkConfig, table: String) -> Self {
        let once = config.to_builder().retry_config(RetryConfig::disabled()).build();
        Self {
            client: Lazy::new(config, Client::new),
            writer: Lazy::new(&once, Client::new),
            table,
            history: None,
        }
    }

    /// Names a second table, for history. Its keys are the string `id` and the number `n`, with time to
    /// live on `ttl`.
    #[must_use]
    pub fn with_history(self, table: String) -> Self {
        Self { history: Some(table), ..self }
    }

    fn history<'a>(&'a self, id: &'a ConversationId) -> Result<History<'a>, Error> {
        let table = self.history.as_ref().ok_or(Error::NoHistoryTable)?;
        Ok(History { client: &self.client, table, id })
    }
}

#[async_trait]
impl Store for DynamoStore {
    async fn load(&self, id: &ConversationId) -> Result<Option<Item>, Cause> {
        let get = self.client.get_item().table_name(&self.table).key(ID, key(id)).consistent_read(true);
        let found = get.send().await.map_err(Error::call("dynamodb:GetItem"))?;
        Ok(found.item.map(decode).transpose()?)
    }

    async fn save(
        &self,
        id: &ConversationId,
        expected: Option<Stamp>,
        item: &Item,
        timers: Timers,
    ) -> Result<Saved, Cause> {
        let put = self.writer.put_item().table_name(&self.table).set_item(Some(encode(id, item, timers)));
        let put = match expected {
            None => put.condition_expression(format!("attribute_not_exists({ID})")),
            Some(stamp) => put
                .condition_expression(format!("{VERSION} = :v AND {TOKEN} = :t"))
                .expression_attribute_values(":v", number(stamp.version))
                .expression_attribute_values(":t", number(stamp.token)),
        };
        let put = put.return_values_on_condition_check_failure(ReturnValuesOnConditionCheckFailure::AllOld);

        match put.send().await.map_err(SdkError::into_service_error) {
            Ok(_) => Ok(Saved::Done),
            Err(PutItemError::ConditionalCheckFailedException(lost)) => {
                Ok(Saved::Conflict(lost.item.map(decode).transpose()?))
            }
            Err(error) => Err(Error::call("dynamodb:PutItem")(error).into()),
        }
    }

    async fn waiting(
        &self,
        after: Option<&(Timestamp, ConversationId)>,
        limit: usize,
    ) -> Result<Vec<(Timestamp, ConversationId)>, Cause> {
        let query = self.client.query().table_name(&self.table).index_name(WAITING_INDEX);
        let query = query.expression_attribute_values(":line", line());
        let query = match after {
            None => query.key_condition_expression(format!("{LINE} = :line")),
            Some((since, id)) => query
                .key_condition_expression(format!("{LINE} = :line AND {PLACE} > :after"))
                .expression_attribute_values(":after", place(*since, id)),
        };
        let mut found = query.limit(i32::try_from(limit).unwrap_or(i32::MAX)).into_paginator().items().send();
        let mut entries = Vec::new();
        while entries.len() < limit
            && let Some(item) = found.try_next().await.map_err(Error::call("dynamodb:Query"))?
        {
            entries.push((read_since(&item)?, read_id(&item)?));
        }
        Ok(entries)
    }

    async fn put_page(&self, id: &ConversationId, page: &Page, discard_at: Timestamp) -> Result<(), Cause> {
        Ok(self.history(id)?.put(page, discard_at).await?)
    }

    async fn pages(&self, id: &ConversationId, below: u64, limit: usize) -> Result<Vec<Page>, Cause> {
        Ok(self.history(id)?.newest(below, limit).await?)
    }

    async fn erase_pages(&self, id: &ConversationId, below: u64) -> Result<(), Cause> {
        let Ok(history) = self.history(id) else { return Ok(()) };
        Ok(history.erase(below).await?)
    }

    async fn scan(&self, cursor: Option<String>) -> Result<(Vec<ConversationId>, Option<String>), Cause> {
        let start = cursor.map(|id| [(ID.to_owned(), AttributeValue::S(id))].into());
        let scan = self.client.scan().table_name(&self.table).projection_expression(ID).consistent_read(true);
        let scan = scan.limit(SCAN).set_exclusive_start_key(start);
        let found = scan.send().await.map_err(Error::call("dynamodb:Scan"))?;
        let last = found.last_evaluated_key().map(read_id).transpose()?;
        Ok((found.items().iter().map(read_id).collect::<Result<_, _>>()?, last.map(|id| id.to_string())))
    }

    /// A write whose condition cannot hold: it meets permissions and throttles, and leaves nothing.
    async fn probe(&self) -> Result<(), Cause> {
        let put = self.client.put_item().table_name(&self.table).item(ID, key(&"lull:health".parse()?));
        let put = put.condition_expression(format!("attribute_exists({ID}) AND attribute_not_exists({ID})"));
        match put.send().await.map_err(SdkError::into_service_error) {
            Ok(_) | Err(PutItemError::ConditionalCheckFailedException(_)) => Ok(()),
            Err(error) => Err(Error::call("dynamodb:PutItem")(error).into()),
        }
    }
}

fn encode(id: &ConversationId, item: &Item, timers: Timers) -> Attributes {
    let mut attributes = vec![
        (ID, key(id)),
        (VERSION, number(item.stamp.version)),
        (TOKEN, number(item.stamp.token)),
        (BODY, AttributeValue::B(item.body.clone().into())),
    ];
    attributes.extend(timers.discard_at.map(|at| (TTL, ttl(at))));
    if let Some(since) = timers.waiting_since {
        attributes.extend([(LINE, line()), (PLACE, place(since, id))]);
    }
    attributes.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

fn decode(item: Attributes) -> Result<Item, Error> {
    let stamp = Stamp { version: read_number(&item, VERSION)?, token: read_number(&item, TOKEN)? };
    Ok(Item { stamp, body: read_body(item)? })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::canned::{Answer, Canned, error, ok};

    /// An item as this release stores it. Later releases must read it.
    fn stored() -> Value {
        json!({
            "id": { "S": "ada" },
            "v": { "N": "2" },
            "t": { "N": "9223372036854775807" },
            "b": { "B": "aGk=" },
            "ttl": { "N": "1800000001" },
        })
    }

    fn item() -> Item {
        Item { stamp: Stamp { version: 2, token: i64::MAX as u64 }, body: b"hi".into() }
    }

    async fn load(aws: &Canned) -> Result<Option<Item>, Cause> {
        DynamoStore::new(&aws.config().await, "table".into()).load(&"ada".parse()?).await
    }

    async fn save(aws: &Canned, discard_at: Option<Timestamp>) -> Result<Saved, Cause> {
        let store = DynamoStore::new(&aws.config().await, "table".into());
        store
            .save(&"ada".parse()?, None, &item(), Timers { due: None, discard_at, waiting_since: None })
            .await
    }

    #[tokio::test]
    async fn a_read_is_strong_and_is_retried() {
        let aws = Canned::new([error(500, "InternalServerError"), ok(json!({ "Item": stored() }))]);
        assert_eq!(load(&aws).await.unwrap(), Some(item()));
        assert_eq!(aws.bodies()[1]["ConsistentRead"], true);
    }

    #[tokio::test]
    async fn a_read_that_hangs_is_cut_short_and_retried() {
        assert_eq!(load(&Canned::new([Answer::Silence, ok(json!({}))])).await.unwrap(), None);
    }

    #[tokio::test]
    async fn the_ttl_is_in_seconds_and_never_early() {
        let aws = Canned::new([ok(json!({})), ok(json!({}))]);
        save(&aws, Some(Timestamp(1_800_000_000_001))).await.unwrap();
        save(&aws, None).await.unwrap();
        assert_eq!(aws.bodies()[0]["Item"], stored());
        assert_eq!(aws.bodies()[1]["Item"].get("ttl"), None);
    }

    #[tokio::test]
    async fn a_write_that_may_have_landed_is_an_error_and_is_not_sent_again() {
        for failure in [error(500, "InternalServerError"), error(400, "ThrottlingException"), Answer::Silence]
        {
            let aws = Canned::new([failure, error(400, "ConditionalCheckFailedException")]);
            assert!(save(&aws, None).await.is_err());
            assert_eq!(aws.bodies().len(), 1);
        }
    }

    #[tokio::test]
    async fn a_conflict_brings_the_winner_without_a_read() {
        let lost = json!({ "__type": "ConditionalCheckFailedException", "Item": stored() });
        let aws = Canned::new([Answer::Json(400, lost)]);
        assert_eq!(save(&aws, None).await.unwrap(), Saved::Conflict(Some(item())));
        assert_eq!(aws.bodies()[0]["ReturnValuesOnConditionCheckFailure"], "ALL_OLD");
    }

    #[tokio::test]
    async fn a_waiting_item_has_the_keys_of_the_index_and_one_query_lists_it() {
        let place = json!({ "S": "00000001800000000001:691d4463952c802f" });
        let listed = json!({ "id": { "S": "ada" }, "w": { "N": "1" }, "p": place });
        let aws = Canned::new([ok(json!({})), ok(json!({ "Items": [listed], "LastEvaluatedKey": listed }))]);
        let store = DynamoStore::new(&aws.config().await, "table".into());
        let (since, id) = (Timestamp(1_800_000_000_001), "ada".parse().unwrap());

        let timers = Timers { waiting_since: Some(since), ..Timers::default() };
        store.save(&id, None, &item(), timers).await.unwrap();
        let written = &aws.bodies()[0]["Item"];
        assert_eq!([&written["w"], &written["p"]], [&listed["w"], &place]);
        assert_eq!(store.waiting(None, 1).await.unwrap(), [(since, id)]);
        assert_eq!(aws.bodies()[1]["IndexName"], "waiting");
    }

    #[tokio::test]
    async fn a_probe_fails_where_a_write_would() {
        let aws =
            Canned::new([error(400, "ConditionalCheckFailedException"), error(400, "AccessDeniedException")]);
        let store = DynamoStore::new(&aws.config().await, "table".into());
        assert!(store.probe().await.is_ok());
        assert!(store.probe().await.is_err());
    }

    #[tokio::test]
    async fn a_foreign_item_is_not_taken_for_a_missing_one() {
        let aws = Canned::new([ok(json!({ "Item": { "id": { "S": "ada" } } }))]);
        assert_eq!(load(&aws).await.unwrap_err().to_string(), "an item in the table has no valid `v`");
    }
}
