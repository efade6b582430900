//! What follows an erasure: emptying the log, which still has the text, and giving space back.
//!
//! Another program's read holds up both for as long as it lasts, so they are tried again and never waited for.

use std::time::{Duration, Instant};

use rusqlite::Connection;

use super::schema::BUSY_TIMEOUT;

/// Between an erasure and its upkeep, and between tries.
const REST: Duration = Duration::from_secs(1);
/// Between the steps of shrinking, so that writes get their turn.
const BREATH: Duration = Duration::from_millis(20);
/// Gives back 2 MB.
const SHRINK: &str = "PRAGMA incremental_vacuum(512)";

pub(super) struct Upkeep {
    due: Option<Instant>,
    /// The log has been told why the last try came to nothing.
    reported: bool,
}

enum Progress {
    Done,
    Shrinking,
    Blocked,
}

impl Upkeep {
    /// The last process may have ended with some left to do.
    pub fn new() -> Self {
        Self { due: Some(Instant::now()), reported: false }
    }

    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    pub fn request(&mut self) {
        self.due.get_or_insert_with(|| Instant::now() + REST);
    }

    pub fn run_if_due(&mut self, db: &Connection) {
        if self.due.is_none_or(|due| due > Instant::now()) {
            return;
        }
        let (pause, obstacle) = match step(db) {
            Ok(Progress::Done) => (None, None),
            Ok(Progress::Shrinking) => (Some(BREATH), None),
            Ok(Progress::Blocked) => (Some(REST), Some("another program is reading it".to_owned())),
            Err(error) => (Some(REST), Some(error.to_string())),
        };
        if let Some(obstacle) = obstacle.as_ref().filter(|_| !self.reported) {
            tracing::warn!(obstacle, "erased text may stay in the SQLite file for now; lull keeps trying");
        }
        self.reported = obstacle.is_some();
        self.due = pause.map(|pause| Instant::now() + pause);
    }
}

fn step(db: &Connection) -> rusqlite::Result<Progress> {
    if !empty_log(db)? {
        return Ok(Progress::Blocked);
    }
    // It yields a row for each page that it gives back.
    let freed = db.prepare(SHRINK)?.query_map([], |_| Ok(()))?.collect::<Result<Vec<()>, _>>()?;
    Ok(if freed.is_empty() { Progress::Done } else { Progress::Shrinking })
}

/// Moves the log into the file and cuts it to nothing, unless that means waiting for a reader.
pub(super) fn empty_log(db: &Connection) -> rusqlite::Result<bool> {
    db.busy_timeout(Duration::ZERO)?;
    let blocked = db.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
    db.busy_timeout(BUSY_TIMEOUT)?;
    Ok(!blocked?)
}
