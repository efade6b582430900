//! Telling another bot from a person.

use lull_core::Status;
use serde_json::{Value, json};

use crate::chat::{Chat, DAY, MINUTE};

/// Answers each turn, and has the other side answer that after `delay`. Gives the replies until lull stops.
fn replies(
    chat: &mut Chat,
    rounds: u64,
    delay: u64,
    theirs: impl Fn(u64) -> String,
    ours: impl Fn(u64) -> String,
) -> usize {
    for round in 0..rounds {
        chat.at(chat.now + delay).text(&theirs(round));
        while chat.view()["phase"] == "buffering" {
            chat.at(chat.due().unwrap());
        }
        if chat.count("failure") > 0 {
            break;
        }
        chat.at(chat.now + 3_000).reply(&[&ours(round)]);
        chat.deliver();
    }
    chat.count("send")
}

fn chat() -> Chat {
    Chat::new(json!({ "reply": {} }))
}

fn varied(round: u64) -> String {
    format!("this is number {round}, and no other")
}

#[test]
fn one_that_repeats_itself_is_stopped_within_ten_replies() {
    let away = |texts: u64| move |round| format!("I am away, and will write back ({})", round % texts);
    for (texts, delay) in [(1, 500), (1, 45_000), (3, 2_000)] {
        let mut chat = chat();
        assert!(replies(&mut chat, 50, delay, away(texts), varied) <= 10);
        assert_eq!(chat.view()["pausedBecause"], "turnLimit");
    }
    assert!(replies(&mut chat(), 50, 1_000, |_| "OK".into(), |_| "Anything else?".into()) <= 10);
}

#[test]
fn a_person_who_keeps_saying_yes_is_not() {
    assert_eq!(replies(&mut chat(), 25, 1_000, |_| "yes".into(), varied), 25);
    assert_eq!(replies(&mut chat(), 25, 4_000, |_| "yes".into(), |_| "And this one?".into()), 25);
    assert_eq!(
        replies(&mut chat(), 25, 10 * MINUTE, |_| "is there any news of my order?".into(), varied),
        25
    );
}

#[test]
fn nor_is_one_who_chats_all_day_with_breaks() {
    let mut chat = chat();
    for _ in 0..3 {
        replies(chat.at(chat.now + 3 * MINUTE), 300, 5_000, varied, varied);
    }
    assert_eq!(chat.count("send"), 900);
}

#[test]
fn any_other_is_stopped_for_the_day_unless_a_human_releases_it() {
    let mut chat = chat();
    assert_eq!(replies(&mut chat, 600, 5_000, varied, varied), 500);
    assert_eq!(chat.at(DAY - MINUTE).text("more"), Status::Paused);
    chat.signal("release");
    chat.text("is anybody there?");
    assert_eq!(chat.at(DAY - 30_000).view()["pausedUntil"], Value::Null);
    assert_eq!(chat.reply(&[]), Status::Accepted);
}
