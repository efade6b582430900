//! The SQLite store beside other programs that use its file, and after erasure.
#![cfg(test)]

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::join_all;
use lull_core::{ConversationId, Timestamp};
use lull_local::SqliteStore;
use lull_runtime::{DueIndex, Item, Page, Stamp, Store, Timers};
use rusqlite::Connection;
use tempfile::TempDir;

const END: Timestamp = Timestamp(1_000);
const STAMP: Stamp = Stamp { version: 1, token: 1 };

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("lull.db")
    }

    fn open(&self) -> SqliteStore {
        SqliteStore::open(self.file()).unwrap()
    }

    /// Another program, in the middle of a read until it is dropped.
    fn reader(&self) -> Connection {
        let reader = Connection::open(self.file()).unwrap();
        reader.execute_batch("BEGIN").unwrap();
        count(&reader);
        reader
    }

    /// The file and its log.
    fn bytes(&self) -> Vec<u8> {
        ["lull.db", "lull.db-wal"].map(|name| fs::read(self.0.path().join(name)).unwrap_or_default()).concat()
    }

    fn holds(&self, text: &str) -> bool {
        self.bytes().windows(text.len()).any(|bytes| bytes == text.as_bytes())
    }
}

fn count(db: &Connection) -> u32 {
    db.query_one("SELECT count(*) FROM conversations", [], |row| row.get(0)).unwrap()
}

fn id(id: impl ToString) -> ConversationId {
    id.to_string().parse().unwrap()
}

async fn save(store: &SqliteStore, id: ConversationId, expected: Option<Stamp>, text: &str) {
    let timers = Timers { discard_at: Some(END), ..Timers::default() };
    store.save(&id, expected, &Item { stamp: STAMP, body: text.into() }, timers).await.unwrap();
}

async fn until(what: &str, check: impl Fn() -> bool) {
    for _ in 0..1_200 {
        if check() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("never happened: {what}");
}

#[tokio::test]
async fn a_reader_fails_no_erasure_and_the_text_goes_when_it_does() {
    let folder = Folder::new();
    let store = folder.open();
    save(&store, id("forgotten"), None, "secret").await;
    save(&store, id("expired"), None, "secret").await;
    let reader = folder.reader();

    // Were each to wait for the reader, these would take many minutes.
    let erasures = async {
        for _ in 0..100 {
            save(&store, id("forgotten"), Some(STAMP), "").await;
            store.scrub().await.unwrap();
        }
        store.discard(END).await.unwrap();
    };
    tokio::time::timeout(Duration::from_secs(60), erasures).await.unwrap();
    assert_eq!(store.load(&id("expired")).await.unwrap(), None);
    assert!(folder.holds("secret"), "the reader's snapshot needs it");

    drop(reader);
    until("the text goes with no further call", || !folder.holds("secret")).await;
}

#[tokio::test]
async fn what_a_reader_held_up_is_done_at_the_next_start() {
    let folder = Folder::new();
    let store = folder.open();
    save(&store, id("expired"), None, "secret").await;
    let reader = folder.reader();
    store.discard(END).await.unwrap();
    drop(store);

    let _store = folder.open();
    reader.execute_batch("COMMIT").unwrap();
    until("the text goes", || !folder.holds("secret")).await;
}

#[tokio::test]
async fn erased_pages_leave_the_files() {
    let folder = Folder::new();
    let store = folder.open();
    store.put_page(&id("c"), &Page { number: 1, body: "secret".into() }, END).await.unwrap();
    assert!(folder.holds("secret"));
    store.erase_pages(&id("c"), 2).await.unwrap();
    until("the text goes", || !folder.holds("secret")).await;
}

#[tokio::test]
async fn a_file_of_any_format_shrinks_after_erasure() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples");
    for sample in samples.read_dir().unwrap() {
        let folder = Folder::new();
        fs::copy(sample.unwrap().path(), folder.file()).unwrap();
        let fill = "WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids LIMIT 600)
            INSERT INTO conversations (id, version, token, discard_at, body)
            SELECT id, 1, 1, 1000, zeroblob(8000) FROM ids";
        Connection::open(folder.file()).unwrap().execute_batch(fill).unwrap();

        let store = folder.open();
        assert!(folder.bytes().len() > 4_000_000);
        store.discard(END).await.unwrap();
        until("the file shrinks", || folder.bytes().len() < 100_000).await;
        assert_eq!(count(&folder.reader()), 1, "the sample's own conversation stays");
    }
}

#[tokio::test]
async fn the_manuals_backup_ends_while_writes_go_on() {
    let manual = include_str!("../../../docs/self-hosting.md");
    let (_, command) = manual.split_once("sqlite3 lull.db \"").unwrap();
    let (folder, copy) = (Folder::new(), Folder::new());
    let statement = command.split('"').next().unwrap().replace("copy.db", copy.file().to_str().unwrap());
    let store = folder.open();
    let text = "x".repeat(4_000);
    join_all((0..1_000).map(|number| save(&store, id(number), None, &text))).await;

    let file = folder.file();
    let backup = std::thread::spawn(move || Connection::open(file)?.execute_batch(&statement));
    for number in (1_000..).take_while(|_| !backup.is_finished()) {
        save(&store, id(number), None, "more").await;
        store.scrub().await.unwrap();
    }
    backup.join().unwrap().unwrap();
    assert_eq!(copy.open().load(&id(999)).await.unwrap().unwrap().body, text.as_bytes());
}
