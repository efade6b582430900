//! Which conversation a Telegram message belongs to.

use lull_core::ConversationId;
use serde_json::Value;

use super::{NAME, Telegram};
use crate::Route;
use crate::address::{is_digits, parts};
use crate::inbox::conversation;
use crate::payload::Field;
use crate::route::Ephemeral;

/// In an id, comes before the topic of a channel's direct messages.
const DIRECT: &str = "direct";
/// In an id, comes before the one member of a group who sees the conversation.
const EPHEMERAL: &str = "ephemeral";

impl Telegram {
    /// The conversation of something that `user` did with this message.
    pub(super) fn chat(&self, message: &Value, user: &Value) -> Option<(ConversationId, Route)> {
        let connection = message["business_connection_id"].id().unwrap_or_default();
        let mut route = Route::new(NAME, &connection, &message["chat"]["id"].id()?);
        // All who write to a channel share one chat, and each has a topic in it.
        route.direct_topic = message["direct_messages_topic"]["topic_id"].id();
        // A reply in an ordinary group has a thread id too.
        if message["is_topic_message"] == true && route.direct_topic.is_none() {
            route.thread = message["message_thread_id"].id();
        }
        if is_ephemeral(message) {
            route.ephemeral = Some(Ephemeral { user: user["id"].id()?, prompt: None });
        }
        Some((self.conversation(&route)?, route))
    }

    /// The reverse of [`Self::conversation`].
    pub(super) fn route(&self, id: &ConversationId) -> Option<Route> {
        let parts = parts(id, NAME)?;
        let ([bot, chat], mut rest) = parts.split_first_chunk()?;
        let chat: i64 = chat.parse().ok().filter(|_| *bot == self.bot_id())?;
        let mut route = Route::new(NAME, "", &chat.to_string());
        loop {
            rest = match *rest {
                [] => return Some(route),
                [thread, ref rest @ ..] if is_digits(thread) && route.thread.is_none() => {
                    route.thread = Some(thread.into());
                    rest
                }
                [DIRECT, topic, ref rest @ ..] if is_digits(topic) => {
                    route.direct_topic = Some(topic.into());
                    rest
                }
                [EPHEMERAL, user, ref rest @ ..] if is_digits(user) => {
                    route.ephemeral = Some(Ephemeral { user: user.into(), prompt: None });
                    rest
                }
                [connection] => return Some(Route { from: connection.into(), ..route }),
                _ => return None,
            };
        }
    }

    pub(super) fn conversation(&self, route: &Route) -> Option<ConversationId> {
        let mut parts = vec![NAME, self.bot_id(), &route.to];
        parts.extend(route.thread.as_deref());
        parts.extend(route.direct_topic.iter().flat_map(|topic| [DIRECT, topic]));
        parts.extend(route.ephemeral.iter().flat_map(|only| [EPHEMERAL, &only.user]));
        parts.extend(Some(&*route.from).filter(|connection| !connection.is_empty()));
        conversation(parts)
    }
}

/// Whether only one member of a group and the bot can see it. Such a message has no id of the usual kind.
pub(super) fn is_ephemeral(message: &Value) -> bool {
    message["ephemeral_message_id"].id().is_some()
        || (message["message_id"] == 0 && message["chat"]["type"] != "private")
}
