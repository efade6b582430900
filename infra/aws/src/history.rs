//! Pages of history in a DynamoDB table of their own.

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::operation::query::builders::QueryFluentBuilder;
use aws_sdk_dynamodb::types::AttributeValue;
use futures_util::future::try_join_all;
use lull_core::{ConversationId, Timestamp};
use lull_runtime::Page;

use crate::Error;
use crate::attributes::{BODY, ID, NUMBER, TTL, key, number, read_body, read_number, ttl};

/// Pages that are deleted at once.
const DELETES: i32 = 25;

/// One conversation's pages. Every call is safe to retry.
pub(crate) struct History<'a> {
    pub client: &'a Client,
    pub table: &'a str,
    pub id: &'a ConversationId,
}

impl History<'_> {
    pub async fn put(&self, page: &Page, discard_at: Timestamp) -> Result<(), Error> {
        let put = self.client.put_item().table_name(self.table);
        let put = put.item(ID, key(self.id)).item(NUMBER, number(page.number));
        let put = put.item(BODY, AttributeValue::B(page.body.clone().into())).item(TTL, ttl(discard_at));
        put.send().await.map(drop).map_err(Error::call("dynamodb:PutItem"))
    }

    pub async fn newest(&self, below: u64, limit: usize) -> Result<Vec<Page>, Error> {
        let (mut pages, mut start) = (Vec::new(), None);
        // An answer ends at 1 MB, whatever its limit.
        while pages.len() < limit {
            let wanted = i32::try_from(limit - pages.len()).unwrap_or(i32::MAX);
            let query = self.query(below).scan_index_forward(false).limit(wanted);
            let found =
                query.set_exclusive_start_key(start).send().await.map_err(Error::call("dynamodb:Query"))?;
            for item in found.items.unwrap_or_default() {
                pages.push(Page { number: read_number(&item, NUMBER)?, body: read_body(item)? });
            }
            start = found.last_evaluated_key;
            if start.is_none() {
                break;
            }
        }
        Ok(pages)
    }

    pub async fn erase(&self, below: u64) -> Result<(), Error> {
        let keys = self.query(below).projection_expression(format!("{ID}, {NUMBER}")).limit(DELETES);
        let mut answers = keys.into_paginator().send();
        while let Some(found) = answers.try_next().await.map_err(Error::call("dynamodb:Query"))? {
            let delete = |key| self.client.delete_item().table_name(self.table).set_key(Some(key)).send();
            let deletes = found.items.unwrap_or_default().into_iter().map(delete);
            try_join_all(deletes).await.map_err(Error::call("dynamodb:DeleteItem"))?;
        }
        Ok(())
    }

    fn query(&self, below: u64) -> QueryFluentBuilder {
        self.client
            .query()
            .table_name(self.table)
            .consistent_read(true)
            .key_condition_expression(format!("{ID} = :id AND {NUMBER} < :below"))
            .expression_attribute_values(":id", key(self.id))
            .expression_attribute_values(":below", number(below))
    }
}

#[cfg(test)]
mod tests {
    use lull_runtime::Store;
    use serde_json::{Value, json};

    use super::*;
    use crate::DynamoStore;
    use crate::canned::{Canned, error, ok};

    /// A page as this release stores it. Later releases must read it.
    fn stored(number: &str) -> Value {
        json!({ "id": { "S": "ada" }, "n": { "N": number }, "b": { "B": "aGk=" }, "ttl": { "N": "1800000001" } })
    }

    fn page(number: u64) -> Page {
        Page { number, body: b"hi".into() }
    }

    async fn store(aws: &Canned) -> (DynamoStore, ConversationId) {
        let store = DynamoStore::new(&aws.config().await, "table".into());
        (store.with_history("history".into()), "ada".parse().unwrap())
    }

    #[tokio::test]
    async fn a_page_has_its_own_ttl_and_its_write_is_retried() {
        let aws = Canned::new([error(500, "InternalServerError"), ok(json!({}))]);
        let (store, id) = store(&aws).await;
        store.put_page(&id, &page(7), Timestamp(1_800_000_000_001)).await.unwrap();
        assert_eq!(aws.bodies()[1], json!({ "TableName": "history", "Item": stored("7") }));
    }

    #[tokio::test]
    async fn a_read_is_strong_and_goes_on_where_an_answer_was_cut() {
        let cut = json!({ "id": { "S": "ada" }, "n": { "N": "7" } });
        let aws = Canned::new([
            ok(json!({ "Items": [stored("7")], "LastEvaluatedKey": cut })),
            ok(json!({ "Items": [stored("5")] })),
        ]);
        let (store, id) = store(&aws).await;
        assert_eq!(store.pages(&id, 9, 3).await.unwrap(), [page(7), page(5)]);
        let second = &aws.bodies()[1];
        assert_eq!([&second["ExclusiveStartKey"], &second["Limit"]], [&cut, &json!(2)]);
        assert_eq!(second["ConsistentRead"], true);
    }

    #[tokio::test]
    async fn without_a_table_there_is_nothing_to_erase_and_nowhere_to_write() {
        let store = DynamoStore::new(&Canned::new([]).config().await, "table".into());
        let id = "ada".parse().unwrap();
        store.erase_pages(&id, u64::MAX).await.unwrap();
        let error = store.put_page(&id, &page(1), Timestamp(0)).await.unwrap_err();
        assert!(matches!(error.downcast_ref(), Some(Error::NoHistoryTable)), "{error}");
    }
}
