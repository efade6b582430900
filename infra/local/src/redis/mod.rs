//! Conversations in Redis, which any number of processes may share.

mod error;
mod layout;
mod link;

use std::collections::HashMap;
use std::sync::LazyLock;

use async_trait::async_trait;
use lull_core::{ConversationId, Timestamp};
use lull_runtime::{Cause, DueIndex, Item, Page, Saved, Stamp, Store, Timers};
use redis::{Cmd, FromRedisValue, Script, ScriptInvocation, cmd};

pub use self::error::RedisError;
use self::link::Link;

/// Raise it whenever an older release would misread the keys.
const FORMAT: &str = "2";
/// Items discarded or scanned by one call, during which Redis serves nobody else.
const BATCH: usize = 256;

static PUT_PAGE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("put_page.lua")));
static SAVE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("save.lua")));
static DISCARD: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("discard.lua")));

/// Conversations in Redis. A write is as durable as the server is set to be: see
/// [`risks`](Self::risks).
///
/// | key, after the prefix | type | holds |
/// |---|---|---|
/// | `format` | string | the version of this layout |
/// | `conversation:<id>` | hash | `version`, `token`, `body`, and its member of `waiting` if it has one |
/// | `history:<id>` | sorted set | pages, scored by number |
/// | `due`, `discard` | sorted set | ids, scored by epoch milliseconds |
/// | `waiting` | sorted set | `<epoch milliseconds>:<id>`, in the order of their text |
/// | `probe` | string | nothing, for a second after a probe |
pub struct RedisStore {
    link: Link,
    prefix: String,
}

impl RedisStore {
    /// Connects to a `redis://`, `rediss://` or `unix://` URL. Every key will start with `prefix`.
    pub async fn connect(url: &str, prefix: &str) -> Result<Self, RedisError> {
        let store = Self { link: Link::new(url)?, prefix: prefix.to_owned() };
        let format: String = store
            .query(cmd("EVAL").arg(include_str!("migrate.lua")).arg(1).arg(store.key("format")).arg(FORMAT))
            .await?;
        if format == FORMAT { Ok(store) } else { Err(RedisError::Format) }
    }

    /// The server's settings under which it could lose a write that it has acknowledged, as advice.
    ///
    /// Fails on a server that hides its settings, as many managed ones do.
    pub async fn risks(&self) -> Result<Vec<&'static str>, RedisError> {
        let mut settings: HashMap<String, String> =
            self.query(cmd("CONFIG").arg("GET").arg("append*")).await?;
        settings.extend(self.query::<HashMap<_, _>>(cmd("CONFIG").arg("GET").arg("maxmemory*")).await?);
        let get = |name: &str| settings.get(name).map_or("", String::as_str);
        let risks = [
            (get("appendonly") != "yes", "a crash of Redis can lose messages; set appendonly yes"),
            (get("appendfsync") != "always", "a power cut can lose messages; set appendfsync always"),
            (
                get("maxmemory") != "0" && get("maxmemory-policy").starts_with("allkeys"),
                "a full Redis will evict conversations; set maxmemory-policy noeviction",
            ),
        ];
        Ok(risks.into_iter().filter_map(|(applies, advice)| applies.then_some(advice)).collect())
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    fn item_key(&self, id: &str) -> String {
        format!("{}conversation:{id}", self.prefix)
    }

    fn history_key(&self, id: &str) -> String {
        format!("{}history:{id}", self.prefix)
    }

    fn index_keys(&self) -> Vec<String> {
        ["due", "discard", "waiting"].map(|index| self.key(index)).into()
    }

    async fn invoke<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> Result<T, RedisError> {
        self.link.run(async |redis| script.invoke_async(redis).await).await
    }

    async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, RedisError> {
        self.link.run(async |redis| command.query_async(redis).await).await
    }

    /// The first ids of an index whose time is at most `until`, with those times.
    async fn earliest(
        &self,
        index: &str,
        until: Timestamp,
        limit: usize,
    ) -> Result<Vec<(String, f64)>, Cause> {
        let range = Cmd::zrangebyscore_limit_withscores(self.key(index), "-inf", until.0, 0, count(limit));
        Ok(self.query(&range).await?)
    }
}

/// A `LIMIT`, which Redis reads as a signed number.
fn count(limit: usize) -> isize {
    limit.try_into().unwrap_or(isize::MAX)
}

