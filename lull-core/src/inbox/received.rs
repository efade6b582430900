//! A message, as a conversation keeps it.

use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::limits::json_len;
use crate::stored::is_default;
use crate::text::{join, line};
use crate::{Choice, Incoming, Json, Media, Message, Millis, Quote, Timestamp};

/// A message that was written longer than this before it arrived is `late`.
const LATE: Millis = Millis::hours(1);

/// A message that has been accepted.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub(crate) struct Received {
    #[n(0)]
    pub id: String,
    #[n(1)]
    pub text: String,
    #[n(2)]
    pub at: Timestamp,
    #[n(3)]
    pub received_at: Timestamp,
    #[n(4)]
    author: Option<Json>,
    #[n(5)]
    attachments: Vec<Json>,
    #[n(6)]
    metadata: Option<Json>,
    #[cbor(n(7), skip_if = "is_default")]
    pub details: Box<Details>,
}

/// What few messages have. It is stored as JSON, so that a key more is no new format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Details {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mentioned: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<Choice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    quote: Option<Quote>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    media: Vec<Media>,
}

impl Received {
    pub fn new(incoming: Incoming, now: Timestamp) -> Self {
        let Incoming {
            message_id: id,
            text,
            at,
            author,
            attachments,
            metadata,
            mentioned,
            choice,
            media,
            ..
        } = incoming;
        let quote = incoming.quote.map(|Quote { id, text }| Quote { id, text: text.as_deref().map(line) });
        let details = Box::new(Details { mentioned, choice, quote, media });
        Self { id, text, at: at.unwrap_or(now), received_at: now, author, attachments, metadata, details }
    }

    /// A message without anything that it carried.
    pub fn words_of(message: Message) -> Self {
        Self::new(
            Incoming { at: Some(message.at), ..Incoming::new(message.id, message.text) },
            message.received_at,
        )
    }

    /// The most that it takes up in a record or an output, leaving out field names.
    pub fn weight(&self) -> usize {
        // The stored form of its two times and its lengths. Small parts must not be free, or a record
        // could outgrow its item, and then no timer could fire.
        const FRAME: usize = 26;
        const PART_FRAME: usize = 3;
        let carried = self.author.iter().chain(&self.attachments).chain(&self.metadata);
        let carried: usize = carried.map(|json| PART_FRAME + json.as_str().len()).sum();
        let details = if is_default(&self.details) { 0 } else { json_len(&self.details) };
        // A drop holds the id twice.
        FRAME + 2 * json_len(&self.id) + json_len(&self.text) + carried + details
    }

    pub fn has_files(&self) -> bool {
        !self.attachments.is_empty() || !self.details.media.is_empty()
    }

    /// Whether it is a `/command`, as Telegram and others have them.
    pub fn is_command(&self) -> bool {
        let word = self.text.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
        word.is_some_and(|word| {
            word.starts_with(|c: char| c.is_ascii_alphabetic())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '@'))
        })
    }

    /// Who wrote it, where that could be one of several.
    pub fn group_author(&self) -> Option<Json> {
        self.details.mentioned.and(self.author.clone())
    }

    /// The names of its files, to stand in front of its text.
    pub fn file_names(&self) -> String {
        if !self.details.media.is_empty() || !self.text.trim().is_empty() {
            return Media::names(&self.details.media);
        }
        let name = |attachment: &Json| {
            let attachment: Value = attachment.parse().unwrap_or_default();
            format!("[{:.40}]", attachment["type"].as_str().unwrap_or("attachment"))
        };
        self.attachments.iter().map(name).collect::<Vec<_>>().join(" ")
    }

    /// The message in words.
    pub fn describe(&self) -> String {
        join(&self.file_names(), &self.text)
    }
}

impl From<Received> for Message {
    fn from(received: Received) -> Self {
        let Received { id, text, at, received_at, author, attachments, metadata, details } = received;
        let (Details { mentioned, choice, quote, media }, late) = (*details, received_at - at > LATE);
        Self {
            id,
            text,
            at,
            received_at,
            late,
            author,
            mentioned,
            choice,
            quote,
            media,
            attachments,
            metadata,
        }
    }
}
