//! Calls to Twilio, and what its answers mean.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use lull_core::host::OptOut;
use lull_core::{Content, Media, MediaKind};
use serde_json::Value;

use super::{Twilio, WHATSAPP};
use crate::call::{WINDOW_CLOSED, segment};
use crate::config::Url;
use crate::markup::Dialect;
use crate::parts::{may_be, variables};
use crate::payload::Field;
use crate::{Bubble, Call, Layout, Objection, Outbound, Route};

pub(super) const API: &str = "https://api.twilio.com";
const TYPING_API: &str = "https://messaging.twilio.com";
const TEXT: usize = 1_600;

impl Outbound for Twilio {
    /// Its only buttons are those of a stored template.
    fn layout(&self, route: &Route, part: &Content) -> Result<Layout, &'static str> {
        let is_whatsapp = route.to.starts_with(WHATSAPP);
        let templates = part.extras.template.as_ref().is_some_and(|template| template.name.starts_with("HX"));
        if part.extras.template.is_some() && !templates && part.text.trim().is_empty() {
            return Err("on Twilio, template.name must be a content id, which starts with HX");
        }
        let (dialect, caption): (_, fn(&Media) -> _) =
            if is_whatsapp { (Dialect::WhatsApp, whatsapp_caption) } else { (Dialect::Plain, mms_caption) };
        Ok(Layout {
            caption: part.extras.media.as_ref().and_then(caption),
            templates,
            ..Layout::text(dialect, TEXT)
        })
    }

    fn send(&self, route: &Route, bubble: &Bubble<'_>) -> Option<Call> {
        let (api, account) = (Url::base(self.api_url.as_ref(), API), self.account_sid.as_ref()?.expose());
        let url = format!("{api}/2010-04-01/Accounts/{}/Messages.json", segment(account));
        let blanks = bubble.template.map(variables).filter(|blanks| !blanks.is_empty());
        let blanks = blanks.map(|blanks| Value::from_iter(blanks).to_string());
        let fields = [
            ("To", Some(&*route.to)),
            ("From", Some(&*route.from)),
            ("Body", Some(&*bubble.words.text).filter(|text| !text.is_empty() && bubble.template.is_none())),
            ("MediaUrl", bubble.media.map(|media| &*media.url)),
            ("ContentSid", bubble.template.map(|template| &*template.name)),
            ("ContentVariables", blanks.as_deref()),
            ("StatusCallback", Some(self.public_url.as_str())),
        ];
        self.call(url, &Vec::from_iter(fields.into_iter().filter_map(|(name, value)| Some((name, value?)))))
    }

    fn objection(&self, answer: &Value) -> Option<Objection> {
        let code = answer["code"].id().or_else(|| answer["error_code"].id())?;
        let words = describe(&code, answer["message"].text().or(answer["error_message"].text()));
        Some(match &*code {
            // The sender's queue is full, or the channel's rate is passed.
            "21611" | "30001" | "63018" => Objection::Passing(words, None),
            "21610" => Objection::Unwanted(words, OptOut::Everything),
            // They have stopped marketing messages on WhatsApp.
            "63033" => Objection::Unwanted(words, OptOut::Unprompted),
            _ => Objection::Error(words),
        })
    }

    fn message_id(&self, answer: &Value) -> Option<String> {
        answer["sid"].id()
    }

    fn awaits_status(&self, _: &Value) -> bool {
        true
    }

    fn show_typing(&self, route: &Route, message_id: &str) -> Option<(Call, Duration)> {
        let url = format!("{}/v2/Indicators/Typing.json", Url::base(self.api_url.as_ref(), TYPING_API));
        let call = self.call(url, &[("channel", "whatsapp"), ("messageId", message_id)])?;
        route.to.starts_with(WHATSAPP).then_some((call, Duration::from_secs(20)))
    }
}

impl Twilio {
    fn call(&self, url: String, fields: &[(&str, &str)]) -> Option<Call> {
        let (account, token) = (self.account_sid.as_ref()?.expose(), self.auth_token.expose());
        let basic = STANDARD.encode(format!("{account}:{token}"));
        Some(Call::form(url, fields).header("authorization", "Basic ", &basic).concealing(token))
    }
}

/// Beside anything but a picture, Twilio drops the text without a word.
fn whatsapp_caption(media: &Media) -> Option<usize> {
    let (types, caption): (&[_], _) = match media.kind {
        MediaKind::Image => (&["jpeg", "jpg", "png"], 1_024),
        MediaKind::Audio => (&["aac", "amr", "mp3", "mpeg", "ogg", "opus"], 0),
        MediaKind::Video => (&["mp4"], 0),
        MediaKind::File => (&["pdf"], 0),
    };
    may_be(media, types).then_some(caption)
}

/// Twilio shrinks these pictures to suit the carrier. Any other file may be lost above a few hundred kilobytes.
fn mms_caption(media: &Media) -> Option<usize> {
    (media.kind == MediaKind::Image && may_be(media, &["gif", "jpeg", "jpg", "png"])).then_some(TEXT)
}

pub(super) fn describe(code: &str, reason: Option<&str>) -> String {
    let reason =
        if code == "63016" { WINDOW_CLOSED } else { reason.unwrap_or("the message was not delivered") };
    format!("{reason} (Twilio error {code})")
}
