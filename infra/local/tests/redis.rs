//! The Redis store against a real server, which each test starts for itself: `tests/run redis`.
#![cfg(test)]

use std::collections::BTreeMap;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use futures_util::future::join_all;
use lull_core::{ConversationId, Timestamp};
use lull_local::{RedisError, RedisStore};
use lull_runtime::{DueIndex, Item, Page, Saved, Stamp, Store, Timers, chain, conformance};
use redis::{FromRedisValue, cmd};
use tempfile::TempDir;

struct Server {
    process: Child,
    folder: TempDir,
}

impl Server {
    fn start(settings: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { process: Self::spawn(&folder, settings), folder }
    }

    fn spawn(folder: &TempDir, settings: &str) -> Child {
        let process = Command::new("redis-server")
            .args(["--port", "0", "--unixsocket", "socket", "--save", ""])
            .args(settings.split_whitespace())
            .current_dir(folder)
            .stdout(Stdio::null())
            .spawn();
        let listening = (0..1_000).any(|_| {
            sleep(Duration::from_millis(10));
            process.is_err() || UnixStream::connect(folder.path().join("socket")).is_ok()
        });
        assert!(listening, "redis-server did not start");
        process.expect("redis-server must be on PATH")
    }

    fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    fn url(&self) -> String {
        format!("unix://{}/socket", self.folder.path().display())
    }

    async fn store(&self, prefix: &str) -> RedisStore {
        RedisStore::connect(&self.url(), prefix).await.unwrap()
    }

    fn run<T: FromRedisValue>(&self, command: &str) -> T {
        let words: Vec<_> = command.split(' ').collect();
        cmd(words[0]).arg(&words[1..]).query(&mut redis::Client::open(self.url()).unwrap()).unwrap()
    }

