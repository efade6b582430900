//! What has lately happened in the pages' conversations.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use lull_core::{ConversationId, EventId, Output, Status};
use serde::Serialize;

/// What the id of a page's conversation starts with. No other is recorded.
pub(super) const PREFIX: &str = "playground:";
/// The events that are kept, of all pages together.
const BACKLOG: usize = 512;

pub(super) fn is_playground(id: &ConversationId) -> bool {
    id.as_str().starts_with(PREFIX)
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Event {
    Output(Box<Output>),
    /// The agent answered, with the text of these parts.
    Reply {
        event_id: EventId,
        parts: Vec<String>,
        status: Status,
    },
    /// The agent failed.
    Fail {
        event_id: EventId,
        error: String,
    },
}

impl Event {
    fn is_same_output(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Output(this), Self::Output(other)) if this.id == other.id)
    }
}

/// One conversation's events, and where to read on from.
#[derive(Serialize)]
pub(super) struct News {
    events: Vec<Event>,
    next: u64,
}

#[derive(Default)]
pub(super) struct Feed(Mutex<Log>);

#[derive(Default)]
struct Log {
    entries: VecDeque<Entry>,
    next: u64,
}

struct Entry {
    number: u64,
    conversation: ConversationId,
    event: Event,
}

impl Feed {
    fn log(&self) -> MutexGuard<'_, Log> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An output may be published twice, and is recorded once.
    pub fn record(&self, conversation: ConversationId, event: Event) {
        let Log { entries, next } = &mut *self.log();
        if entries.iter().any(|entry| entry.event.is_same_output(&event)) {
            return;
        }
        if entries.len() == BACKLOG {
            entries.pop_front();
        }
        entries.push_back(Entry { number: *next, conversation, event });
        *next += 1;
    }

    pub fn read(&self, conversation: &ConversationId, from: u64) -> News {
        let log = self.log();
        let new =
            log.entries.iter().filter(|entry| entry.number >= from && entry.conversation == *conversation);
        News { events: new.map(|entry| entry.event.clone()).collect(), next: log.next }
    }

    pub fn forget(&self, conversation: &ConversationId) {
        self.log().entries.retain(|entry| entry.conversation != *conversation);
    }
}
