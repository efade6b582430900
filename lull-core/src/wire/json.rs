//! JSON that lull carries without looking inside.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::limits;

/// Any JSON value of up to [`limits::DEPTH`] levels, kept as compact text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Json(Box<RawValue>);

impl Json {
    /// The compact text.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    /// Takes text that was checked when it first arrived.
    pub(crate) fn restore(text: &str) -> serde_json::Result<Self> {
        RawValue::from_string(text.to_owned()).map(Self)
    }

    /// Reads the value as a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.as_str())
    }
}

impl TryFrom<Value> for Json {
    type Error = serde_json::Error;

    fn try_from(value: Value) -> serde_json::Result<Self> {
        if !nests_within(&value, limits::DEPTH) {
            let problem = format_args!("is nested more than {} levels deep", limits::DEPTH);
            return Err(serde::de::Error::custom(problem));
        }
        serde_json::value::to_raw_value(&value).map(Self)
    }
}

fn nests_within(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels > 0 && items.iter().all(|item| nests_within(item, levels - 1)),
        Value::Object(fields) => levels > 0 && fields.values().all(|item| nests_within(item, levels - 1)),
        _ => true,
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl JsonSchema for Json {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        Value::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Value::json_schema(generator)
    }
}
