//! Conversations in one SQLite file.

mod probe;
mod schema;
mod upkeep;
mod worker;

use std::path::Path;

use async_trait::async_trait;
use lull_core::{ConversationId, Timestamp};
use lull_runtime::{Cause, DueIndex, Item, Page, Saved, Stamp, Store, Timers};
use rusqlite::{Connection, OptionalExtension, Params, Row, params};

use self::probe::Probe;
pub use self::schema::OpenError;
use self::worker::{Mode, Worker};

/// Rows that one job discards or scans, while every other job waits.
const BATCH: u16 = 256;

const WAITING: &str = "SELECT waiting_since, id FROM conversations
     WHERE waiting_since IS NOT NULL AND (waiting_since, id) > (?1, ?2) ORDER BY waiting_since, id LIMIT ?3";

/// Conversations in one SQLite file. A write is on disk before it returns.
pub struct SqliteStore {
    worker: Worker,
    probe: Probe,
}

impl SqliteStore {
    /// Opens the file, or makes it, readable by its owner alone. An earlier release's file is migrated.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, OpenError> {
        Ok(Self { worker: Worker::start(schema::open(path.as_ref())?)?, probe: Probe::default() })
    }

    /// Runs a query whose rows are a time and an id.
    async fn list(
        &self,
        query: &'static str,
        values: impl Params + Send + 'static,
    ) -> Result<Vec<(Timestamp, ConversationId)>, Cause> {
        let list = move |db: &Connection| {
            db.prepare_cached(query)?.query_map(values, |row| row.try_into())?.collect()
        };
        let rows: Vec<(i64, String)> = self.worker.run(Mode::Read, list).await?;
        rows.into_iter().map(|(time, id)| Ok((Timestamp(time.cast_unsigned()), id.parse()?))).collect()
    }
}

