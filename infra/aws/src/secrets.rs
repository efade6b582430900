//! Secrets Manager, behind a cache that expires so that rotation needs no redeploy.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_config::SdkConfig;
use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::error::SdkError;
use aws_sdk_secretsmanager::operation::get_secret_value::GetSecretValueError;
use tokio::sync::Mutex;

use crate::Error;
use crate::client::Lazy;

/// How long a value is used without asking again. Reads are billed.
const FRESH: Duration = Duration::from_secs(5 * 60);
/// The least time between two reads, so that wrong guesses cannot run up the bill.
const PAUSE: Duration = Duration::from_secs(5);
/// How long a value outlives an outage of Secrets Manager.
const STALE: Duration = Duration::from_secs(60 * 60);

/// One secret, read on first use.
pub struct Secret {
    client: Lazy<Client>,
    id: String,
    cached: Mutex<Option<Cached>>,
}

// Wall-clock times, which keep running while Lambda has the process frozen.
struct Cached {
    value: Arc<str>,
    read_at: SystemTime,
    asked_at: SystemTime,
}

impl Secret {
    /// Names the secret, by ARN or name.
    pub fn new(config: &SdkConfig, id: String) -> Self {
        Self { client: Lazy::new(config, Client::new), id, cached: Mutex::default() }
    }

    /// Its value, as of five minutes ago at most.
    pub async fn value(&self) -> Result<Arc<str>, Error> {
        self.read(SystemTime::now(), FRESH).await
    }

    /// Its value, as of five seconds ago at most: for a second look when a credential does not
    /// match, since the secret may just have been rotated.
    pub async fn latest(&self) -> Result<Arc<str>, Error> {
        self.read(SystemTime::now(), PAUSE).await
    }

    async fn read(&self, now: SystemTime, max_age: Duration) -> Result<Arc<str>, Error> {
        let within = |limit, then| now.duration_since(then).is_ok_and(|age| age < limit);

        let mut cached = self.cached.lock().await;
        cached.take_if(|old| !within(STALE, old.read_at));
        if let Some(old) = &*cached
            && (within(max_age, old.read_at) || within(PAUSE, old.asked_at))
        {
            return Ok(old.value.clone());
        }

        match (self.client.get_secret_value().secret_id(&self.id).send().await, cached.take()) {
            (Ok(secret), _) => {
                let value = secret.secret_string.ok_or_else(|| Error::BinarySecret(self.id.clone()))?;
                // It may have been stored from a file, with that file's byte-order mark.
                let value = String::from_utf8_lossy(lull_core::without_bom(value.as_bytes()));
                Ok(cached.insert(Cached { value: value.into(), read_at: now, asked_at: now }).value.clone())
            }
            (Err(error), Some(old)) if !is_deleted(&error) => {
                tracing::warn!(
                    error = &error as &dyn std::error::Error,
                    "using a secret that could not be read again"
                );
                Ok(cached.insert(Cached { asked_at: now, ..old }).value.clone())
            }
            (Err(error), _) => Err(Error::call("secretsmanager:GetSecretValue")(error)),
        }
    }
}

/// A secret that is only scheduled for deletion is an "invalid request".
fn is_deleted(error: &SdkError<GetSecretValueError>) -> bool {
    error
        .as_service_error()
        .is_some_and(|error| error.is_resource_not_found_exception() || error.is_invalid_request_exception())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::canned::{Answer, Canned, error, ok};

    fn holding(value: &str) -> Answer {
        ok(json!({ "SecretString": value }))
    }

    async fn secret(answers: impl IntoIterator<Item = Answer>) -> Secret {
        Secret::new(&Canned::new(answers).config().await, "token".into())
    }

    async fn at(secret: &Secret, seconds: u64, max_age: Duration) -> Option<String> {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        secret.read(now, max_age).await.ok().map(|value| value.to_string())
    }

    #[tokio::test]
    async fn a_value_is_kept_for_five_minutes() {
        let secret = secret([holding("old"), holding("new")]).await;
        assert_eq!(at(&secret, 0, FRESH).await.unwrap(), "old");
        assert_eq!(at(&secret, 299, FRESH).await.unwrap(), "old");
        assert_eq!(at(&secret, 300, FRESH).await.unwrap(), "new");
    }

    #[tokio::test]
    async fn a_byte_order_mark_is_no_part_of_a_value() {
        assert_eq!(at(&secret([holding("\u{feff}token")]).await, 0, FRESH).await.unwrap(), "token");
    }

    #[tokio::test]
    async fn second_looks_cost_one_read_in_five_seconds() {
        let secret = secret([holding("old"), holding("new")]).await;
        assert_eq!(at(&secret, 0, FRESH).await.unwrap(), "old");
        assert_eq!(at(&secret, 4, PAUSE).await.unwrap(), "old");
        assert_eq!(at(&secret, 5, PAUSE).await.unwrap(), "new");
        assert_eq!(at(&secret, 6, FRESH).await.unwrap(), "new");
    }

    #[tokio::test]
    async fn a_value_outlives_an_outage_by_an_hour() {
        let outage = || error(400, "DecryptionFailure");
        let secret = secret([holding("old"), outage(), outage(), outage()]).await;
        at(&secret, 0, FRESH).await.unwrap();
        assert_eq!(at(&secret, 300, FRESH).await.unwrap(), "old");
        assert_eq!(at(&secret, 301, FRESH).await.unwrap(), "old", "and is not asked for on every request");
        assert_eq!(at(&secret, 3_599, FRESH).await.unwrap(), "old");
        assert_eq!(at(&secret, 3_600, FRESH).await, None);
    }

    #[tokio::test]
    async fn a_deleted_secret_opens_nothing() {
        for code in ["ResourceNotFoundException", "InvalidRequestException"] {
            let secret = secret([holding("old"), error(400, code), error(400, code)]).await;
            at(&secret, 0, FRESH).await.unwrap();
            assert_eq!(at(&secret, 10, PAUSE).await, None);
            assert_eq!(at(&secret, 11, FRESH).await, None);
        }
    }
}
