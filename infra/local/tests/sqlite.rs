//! The SQLite store, on real files.

use std::fs;
use std::future::ready;
use std::path::Path;
use std::time::Duration;

use lull_local::{OpenError, SqliteStore};
use lull_runtime::core::{Incoming, Input, Policy, Status, Timestamp, Turn};
use lull_runtime::{Cause, Page, Runtime, Store, TokioClock, conformance};
use tokio::time::timeout;

type Result = std::result::Result<(), Cause>;

#[tokio::test]
async fn it_conforms() -> Result {
    let folder = tempfile::tempdir()?;
    conformance::whole_store(&SqliteStore::open(folder.path().join("a.db"))?).await?;
    conformance::due_index(&SqliteStore::open(folder.path().join("b.db"))?).await?;
    conformance::retention(&SqliteStore::open(folder.path().join("c.db"))?).await
}

#[tokio::test]
async fn forgotten_text_is_in_none_of_its_files() -> Result {
    let folder = tempfile::tempdir()?;
    let holds_text = || -> std::io::Result<bool> {
        let files = fs::read_dir(folder.path())?
            .map(|file| fs::read(file?.path()))
            .collect::<std::io::Result<Vec<_>>>()?;
        Ok(files.concat().windows(6).any(|bytes| bytes == b"secret"))
    };
    let runtime =
        Runtime::builder(SqliteStore::open(folder.path().join("lull.db"))?, Policy::default()).start();
    runtime.ingest("c", Incoming::new("short", "secret")).await?;
    runtime.ingest("c", Incoming::new("long", "secret ".repeat(5_000))).await?;
    assert!(holds_text()?);
    runtime.input("c", Input::Forget).await?;
    assert!(!holds_text()?);
    Ok(())
}

#[test]
fn it_leaves_alone_a_file_that_is_not_its_own() -> Result {
    let folder = tempfile::tempdir()?;
    let [text, foreign, newer] = ["text", "foreign", "newer"].map(|name| folder.path().join(name));
    fs::write(&text, "some notes, long enough to be taken for a header")?;
    rusqlite::Connection::open(&foreign)?.execute_batch("CREATE TABLE orders (id)")?;
    let from_the_future =
        format!("PRAGMA application_id = {}; PRAGMA user_version = 99", i32::from_be_bytes(*b"lull"));
    rusqlite::Connection::open(&newer)?.execute_batch(&from_the_future)?;
    let before = [fs::read(&text)?, fs::read(&foreign)?, fs::read(&newer)?];

    assert!(matches!(SqliteStore::open(&text), Err(OpenError::Sqlite(_))));
    assert!(matches!(SqliteStore::open(&foreign), Err(OpenError::Foreign)));
    assert!(matches!(SqliteStore::open(&newer), Err(OpenError::NewerFormat(99))));
    assert_eq!([fs::read(&text)?, fs::read(&foreign)?, fs::read(&newer)?], before);
    Ok(())
}

/// Never change the sample of a released format. One that is not released yet is written with
/// `LULL_WRITE_SAMPLES=1 cargo test --workspace samples`.
#[tokio::test]
async fn stored_samples_still_yield_the_turn_that_waits_in_them() -> Result {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples");
    let folder = tempfile::tempdir()?;
    let start = |path: &Path, time| -> std::result::Result<_, Cause> {
        let clock = TokioClock::starting_at(Timestamp(time));
        Ok(Runtime::builder(SqliteStore::open(path)?, Policy::default()).clock(clock))
    };

    let fresh = folder.path().join("fresh");
    let (paged, page) = ("paged".parse()?, Page { number: 7, body: b"hello".into() });
    SqliteStore::open(&fresh)?.put_page(&paged, &page, Timestamp::MAX).await?;
    let runtime = start(&fresh, 1_800_000_000_000)?.start();
    runtime.ingest("whatsapp:+15550100", Incoming::new("m1", "hi")).await?;
    runtime.stop().await;
    let db = rusqlite::Connection::open(&fresh)?;
    let format: i32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let current = samples.join(format!("{format:02}.sqlite"));
    if std::env::var_os("LULL_WRITE_SAMPLES").is_some() {
        db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        fs::write(&current, fs::read(&fresh)?)?;
    }
    assert!(current.exists(), "this format has no sample {}", current.display());

    for sample in samples.read_dir()? {
        let sample = sample?;
        let copy = folder.path().join(sample.file_name());
        fs::copy(sample.path(), &copy)?;
        let (sender, mut turns) = tokio::sync::mpsc::unbounded_channel();
        let on_turn = move |_, turn: Turn| ready(sender.send(turn.messages.text()).map_err(Into::into));
        let runtime = start(&copy, 1_800_000_060_000)?.on_turn(on_turn).start();
        assert_eq!(timeout(Duration::from_secs(30), turns.recv()).await?.as_deref(), Some("hi"));
        assert_eq!(runtime.ingest("whatsapp:+15550100", Incoming::new("m1", "hi")).await?, Status::Duplicate);
        runtime.stop().await;

        assert_eq!(layout(&copy)?, layout(&fresh)?, "a migrated file is laid out as a new one is");
        let has_history = sample.file_name() != "01.sqlite";
        let pages = SqliteStore::open(&copy)?.pages(&paged, 9, 9).await?;
        assert_eq!(pages.first(), has_history.then_some(&page));
    }
    Ok(())
}

fn layout(path: &Path) -> rusqlite::Result<(i32, i32, String)> {
    let select =
        "SELECT user_version, auto_vacuum, (SELECT group_concat(sql ORDER BY name) FROM sqlite_schema)
        FROM pragma_user_version, pragma_auto_vacuum";
    rusqlite::Connection::open(path)?.query_one(select, [], |row| row.try_into())
}

#[cfg(unix)]
#[test]
fn a_new_file_is_private() -> Result {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir()?;
    SqliteStore::open(folder.path().join("lull.db"))?;
    assert_eq!(fs::metadata(folder.path().join("lull.db"))?.permissions().mode() & 0o777, 0o600);
    Ok(())
}
