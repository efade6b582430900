//! Reading a press of a button, or a pick from a menu.

use serde_json::{Value, json};

use super::read::{chat, is_direct};
use crate::Inbox;
use crate::draft::{Draft, choice};
use crate::payload::Field;
use crate::route::Ephemeral;

pub(super) fn read(inbox: &mut Inbox, press: &Value) -> Option<()> {
    let (action, user) = (&press["actions"][0], &press["user"]);
    // An ephemeral message is not sent back, and only its container says where it is.
    let place = |own: &str, containers: &str| {
        press["message"][own].id().or_else(|| press["container"][containers].id())
    };
    let Some(ts) = place("ts", "message_ts").filter(|_| press["type"] == "block_actions") else {
        return Some(());
    };
    let team = press["team"]["id"].id().or_else(|| user["team_id"].id())?;
    let channel = press["channel"]["id"].id().or_else(|| press["container"]["channel_id"].id())?;
    let (chat, mut route) = chat(&team, &channel, &ts, place("thread_ts", "thread_ts"))?;
    // It cannot start a thread, and an answer in the channel would be for all to see.
    if press["container"]["is_ephemeral"] == true && !is_direct(&channel) && route.thread == Some(ts) {
        (route.thread, route.ephemeral) = (None, Some(Ephemeral { user: user["id"].id()?, prompt: None }));
    }
    // Slack reports it when the last box is unticked.
    let Some(label) = label(action) else { return Some(()) };
    // A button need not have a value. What is picked from a calendar or typed is no choice.
    let id = match action.get("selected_option") {
        Some(option) => &option["value"],
        None if action["text"].is_object() => action.get("value").unwrap_or(&action["action_id"]),
        None => &Value::Null,
    };
    let draft = Draft {
        mentioned: (!is_direct(&channel)).then_some(true),
        choice: choice(id, &label),
        at: action["action_ts"].instant(),
        author: json!({ "id": user["id"], "username": user["username"] }),
        metadata: action.without(&["action_ts", "text"]),
        ..Draft::new(format!("press:{}", action["action_ts"].id()?), &label, route)
    };
    inbox.message(&chat, draft);
    Some(())
}

/// Each kind of menu has a field of its own: `selected_option`, `selected_date`, `selected_users`.
fn label(action: &Value) -> Option<String> {
    let picked = action.as_object()?.iter().find(|(field, _)| field.starts_with("selected_"));
    let name = |item: &Value| item["text"]["text"].text().map(str::to_owned).or_else(|| item["value"].id());
    let pick = |item: &Value| name(item).or_else(|| item.id());
    match picked {
        Some((_, Value::Array(picks))) => {
            picks.iter().filter_map(pick).reduce(|all, next| all + ", " + &next)
        }
        Some((_, picked)) => pick(picked),
        None => name(action).or_else(|| action["action_id"].id()),
    }
}
