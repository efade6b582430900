//! Chatwoot's files: a signed path in the installation, which redirects to wherever that stores them.

use lull_core::MediaKind;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::Chatwoot;
use crate::config::Url;
use crate::media::{Download, File, Files, Get, Hosts, MediaSecret, Step, Unavailable};
use crate::payload::Field;

const STORED: &str = "/rails/active_storage/";
/// Instagram's files stay with Meta.
const META: [&str; 3] = ["fbsbx.com", "fbcdn.net", "cdninstagram.com"];
const CLOUDS: [&str; 6] = [
    "s3.amazonaws.com",
    "s3.*.amazonaws.com",
    "storage.googleapis.com",
    "blob.core.windows.net",
    "digitaloceanspaces.com",
    "r2.cloudflarestorage.com",
];

impl Files for Chatwoot {
    fn file<'a>(&self, attachment: &'a Value) -> Option<File<'a>> {
        let kind = match attachment["type"].as_str()? {
            "image" => MediaKind::Image,
            "audio" => MediaKind::Audio,
            "video" | "ig_reel" => MediaKind::Video,
            "file" | "story_mention" | "ig_story" | "ig_post" => MediaKind::File,
            // The address of a location or a shared link is a web page's.
            _ => return None,
        };
        let url = attachment["data_url"].text()?;
        // The webhook has the installation's public name, and lull may know it by another.
        let path = url.find(STORED).map(|start| &url[start..]);
        let name = path.and_then(|path| path.rsplit('/').next());
        Some(File {
            source: path.unwrap_or(url),
            kind,
            mime: attachment["content_type"].text(),
            filename: name.map(|name| percent_decode_str(name).decode_utf8_lossy()),
            // Chatwoot does not say. Few people send any other sound to a business.
            voice: true,
        })
    }

    fn download(&self, source: &str) -> Result<Download<'_>, Unavailable> {
        let url = if source.starts_with(STORED) {
            let api = self.api_url.as_ref().ok_or(Unavailable::Unset("apiUrl"))?;
            format!("{}{source}", api.as_str().trim_end_matches('/'))
        } else {
            source.to_owned()
        };
        let set = self.api_url.iter().chain(&self.storage_url).map(Url::as_str).collect();
        Ok(Download::new(Step::Fetch(Get::plain(url)), Hosts { set, own: &META, storage: &CLOUDS }, None))
    }

    fn media_secret(&self) -> MediaSecret<'_> {
        MediaSecret::new(&self.signing_secret)
    }
}
