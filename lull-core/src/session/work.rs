//! Background work, which holds nudges back.

use minicbor::{Decode, Encode};

use crate::{Millis, Refusal, Status, Timestamp, WorkStarted, limits};

const TIMEOUT: Millis = Millis::hours(1);

/// Each piece's id, and when it times out. That needs no timer: it is judged when a nudge or expiry asks.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(transparent)]
pub(crate) struct Work(Vec<(String, Timestamp)>);

impl Work {
    pub fn open(&self, now: Timestamp) -> impl Iterator<Item = &String> {
        self.0.iter().filter(move |(_, until)| *until > now).map(|(id, _)| id)
    }

    pub fn admit(&self, started: &WorkStarted, now: Timestamp) -> Result<(), Refusal> {
        if self.open(now).filter(|id| **id != started.work_id).count() < limits::OPEN_WORK {
            return Ok(());
        }
        Err(Refusal::Full("too much work is open; finish some first"))
    }

    pub fn start(&mut self, WorkStarted { work_id, timeout_ms }: WorkStarted, now: Timestamp) -> Status {
        self.0.retain(|(id, until)| *until > now && *id != work_id);
        self.0.push((work_id, now + timeout_ms.unwrap_or(TIMEOUT)));
        Status::Accepted
    }

    pub fn finish(&mut self, work_id: &str) -> Status {
        let finished = self.0.extract_if(.., |(id, _)| id == work_id).count();
        if finished > 0 { Status::Accepted } else { Status::Ignored }
    }

    /// Ends it all, and gives the ids of what was open.
    pub fn cancel(&mut self, now: Timestamp) -> Vec<String> {
        std::mem::take(self).open(now).cloned().collect()
    }

    pub fn absorb(&mut self, other: Self) {
        self.0.extend(other.0);
        self.0.truncate(limits::OPEN_WORK);
    }
}
