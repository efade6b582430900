//! How format 1 was laid out. Where a piece has kept its layout, today's type reads it.

use minicbor::Decode;

use crate::control::Pause;
use crate::id::Key;
use crate::inbox::{Context, Note, Pace, Received, Seen};
use crate::journal::Ledger;
use crate::outbound::Report;
use crate::session::{Nudging, Work};
use crate::{
    ConversationId, DropReason, EventId, FailureReason, Json, Overrides, SessionStatus, Timestamp, TurnReason,
};

/// A state of format 1.
#[derive(Decode)]
pub struct State {
    #[n(0)]
    pub(super) id: ConversationId,
    #[n(1)]
    pub(super) clock: Timestamp,
    #[n(2)]
    pub(super) last_input_at: Timestamp,
    #[n(3)]
    pub(super) origin: Option<Timestamp>,
    #[n(4)]
    pub(super) sequence: u64,
    #[n(5)]
    pub(super) seen: Seen,
    #[n(6)]
    pub(super) session: Option<Latest>,
    #[n(7)]
    pub(super) buffer: Option<OldBuffer>,
    #[n(8)]
    pub(super) exchange: OldExchange,
    #[n(9)]
    pub(super) ledger: Ledger,
    #[n(10)]
    pub(super) context: Context,
    #[n(11)]
    pub(super) work: Work,
    #[n(12)]
    pub(super) pace: Option<Pace>,
    #[n(13)]
    pub(super) route: Option<Json>,
    #[n(14)]
    pub(super) pause: Option<Pause>,
    #[n(15)]
    pub(super) interrupted: Option<Interrupted>,
    #[n(16)]
    pub(super) tempo: Option<(Timestamp, u32)>,
    #[n(17)]
    pub(super) overrides: Option<Overrides>,
    #[n(18)]
    pub(super) receipts: Option<Receipts>,
    #[n(19)]
    pub(super) alias: Option<(ConversationId, Timestamp)>,
    #[n(20)]
    pub(super) home: Option<(ConversationId, Timestamp)>,
}

/// An output of format 1.
#[derive(Decode)]
pub struct Output {
    #[n(0)]
    pub(super) id: EventId,
    #[n(2)]
    pub(super) sequence: u64,
    #[n(3)]
    pub(super) at: Timestamp,
    #[n(4)]
    pub(super) body: Body,
    #[n(5)]
    pub(super) route: Option<Json>,
}

/// Its id, number, status, start, last activity and nudges.
pub(super) type Session = (String, u32, SessionStatus, Timestamp, Timestamp, u32);
/// Its number, status, start, last message, last touch, whether it is new, its nudges, and the next.
pub(super) type Latest = (u32, SessionStatus, Timestamp, Timestamp, Timestamp, bool, u32, Nudging);
/// The id, sequence number and session of an output that may be answered.
pub(super) type Prompt = (EventId, u64, Session);
/// What was sent, and what was cancelled.
pub(super) type Interrupted = (Vec<String>, Vec<String>);

#[derive(Decode)]
pub(super) struct OldBuffer {
    #[n(0)]
    pub(super) messages: Vec<Received>,
    #[n(2)]
    pub(super) first_at: Timestamp,
    #[n(3)]
    pub(super) last_at: Timestamp,
    #[n(4)]
    pub(super) arrivals: u32,
    #[n(5)]
    pub(super) roll: u8,
    #[n(6)]
    pub(super) typing: bool,
    #[n(7)]
    pub(super) reset: bool,
    #[n(8)]
    pub(super) rerun: Option<(EventId, u32)>,
}

#[derive(Decode)]
#[cbor(flat)]
pub(super) enum OldExchange {
    #[n(0)]
    Idle,
    #[n(1)]
    Prompted(#[n(0)] Prompt),
    #[n(2)]
    Processing(#[n(0)] Box<Live>),
    /// The prompt, the parts, how many were emitted, the last one's sequence number and time, and `handoff`.
    #[n(3)]
    Sending(#[n(0)] (Prompt, Vec<String>, usize, u64, Timestamp, bool)),
}

#[derive(Decode)]
pub(super) struct Live {
    #[n(0)]
    pub(super) prompt: Prompt,
    #[n(1)]
    pub(super) turn: Turn,
    #[n(2)]
    pub(super) offered_at: Timestamp,
    #[n(3)]
    pub(super) offers: u32,
    #[n(4)]
    pub(super) reprocessed: u32,
    #[n(5)]
    pub(super) committed: bool,
    #[n(6)]
    pub(super) failed: Option<(Timestamp, String)>,
}

#[derive(Decode)]
pub(super) struct Turn {
    #[n(1)]
    pub(super) is_new_session: bool,
    #[n(2)]
    pub(super) session: Session,
    #[n(3)]
    pub(super) messages: Vec<Received>,
    #[n(4)]
    pub(super) reason: TurnReason,
    #[n(5)]
    pub(super) context: Vec<Note>,
    #[n(6)]
    pub(super) supersedes: Option<EventId>,
    #[n(7)]
    pub(super) interrupted: Option<Interrupted>,
}

#[derive(Default, Decode)]
pub(super) struct Receipts {
    /// Each message's name, its `send`, and whether its status is awaited.
    #[n(0)]
    pub(super) known: Vec<(Key, Option<u64>, bool)>,
    /// Each open call's `send`, text and end.
    #[n(1)]
    pub(super) calls: Vec<(u64, Key, Timestamp)>,
    #[n(2)]
    pub(super) early: Vec<Report>,
    #[n(3)]
    pub(super) incomplete: bool,
    #[cbor(n(4), default)]
    pub(super) unnamed: Vec<Key>,
}

#[derive(Decode)]
#[cbor(flat)]
pub(super) enum Body {
    #[n(0)]
    Turn(#[n(0)] Turn),
    #[n(1)]
    Drop(#[n(0)] Dropped),
    #[n(2)]
    Nudge(#[n(0)] (Session, Timestamp)),
    #[n(3)]
    Expire(#[n(0)] (Session, Timestamp, Vec<String>)),
    #[n(4)]
    Send(#[n(0)] (EventId, String, usize, usize, String, Session)),
    #[n(5)]
    Handoff(#[n(0)] (Session, Timestamp)),
    #[n(6)]
    Failure(#[n(0)] Failure),
}

#[derive(Decode)]
pub(super) struct Dropped(#[n(0)] pub String, #[n(1)] pub DropReason, #[n(2)] pub Option<Received>);

#[derive(Decode)]
pub(super) struct Failure(
    #[n(0)] pub FailureReason,
    #[n(1)] pub String,
    #[n(2)] pub Vec<Received>,
    #[n(3)] pub Vec<String>,
    #[n(4)] pub Option<EventId>,
    #[n(5)] pub Option<Session>,
);
