//! The one JSON object that holds every provider's settings.

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use subtle::ConstantTimeEq;

use crate::providers::{Chatwoot, Sendblue, Slack, Telegram, Twilio, WhatsApp};
use crate::{Channel, Polled};

type Read = fn(&'static str, Value) -> Result<Box<dyn Channel>, BadConfig>;

/// Each provider's name, the key without which it has no route, and how its settings are read.
const TABLE: [(&str, &str, Read); 6] = [
    ("whatsapp", "appSecret", read::<WhatsApp>),
    ("twilio", "authToken", read::<Twilio>),
    ("telegram", "secretToken", read::<Telegram>),
    ("slack", "signingSecret", read::<Slack>),
    ("sendblue", "signingSecret", read::<Sendblue>),
    ("chatwoot", "signingSecret", read::<Chatwoot>),
];

/// The providers' names, as in the configuration, a webhook's path and a conversation's id.
pub const PROVIDERS: [&str; 6] = [TABLE[0].0, TABLE[1].0, TABLE[2].0, TABLE[3].0, TABLE[4].0, TABLE[5].0];

/// What is wrong with the configuration. It never quotes a value, since most are secrets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadConfig(String);

/// The providers that are set up.
#[derive(Default)]
pub struct Channels(Vec<(&'static str, Box<dyn Channel>)>);

impl Channels {
    /// Reads the configuration. A value that is blank or `null` is unset, and such a secret turns its
    /// provider off.
    pub fn parse(json: &str) -> Result<Self, BadConfig> {
        let json = lull_core::without_bom(json.as_bytes()).trim_ascii();
        let providers = match serde_json::from_slice(json) {
            Ok(Value::Object(providers)) => providers,
            Err(_) if json.is_empty() => Map::new(),
            Err(error) => return Err(BadConfig(format!("not valid JSON: {error}"))),
            Ok(_) => return Err(BadConfig("expected a JSON object, keyed by provider".into())),
        };

        let mut channels = Vec::new();
        for (name, settings) in providers.into_iter().filter(|(_, settings)| !settings.is_null()) {
            let Some(&(name, secret, read)) = TABLE.iter().find(|(known, ..)| *known == name) else {
                return Err(BadConfig(format!("{name}: is not one of {}", PROVIDERS.join(", "))));
            };
            let Value::Object(mut settings) = settings else {
                return Err(BadConfig(format!("{name}: must be an object that holds {secret}")));
            };
            // A bot that polls has no webhooks to check.
            let polls = name == "telegram" && settings.get("poll") == Some(&Value::Bool(true));
            let (secret, purpose) = if polls { ("botToken", "poll") } else { (secret, "check its webhooks") };
            let misspelt =
                |key: &String| key != secret && key.replace(['_', '-'], "").eq_ignore_ascii_case(secret);
            if let Some(key) = settings.keys().find(|key| misspelt(key)) {
                return Err(BadConfig(format!("{name}.{key}: must be spelt {secret}")));
            }
            let names_secret = settings.contains_key(secret);
            settings.retain(|_, value| {
                !value.is_null() && value.as_str().is_none_or(|text| !text.trim().is_empty())
            });
            if settings.contains_key(secret) {
                channels.push((name, read(name, settings.into())?));
            } else if !names_secret && !settings.is_empty() {
                return Err(BadConfig(format!("{name}: needs {secret}, to {purpose} with")));
            }
        }
        Ok(Self(channels))
    }

    /// The provider of this name, if it has its secret.
    pub fn get(&self, name: &str) -> Option<&dyn Channel> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, channel)| &**channel)
    }

    /// The providers that are set to be asked for their updates.
    pub fn polled(&self) -> impl Iterator<Item = (&'static str, &dyn Polled)> {
        self.0.iter().filter_map(|(name, channel)| Some((*name, channel.polled()?)))
    }

    /// The providers that have their secret.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|(name, _)| *name)
    }
}

/// A provider's settings.
pub(crate) trait Settings: Channel + DeserializeOwned + 'static {
    /// What is missing, where one key needs another.
    fn lack(&self) -> Option<&'static str> {
        None
    }
}

fn read<C: Settings>(name: &'static str, settings: Value) -> Result<Box<dyn Channel>, BadConfig> {
    let channel: C = serde_path_to_error::deserialize(settings).map_err(|error| {
        let place = format!("{name}.{}", error.path());
        let problem = error.inner().to_string();
        // serde quotes a value of the wrong type.
        let expected = problem.rsplit_once(", expected ").filter(|_| problem.starts_with("invalid "));
        let problem = expected.map_or(problem.clone(), |(_, expected)| format!("must be {expected}"));
        BadConfig(format!("{}: {problem}", place.trim_end_matches('.')))
    })?;
    match channel.lack() {
        Some(problem) => Err(BadConfig(format!("{name}: {problem}"))),
        None => Ok(Box::new(channel)),
    }
}

/// A credential, without the white space that it may have been pasted with. It cannot be printed.
pub(crate) struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Compares in constant time.
    pub fn matches(&self, presented: &str) -> bool {
        self.0.as_bytes().ct_eq(presented.as_bytes()).into()
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(String::deserialize(deserializer)?.trim().to_owned()))
    }
}

/// An absolute HTTP URL, as it was written.
pub(crate) struct Url(String);

impl Url {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The URL that is set, or else the provider's own, ready for a path to be added.
    pub fn base<'a>(set: Option<&'a Self>, default: &'a str) -> &'a str {
        set.map_or(default, |url| url.0.trim_end_matches('/'))
    }
}

impl<'de> Deserialize<'de> for Url {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let url = String::deserialize(deserializer)?.trim().to_owned();
        match url.parse::<http::Uri>().as_ref().map(http::Uri::scheme_str) {
            Ok(Some("https" | "http")) => Ok(Self(url)),
            _ => Err(D::Error::custom("must be a whole URL, starting with https:// or http://")),
        }
    }
}

/// Texts that the business's own tools send by themselves, which are no sign of a human.
#[derive(Default, Deserialize)]
pub(crate) struct AutomaticReplies(Vec<String>);

impl AutomaticReplies {
    pub fn include(&self, text: &str) -> bool {
        self.0.iter().any(|reply| reply.split_whitespace().eq(text.split_whitespace()))
    }
}
