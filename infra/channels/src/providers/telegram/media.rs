//! Telegram's files: `getFile` exchanges an id for a path, and both URLs hold the bot's token.

use lull_core::MediaKind;
use serde_json::Value;

use super::{API, Telegram};
use crate::config::Url;
use crate::media::{Download, File, Files, Get, Hosts, MediaSecret, Step, Unavailable};
use crate::payload::Field;

impl Files for Telegram {
    fn file<'a>(&self, attachment: &'a Value) -> Option<File<'a>> {
        let name = attachment["type"].as_str()?;
        // Telegram gives no type for what it has encoded itself.
        let (kind, usual) = match name {
            "photo" => (MediaKind::Image, Some("image/jpeg")),
            "sticker" if attachment["is_animated"] == true => {
                (MediaKind::File, Some("application/x-tgsticker"))
            }
            "sticker" if attachment["is_video"] == true => (MediaKind::Video, Some("video/webm")),
            "sticker" => (MediaKind::Image, Some("image/webp")),
            "voice" => (MediaKind::Audio, Some("audio/ogg")),
            "audio" => (MediaKind::Audio, None),
            "video" | "video_note" | "animation" => (MediaKind::Video, Some("video/mp4")),
            _ => (MediaKind::File, None),
        };
        Some(File {
            source: attachment["file_id"].text()?,
            kind,
            mime: attachment["mime_type"].text().or(usual),
            filename: attachment["file_name"].text().map(Into::into),
            voice: name == "voice",
        })
    }

    fn download(&self, id: &str) -> Result<Download<'_>, Unavailable> {
        let (bot, key) = self.token_parts().ok_or(Unavailable::Unset("botToken"))?;
        let api = Url::base(self.api_url.as_ref(), API);
        let query = form_urlencoded::Serializer::new(String::new()).append_pair("file_id", id).finish();
        let step = Step::ask(Get::plain(format!("{api}/bot{bot}:{key}/getFile?{query}")), move |answer| {
            let path = answer["result"]["file_path"].text();
            let path = path.ok_or_else(|| Unavailable::because(&answer["description"]))?;
            Ok(Get::plain(format!("{api}/file/bot{bot}:{key}/{path}")))
        });
        Ok(Download::new(step, Hosts { set: vec![api], own: &[], storage: &[] }, Some(key)))
    }

    fn media_secret(&self) -> MediaSecret<'_> {
        MediaSecret::new(self.bot_token.as_ref().or(self.secret_token.as_ref()))
    }
}
