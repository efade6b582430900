//! Opening the file.

use std::fs::OpenOptions;
use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;

/// "lull" in ASCII.
const APPLICATION_ID: i32 = 0x6c75_6c6c;
/// How long to wait for another program that is writing.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// A file's format is how many of these it has had. Never change one that is released.
const MIGRATIONS: [&str; 2] = [CONVERSATIONS, WAITING_AND_HISTORY];

const CONVERSATIONS: &str = "
    CREATE TABLE conversations (
        id TEXT PRIMARY KEY NOT NULL,
        version INTEGER NOT NULL,
        token INTEGER NOT NULL,
        due INTEGER,
        discard_at INTEGER,
        body BLOB NOT NULL
    ) STRICT;
    CREATE INDEX by_due ON conversations (due) WHERE due IS NOT NULL;
    CREATE INDEX by_discard_at ON conversations (discard_at) WHERE discard_at IS NOT NULL;";

const WAITING_AND_HISTORY: &str = "
    ALTER TABLE conversations ADD COLUMN waiting_since INTEGER;
    CREATE INDEX by_waiting_since ON conversations (waiting_since, id) WHERE waiting_since IS NOT NULL;
    CREATE TABLE pages (
        id TEXT NOT NULL,
        number INTEGER NOT NULL,
        discard_at INTEGER, -- Only for a page that was written while its conversation had no row.
        body BLOB NOT NULL,
        PRIMARY KEY (id, number)
    ) STRICT;
    CREATE INDEX pages_by_discard_at ON pages (discard_at) WHERE discard_at IS NOT NULL;
    CREATE TRIGGER pages_go_too AFTER DELETE ON conversations BEGIN DELETE FROM pages WHERE id = old.id; END;
    CREATE TABLE probe (filler BLOB NOT NULL) STRICT;";

/// Why a SQLite file could not be used. The file is left as it was.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// The file could not be made or opened.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// SQLite could not read it.
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    /// It is another program's database.
    #[error("it is not a lull database; name a new file")]
    Foreign,
    /// A later release of lull made it.
    #[error("it has format {0}, newer than this release reads; upgrade lull")]
    NewerFormat(i32),
}

pub(super) fn open(path: &Path) -> Result<Connection, OpenError> {
    if !path.exists() {
        let mut options = OpenOptions::new();
        // It holds private chat. SQLite gives its log files the same mode.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.create(true).append(true).open(path)?;
    }
    let mut db = Connection::open(path)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    migrate(&mut db)?;
    // FULL survives a power cut, and secure_delete zeroes text that has been answered or forgotten.
    db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;")?;
    if let Err(error) = allow_shrinking(&db) {
        tracing::warn!(%error, "the SQLite file could not be rewritten so that it can shrink; the next start tries again");
    }
    Ok(db)
}

fn migrate(db: &mut Connection) -> Result<(), OpenError> {
    let setup = db.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
    let pragma = |name| setup.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    let tables: i32 = setup.query_one("SELECT count(*) FROM sqlite_schema", [], |row| row.get(0))?;
    let found = match (pragma("application_id")?, pragma("user_version")?, tables) {
        (APPLICATION_ID, format @ 1.., _) => format,
        (0, 0, 0) => 0,
        _ => return Err(OpenError::Foreign),
    };
    let pending = MIGRATIONS.get(found.unsigned_abs() as usize..).ok_or(OpenError::NewerFormat(found))?;
    for (migration, from) in pending.iter().zip(found..) {
        setup.execute_batch(migration)?;
        setup.pragma_update(None, "application_id", APPLICATION_ID)?;
        setup.pragma_update(None, "user_version", from + 1)?;
    }
    Ok(setup.commit()?)
}

/// Only a rewrite of the whole file can turn this on, so it is done once.
fn allow_shrinking(db: &Connection) -> rusqlite::Result<()> {
    let allowed: bool = db.pragma_query_value(None, "auto_vacuum", |row| row.get(0))?;
    if allowed { Ok(()) } else { db.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; VACUUM;") }
}
