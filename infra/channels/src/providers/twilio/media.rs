//! Twilio's files: an address in its API, which takes the account's token and redirects to storage.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::Twilio;
use super::send::API;
use crate::config::{Secret, Url};
use crate::media::{Download, File, Files, Get, Hosts, MediaSecret, Step, Unavailable};
use crate::payload::Field;

impl Files for Twilio {
    fn file<'a>(&self, attachment: &'a Value) -> Option<File<'a>> {
        let (url, mime) = (attachment["url"].text()?, attachment["contentType"].text());
        let path = url.strip_prefix(API).filter(|path| path.starts_with('/'));
        // Twilio does not say, but these are what WhatsApp and phones record in.
        let voice = mime.is_some_and(|mime| mime.starts_with("audio/ogg") || mime.starts_with("audio/amr"));
        Some(File { mime, voice, ..File::at(path.unwrap_or(url)) })
    }

    fn download(&self, source: &str) -> Result<Download<'_>, Unavailable> {
        let (api, token) = (Url::base(self.api_url.as_ref(), API), self.auth_token.expose());
        let named = || source.split_once("/Accounts/")?.1.split('/').next();
        let account = self.account_sid.as_ref().map(Secret::expose).or_else(named);
        let basic =
            BASE64_STANDARD.encode(format!("{}:{token}", account.ok_or(Unavailable::Unset("accountSid"))?));
        let url = if source.starts_with('/') { format!("{api}{source}") } else { source.to_owned() };
        let step = Step::Fetch(Get { url, authorization: Some(format!("Basic {basic}")) });
        let own = &["api.twilio.com", "api.*.*.twilio.com"];
        let storage = &["twiliocdn.com", "s3-external-1.amazonaws.com"];
        Ok(Download::new(step, Hosts { set: vec![api], own, storage }, Some(token)))
    }

    fn media_secret(&self) -> MediaSecret<'_> {
        MediaSecret::new(&self.auth_token)
    }
}
