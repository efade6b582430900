//! Asking a provider for its updates, where it cannot reach a webhook.

use std::time::Duration;

use crate::{Call, Inbox};

/// A provider that holds its updates until they are asked for.
pub trait Polled: Send + Sync {
    /// The call that confirms every update before `from`, and waits up to `wait` for those that follow.
    fn ask(&self, from: Option<i64>, wait: Duration) -> Call;

    /// The updates in the answer to that call, oldest first.
    fn updates(&self, answer: &http::Response<Vec<u8>>) -> Result<Vec<Update>, Rebuff>;
}

/// What a webhook would have brought.
pub struct Update {
    /// Its place in the provider's queue.
    pub number: i64,
    /// What it amounts to.
    pub inbox: Inbox,
    /// The call that stands in for the webhook's response, if that would have said anything.
    pub response: Option<Call>,
}

/// Why a provider gave no updates.
#[derive(Debug, PartialEq, Eq)]
pub struct Rebuff {
    /// The cause, and what to do about it. It may quote a credential: see [`Call::conceal`].
    pub error: String,
    /// How long the provider asked to be left alone.
    pub wait: Option<Duration>,
}
