//! What every store must do, as tests that you can run on your own.
//!
//! ```
//! use lull_runtime::{MemoryStore, conformance};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), lull_runtime::Cause> {
//! conformance::whole_store(&MemoryStore::default()).await?;
//! conformance::due_index(&MemoryStore::default()).await?;
//! conformance::retention(&MemoryStore::default()).await
//! # }
//! ```
//!
//! Give each function an empty store. It passes on the store's errors, and panics on a broken rule.
//! [`store`] and [`due_index`] need only the required methods.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use lull_core::{ConversationId, Millis, Timestamp, limits};

use crate::{Cause, Clock, DueIndex, Item, Page, RECORD_BYTES, Saved, Stamp, Store, SystemClock, Timers};

/// Checks every method of [`Store`].
pub async fn whole_store(store: &dyn Store) -> Result<(), Cause> {
    self::store(store).await?;
    waiting(store).await?;
    history(store).await?;
    scan(store).await?;
    store.probe().await
}

/// Checks the rules of [`Store::load`] and [`Store::save`].
pub async fn store(store: &dyn Store) -> Result<(), Cause> {
    writes_are_conditional(store).await?;
    one_of_many_writers_wins(store).await?;
    ids_and_bodies_come_back_unchanged(store).await
}

fn item(version: u64, token: u64) -> Item {
    Item { stamp: Stamp { version, token }, body: format!("{version} by {token}").into() }
}

/// Ids that a careless store would mix up or mangle. The last is the longest that there can be.
fn awkward_ids(prefix: &str) -> Result<Vec<ConversationId>, Cause> {
    let longest = "x".repeat(limits::ID_BYTES - prefix.len());
    let ids =
        ["a", "A", "a ", "1", "01", "+1555#x/y?z", "'; --", "{*}", "\u{0}\n\u{ffff}", "會話🙂", &longest];
    ids.iter().map(|id| Ok(format!("{prefix}{id}").parse()?)).collect()
}

/// Every byte. The longest id gets the longest body.
fn body_for(id: &ConversationId) -> Vec<u8> {
    let size = if id.as_str().len() == limits::ID_BYTES { RECORD_BYTES } else { 256 };
    (0..=u8::MAX).cycle().take(size).collect()
}

