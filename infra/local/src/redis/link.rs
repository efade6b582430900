//! One shared connection, made again after any failure.
//!
//! The redis crate's own manager keeps a connection that has gone silent or whose server has become a
//! replica, and never recovers from a reconnection that was refused its password.

use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, RedisResult};
use tokio::sync::{Mutex, Notify, Semaphore};
use tokio::time::timeout;

use super::RedisError;

/// For one call, connecting included.
pub(super) const TIMEOUT: Duration = Duration::from_secs(2);
/// Calls on the wire at once. The rest queue here, so that a burst is not taken for a silent server.
const IN_FLIGHT: usize = 512;

pub(super) struct Link {
    client: Client,
    connection: Mutex<Option<MultiplexedConnection>>,
    room: Semaphore,
    /// Ends the queue's wait too, when a call times out.
    silence: Notify,
}

impl Link {
    pub fn new(url: &str) -> Result<Self, RedisError> {
        let client = Client::open(url).map_err(|_| RedisError::Url)?;
        Ok(Self {
            client,
            connection: Mutex::default(),
            room: Semaphore::new(IN_FLIGHT),
            silence: Notify::new(),
        })
    }

    /// Makes a call once. A retry could meet its own first attempt.
    pub async fn run<T>(
        &self,
        call: impl AsyncFnOnce(&mut MultiplexedConnection) -> RedisResult<T>,
    ) -> Result<T, RedisError> {
        let _place = tokio::select! {
            biased;
            () = self.silence.notified() => return Err(RedisError::Timeout),
            place = self.room.acquire() => place,
        };
        let attempt = async { Ok(call(&mut self.connect().await?).await?) };
        let result = timeout(TIMEOUT, attempt).await.unwrap_or_else(|_| {
            self.silence.notify_waiters();
            Err(RedisError::Timeout)
        });
        // Whoever holds the lock is connecting already, or about to fail as we did.
        if result.is_err()
            && let Ok(mut connection) = self.connection.try_lock()
        {
            *connection = None;
        }
        result
    }

    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let mut slot = self.connection.lock().await;
        if let Some(connection) = &*slot {
            return Ok(connection.clone());
        }
        let untimed = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        Ok(slot.insert(self.client.get_multiplexed_async_connection_with_config(&untimed).await?).clone())
    }
}
