//! Where an answer goes.

use lull_core::{Json, Timestamp, limits};
use serde::{Deserialize, Serialize};

/// Where an answer goes. It is stored with the conversation, so a field may be added but never changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Route {
    /// The provider.
    pub via: String,
    /// The business's number, account or connection, where a call has to name it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub from: String,
    /// The person, chat or group.
    pub to: String,
    /// The thread or topic within it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    /// Whether `to` is a group, where that takes another call.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub group: bool,
    /// The longest text that a network behind the provider takes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
    /// That network, as the provider names it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub network: Option<String>,
    /// The person's topic among a Telegram channel's direct messages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub direct_topic: Option<String>,
    /// Set where the rest of the group must not see the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ephemeral: Option<Ephemeral>,
}

/// The one member of a group who may see an answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ephemeral {
    /// Their user id.
    pub user: String,
    /// What they last did, where the network asks for proof that they turned to the bot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<Prompt>,
}

/// What entitles a bot to an ephemeral answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Prompt {
    /// An ephemeral message.
    Message {
        /// The network's id for it.
        id: i64,
        /// When it was sent.
        at: Timestamp,
    },
    /// A press of a button.
    Press {
        /// The network's id for it.
        id: String,
    },
}

impl Route {
    pub(crate) fn new(via: &str, from: &str, to: &str) -> Self {
        Self {
            via: via.into(),
            from: from.into(),
            to: to.into(),
            thread: None,
            group: false,
            limit: None,
            network: None,
            direct_topic: None,
            ephemeral: None,
        }
    }

    /// As it is stored, unless it is too long to be.
    pub fn to_json(&self) -> Option<Json> {
        let json = serde_json::to_value(self).and_then(Json::try_from).ok();
        json.filter(|json| json.as_str().len() <= limits::ROUTE_BYTES)
    }
}
