//! What can go wrong around the reducer.

use lull_core::{EventId, Refusal};

/// The error of a port or a handler, with its own chain of causes.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why an input or a wake-up was not dealt with. All but a refusal or a stop merit a retry.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input was turned away, and nothing was stored.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The store could not be read or written.
    #[error("the store failed")]
    Store(#[source] Cause),
    /// A wake-up could not be queued, so nothing was stored.
    #[error("a wake-up could not be queued")]
    Wakeups(#[source] Cause),
    /// Outputs could not be published. They stay in the record, and are tried again.
    #[error("outputs could not be published")]
    Outlet(#[source] Cause),
    /// The policy hook failed, or gave a senseless policy.
    #[error("the policy hook failed")]
    PolicyHook(#[source] Cause),
    /// The providers' settings could not be fetched, or are not valid.
    #[error("the providers' settings could not be read")]
    Providers(#[source] Cause),
    /// A handler returned an error or panicked.
    #[error("a handler failed")]
    Handler(#[source] Cause),
    /// Other writers kept getting in first.
    #[error("too many writers at once in this conversation")]
    Contended,
    /// A write reported failure, and so many followed that its trace is gone.
    #[error("a write may or may not have landed")]
    InDoubt,
    /// A later release of lull wrote this. It is left as it is.
    #[error("the {what} has format {found}, newer than this release reads; upgrade lull")]
    NewerFormat {
        /// `record` or `wake-up`.
        what: &'static str,
        /// Its format version.
        found: u64,
    },
    /// This is not something that lull wrote. It is left as it is.
    #[error("the {what} cannot be read")]
    Unreadable {
        /// `record` or `wake-up`.
        what: &'static str,
        /// What the decoder made of it.
        source: Cause,
    },
    /// The runtime has been stopped.
    #[error("the runtime has been stopped")]
    Stopped,
}

impl Error {
    /// The error and all its causes on one line, for a log.
    pub fn chain(&self) -> String {
        chain(self)
    }
}

/// An [`Outlet`](crate::Outlet)'s word that it took every other output, and will never take these.
#[derive(Debug, thiserror::Error)]
#[error("{} of the outputs can never be published: {error}", outputs.len())]
pub struct Rejected {
    /// The outputs that were refused for their content.
    pub outputs: Vec<EventId>,
    /// Why, with none of that content.
    pub error: String,
}

/// An error and all its causes on one line, for a log.
pub fn chain(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
