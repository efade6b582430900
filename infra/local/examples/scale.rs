//! Times a store as it grows from 1,000 conversations to 100,000.
//!
//! Its argument is the path of a new SQLite file, or the URL of an empty Redis.

use std::time::Instant;

use futures_util::future::try_join_all;
use lull_core::{ConversationId, Timestamp};
use lull_local::{RedisStore, SqliteStore};
use lull_runtime::{Cause, Item, Stamp, Store, Timers};

const AT_ONCE: usize = 10_000;
/// Everyone has waited since the same moment, which is the hardest case for a cursor.
const SINCE: Timestamp = Timestamp(1_800_000_000_000);

#[tokio::main]
async fn main() -> Result<(), Cause> {
    let place = std::env::args().nth(1).ok_or("name a new SQLite file, or the URL of an empty Redis")?;
    let store: Box<dyn Store> = if place.contains("://") {
        Box::new(RedisStore::connect(&place, "lull-scale:").await?)
    } else {
        Box::new(SqliteStore::open(place)?)
    };
    let item = Item { stamp: Stamp { version: 1, token: 1 }, body: vec![7; 500] };
    let timers = Timers { due: Some(SINCE), discard_at: Some(SINCE), waiting_since: Some(SINCE) };
    let ids: Vec<ConversationId> =
        (0..100_000).map(|n| format!("{n:06}").parse()).collect::<Result<_, _>>()?;

    for (from, to) in [(0, 1_000), (1_000, ids.len())] {
        let started = Instant::now();
        for ids in ids[from..to].chunks(AT_ONCE) {
            try_join_all(ids.iter().map(|id| store.save(id, None, &item, timers))).await?;
        }
        let rate = (to - from) as f64 / started.elapsed().as_secs_f64();

        let mut times = Vec::new();
        for _ in 0..201 {
            let started = Instant::now();
            store.waiting(Some(&(SINCE, ids[to / 2].clone())), 100).await?;
            times.push(started.elapsed());
        }
        times.sort();
        println!("{to} conversations: {rate:.0} writes a second; 100 waiting in {:.2?} (median)", times[100]);
    }
    Ok(())
}
