//! Conversations in DynamoDB, an item each.

use std::collections::HashMap;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_config::retry::RetryConfig;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::error::SdkError;
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::types::{AttributeValue, ReturnValuesOnConditionCheckFailure};
use lull_core::ConversationId;
use lull_runtime::{Cause, Item, Saved, Stamp, Store, Timers};

use crate::Error;
use crate::client::Lazy;

// The stored format. Names count toward the billed size of every write.
const ID: &str = "id";
const VERSION: &str = "v";
const TOKEN: &str = "t";
const BODY: &str = "b";
const TTL: &str = "ttl";

/// A table whose partition key is the string `id`, with time to live on `ttl`.
#[derive(Debug)]
pub struct DynamoStore {
    reader: Lazy<Client>,
    /// Never retries: a second attempt would meet the first, and call that a conflict.
    writer: Lazy<Client>,
    table: String,
}

impl DynamoStore {
    /// Names the table.
    pub fn new(config: &SdkConfig, table: String) -> Self {
        let once = config.to_builder().retry_config(RetryConfig::disabled()).build();
        Self { reader: Lazy::new(config, Client::new), writer: Lazy::new(&once, Client::new), table }
    }
}

#[async_trait]
impl Store for DynamoStore {
    async fn load(&self, id: &ConversationId) -> Result<Option<Item>, Cause> {
        let get = self.reader.get_item().table_name(&self.table).key(ID, key(id)).consistent_read(true);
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
}

fn key(id: &ConversationId) -> AttributeValue {
    AttributeValue::S(id.to_string())
}

fn number(value: u64) -> AttributeValue {
    AttributeValue::N(value.to_string())
}

fn encode(id: &ConversationId, item: &Item, timers: Timers) -> HashMap<String, AttributeValue> {
    let always = [
        (ID, key(id)),
        (VERSION, number(item.stamp.version)),
        (TOKEN, number(item.stamp.token)),
        (BODY, AttributeValue::B(item.body.clone().into())),
    ];
    let ttl = timers.discard_at.map(|at| (TTL, number(at.0.div_ceil(1_000))));
    always.into_iter().chain(ttl).map(|(name, value)| (name.to_owned(), value)).collect()
}

fn decode(mut attributes: HashMap<String, AttributeValue>) -> Result<Item, Error> {
    let number = |name| {
        attributes.get(name).and_then(|value| value.as_n().ok()?.parse().ok()).ok_or(Error::ForeignItem(name))
    };
    let stamp = Stamp { version: number(VERSION)?, token: number(TOKEN)? };
    match attributes.remove(BODY) {
        Some(AttributeValue::B(body)) => Ok(Item { stamp, body: body.into_inner() }),
        _ => Err(Error::ForeignItem(BODY)),
    }
}

#[cfg(test)]
mod tests {
    use lull_core::Timestamp;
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
    async fn a_foreign_item_is_not_taken_for_a_missing_one() {
        let aws = Canned::new([ok(json!({ "Item": { "id": { "S": "ada" } } }))]);
        assert_eq!(load(&aws).await.unwrap_err().to_string(), "an item in the table has no valid `v`");
    }
}
