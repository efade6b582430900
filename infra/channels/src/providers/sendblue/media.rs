//! Sendblue's files: a public URL in its storage.

use serde_json::Value;

use super::Sendblue;
use super::send::API;
use crate::config::Url;
use crate::media::{Download, File, Files, Get, Hosts, MediaSecret, Step, Unavailable};
use crate::payload::Field;

impl Files for Sendblue {
    fn file<'a>(&self, attachment: &'a Value) -> Option<File<'a>> {
        let url = attachment["url"].text().filter(|_| attachment["type"] == "media")?;
        // iMessage sends the preview of a link as a file.
        let is_preview = url.ends_with(".pluginPayloadAttachment");
        (!is_preview).then(|| File { voice: url.ends_with(".caf"), ..File::at(url) })
    }

    fn download(&self, url: &str) -> Result<Download<'_>, Unavailable> {
        let own = &["storage.googleapis.com", "sendblue.co", "sendblue.com"];
        let hosts = Hosts { set: vec![Url::base(self.api_url.as_ref(), API)], own, storage: &[] };
        Ok(Download::new(Step::Fetch(Get::plain(url)), hosts, None))
    }

    fn media_secret(&self) -> MediaSecret<'_> {
        MediaSecret::new(self.api_secret.as_ref().unwrap_or(&self.signing_secret))
    }
}
