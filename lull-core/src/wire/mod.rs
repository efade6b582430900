//! Inputs, outputs and policy, as JSON. Nothing here holds a rule, and nothing here is a stored layout.

pub mod host;
pub mod hours;
pub mod input;
pub mod json;
pub mod message;
pub mod output;
pub mod overrides;
pub mod part;
pub mod policy;
pub mod read;
pub mod request;
pub mod turn;
pub mod view;
