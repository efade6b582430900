//! The record's format, and its migrations.
//!
//! A [`State`](crate::State) is stored as CBOR. Its layout is the `#[n(..)]` numbers on the machines' own
//! types, which the API never shows, and the codes here for the few wire types that those hold. Add a field
//! as an `Option` under a new number, and never reuse one.

mod codes;
pub mod format1;

pub(crate) use crate::wire::read::is_default;

/// The format that this release writes. Raise it whenever an older release would drop or misread a field.
pub const FORMAT: u8 = 2;