    fn dump(&self, prefix: &str) -> BTreeMap<String, Vec<u8>> {
        let keys: Vec<String> = self.run(&format!("KEYS {prefix}*"));
        keys.iter().map(|key| (key.replace(prefix, ""), self.run(&format!("DUMP {key}")))).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

const DURABLE: &str = "--appendonly yes --appendfsync always";
const TIMERS: Timers =
    Timers { due: Some(Timestamp(1_000)), discard_at: Some(Timestamp(2_000)), waiting_since: None };

fn id() -> ConversationId {
    "+15550100".parse().unwrap()
}

fn item() -> Item {
    Item { stamp: Stamp { version: 3, token: 9_007_199_254_740_993 }, body: b"hello".into() }
}

fn page() -> Page {
    Page { number: 7, body: b"hi".into() }
}

async fn eventually_load(store: &RedisStore) -> Option<Item> {
    for _ in 0..100 {
        if let Ok(item) = store.load(&id()).await {
            return item;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("the store never recovered");
}

#[tokio::test]
async fn conforms_in_both_protocols_and_keeps_prefixes_apart() {
    let server = Server::start("");
    for protocol in ["resp2", "resp3"] {
        let url = format!("{}?protocol={protocol}", server.url());
        let store = async |name| RedisStore::connect(&url, &format!("{protocol}[{name}]é*")).await.unwrap();
        conformance::whole_store(&store("a").await).await.unwrap();
        conformance::due_index(&store("b").await).await.unwrap();
        conformance::retention(&store("c").await).await.unwrap();
    }
}

#[tokio::test]
async fn format_1_opens_whole_and_is_marked_so_that_its_release_refuses_it() {
    let server = Server::start("");
    server.run::<()>("SET old:format 1");
    server.run::<()>("HSET old:conversation:+15550100 version 3 token 9007199254740993 body hello");
    server.run::<()>("ZADD old:due 1000 +15550100");
    server.run::<()>("ZADD old:discard 2000 +15550100");

    let old = server.store("old:").await;
    assert_eq!(old.load(&id()).await.unwrap(), Some(item()));
    assert_eq!(old.due(Timestamp::MAX, 9).await.unwrap(), [(Timestamp(1_000), id())]);
    assert_eq!(server.run::<String>("GET old:format"), "2");

    server.store("new:").await.save(&id(), None, &item(), TIMERS).await.unwrap();
    assert_eq!(server.dump("new:"), server.dump("old:"), "waiting and history cost nothing until used");
}

#[tokio::test]
async fn format_2_is_what_is_written_and_still_opens() {
    let server = Server::start("");
    let entry = "00000000000000000500:+15550100";
    server.run::<()>("SET old:format 2");
    server.run::<()>("HSET old:conversation:+15550100 version 3 token 9007199254740993 body hello");
    server.run::<()>(&format!("HSET old:conversation:+15550100 waiting {entry}"));
    server.run::<()>(&format!("ZADD old:waiting 0 {entry}"));
    server.run::<()>("ZADD old:history:+15550100 7 \0\0\0\0\0\0\0\x07hi");

    let old = server.store("old:").await;
    assert_eq!(old.waiting(None, 9).await.unwrap(), [(Timestamp(500), id())]);
    assert_eq!(old.pages(&id(), 9, 9).await.unwrap(), [page()]);

    let new = server.store("new:").await;
    let timers = Timers { waiting_since: Some(Timestamp(500)), ..Timers::default() };
    new.save(&id(), None, &item(), timers).await.unwrap();
    new.put_page(&id(), &page(), Timestamp(2_000)).await.unwrap();
    assert_eq!(server.dump("new:"), server.dump("old:"));
}

#[tokio::test]
async fn a_later_format_is_refused_and_left_alone() {
    let server = Server::start("");
    server.run::<()>("SET lull:format 3");
    assert!(matches!(RedisStore::connect(&server.url(), "lull:").await, Err(RedisError::Format)));
    assert_eq!(server.run::<String>("GET lull:format"), "3");
}

#[tokio::test]
async fn discarding_leaves_nothing_behind_however_many_there_are() {
    let server = Server::start("");
    let store = server.store("lull:").await;
    for number in 0..600 {
        let id = number.to_string().parse().unwrap();
        store.save(&id, None, &item(), Timers { waiting_since: Some(Timestamp(1)), ..TIMERS }).await.unwrap();
        store.put_page(&id, &page(), Timestamp::MAX).await.unwrap();
    }
    store.discard(Timestamp(2_000)).await.unwrap();
    assert_eq!(server.run::<Vec<String>>("KEYS *"), ["lull:format"]);
}

#[tokio::test]
async fn carries_on_after_redis_is_killed_and_started_again() {
    let mut server = Server::start(DURABLE);
    let store = server.store("lull:").await;
    store.save(&id(), None, &item(), TIMERS).await.unwrap();

    server.kill();
    assert!(store.load(&id()).await.is_err());
    server.process = Server::spawn(&server.folder, DURABLE);

    assert_eq!(eventually_load(&store).await, Some(item()));
    assert_eq!(store.due(Timestamp::MAX, 9).await.unwrap(), [(Timestamp(1_000), id())]);
    assert_eq!(store.save(&id(), Some(item().stamp), &item(), TIMERS).await.unwrap(), Saved::Done);
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let server = Server::start("");
    let store = server.store("lull:").await;
    server.run::<()>("CLIENT PAUSE 3500");
    let error = store.load(&id()).await.unwrap_err();
    assert!(matches!(error.downcast_ref(), Some(RedisError::Timeout)), "{error}");
    assert_eq!(eventually_load(&store).await, None);
}

#[tokio::test]
async fn a_burst_lands_whole_and_gives_up_together_on_a_silent_server() {
    let server = Server::start(DURABLE);
    let (store, item) = (server.store("lull:").await, item());
    let ids: Vec<ConversationId> = (0..10_000).map(|number| number.to_string().parse().unwrap()).collect();
    for saved in join_all(ids.iter().map(|id| store.save(id, None, &item, TIMERS))).await {
        assert_eq!(saved.unwrap(), Saved::Done);
    }
    // Were they to time out by turns, the last would outlast the pause and succeed.
    server.run::<()>("CLIENT PAUSE 30000");
    assert!(join_all(ids.iter().map(|id| store.load(id))).await.iter().all(Result::is_err));
}

#[tokio::test]
async fn a_full_server_takes_no_part_of_a_write_and_fails_the_probe() {
    let server = Server::start("");
    let store = server.store("lull:").await;
    store.save(&id(), None, &item(), TIMERS).await.unwrap();
    store.put_page(&id(), &page(), Timestamp(0)).await.unwrap();
    server.run::<()>("CONFIG SET maxmemory 1");

    assert!(store.probe().await.is_err());
    assert!(store.put_page(&id(), &Page { body: Vec::new(), ..page() }, Timestamp(0)).await.is_err());
    assert_eq!(store.pages(&id(), 9, 9).await.unwrap(), [page()]);

    let next = Item { body: Vec::new(), ..item() };
    let error = store.save(&id(), Some(item().stamp), &next, Timers::default()).await.unwrap_err();
    assert!(error.to_string().contains("OOM"), "{error}");
    assert_eq!(store.load(&id()).await.unwrap(), Some(item()));
    assert_eq!(store.due(Timestamp::MAX, 9).await.unwrap(), [(Timestamp(1_000), id())]);
}

#[tokio::test]
async fn errors_hold_no_password_id_or_value() {
    let said = |error: &dyn std::error::Error| format!("{} {error:?}", chain(error));
    // Redis repeats the arguments of a command that it does not know.
    for settings in ["--requirepass other", "--rename-command AUTH a --rename-command HELLO h"] {
        let server = Server::start(settings);
        for query in ["?pass=hunter2", "?pass=hunter2&protocol=resp3", "?pass=hunter2&db=hunter2"] {
            let error = RedisStore::connect(&(server.url() + query), "lull:").await.err().unwrap();
            assert!(!said(&error).contains("hunter2"), "{error:?}");
        }
    }

    let server = Server::start("--rename-command EVALSHA e");
    let store = server.store("lull:").await;
    let error = store.save(&id(), None, &item(), TIMERS).await.unwrap_err();
    assert_eq!(error.to_string(), "Redis answered: ERR unknown command");
    server.run::<()>("HSET lull:conversation:+15550100 version private");
    assert!(!said(&*store.load(&id()).await.unwrap_err()).contains("private"));
}

#[tokio::test]
async fn names_each_setting_that_could_lose_a_write() {
    let server = Server::start(DURABLE);
    let store = server.store("lull:").await;
    assert_eq!(store.risks().await.unwrap(), [""; 0]);

    server.run::<()>("CONFIG SET maxmemory 1gb");
    for (count, setting) in
        (1..).zip(["maxmemory-policy allkeys-lru", "appendfsync everysec", "appendonly no"])
    {
        server.run::<()>(&format!("CONFIG SET {setting}"));
        let risks = store.risks().await.unwrap();
        assert_eq!(risks.len(), count);
        assert!(risks[0].contains(setting.split(' ').next().unwrap()), "{risks:?}");
    }
}