/// A script's argument: the number, or an empty string for none.
fn optional(number: Option<u64>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

#[async_trait]
impl Store for RedisStore {
    async fn load(&self, id: &ConversationId) -> Result<Option<Item>, Cause> {
        let read = Cmd::hmget(self.item_key(id.as_str()), &["version", "token", "body"]);
        Ok(layout::item(self.query(&read).await?)?)
    }

    async fn save(
        &self,
        id: &ConversationId,
        expected: Option<Stamp>,
        new: &Item,
        timers: Timers,
    ) -> Result<Saved, Cause> {
        let mut save = SAVE.prepare_invoke();
        save.key(self.item_key(id.as_str())).key(self.index_keys()).arg(id.as_str());
        save.arg(optional(expected.map(|stamp| stamp.version)))
            .arg(optional(expected.map(|stamp| stamp.token)));
        save.arg(new.stamp.version).arg(new.stamp.token).arg(&new.body);
        save.arg(optional(timers.due.map(|at| at.0))).arg(optional(timers.discard_at.map(|at| at.0)));
        save.arg(timers.waiting_since.map(|since| layout::waiting_member(since, id)).unwrap_or_default());
        Ok(match self.invoke(&save).await? {
            None => Saved::Done,
            Some(winner) => Saved::Conflict(layout::item(winner)?),
        })
    }

    async fn waiting(
        &self,
        after: Option<&(Timestamp, ConversationId)>,
        limit: usize,
    ) -> Result<Vec<(Timestamp, ConversationId)>, Cause> {
        let from = after.map_or("-".into(), |(since, id)| format!("({}", layout::waiting_member(*since, id)));
        let range = Cmd::zrangebylex_limit(self.key("waiting"), from, "+", 0, count(limit));
        let members: Vec<String> = self.query(&range).await?;
        members.iter().map(|member| Ok(layout::waiting_entry(member)?)).collect()
    }

    async fn put_page(&self, id: &ConversationId, page: &Page, discard_at: Timestamp) -> Result<(), Cause> {
        let (id, mut put) = (id.as_str(), PUT_PAGE.prepare_invoke());
        put.key(self.history_key(id)).key(self.item_key(id)).key(self.key("discard"));
        put.arg(id).arg(page.number).arg(layout::page_member(page)).arg(discard_at.0);
        Ok(self.invoke(&put).await?)
    }

    async fn pages(&self, id: &ConversationId, below: u64, limit: usize) -> Result<Vec<Page>, Cause> {
        let key = self.history_key(id.as_str());
        let range = Cmd::zrevrangebyscore_limit(key, format!("({below}"), "-inf", 0, count(limit));
        let members: Vec<Vec<u8>> = self.query(&range).await?;
        members.iter().map(|member| Ok(layout::page(member)?)).collect()
    }

    async fn erase_pages(&self, id: &ConversationId, below: u64) -> Result<(), Cause> {
        Ok(self.query(&Cmd::zrembyscore(self.history_key(id.as_str()), "-inf", format!("({below}"))).await?)
    }

    async fn scan(&self, cursor: Option<String>) -> Result<(Vec<ConversationId>, Option<String>), Cause> {
        let (prefix, mut scan) = (self.item_key(""), cmd("SCAN"));
        scan.arg(cursor.as_deref().unwrap_or("0"));
        scan.arg("MATCH").arg(layout::starting_with(&prefix)).arg("COUNT").arg(BATCH);
        let (next, keys): (String, Vec<String>) = self.query(&scan).await?;
        let ids = keys.iter().filter_map(|key| key.strip_prefix(&prefix)?.parse().ok()).collect();
        Ok((ids, (next != "0").then_some(next)))
    }

    async fn probe(&self) -> Result<(), Cause> {
        Ok(self.query(&Cmd::set_ex(self.key("probe"), "", 1)).await?)
    }
}

#[async_trait]
impl DueIndex for RedisStore {
    async fn due(&self, until: Timestamp, limit: usize) -> Result<Vec<(Timestamp, ConversationId)>, Cause> {
        let listed = self.earliest("due", until, limit).await?;
        listed.into_iter().map(|(id, due)| Ok((Timestamp(due as u64), id.parse()?))).collect()
    }

    async fn discard(&self, now: Timestamp) -> Result<(), Cause> {
        loop {
            let listed = self.earliest("discard", now, BATCH).await?;
            if listed.is_empty() {
                return Ok(());
            }
            let mut discard = DISCARD.prepare_invoke();
            discard.key(self.index_keys()).arg(now.0);
            for (id, _) in &listed {
                discard.key(self.item_key(id)).key(self.history_key(id)).arg(id);
            }
            self.invoke::<()>(&discard).await?;
        }
    }
}