/// In the future, in case the store also expires things by its own clock.
fn later() -> Timestamp {
    SystemClock.now() + Millis::days(2)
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
    let ids = awkward_ids("")?;
    let mut written = Vec::new();
    for (token, id) in (0..).zip(ids) {
        let item = Item { body: body_for(&id), ..item(1, token) };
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
    let start = later();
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

/// Checks the rules of [`Store::waiting`].
pub async fn waiting(store: &dyn Store) -> Result<(), Cause> {
    let since = |time| Timers { waiting_since: Some(Timestamp(time)), discard_at: Some(later()), due: None };
    let [old, new, never]: [ConversationId; 3] = ["z-old".parse()?, "a-new".parse()?, "never".parse()?];
    let (first, second, tied) = (item(1, 1), item(2, 2), awkward_ids("waiting:")?);
    // As text, 100 and 20 would come before 9.
    store.save(&new, None, &first, since(100)).await?;
    store.save(&old, None, &first, since(9)).await?;
    store.save(&never, None, &first, Timers::default()).await?;
    for id in &tied {
        store.save(id, None, &Item { body: body_for(id), ..first.clone() }, since(20)).await?;
    }

    let all = settled(store, |entries| entries.len() == tied.len() + 2).await?;
    let [oldest, ties @ .., newest] = &all[..] else { panic!("only {all:?} are listed") };
    assert_eq!([oldest, newest], [&(Timestamp(9), old.clone()), &(Timestamp(100), new.clone())]);
    let expected: BTreeSet<_> = tied.iter().map(|id| (Timestamp(20), id.clone())).collect();
    assert_eq!(ties.iter().cloned().collect::<BTreeSet<_>>(), expected);
    assert_eq!(store.waiting(None, 0).await?, []);
    for (index, cursor) in all.iter().enumerate() {
        let next: Vec<_> = all.iter().skip(index + 1).take(2).cloned().collect();
        assert_eq!(store.waiting(Some(cursor), 2).await?, next, "a page starts strictly after its cursor");
    }

    let gone = &ties[3];
    store.save(&never, None, &second, since(1)).await?;
    store.save(&gone.1, Some(first.stamp), &second, Timers::default()).await?;
    store.save(&new, Some(first.stamp), &second, since(100)).await?;
    store.save(&old, Some(first.stamp), &second, since(200)).await?;
    let rest = [&ties[..3], &ties[4..], &[newest.clone(), (Timestamp(200), old)]].concat();
    let listed = settled(store, |entries| entries == rest).await?;
    assert_eq!(listed, rest, "a write moves its entry, a conflict does not");
    assert_eq!(store.waiting(Some(gone), 99).await?, rest[3..], "a cursor outlives its entry");
    Ok(())
}

/// Everyone who is waiting, once an index that lags has had five seconds to catch up.
async fn settled(
    store: &dyn Store,
    caught_up: impl Fn(&[(Timestamp, ConversationId)]) -> bool,
) -> Result<Vec<(Timestamp, ConversationId)>, Cause> {
    for _ in 0..50 {
        if caught_up(&store.waiting(None, usize::MAX).await?) {
            break;
        }
        SystemClock.sleep(Millis(100)).await;
    }
    store.waiting(None, usize::MAX).await
}

/// Checks the rules of [`Store::put_page`], [`Store::pages`] and [`Store::erase_pages`].
pub async fn history(store: &dyn Store) -> Result<(), Cause> {
    const LAST: u64 = (1 << 53) - 1;
    let (id, other): (ConversationId, ConversationId) = ("history".parse()?, "history:1".parse()?);
    let page = |number| Page { number, body: b"the same".into() };
    let numbers = async |below, limit| -> Result<Vec<u64>, Cause> {
        Ok(store.pages(&id, below, limit).await?.iter().map(|page| page.number).collect())
    };

    store.erase_pages(&id, u64::MAX).await?;
    assert_eq!(store.pages(&id, u64::MAX, 9).await?, [], "a new conversation has no pages");
    for number in [10, LAST, 0, 9, LAST - 1, 10] {
        store.put_page(&id, &page(number), later()).await?;
    }
    assert_eq!(store.load(&id).await?, None, "pages are not an item");
    assert_eq!(numbers(u64::MAX, usize::MAX).await?, [LAST, LAST - 1, 10, 9, 0]);
    assert_eq!(numbers(LAST, 2).await?, [LAST - 1, 10]);
    assert!(numbers(0, 9).await?.is_empty() && numbers(LAST, 0).await?.is_empty());
    let emptied = Page { number: 9, body: Vec::new() };
    store.put_page(&id, &emptied, later()).await?;
    assert_eq!(store.pages(&id, 10, 9).await?, [emptied, page(0)], "the same number replaces a page");

    // More than one answer of DynamoDB holds, in bytes and then in deletes.
    for number in 0..60 {
        let size = if number < 4 { RECORD_BYTES } else { 1 };
        store.put_page(&other, &Page { number, body: vec![0; size] }, later()).await?;
    }
    store.erase_pages(&id, 10).await?;
    assert_eq!(numbers(u64::MAX, 9).await?, [LAST, LAST - 1, 10], "erasing stops short of its number");
    assert_eq!(store.pages(&other, 4, 4).await?.len(), 4, "there are fewer pages only if there are no more");
    store.erase_pages(&other, u64::MAX).await?;
    assert_eq!(store.pages(&other, u64::MAX, 1).await?, []);
    assert_eq!(numbers(u64::MAX, 9).await?.len(), 3, "erasing keeps to its conversation");

    let written: Vec<_> = (0..).zip(awkward_ids("pages:")?).collect();
    for (number, id) in &written {
        store.put_page(id, &Page { number: *number, body: body_for(id) }, later()).await?;
    }
    for (number, id) in written {
        let expected = [Page { number, body: body_for(&id) }];
        assert!(store.pages(&id, u64::MAX, 9).await? == expected, "the page of {id} came back changed");
    }
    Ok(())
}

/// Checks the rules of [`Store::scan`].
pub async fn scan(store: &dyn Store) -> Result<(), Cause> {
    let mut unseen: BTreeSet<_> = awkward_ids("scan:")?.into_iter().collect();
    for number in 0..600 {
        unseen.insert(format!("scan-{number}").parse()?);
    }
    for id in &unseen {
        store.save(id, None, &item(1, 1), Timers::default()).await?;
    }
    store.probe().await?;

    let mut cursor = None;
    loop {
        let (ids, next) = store.scan(cursor).await?;
        assert!(ids.len() < 600, "a scan gives a few hundred ids at a time");
        for id in ids {
            assert!(unseen.remove(&id) || store.load(&id).await?.is_some(), "{id} has no item");
        }
        cursor = next;
        if cursor.is_none() {
            assert!(unseen.is_empty(), "the scan missed {unseen:?}");
            return Ok(());
        }
    }
}

/// Checks that [`DueIndex::discard`] takes pages and waiting entries with their item, and no sooner.
pub async fn retention(store: &dyn DueIndex) -> Result<(), Cause> {
    let start = later() + Millis::days(1);
    let at = |offset| start + Millis(offset);
    let timers = Timers { due: None, discard_at: Some(at(50)), waiting_since: Some(at(0)) };
    let ids: [ConversationId; 3] = ["kept".parse()?, "adopted".parse()?, "orphan".parse()?];
    let [kept, adopted, orphan] = &ids;
    let page = Page { number: 1, body: b"hi".into() };
    let left_at = async |offset| -> Result<Vec<usize>, Cause> {
        store.discard(at(offset)).await?;
        Ok(try_join_all(ids.iter().map(|id| store.pages(id, 9, 9))).await?.iter().map(Vec::len).collect())
    };

    store.save(kept, None, &item(1, 1), timers).await?;
    for id in [kept, adopted, orphan] {
        store.put_page(id, &page, at(10)).await?;
    }
    store.put_page(kept, &Page { number: 2, ..page.clone() }, at(99)).await?;
    store.save(adopted, None, &item(1, 1), timers).await?;

    assert_eq!(left_at(9).await?, [2, 1, 1]);
    assert_eq!(left_at(49).await?, [2, 1, 0], "a page's own time counts only while it has no item");
    assert_eq!(left_at(50).await?, [0, 0, 0], "pages go with their item");
    assert_eq!(store.waiting(Some(&(later(), kept.clone())), 9).await?, [], "nobody waits once discarded");
    Ok(())
}

#[cfg(test)]
mod tests {
    use async_trait::async_trait;

    use super::*;
    use crate::MemoryStore;

    /// Has the required methods and no others.
    #[derive(Default)]
    struct Plain(MemoryStore);

    #[async_trait]
    impl Store for Plain {
        async fn load(&self, id: &ConversationId) -> Result<Option<Item>, Cause> {
            self.0.load(id).await
        }

        async fn save(
            &self,
            id: &ConversationId,
            expected: Option<Stamp>,
            item: &Item,
            timers: Timers,
        ) -> Result<Saved, Cause> {
            self.0.save(id, expected, item, timers).await
        }
    }

    #[tokio::test]
    async fn a_plain_store_conforms_and_says_what_it_lacks() -> Result<(), Cause> {
        let plain = Plain::default();
        store(&plain).await?;
        plain.probe().await?;
        for (result, method) in [
            (waiting(&plain).await, "waiting"),
            (history(&plain).await, "pages"),
            (scan(&plain).await, "scan"),
        ] {
            assert!(
                result.is_err_and(|error| error.to_string().ends_with(&format!("implement Store::{method}")))
            );
        }
        Ok(())
    }
}
