//! Slack's files: a private URL, which takes the bot's token.

use serde_json::Value;

use super::Slack;
use super::send::API;
use crate::call::segment;
use crate::config::Url;
use crate::media::{Download, File, Files, Get, Hosts, MediaSecret, Step, Unavailable};
use crate::payload::Field;

const LOGIN_PAGE: &str = "Slack sent its login page; give the app the scope files:read, and install it again";

impl Files for Slack {
    fn file<'a>(&self, attachment: &'a Value) -> Option<File<'a>> {
        // Whoever shares an external file chooses its address, and the token must not go there.
        if attachment["type"] != "file" || attachment["is_external"] == true {
            return None;
        }
        let voice = attachment["subtype"] == "slack_audio";
        let mime = attachment["mimetype"].text();
        Some(File {
            mime: if voice && mime == Some("video/mp4") { Some("audio/mp4") } else { mime },
            filename: attachment["name"].text().map(Into::into),
            voice,
            // Of a file from another organization, an event has only the id.
            ..File::at(attachment["url_private"].text().or(attachment["id"].text())?)
        })
    }

    fn download(&self, source: &str) -> Result<Download<'_>, Unavailable> {
        let token = self.bot_token.as_ref().ok_or(Unavailable::Unset("botToken"))?;
        let api = Url::base(self.api_url.as_ref(), API);
        let step = if source.contains('/') {
            Step::Fetch(Get::bearer(source, token))
        } else {
            Step::ask(Get::bearer(format!("{api}/files.info?file={}", segment(source)), token), |answer| {
                let url =
                    answer["file"]["url_private"].text().filter(|_| answer["file"]["is_external"] != true);
                Ok(Get::bearer(url.ok_or_else(|| Unavailable::because(&answer["error"]))?, token))
            })
        };
        let storage = &["slack.com", "slack-files.com", "slack-edge.com"];
        // Not Slack's own API, where a GET with the token can do anything.
        let set = self.api_url.iter().map(Url::as_str).collect();
        let hosts = Hosts { set, own: &["files.slack.com"], storage };
        Ok(Download::new(step, hosts, Some(token.expose())).page_means(LOGIN_PAGE))
    }

    fn media_secret(&self) -> MediaSecret<'_> {
        MediaSecret::new(&self.signing_secret)
    }
}
