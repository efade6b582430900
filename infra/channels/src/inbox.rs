//! What a webhook amounts to.

use lull_core::host::News;
use lull_core::{ConversationId, Delete, Edit, Input, Request};
use serde_json::Value;

use crate::draft::{Draft, fit_text};
use crate::payload;

/// What a webhook amounts to.
#[derive(Debug, Default)]
pub struct Inbox {
    /// Its inputs, in order, for any number of conversations.
    pub requests: Vec<Request>,
    /// How many things in it could not be read, or were cut short.
    pub unusable: usize,
    /// The body that the provider needs with its 200, if any.
    pub answer: Option<Answer>,
}

/// The body of a response.
#[derive(Debug, PartialEq, Eq)]
pub struct Answer {
    /// Its media type.
    pub content_type: &'static str,
    /// Its text.
    pub body: String,
}

/// `provider:line:person`, and whatever else tells conversations apart.
pub(crate) fn conversation<'a>(parts: impl IntoIterator<Item = &'a str>) -> Option<ConversationId> {
    parts.into_iter().collect::<Vec<_>>().join(":").parse().ok()
}

impl Inbox {
    /// Reads a JSON body. Here and below, `None` from a reader means that it could not make sense of it.
    pub(crate) fn from_json(body: &[u8], read: impl FnOnce(&mut Self, &Value) -> Option<()>) -> Self {
        let mut inbox = Self::default();
        inbox.attempt(|inbox| read(inbox, &payload::parse(body)?));
        inbox
    }

    pub(crate) fn attempt(&mut self, read: impl FnOnce(&mut Self) -> Option<()>) {
        self.unusable += usize::from(read(self).is_none());
    }

    pub(crate) fn push(&mut self, conversation: &ConversationId, input: Input) {
        self.requests.push(Request { conversation: conversation.clone(), input });
    }

    pub(crate) fn message(&mut self, conversation: &ConversationId, draft: Draft) {
        let (message, whole) = draft.fit();
        self.unusable += usize::from(!whole);
        self.push(conversation, message.into());
    }

    pub(crate) fn edit(&mut self, conversation: &ConversationId, message_id: String, text: &str) {
        self.push(conversation, Input::Edit(Edit { message_id, text: fit_text(text) }));
    }

    pub(crate) fn delete(&mut self, conversation: &ConversationId, message_id: String) {
        self.push(conversation, Input::Delete(Delete { message_id }));
    }

    pub(crate) fn status(
        &mut self,
        conversation: &ConversationId,
        message_id: String,
        error: Option<String>,
    ) {
        self.push(conversation, News::Status { message_id, error }.into());
    }

    pub(crate) fn echo(&mut self, conversation: &ConversationId, message_id: String, text: &str) {
        self.push(conversation, News::Echo { message_id, text: text.to_owned() }.into());
    }
}
