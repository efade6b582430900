//! What waits to be a turn: messages, what was said around them, and how long to wait for more.

mod buffer;
mod burst;
mod context;
mod dedupe;
pub mod pace;
mod received;

pub(crate) use self::buffer::Buffer;
pub(crate) use self::burst::Burst;
pub(crate) use self::context::{Context, Keep, Note};
pub(crate) use self::dedupe::Seen;
pub(crate) use self::pace::Pace;
pub(crate) use self::received::{Details, Received};
