//! Calls to Telegram, and what its answers mean.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use lull_core::host::OptOut;
use lull_core::{Choice, Content, Media, MediaKind};
use serde_json::{Value, json};

use super::{API, Telegram};
use crate::config::Url;
use crate::markup::Dialect;
use crate::parts::{file_is, may_be};
use crate::payload::Field;
use crate::{Bubble, Buttons, Call, Layout, Objection, Outbound, Prompt, Route};

/// How long an ephemeral message can be replied to. After that, only a group's administrator may answer.
const EPHEMERAL_REPLY: Duration = Duration::from_secs(15);
const TEXT: usize = 4_096;
const CAPTION: usize = 1_024;
const CALLBACK_BYTES: usize = 64;

impl Outbound for Telegram {
    fn layout(&self, route: &Route, part: &Content) -> Result<Layout, &'static str> {
        let ids_fit = part.extras.choices.iter().all(|choice| choice.id.len() <= CALLBACK_BYTES);
        Ok(Layout {
            caption: part.extras.media.as_ref().and_then(method).map(|_| CAPTION),
            buttons: ids_fit.then_some(Buttons { text: TEXT, on_media: true }),
            // An ephemeral answer quotes its command, and can quote nothing else.
            quotes: route.ephemeral.is_none(),
            ..Layout::text(Dialect::Telegram, TEXT)
        })
    }

    fn send(&self, route: &Route, bubble: &Bubble<'_>) -> Option<Call> {
        let text = Some(&bubble.words.text).filter(|text| !text.is_empty());
        let entities = Some(&bubble.words.entities).filter(|entities| !entities.is_empty());
        let (method, mut body) = match bubble.media.and_then(|media| Some((method(media)?, &media.url))) {
            Some(((method, field), url)) => {
                (method, json!({ field: url, "caption": text, "caption_entities": entities }))
            }
            None => ("sendMessage", json!({ "text": text, "entities": entities })),
        };
        if !bubble.choices.is_empty() {
            let row = |Choice { id, label }: &Choice| json!([{ "text": label, "callback_data": id }]);
            body["reply_markup"] =
                json!({ "inline_keyboard": bubble.choices.iter().map(row).collect::<Value>() });
        }
        // A press has an id of another kind, and is no message to quote.
        if let Some(id) = bubble.quote.and_then(number) {
            body["reply_parameters"] = json!({ "message_id": id, "allow_sending_without_reply": true });
        }
        self.call(method, route, body)
    }

    fn objection(&self, answer: &Value) -> Option<Objection> {
        let reason = answer["description"].text().unwrap_or("no reason given");
        let words = format!("{reason} (Telegram error {})", answer["error_code"]);
        (answer["ok"] == false).then(|| match answer["parameters"]["retry_after"].as_u64() {
            Some(seconds) => Objection::Passing(words, Some(Duration::from_secs(seconds))),
            // They can write again only by lifting the block, and should then be answered.
            None if reason.contains("blocked by the user") => Objection::Unwanted(words, OptOut::Unprompted),
            None => Objection::Error(words),
        })
    }

    /// A quote of bare media comes back with no text. An ephemeral message has the id 0.
    fn message_id(&self, answer: &Value) -> Option<String> {
        answer["result"]["message_id"].id().filter(|id| id != "0")
    }

    fn show_typing(&self, route: &Route, _: &str) -> Option<(Call, Duration)> {
        // A channel's direct messages have no indicator, and a group's would give an ephemeral command away.
        let is_shown = route.direct_topic.is_none() && route.ephemeral.is_none();
        let call = self.call("sendChatAction", route, json!({ "action": "typing" }))?;
        is_shown.then_some((call, Duration::from_secs(4)))
    }
}

impl Telegram {
    fn call(&self, method: &str, route: &Route, mut body: Value) -> Option<Call> {
        let (bot, key) = self.token_parts()?;
        body["chat_id"] = json!(number(&route.to));
        body["message_thread_id"] = json!(route.thread.as_deref().and_then(number));
        body["direct_messages_topic_id"] = json!(route.direct_topic.as_deref().and_then(number));
        body["business_connection_id"] = json!(Some(&route.from).filter(|id| !id.is_empty()));
        if let Some(ephemeral) = &route.ephemeral {
            let mut parameters = json!({ "receiver_user_id": number(&ephemeral.user) });
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            match &ephemeral.prompt {
                Some(Prompt::Press { id }) => parameters["callback_query_id"] = json!(id),
                Some(Prompt::Message { id, at }) if now < Duration::from_millis(at.0) + EPHEMERAL_REPLY => {
                    body["reply_parameters"] = json!({ "ephemeral_message_id": id });
                }
                _ => {}
            }
            body["ephemeral_message_parameters"] = parameters;
        }
        let url = format!("{}/bot{bot}:{key}/{method}", Url::base(self.api_url.as_ref(), API));
        Some(Call::json(url, body).concealing(key))
    }
}

/// The method that takes this file by its address, and the field for that.
fn method(media: &Media) -> Option<(&'static str, &'static str)> {
    match media.kind {
        MediaKind::Image if file_is(media, &["gif"]) => Some(("sendAnimation", "animation")),
        MediaKind::Image => may_be(media, &["jpeg", "jpg", "png", "webp"]).then_some(("sendPhoto", "photo")),
        MediaKind::Audio if file_is(media, &["oga", "ogg", "opus"]) => Some(("sendVoice", "voice")),
        MediaKind::Audio => may_be(media, &["m4a", "mp3", "mp4", "mpeg"]).then_some(("sendAudio", "audio")),
        MediaKind::Video => may_be(media, &["mp4"]).then_some(("sendVideo", "video")),
        MediaKind::File => may_be(media, &["pdf", "zip"]).then_some(("sendDocument", "document")),
    }
}

fn number(id: &str) -> Option<i64> {
    id.parse().ok()
}
