//! What can go wrong between lull and AWS.

/// A call to AWS that did not do its job. It never holds a conversation's id or text.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The call was refused, timed out or could not be sent.
    #[error("{operation} failed")]
    Call {
        /// As IAM names it.
        operation: &'static str,
        /// What the SDK said.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
    /// EventBridge answered 200, with these error codes inside.
    #[error("events:PutEvents did not take every entry: {0}")]
    EntriesFailed(String),
    /// A function ran, and ended in an error of this type.
    #[error("the function failed with {0}; its own log says more")]
    FunctionFailed(String),
    /// The table holds an item that lull did not write.
    #[error("an item in the table has no valid `{0}`")]
    ForeignItem(&'static str),
    /// History is on, and the store was given no table for it.
    #[error("there is no table for history; name one with DynamoStore::with_history")]
    NoHistoryTable,
    /// A secret was stored as binary.
    #[error("the secret {0} must be stored as a string")]
    BinarySecret(String),
}

impl Error {
    pub(crate) fn call<E>(operation: &'static str) -> impl FnOnce(E) -> Self
    where
        E: std::error::Error + Send + Sync + 'static,
    {
        move |source| Self::Call { operation, source: source.into() }
    }
}
