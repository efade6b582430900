//! What a Telegram message holds: words, media, or only a notice.

use serde_json::{Map, Value};

use crate::draft::attachment;
use crate::payload::Field;

/// What a person can send besides text. An animation is also a `document`, a venue also a `location`
/// and a live photo also a `photo`, so the first that is there counts.
const MEDIA: [&str; 22] = [
    "photo",
    "animation",
    "video",
    "video_note",
    "voice",
    "audio",
    "document",
    "sticker",
    "venue",
    "location",
    "contact",
    "poll",
    "dice",
    "game",
    "story",
    "checklist",
    "invoice",
    "paid_media",
    "web_app_data",
    "passport_data",
    "users_shared",
    "chat_shared",
];
/// How the fields of service messages begin. Any other message is a person's, even if it cannot be read.
const NOTICES: &str = "boost_ channel_chat_ chat_background_ chat_owner_ checklist_tasks_ community_ \
    connected_website delete_chat_ direct_message_price_ forum_topic_ general_forum_topic_ gift giveaway \
    group_chat_ left_chat_ managed_bot_ message_auto_delete_ migrate_ new_chat_ paid_message_price_ pinned_ \
    poll_option_ proximity_ refunded_ successful_ suggested_post_ supergroup_chat_ unique_gift video_chat_ \
    write_access_";
/// What every message has, and where its words are.
const CARRIED: [&str; 7] =
    ["message_id", "from", "chat", "date", "business_connection_id", "text", "caption"];

pub(super) fn text(message: &Value) -> Option<String> {
    let plain = message["text"].text().or(message["caption"].text());
    let text = plain.map_or_else(|| blocks(&message["rich_message"]["blocks"]), str::to_owned);
    Some(text).filter(|text| !text.is_empty())
}

pub(super) fn attachments(message: &Value) -> Vec<Value> {
    let mut found = Vec::from_iter(media(message));
    let mut unread: Vec<_> = message["rich_message"]["blocks"].items().iter().rev().collect();
    while let Some(block) = unread.pop() {
        found.extend(media(block));
        found.extend(block.get("voice_note").map(|voice| attachment("voice", voice)));
        unread.extend([&block["blocks"], &block["items"]].into_iter().flat_map(Field::items).rev());
    }
    found
}

pub(super) fn metadata(message: &Value) -> Map<String, Value> {
    message.without(&[&CARRIED[..], &MEDIA].concat())
}

pub(super) fn is_notice(message: &Value) -> bool {
    let announces = |field: &String| NOTICES.split(' ').any(|start| field.starts_with(start));
    text(message).is_none() && media(message).is_none() && metadata(message).keys().any(announces)
}

/// In a topic, a message that replies to none is said to reply to the topic's creation.
pub(super) fn replied_to(message: &Value) -> Option<&Value> {
    message.get("reply_to_message").filter(|original| original["forum_topic_created"].is_null())
}

fn media(holder: &Value) -> Option<Value> {
    let kind = MEDIA.into_iter().find(|kind| !holder[kind].is_null())?;
    // A photo comes in several sizes, the largest last.
    Some(attachment(kind, holder[kind].items().last().unwrap_or(&holder[kind])))
}

/// The words of a rich message's blocks, a line to each.
fn blocks(list: &Value) -> String {
    join(list.items().iter().map(block), "\n")
}

fn block(block: &Value) -> String {
    let item = |item: &Value| join([span(&item["label"]), blocks(&item["blocks"])], " ");
    let row = |row: &Value| row.items().iter().map(span).collect::<Vec<_>>().join(" | ");
    let lines = [
        span(&block["summary"]),
        span(block),
        blocks(&block["blocks"]),
        join(block["items"].items().iter().map(item), "\n"),
        join(block["cells"].items().iter().map(row), "\n"),
        span(&block["caption"]),
        span(&block["credit"]),
    ];
    join(lines, "\n")
}

/// Rich text is a string, a list of rich texts, or a style around one.
fn span(rich: &Value) -> String {
    match rich {
        Value::String(text) => text.clone(),
        Value::Array(spans) => spans.iter().map(span).collect(),
        Value::Object(_) => {
            let words: String =
                ["text", "alternative_text", "expression"].into_iter().map(|key| span(&rich[key])).collect();
            match rich["url"].text() {
                Some(url) if url != words => format!("{words} ({url})"),
                _ => words,
            }
        }
        _ => String::new(),
    }
}

fn join(pieces: impl IntoIterator<Item = String>, separator: &str) -> String {
    pieces.into_iter().filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(separator)
}
