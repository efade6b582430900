//! Reading Telegram's webhooks.

use lull_core::ConversationId;
use serde_json::{Value, json};

use super::{NAME, Telegram};
use crate::draft::{Draft, attachment};
use crate::inbox::conversation;
use crate::payload::Field;
use crate::{Answer, Inbound, Inbox, Route};

/// What a person can send besides text. An animation is also a `document` and a venue also a `location`,
/// so the first that is there counts.
const MEDIA: [&str; 17] = [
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
    "story",
    "checklist",
    "paid_media",
    "web_app_data",
];
/// How the fields of service messages begin. Any other message is a person's, even if it cannot be read.
const NOTICES: &str = "boost_ channel_chat_ chat_background_ chat_owner_ checklist_tasks_ connected_website \
    delete_chat_ direct_message_price_ forum_topic_ general_forum_topic_ gift giveaway group_chat_ left_chat_ \
    message_auto_delete_ migrate_ new_chat_ paid_message_price_ pinned_ proximity_ refunded_ successful_ \
    suggested_post_ supergroup_chat_ unique_gift video_chat_ write_access_";
/// What every message has.
const ENVELOPE: [&str; 5] = ["message_id", "from", "chat", "date", "business_connection_id"];

impl Inbound for Telegram {
    fn read(&self, body: &[u8]) -> Inbox {
        Inbox::from_json(body, |inbox, update| {
            let (kind, content) = update.as_object()?.iter().find(|(kind, _)| *kind != "update_id")?;
            match kind.as_str() {
                "message" | "business_message" => self.read_message(inbox, content)?,
                "callback_query" => self.read_press(inbox, content)?,
                "edited_message" | "edited_business_message" => {
                    // A live location is edited as it moves.
                    if let Some(text) = text(content) {
                        inbox.edit(&self.chat(content)?.0, content["message_id"].id()?, text);
                    }
                }
                "deleted_business_messages" => {
                    let (chat, _) = self.chat(content)?;
                    content["message_ids"]
                        .items()
                        .iter()
                        .filter_map(Field::id)
                        .for_each(|id| inbox.delete(&chat, id));
                }
                _ => {}
            }
            Some(())
        })
    }
}

impl Telegram {
    fn chat(&self, message: &Value) -> Option<(ConversationId, Route)> {
        let bot = self.token_parts().map_or("bot", |(id, _)| id);
        let (chat, connection) = (message["chat"]["id"].id()?, message["business_connection_id"].id());
        // A reply in an ordinary group has a thread id too.
        let thread = message["message_thread_id"].id().filter(|_| message["is_topic_message"] == true);
        let id = conversation(
            [NAME, bot, &chat].into_iter().chain(thread.as_deref()).chain(connection.as_deref()),
        )?;
        Some((id, Route { thread, ..Route::new(NAME, &connection.unwrap_or_default(), &chat) }))
    }

    fn read_message(&self, inbox: &mut Inbox, message: &Value) -> Option<()> {
        let ((chat, route), id) = (self.chat(message)?, message["message_id"].id()?);
        let media = MEDIA.into_iter().find(|kind| !message[kind].is_null());
        let metadata = message.without(&[&ENVELOPE[..], &MEDIA, &["text", "caption"]].concat());
        let is_notice = |field: &String| NOTICES.split(' ').any(|start| field.starts_with(start));
        let is_service = text(message).is_none() && media.is_none() && metadata.keys().any(is_notice);
        let is_automatic = message["is_from_offline"] == true || !message["sender_business_bot"].is_null();
        let is_owners = !route.from.is_empty() && message["from"]["id"] != message["chat"]["id"];
        // A person who is away answers automatically too, and that is a message like any other.
        if is_service || (is_owners && is_automatic) {
            return Some(());
        }
        let text = text(message).unwrap_or_default();
        if is_owners {
            inbox.echo(&chat, id, text);
            return Some(());
        }
        // A photo comes in several sizes, the largest last.
        let media =
            media.map(|kind| attachment(kind, message[kind].items().last().unwrap_or(&message[kind])));
        let draft = Draft {
            id,
            text: text.to_owned(),
            at: message["date"].instant(),
            author: author(&message["from"]),
            attachments: media.into_iter().collect(),
            metadata,
            route,
            alias: None,
        };
        inbox.message(&chat, draft);
        Some(())
    }

    fn read_press(&self, inbox: &mut Inbox, press: &Value) -> Option<()> {
        let (id, message) = (press["id"].id()?, &press["message"]);
        // Without this the button spins. Telegram runs a method that is named in the response.
        let body = json!({ "method": "answerCallbackQuery", "callback_query_id": id }).to_string();
        inbox.answer = Some(Answer { content_type: "application/json", body });

        let (chat, route) = self.chat(message)?;
        let mut buttons = message["reply_markup"]["inline_keyboard"].items().iter().flat_map(Field::items);
        let label =
            buttons.find(|button| button["callback_data"] == press["data"]).map(|button| &button["text"]);
        let draft = Draft {
            id: format!("press:{id}"),
            text: label.unwrap_or(&press["data"]).text().unwrap_or_default().to_owned(),
            at: None,
            author: author(&press["from"]),
            attachments: Vec::new(),
            metadata: json!({ "data": press["data"], "message_id": message["message_id"] }).without(&[]),
            route,
            alias: None,
        };
        inbox.message(&chat, draft);
        Some(())
    }
}

fn text(message: &Value) -> Option<&str> {
    message["text"].text().or(message["caption"].text())
}

fn author(user: &Value) -> Value {
    let names: Vec<_> =
        [&user["first_name"], &user["last_name"]].into_iter().filter_map(Field::text).collect();
    json!({
        "id": user["id"].id(),
        "name": names.join(" "),
        "username": user["username"],
        "language": user["language_code"],
    })
}
