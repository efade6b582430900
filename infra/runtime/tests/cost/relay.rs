//! With the relay, which the tests play.

use lull_runtime::core::host::{Carry, Deed, Duties, News, Outcome, Signal, Taken};
use lull_runtime::core::{Claim, Input, Reply};

use crate::chat::Call::{self, Arm, File, Load, Publish, Recall, Save};
use crate::chat::Chat;
use crate::chat::Function::{Ingest, Relay};

const PUBLISHED: Duties = Duties { agent: true, providers: false, published: true };
const WHATSAPP: Duties = Duties { agent: true, providers: true, published: false };
const POLICY: &str = r#"{"quietMs": "5s", "reply": {}}"#;
const HISTORY: &str = r#"{"quietMs": "5s", "reply": {}, "history": {}}"#;
const PARTS: [&str; 2] = [
    "Yes, it is free. Would Friday at three suit you for a viewing?",
    "Bring some proof of income, and we can settle everything on the spot.",
];

/// The calls of each step of an exchange.
type Steps = Vec<(&'static str, Vec<Call>)>;

fn writes(steps: Steps) -> Vec<Call> {
    steps.into_iter().flat_map(|(_, calls)| calls).filter(|call| matches!(call, Save(_) | File(_))).collect()
}

async fn carry(chat: &Chat, deed: Deed) -> Vec<Call> {
    chat.submit(Relay, Signal::Carry(Carry { caller: u64::MAX, deed, go_on: true })).await
}

/// From a message until the relay has its turn.
async fn ask(chat: &mut Chat) -> Steps {
    let (message, turn) = (chat.write().await, chat.wait(5_150).await);
    let claim = Input::Claim(Claim { event_id: chat.last_output(), claimant: "relay".into() });
    vec![("message", message), ("turn", turn), ("claim", chat.submit(Relay, claim).await)]
}

async fn publish_one_part(chat: &mut Chat) -> Steps {
    let mut steps = ask(chat).await;
    steps.push(("reply", carry(chat, Deed::Reply(Reply::new(chat.last_output(), [PARTS[0]]))).await));
    steps.push(("later", chat.wait(120_000).await));
    steps
}

async fn send_two_parts(chat: &mut Chat, has_history: bool) -> Steps {
    let mut steps = ask(chat).await;
    if has_history {
        steps.push(("history", chat.brief().await));
    }
    chat.wait(3_000).await;
    steps.push(("reply", carry(chat, Deed::Reply(Reply::new(chat.last_output(), PARTS))).await));
    for part in [1, 2] {
        if part == 2 {
            steps.push(("claim", carry(chat, Deed::Claim(chat.last_output())).await));
        }
        let message_id = chat.provider_id(part);
        let taken = Taken { message_id: Some(message_id.clone()), awaits_status: true, ..Taken::default() };
        let report = Deed::Report { event_id: chat.last_output(), piece: 0, outcome: Outcome::Taken(taken) };
        steps.push(("taken", carry(chat, report).await));
        for name in ["sent", "delivered", "read"] {
            chat.wait(300).await;
            let status = News::Status { message_id: message_id.clone(), error: None };
            steps.push((name, chat.submit(Ingest, Signal::News(status)).await));
        }
    }
    steps.push(("later", chat.wait(120_000).await));
    steps
}

#[tokio::test(start_paused = true)]
async fn a_part_that_is_only_published_takes_five_writes() {
    let mut chat = Chat::new(POLICY, PUBLISHED);
    chat.age(async |chat| drop(publish_one_part(chat).await)).await;
    let expected = [
        ("message", vec![Load, Arm, Save(2)]),
        ("turn", vec![Load, Arm, Save(2), Publish]),
        ("claim", vec![Load, Save(2)]),
        ("reply", vec![Load, Save(2), Publish, Save(2)]),
        ("later", vec![Load]),
    ];
    assert_eq!(publish_one_part(&mut chat).await, expected);
}

#[tokio::test(start_paused = true)]
async fn two_parts_through_a_provider_take_eight_writes_and_two_wakeups() {
    let mut chat = Chat::new(POLICY, WHATSAPP);
    chat.age(async |chat| drop(send_two_parts(chat, false).await)).await;
    let expected = [
        ("message", vec![Load, Arm, Save(3)]),
        ("turn", vec![Load, Arm, Save(3), Publish]),
        ("claim", vec![Load, Save(3)]),
        ("reply", vec![Load, Save(3), Publish]),
        ("taken", vec![Load, Save(3)]),
        ("sent", vec![Load, Save(3), Publish]),
        ("delivered", vec![Load]),
        ("read", vec![Load]),
        ("claim", vec![Load, Save(3)]),
        ("taken", vec![Load, Save(2)]),
        ("sent", vec![Load]),
        ("delivered", vec![Load]),
        ("read", vec![Load]),
        ("later", vec![Load]),
    ];
    assert_eq!(send_two_parts(&mut chat, false).await, expected);
}

#[tokio::test(start_paused = true)]
async fn a_new_person_takes_two_writes_more_for_their_alias() {
    let mut chat = Chat::new(POLICY, WHATSAPP);
    assert_eq!(writes(send_two_parts(&mut chat, false).await), [Save(1); 10]);
    assert_eq!(writes(send_two_parts(&mut chat, false).await), [Save(1); 8]);
}

#[tokio::test(start_paused = true)]
async fn history_adds_one_small_write_to_an_exchange() {
    let mut chat = Chat::new(HISTORY, WHATSAPP);
    send_two_parts(&mut chat, true).await;
    let steps = send_two_parts(&mut chat, true).await;
    assert!(steps.contains(&("history", vec![Load, Recall])));
    let (pages, items): (Vec<_>, Vec<_>) =
        writes(steps).into_iter().partition(|call| matches!(call, File(_)));
    assert_eq!((pages, items.len()), (vec![File(1)], 8));
}
