//! What lull asks of a provider in order to send.

use std::time::Duration;

use serde_json::Value;

use crate::{Call, Objection, Route};

/// The half of a [`Channel`](crate::Channel) that sends.
pub trait Outbound {
    /// The most UTF-16 code units in one message.
    fn text_limit(&self, route: &Route) -> usize;

    /// The call that sends a text. There is none without sending credentials.
    fn send(&self, route: &Route, text: &str) -> Option<Call>;

    /// What is wrong, if the answer to a call says so.
    fn objection(&self, answer: &Value) -> Option<Objection>;

    /// The provider's id for a message that it took, if its webhooks will mention it, and whether a status
    /// must settle it.
    fn receipt(&self, _answer: &Value) -> Option<(String, bool)> {
        None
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
