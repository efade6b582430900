//! What every store must do, as tests that you can run on your own.
//!
//! ```
//! use lull_runtime::{MemoryStore, conformance};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), lull_runtime::Cause> {
//! conformance::store(&MemoryStore::default()).await?;
//! conformance::due_index(&MemoryStore::default()).await
//! # }
//! ```
//!
//! Give each function an empty store. It passes on the store's errors, and panics on a broken rule.

use futures_util::future::try_join_all;
use lull_core::{ConversationId, Millis, Timestamp, limits};

use crate::{Cause, Clock, DueIndex, Item, RECORD_BYTES, Saved, Stamp, Store, SystemClock, Timers};

/// Checks the rules of [`Store`].
pub async fn store(store: &dyn Store) -> Result<(), Cause> {
    writes_are_conditional(store).await?;
    one_of_many_writers_wins(store).await?;
    ids_and_bodies_come_back_unchanged(store).await
}

fn item(version: u64, token: u64) -> Item {
    Item { stamp: Stamp { version, token }, body: format!("{version} by {token}").into() }
}

async fn writes_are_conditional(store: &dyn Store) -> Result<(), Cause> {
    let id = "conditional".parse()?;
    let save = async |expected, item: &Item| store.save(&id, expected, item, Timers::default()).await;
    // Tokens this large differ only in bits that a float would lose.
    let (first, second) = (item(1, i64::MAX as u64), item(2, 7));
    let near_miss = Stamp { token: first.stamp.token - 1, ..first.stamp };

    assert_eq!(store.load(&id).await?, None, "a new conversation has no item");
    assert_eq!(
        save(Some(first.stamp), &second).await?,
        Saved::Conflict(None),
        "a missing item matches no stamp"
    );
    assert_eq!(save(None, &first).await?, Saved::Done);
    for wrong in [None, Some(near_miss), Some(Stamp { version: 2, ..first.stamp })] {
        let Saved::Conflict(winner) = save(wrong, &second).await? else {
            panic!("a write on {wrong:?} landed")
        };
        assert!(winner.is_none_or(|winner| winner == first), "a conflict hands back the stored item or none");
        assert_eq!(store.load(&id).await?.as_ref(), Some(&first), "a conflict changes nothing");
    }
    assert_eq!(save(Some(first.stamp), &second).await?, Saved::Done);
    assert_eq!(store.load(&id).await?, Some(second), "a read sees the last write");
    Ok(())
}

async fn one_of_many_writers_wins(store: &dyn Store) -> Result<(), Cause> {
    let id = "contended".parse()?;
    let mut expected = None;
    for version in 1..=2 {
        let items: Vec<_> = (0..16).map(|writer| item(version, writer)).collect();
        let results =
            try_join_all(items.iter().map(|item| store.save(&id, expected, item, Timers::default()))).await?;
        let won: Vec<_> = items.iter().zip(results).filter(|(_, saved)| *saved == Saved::Done).collect();
        let [(winner, _)] = won[..] else { panic!("{} writers won version {version}", won.len()) };
        assert_eq!(store.load(&id).await?.as_ref(), Some(winner));
        expected = Some(winner.stamp);
    }
    Ok(())
}

async fn ids_and_bodies_come_back_unchanged(store: &dyn Store) -> Result<(), Cause> {
    let longest = "x".repeat(limits::ID_BYTES);
    let ids =
        ["a", "A", "a ", "1", "01", "+1555#x/y?z", "'; --", "{*}", "\u{0}\n\u{ffff}", "會話🙂", &longest];
    let mut written = Vec::new();
    for (token, id) in (0..).zip(ids) {
        let size = if id == longest { RECORD_BYTES } else { 256 };
        let item = Item { body: (0..=u8::MAX).cycle().take(size).collect(), ..item(1, token) };
        let id: ConversationId = id.parse()?;
        let timers =
            Timers { due: None, discard_at: Some(SystemClock.now() + Millis::days(1)), waiting_since: None };
        assert_eq!(
            store.save(&id, None, &item, timers).await?,
            Saved::Done,
            "{id} shares an item with another id"
        );
        written.push((id, item));
    }
    for (id, item) in written {
        assert!(store.load(&id).await? == Some(item), "the item of {id} came back changed");
    }
    Ok(())
}

/// Checks the rules of [`DueIndex`].
pub async fn due_index(store: &dyn DueIndex) -> Result<(), Cause> {
    // In the future, in case the store also expires items by its own clock.
    let start = SystemClock.now() + Millis::days(2);
    let at = |offset| start + Millis(offset);
    let due = |offset| Timers { due: Some(at(offset)), discard_at: None, waiting_since: None };
    let discard = |offset| Timers { due: None, discard_at: Some(at(offset)), waiting_since: None };
    let listed = async |until: Timestamp, limit| -> Result<Vec<(u64, String)>, Cause> {
        let entries = store.due(until, limit).await?;
        Ok(entries.iter().map(|(due, id)| ((*due - start).0, id.to_string())).collect())
    };
    let [a, b, c]: [ConversationId; 3] = ["due-a".parse()?, "due-b".parse()?, "due-c".parse()?];
    let (first, second, third) = (item(1, 1), item(2, 2), item(3, 3));

    for (id, offset) in [(&a, 30), (&b, 10), (&c, 20)] {
        store.save(id, None, &first, due(offset)).await?;
    }
    assert_eq!(listed(at(9), 9).await?, []);
    assert_eq!(listed(at(20), 9).await?, [(10, "due-b".into()), (20, "due-c".into())]);
    assert_eq!(listed(at(30), 1).await?, [(10, "due-b".into())]);

    store.save(&a, None, &second, due(1)).await?;
    store.save(&b, Some(first.stamp), &second, due(40)).await?;
    store.save(&c, Some(first.stamp), &second, discard(50)).await?;
    let entries = listed(at(99), 9).await?;
    assert_eq!(
        entries,
        [(30, "due-a".into()), (40, "due-b".into())],
        "a write moves its entry, a conflict does not"
    );

    store.save(&b, Some(second.stamp), &third, discard(50)).await?;
    store.save(&b, Some(third.stamp), &item(4, 4), Timers::default()).await?;
    store.discard(at(49)).await?;
    assert_eq!(store.load(&c).await?, Some(second), "an item is kept until its time");
    store.discard(at(50)).await?;
    assert_eq!(store.load(&c).await?, None, "an item is discarded at its time");
    assert!(store.load(&b).await?.is_some(), "a later write lifts the time of discard");
    assert_eq!(
        store.save(&c, None, &first, Timers::default()).await?,
        Saved::Done,
        "a discarded id can be used again"
    );
    Ok(())
}
