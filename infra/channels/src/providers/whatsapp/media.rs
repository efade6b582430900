//! WhatsApp's files: an id is exchanged for a URL that lasts five minutes, and both take the token.

use lull_core::MediaKind;
use serde_json::Value;

use super::WhatsApp;
use super::send::API;
use crate::call::segment;
use crate::config::Url;
use crate::media::{Download, File, Files, Get, Hosts, MediaSecret, Step, Unavailable};
use crate::payload::Field;

impl Files for WhatsApp {
    fn file<'a>(&self, attachment: &'a Value) -> Option<File<'a>> {
        let kind = match attachment["type"].as_str()? {
            "image" | "sticker" => MediaKind::Image,
            "audio" => MediaKind::Audio,
            "video" => MediaKind::Video,
            "document" => MediaKind::File,
            _ => return None,
        };
        Some(File {
            source: attachment["id"].text()?,
            kind,
            mime: attachment["mime_type"].text(),
            filename: attachment["filename"].text().map(Into::into),
            voice: attachment["voice"] == true,
        })
    }

    fn download(&self, id: &str) -> Result<Download<'_>, Unavailable> {
        let token = self.access_token.as_ref().ok_or(Unavailable::Unset("accessToken"))?;
        let api = Url::base(self.api_url.as_ref(), API);
        let step = Step::ask(Get::bearer(format!("{api}/{}", segment(id)), token), |answer| {
            let url =
                answer["url"].text().ok_or_else(|| Unavailable::because(&answer["error"]["message"]))?;
            Ok(Get::bearer(url, token))
        });
        let storage = &["fbsbx.com", "fbcdn.net", "whatsapp.net"];
        let hosts = Hosts { set: vec![api], own: &["lookaside.fbsbx.com"], storage };
        Ok(Download::new(step, hosts, Some(token.expose())))
    }

    fn media_secret(&self) -> MediaSecret<'_> {
        MediaSecret::new(&self.app_secret)
    }
}
