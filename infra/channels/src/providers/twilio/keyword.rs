//! The words that Twilio acts on, and answers by itself.

use lull_core::host::Keyword;
use serde_json::Value;

use super::WHATSAPP;
use crate::payload::Field;

const TOLL_FREE: [&str; 7] = ["+1800", "+1833", "+1844", "+1855", "+1866", "+1877", "+1888"];

pub(super) fn keyword(form: &Value) -> Option<Keyword> {
    let line = form["To"].text().filter(|line| !line.starts_with(WHATSAPP))?;
    let word = form["Body"].text().unwrap_or_default().trim().to_ascii_uppercase();
    // Only Advanced Opt-Out says what it has done, with whatever words it was given.
    match (form["OptOutType"].text(), word.as_str()) {
        (Some("STOP"), _) => Some(Keyword::Stop),
        (Some("START"), "YES") => Some(Keyword::Resume),
        (Some("START"), _) => Some(Keyword::Start),
        (Some("HELP"), _) => Some(Keyword::Help),
        _ if !is_filtered(line, form) => None,
        (_, "STOP" | "STOPALL" | "UNSUBSCRIBE" | "CANCEL" | "END" | "QUIT" | "REVOKE" | "OPTOUT") => {
            Some(Keyword::Stop)
        }
        (_, "START" | "UNSTOP") => Some(Keyword::Start),
        (_, "YES") if !TOLL_FREE.iter().any(|code| line.starts_with(code)) => Some(Keyword::Resume),
        (_, "HELP" | "INFO") => Some(Keyword::Help),
        _ => None,
    }
}

/// The standard words count on SMS, but not on a short code outside a messaging service.
fn is_filtered(line: &str, form: &Value) -> bool {
    line.starts_with('+') || (!line.contains(':') && form["MessagingServiceSid"].text().is_some())
}
