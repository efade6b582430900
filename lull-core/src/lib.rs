//! The rules of a conversation, as a pure function.
//!
//! [`reduce`] takes a [`State`], an [`Input`] and the time, and returns what should happen as data. It
//! reads no clock, does no I/O and draws no random number, so a test of "two messages, then silence"
//! needs neither mocks nor sleep:
//!
//! ```
//! use lull_core::{Body, Incoming, Input, Policy, State, Timestamp, reduce};
//!
//! let policy = Policy::default();
//! let mut state = State::new("whatsapp:+15550100".parse()?);
//!
//! reduce(&mut state, Incoming::new("m1", "hi").into(), Timestamp(0), &policy)?;
//! let effects = reduce(&mut state, Incoming::new("m2", "about the flat").into(), Timestamp(800), &policy)?;
//! assert_eq!(effects.schedule, Some(Timestamp(5_800)));
//!
//! let effects = reduce(&mut state, Input::Tick, Timestamp(5_800), &policy)?;
//! let Body::Turn(turn) = &effects.outputs[0].body else { panic!("expected a turn") };
//! assert_eq!(turn.messages.text(), "hi\n---\nabout the flat");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A conversation is a few small machines, each with its own state: `inbox`, `agent`, `outbound`,
//! `control`, `session` and `history`. `conversation` composes them. Start reading there.

mod agent;
mod alias;
mod control;
mod conversation;
mod history;
mod id;
mod inbox;
mod journal;
pub mod limits;
mod outbound;
mod reduce;
mod refusal;
mod session;
mod stored;
mod text;
mod time;
mod timeline;
mod wire;

pub use id::{ConversationId, EventId};
pub use reduce::{Effects, State, reduce};
pub use refusal::Refusal;
pub use time::{Millis, Timestamp};
pub use timeline::Timeline;
pub use wire::hours::Hours;
pub use wire::input::{
    Answer, Bar, Claim, Commit, Delete, Delivered, Edit, Fail, Input, Outgoing, Reply, Say, SetPolicy,
    Speaker, Status, Takeover, WorkFinished, WorkStarted,
};
pub use wire::json::Json;
pub use wire::message::{Incoming, Message, Messages, Quote};
pub use wire::output::{
    Body, Cause, DropReason, Dropped, Expire, Failure, FailureReason, Handoff, Nudge, Output, OutputKind,
    Part,
};
pub use wire::overrides::{
    ExpirePolicy, Fallback, Groups, HistoryPolicy, NudgePolicy, OptOutPolicy, Overrides, ReplyPolicy,
};
pub use wire::part::{Choice, Content, Extras, Format, Media, MediaKind, Template, Variables};
pub use wire::policy::{Policy, Settings};
pub use wire::read::without_bom;
pub use wire::request::Request;
pub use wire::turn::{
    ContextLine, Interrupted, Interruption, Role, Session, SessionStatus, Turn, TurnReason,
};
pub use wire::view::{HistoryLine, Need, PauseReason, Phase, Said, Timer, Unattended, View};

/// What lull's own engine, adapters and command need. It may change in any release.
#[doc(hidden)]
pub mod host {
    pub use crate::alias::Linking;
    pub use crate::history::{Shelf, Transcript, Unfiled};
    pub use crate::inbox::pace::{Cues, Habits, Model, UsualAgentTime};
    pub use crate::journal::Event;
    pub use crate::reduce::{Decision, Stored, decide};
    pub use crate::stored::{FORMAT, format1};
    pub use crate::wire::host::*;
    pub use crate::wire::read::read_object;
    pub use crate::wire::request::{Cue, InputKind, Source};
}
