//! Why an input or a policy was turned away.

use crate::ConversationId;

/// Why an input or a policy was turned away. A refusal changes nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The text is not a JSON object, or lacks a field.
    #[error("{0}")]
    Malformed(String),
    /// A field makes no sense.
    #[error("{field}: {problem}")]
    Invalid {
        /// The path to the field, such as `nudge.max`.
        field: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A field is past one of the [`limits`](crate::limits).
    #[error("{field}: is over the limit of {limit} {unit}")]
    TooLarge {
        /// The field's name.
        field: String,
        /// The most that is taken.
        limit: usize,
        /// What the limit counts.
        unit: &'static str,
    },
    /// The conversation can hold no more for now.
    #[error("the conversation is full: {0}")]
    Full(&'static str),
    /// The id is an alias. The engine follows this, so only callers of [`reduce`](crate::reduce) meet it.
    #[error("the id is an alias of another conversation")]
    Moved {
        /// The conversation that the input belongs to.
        to: ConversationId,
        /// What the alias held has yet to get there, and must go first.
        in_transit: bool,
    },
}

impl Refusal {
    pub(crate) fn invalid(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::Invalid { field: field.into(), problem: problem.into() }
    }

    /// Puts the field at fault inside another.
    pub(crate) fn within(mut self, outer: String) -> Self {
        if let Self::Invalid { field, .. } | Self::TooLarge { field, .. } = &mut self {
            *field = if field.is_empty() { outer } else { format!("{outer}.{field}") };
        }
        self
    }

    pub(crate) fn check(holds: bool, field: &str, problem: &str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::invalid(field, problem)) }
    }

    pub(crate) fn check_bytes(field: &str, size: usize, limit: usize) -> Result<(), Self> {
        if size <= limit { Ok(()) } else { Err(Self::TooLarge { field: field.into(), limit, unit: "bytes" }) }
    }

    pub(crate) fn check_items(field: &str, count: usize, limit: usize) -> Result<(), Self> {
        if count <= limit {
            Ok(())
        } else {
            Err(Self::TooLarge { field: field.into(), limit, unit: "items" })
        }
    }

    pub(crate) fn check_name(field: &str, name: &str, limit: usize) -> Result<(), Self> {
        Self::check(!name.is_empty(), field, "must not be empty")?;
        Self::check_bytes(field, name.len(), limit)
    }
}
