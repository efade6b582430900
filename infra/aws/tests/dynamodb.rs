//! The store conformance suite against the emulator's DynamoDB: `tests/run dynamodb`.

use aws_sdk_dynamodb::types::{
    AttributeDefinition, BillingMode, GlobalSecondaryIndex, KeySchemaElement, KeyType, Projection,
    ProjectionType, ScalarAttributeType,
};
use lull_aws::DynamoStore;
use lull_runtime::{Cause, conformance};

#[tokio::test]
async fn conforms() -> Result<(), Cause> {
    let config = lull_aws::lambda_config().await;
    let on_loopback = config.endpoint_url().is_some_and(|url| url.starts_with("http://127.0.0.1:"));
    assert!(on_loopback, "this test needs the emulator: start it with `tests/run dynamodb`");

    let attribute =
        |name, kind| AttributeDefinition::builder().attribute_name(name).attribute_type(kind).build();
    let key = |name, kind| KeySchemaElement::builder().attribute_name(name).key_type(kind).build();
    let table = aws_sdk_dynamodb::Client::new(&config)
        .create_table()
        .billing_mode(BillingMode::PayPerRequest)
        .attribute_definitions(attribute("id", ScalarAttributeType::S)?)
        .key_schema(key("id", KeyType::Hash)?);
    let waiting = GlobalSecondaryIndex::builder()
        .index_name("waiting")
        .key_schema(key("w", KeyType::Hash)?)
        .key_schema(key("p", KeyType::Range)?)
        .projection(Projection::builder().projection_type(ProjectionType::KeysOnly).build());
    table
        .clone()
        .table_name("conversations")
        .attribute_definitions(attribute("w", ScalarAttributeType::N)?)
        .attribute_definitions(attribute("p", ScalarAttributeType::S)?)
        .global_secondary_indexes(waiting.build()?)
        .send()
        .await?;
    table
        .table_name("history")
        .attribute_definitions(attribute("n", ScalarAttributeType::N)?)
        .key_schema(key("n", KeyType::Range)?)
        .send()
        .await?;

    conformance::whole_store(
        &DynamoStore::new(&config, "conversations".into()).with_history("history".into()),
    )
    .await
}