/// SQLite's integers are signed. Every number that lull stores fits.
fn signed(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

fn load(db: &Connection, id: &ConversationId) -> rusqlite::Result<Option<Item>> {
    let mut select = db.prepare_cached("SELECT version, token, body FROM conversations WHERE id = ?1")?;
    let item = select.query_one([id.as_str()], |row| {
        let number = |column| row.get(column).map(i64::cast_unsigned);
        Ok(Item { stamp: Stamp { version: number(0)?, token: number(1)? }, body: row.get(2)? })
    });
    item.optional()
}

#[async_trait]
impl Store for SqliteStore {
    async fn load(&self, id: &ConversationId) -> Result<Option<Item>, Cause> {
        let id = id.clone();
        self.worker.run(Mode::Read, move |db| load(db, &id)).await
    }

    async fn save(
        &self,
        id: &ConversationId,
        expected: Option<Stamp>,
        item: &Item,
        timers: Timers,
    ) -> Result<Saved, Cause> {
        let (id, Item { stamp, body }) = (id.clone(), item.clone());
        let save = move |db: &Connection| {
            let current = load(db, &id)?;
            if current.as_ref().map(|item| item.stamp) != expected {
                return Ok(Saved::Conflict(current));
            }
            let mut upsert = db.prepare_cached(
                "INSERT INTO conversations (id, version, token, due, discard_at, waiting_since, body)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                 ON CONFLICT DO UPDATE
                 SET version = ?2, token = ?3, due = ?4, discard_at = ?5, waiting_since = ?6, body = ?7",
            )?;
            let (version, token) = (stamp.version.cast_signed(), stamp.token.cast_signed());
            let [due, discard_at, waiting_since] = [timers.due, timers.discard_at, timers.waiting_since]
                .map(|time| time.map(|time| signed(time.0)));
            upsert.execute(params![id.as_str(), version, token, due, discard_at, waiting_since, body])?;
            Ok(Saved::Done)
        };
        self.worker.run(Mode::Write, save).await
    }

    /// Empties the log now or, if another program is reading, within a second of its last read.
    async fn scrub(&self) -> Result<(), Cause> {
        self.worker.run(Mode::Scrub, upkeep::empty_log).await.map(drop)
    }

    async fn waiting(
        &self,
        after: Option<&(Timestamp, ConversationId)>,
        limit: usize,
    ) -> Result<Vec<(Timestamp, ConversationId)>, Cause> {
        let (since, id) = after.map_or((-1, String::new()), |(since, id)| (signed(since.0), id.to_string()));
        self.list(WAITING, (since, id, signed(limit))).await
    }

    async fn put_page(&self, id: &ConversationId, page: &Page, discard_at: Timestamp) -> Result<(), Cause> {
        let values = (id.to_string(), signed(page.number), signed(discard_at.0), page.body.clone());
        let replace = "REPLACE INTO pages (id, number, discard_at, body)
             VALUES (?1, ?2, iif(EXISTS (SELECT 1 FROM conversations WHERE id = ?1), NULL, ?3), ?4)";
        self.worker.run(Mode::Write, move |db| db.prepare_cached(replace)?.execute(values).map(drop)).await
    }

    async fn pages(&self, id: &ConversationId, below: u64, limit: usize) -> Result<Vec<Page>, Cause> {
        let values = (id.to_string(), signed(below), signed(limit));
        let select =
            "SELECT number, body FROM pages WHERE id = ?1 AND number < ?2 ORDER BY number DESC LIMIT ?3";
        let page = |row: &Row| Ok(Page { number: row.get(0).map(i64::cast_unsigned)?, body: row.get(1)? });
        self.worker
            .run(Mode::Read, move |db| db.prepare_cached(select)?.query_map(values, page)?.collect())
            .await
    }

    async fn erase_pages(&self, id: &ConversationId, below: u64) -> Result<(), Cause> {
        let values = (id.to_string(), signed(below));
        let delete = "DELETE FROM pages WHERE id = ?1 AND number < ?2";
        self.worker.run(Mode::Erase, move |db| db.prepare_cached(delete)?.execute(values).map(drop)).await
    }

    async fn scan(&self, cursor: Option<String>) -> Result<(Vec<ConversationId>, Option<String>), Cause> {
        let list = move |db: &Connection| {
            let mut select =
                db.prepare_cached("SELECT id FROM conversations WHERE id > ?1 ORDER BY id LIMIT ?2")?;
            select.query_map((cursor.unwrap_or_default(), BATCH), |row| row.get(0))?.collect()
        };
        let ids: Vec<String> = self.worker.run(Mode::Read, list).await?;
        let next = ids.get(usize::from(BATCH) - 1).cloned();
        Ok((ids.iter().map(|id| id.parse()).collect::<Result<_, _>>()?, next))
    }

    async fn probe(&self) -> Result<(), Cause> {
        self.probe.run(&self.worker).await
    }
}

#[async_trait]
impl DueIndex for SqliteStore {
    async fn due(&self, until: Timestamp, limit: usize) -> Result<Vec<(Timestamp, ConversationId)>, Cause> {
        let select = "SELECT due, id FROM conversations WHERE due <= ?1 ORDER BY due LIMIT ?2";
        self.list(select, [signed(until.0), signed(limit)]).await
    }

    async fn discard(&self, now: Timestamp) -> Result<(), Cause> {
        let mut erased = false;
        while self.worker.run(Mode::Write, move |db| discard_some(db, signed(now.0))).await? {
            erased = true;
        }
        if erased { self.scrub().await } else { Ok(()) }
    }
}

/// Whether there was anything to discard. A trigger deletes an item's pages with it.
fn discard_some(db: &Connection, now: i64) -> rusqlite::Result<bool> {
    let items = "DELETE FROM conversations
         WHERE rowid IN (SELECT rowid FROM conversations WHERE discard_at <= ?1 LIMIT ?2)";
    let orphans = "DELETE FROM pages WHERE discard_at <= ?1 AND id NOT IN (SELECT id FROM conversations)";
    let adopted = "UPDATE pages SET discard_at = NULL WHERE discard_at <= ?1";
    let deleted =
        db.prepare_cached(items)?.execute((now, BATCH))? + db.prepare_cached(orphans)?.execute([now])?;
    db.prepare_cached(adopted)?.execute([now])?;
    Ok(deleted > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_of_waiting_is_one_seek_in_its_index() {
        let folder = tempfile::tempdir().unwrap();
        let db = schema::open(&folder.path().join("lull.db")).unwrap();
        let plan: String =
            db.query_one(&format!("EXPLAIN QUERY PLAN {WAITING}"), (0, "", 1), |row| row.get(3)).unwrap();
        assert!(plan.ends_with("COVERING INDEX by_waiting_since ((waiting_since,id)>(?,?))"), "{plan}");
    }
}
