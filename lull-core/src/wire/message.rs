//! What a person wrote, as it arrives and as it comes out.

use std::ops::Deref;

use schemars::JsonSchema;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use super::host::Keyword;
use super::read::{if_ours, is_default};
use crate::id::{LenientId, lenient};
use crate::text::join;
use crate::time::Scalar;
use crate::{Choice, ConversationId, Json, Media, Millis, Refusal, Timestamp, limits};

/// A message as it arrives.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "IncomingJson")]
pub struct Incoming {
    /// The gateway's own id, by which redeliveries are recognised.
    pub message_id: String,
    /// May be empty beside an attachment.
    pub text: String,
    /// The sender's timestamp. It orders messages and never moves a deadline.
    pub at: Option<Timestamp>,
    /// Who wrote it.
    pub author: Option<Json>,
    /// Media and the like, as the gateway describes them.
    pub attachments: Vec<Json>,
    /// Anything else that the agent should see.
    pub metadata: Option<Json>,
    /// In a group, whether it addresses the bot. `None` in a private chat.
    pub mentioned: Option<bool>,
    /// The button that was pressed. An empty label is filled in from the choices last offered.
    pub choice: Option<Choice>,
    /// The message that it quotes.
    pub quote: Option<Quote>,
    /// Its files, at addresses that need no credential.
    pub media: Vec<Media>,
    /// Where answers go. This and what follows are set only by a provider's verified webhook.
    pub route: Option<Json>,
    /// Another id under which inputs should reach this conversation.
    pub alias: Option<ConversationId>,
    /// The provider has acted on this word, and answered it.
    #[schemars(skip)]
    pub keyword: Option<Keyword>,
    /// How long after this message the network takes more than templates.
    pub window: Option<Millis>,
    /// How long the agent takes in other conversations. The engine sets it.
    #[doc(hidden)]
    pub agent_time: Option<Millis>,
}

/// The person wrote.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("anyOf" = [{ "required": ["text"] }, { "required": ["attachments"] }]))]
struct IncomingJson {
    /// The gateway's own id, by which redeliveries are recognised.
    #[serde(deserialize_with = "lenient")]
    #[schemars(with = "LenientId")]
    message_id: String,
    /// May be left out beside an attachment.
    text: Option<String>,
    /// The sender's timestamp: RFC 3339, or epoch seconds or milliseconds.
    at: Option<Scalar>,
    /// Who wrote it. Passed on as it is.
    author: Option<Json>,
    /// Media and the like. Passed on as they are.
    attachments: Option<Vec<Json>>,
    /// Anything else that the agent should see.
    metadata: Option<Json>,
    /// In a group, `true` or `false`: whether it addresses the bot.
    #[serde(default, deserialize_with = "if_ours")]
    #[schemars(with = "Option<Json>")]
    mentioned: Option<bool>,
    /// `{id, label}` of the button that was pressed.
    #[serde(default, deserialize_with = "if_ours")]
    #[schemars(with = "Option<Json>")]
    choice: Option<Choice>,
    /// `{id, text?}` of the message that it quotes.
    #[serde(default, deserialize_with = "if_ours")]
    #[schemars(with = "Option<Json>")]
    quote: Option<Quote>,
}

impl TryFrom<IncomingJson> for Incoming {
    type Error = Refusal;

    fn try_from(json: IncomingJson) -> Result<Self, Refusal> {
        let IncomingJson { message_id, text, at, author, attachments, metadata, mentioned, choice, quote } =
            json;
        let attachments = attachments.unwrap_or_default();
        let said = text.is_some() || !attachments.is_empty();
        Refusal::check(said, "text", "is required, unless there is an attachment")?;
        let at =
            at.map(Scalar::sender_instant).transpose().map_err(|problem| Refusal::invalid("at", problem))?;
        let plain = Self::new(message_id, text.unwrap_or_default());
        Ok(Self { at, author, attachments, metadata, mentioned, choice, quote, ..plain })
    }
}

impl Incoming {
    /// A message of plain text.
    pub fn new(message_id: impl Into<String>, text: impl Into<String>) -> Self {
        Self { message_id: message_id.into(), text: text.into(), ..Self::default() }
    }

    pub(crate) fn check(&self) -> Result<(), Refusal> {
        let size = |values: &[Json]| values.iter().map(|json| json.as_str().len()).sum();
        Refusal::check_name("messageId", &self.message_id, limits::ID_BYTES)?;
        Refusal::check_bytes("text", self.text.len(), limits::TEXT_BYTES)?;
        Refusal::check_bytes("author", size(self.author.as_slice()), limits::AUTHOR_BYTES)?;
        Refusal::check_items("attachments", self.attachments.len(), limits::ATTACHMENTS)?;
        Refusal::check_bytes("attachments", size(&self.attachments), limits::ATTACHMENTS_BYTES)?;
        Refusal::check_bytes("metadata", size(self.metadata.as_slice()), limits::METADATA_BYTES)?;
        Refusal::check_bytes("media", limits::json_len(&self.media), limits::MEDIA_BYTES)?;
        Refusal::check_bytes("choice", limits::json_len(&self.choice), limits::CHOICES_BYTES)?;
        Refusal::check_bytes(
            "quote.id",
            self.quote.as_ref().map_or(0, |quote| quote.id.len()),
            limits::ID_BYTES,
        )?;
        Refusal::check_bytes("route", size(self.route.as_slice()), limits::ROUTE_BYTES)
    }
}

/// A message that another refers to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Quote {
    /// The provider's id for it.
    #[serde(deserialize_with = "lenient")]
    #[schemars(with = "String")]
    pub id: String,
    /// What it says, if the provider or the history tells. Cut short if it was very long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// One message from the person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Message {
    /// The sender's id for it.
    pub id: String,
    /// May be empty beside an attachment.
    pub text: String,
    /// The sender's timestamp, which orders the messages of a turn.
    pub at: Timestamp,
    /// When lull received it. Timers run on this.
    pub received_at: Timestamp,
    /// It was written over an hour before lull received it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub late: bool,
    /// Who wrote it, as given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<Json>,
    /// In a group, whether it addresses the bot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mentioned: Option<bool>,
    /// What the person chose, by a press or a number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choice: Option<Choice>,
    /// The message that it quotes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<Quote>,
    /// Its files, in one shape whatever the provider.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub media: Vec<Media>,
    /// Media and the like, as given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Json>,
    /// Anything else, as given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Json>,
}

/// The messages of a turn, oldest first. In JSON they come with their joined `text`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Messages {
    pub(crate) messages: Vec<Message>,
}

impl Messages {
    /// All the texts, with a line of three dashes between them. Files are named, as `[voice note]`.
    pub fn text(&self) -> String {
        let texts: Vec<_> =
            self.iter().map(|message| join(&Media::names(&message.media), &message.text)).collect();
        texts.join("\n---\n")
    }
}

impl Deref for Messages {
    type Target = [Message];

    fn deref(&self) -> &[Message] {
        &self.messages
    }
}

impl Serialize for Messages {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Messages", 2)?;
        fields.serialize_field("messages", &self.messages)?;
        fields.serialize_field("text", &self.text())?;
        fields.end()
    }
}

/// [`Messages`] as JSON.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
pub(crate) struct MessagesJson {
    /// In order of the sender's timestamps, ties by arrival.
    messages: Vec<Message>,
    /// All the texts, joined by `\n---\n`. Files are named, as `[voice note]`.
    text: String,
}
