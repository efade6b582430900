//! Slack's Events API and Web API.

mod blocks;
mod media;
mod press;
mod read;
mod send;

use lull_core::ConversationId;
use serde::Deserialize;

use crate::address::{is_digits, parts};
use crate::config::{Secret, Settings, Url};
use crate::inbox::conversation;
use crate::{Channel, Route, Webhook};

const NAME: &str = "slack";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Slack {
    signing_secret: Secret,
    bot_token: Option<Secret>,
    api_url: Option<Url>,
    /// The user ids whose replies in a thread are a takeover. Slack itself has no such role.
    #[serde(default)]
    operators: Vec<String>,
}

impl Settings for Slack {}

impl Channel for Slack {
    fn verify(&self, webhook: &Webhook<'_>) -> bool {
        webhook.fresh_timestamp("x-slack-request-timestamp").is_some_and(|at| {
            webhook.is_signed("x-slack-signature", "v0=", &format!("v0:{at}:"), &self.signing_secret)
        })
    }

    fn locate(&self, id: &ConversationId) -> Option<(ConversationId, Route)> {
        let (team, channel, thread) = match parts(id, NAME)?[..] {
            [team, channel] => (team, channel, None),
            [team, channel, thread] => (team, channel, Some(timestamp(thread)?)),
            _ => return None,
        };
        let is_id = |id: &str, kinds: &[char]| {
            id.starts_with(kinds) && id.chars().all(|mark| mark.is_ascii_uppercase() || mark.is_ascii_digit())
        };
        let id = conversation([NAME, team, channel].into_iter().chain(thread.as_deref()))?;
        let is_slacks = is_id(team, &['T', 'E']) && is_id(channel, &['C', 'D', 'G']);
        is_slacks.then(|| (id, Route { thread, ..Route::new(NAME, "", channel) }))
    }
}

/// A message's `ts`, as the API gives it or as a link to the message ends: `p1798880400000200`.
fn timestamp(written: &str) -> Option<String> {
    let (seconds, micros) = match written.strip_prefix('p') {
        Some(digits) => digits.split_at_checked(digits.len().checked_sub(6)?)?,
        None => written.split_once('.')?,
    };
    (is_digits(seconds) && is_digits(micros)).then(|| format!("{seconds}.{micros}"))
}
