//! With no relay.

use lull_runtime::core::host::Duties;
use lull_runtime::core::{Delivered, Input, Reply};

use crate::chat::Call::{Arm, Load, Publish, Save};
use crate::chat::Function::Ingest;
use crate::chat::{Chat, TEXTS};

fn new(policy: &str) -> Chat {
    Chat::new(policy, Duties::default())
}

async fn long() -> Chat {
    let mut chat = new("{}");
    chat.age(async |chat| drop(chat.write().await)).await;
    chat
}

#[tokio::test(start_paused = true)]
async fn a_lone_message_takes_one_wakeup_and_three_writes() {
    let mut chat = new("{}");
    assert_eq!(chat.write().await, [Load, Arm, Save(1)]);
    assert_eq!(chat.wait(3_600_000).await, [Load, Save(1), Publish, Save(1)]);
}

#[tokio::test(start_paused = true)]
async fn a_burst_takes_two_calls_a_later_message_and_two_wakeups_in_all() {
    let mut chat = long().await;
    assert_eq!(chat.write().await, [Load, Arm, Save(2)]);
    for _ in 0..3 {
        assert_eq!(chat.wait(700).await, []);
        assert_eq!(chat.write().await, [Load, Save(2)]);
    }
    assert_eq!(chat.wait(3_600_000).await, [Load, Arm, Load, Save(2), Publish, Save(2)]);
}

#[tokio::test(start_paused = true)]
async fn a_deadline_that_moved_by_under_a_second_takes_no_second_wakeup() {
    let mut chat = new("{}");
    chat.write().await;
    chat.wait(700).await;
    chat.write().await;
    assert_eq!(chat.wait(3_600_000).await, [Load, Load, Save(1), Publish, Save(1)]);
}

#[tokio::test(start_paused = true)]
async fn a_redelivery_takes_no_write() {
    let mut chat = new("{}");
    chat.write().await;
    assert_eq!(chat.submit(Ingest, chat.last_message()).await, [Load, Publish]);
}

#[tokio::test(start_paused = true)]
async fn the_largest_item_of_a_burst_by_its_length() {
    let mut chat = long().await;
    let mut sizes = Vec::new();
    for length in 1..=6 {
        for _ in 0..length {
            chat.write().await;
            chat.wait(700).await;
        }
        chat.wait(60_000).await;
        sizes.push(chat.largest_item());
    }
    assert_eq!(sizes, [1552, 1667, 1782, 1889, 2004, 2116]);
}

#[tokio::test(start_paused = true)]
async fn a_subscribers_reply_of_one_part() {
    let mut chat = new(r#"{"quietMs": "5s", "reply": {}}"#);
    chat.write().await;
    assert_eq!(chat.wait(6_000).await, [Load, Arm, Save(1), Publish, Save(1)]);

    let reply = Reply::new(chat.last_output(), [TEXTS[0]]);
    assert_eq!(chat.submit(Ingest, Input::Reply(reply)).await, [Load, Arm, Save(1), Publish, Save(1)]);
    let delivered = Delivered { event_id: chat.last_output(), error: None };
    assert_eq!(chat.submit(Ingest, Input::Delivered(delivered)).await, [Load, Save(1)]);
    assert_eq!(chat.wait(3_600_000).await, [Load, Load]);
}
