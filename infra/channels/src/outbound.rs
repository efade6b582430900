//! What lull asks of a provider in order to send.

use std::time::Duration;

use lull_core::Content;
use serde_json::Value;

use crate::{Bubble, Call, Layout, Objection, Route};

/// The half of a [`Channel`](crate::Channel) that sends.
pub trait Outbound {
    /// What the network can show of a part, or what to change if the part cannot go at all.
    fn layout(&self, route: &Route, part: &Content) -> Result<Layout, &'static str>;

    /// The call that sends one message. There is none without sending credentials.
    fn send(&self, route: &Route, bubble: &Bubble<'_>) -> Option<Call>;

    /// Whether it has sending credentials.
    fn can_send(&self, route: &Route) -> bool {
        self.send(route, &Bubble::default()).is_some()
    }

    /// What is wrong, if the answer to a call says so.
    fn objection(&self, answer: &Value) -> Option<Objection>;

    /// The provider's id for a message that it took, if webhooks or quotes will mention it.
    fn message_id(&self, _answer: &Value) -> Option<String> {
        None
    }

    /// Whether a message that it took could be overtaken until a status says that it has gone out.
    fn awaits_status(&self, _answer: &Value) -> bool {
        false
    }

    /// The call that puts the conversation in front of the provider's own staff, where it has any.
    fn hand_off(&self, _route: &Route) -> Option<Call> {
        None
    }

    /// The call that shows the typing indicator in answer to a message, and how soon to repeat it.
    fn show_typing(&self, route: &Route, message_id: &str) -> Option<(Call, Duration)>;

    /// The call that hides the indicator, where one is needed.
    fn hide_typing(&self, _route: &Route) -> Option<Call> {
        None
    }
}
