//! A part of what is said to the person.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess};
use serde::{Deserialize, Deserializer, Serialize};

use super::read::{is_default, object_or_null, or_default};
use crate::id::{LenientId, lenient};
use crate::{Refusal, limits};

/// One part, as an agent or the business writes it: a string, or an object.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content {
    /// Its words, or the caption of its media.
    pub text: String,
    /// All else.
    pub extras: Extras,
}

/// What a part has beside its text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Extras {
    /// How to read the text.
    #[serde(skip_serializing_if = "is_default")]
    pub format: Format,
    /// A picture, sound, video or file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media: Option<Media>,
    /// What the person may choose from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<Choice>,
    /// The id of the message to quote: the part's `replyTo`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
    /// A message that the network has approved. Where there are none, the text goes in its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<Template>,
}

/// How to read a part's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Format {
    /// It arrives in the network's own marks.
    #[default]
    Markdown,
    /// It arrives as it is.
    Plain,
}

/// A file, by its address.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Media {
    /// What it is.
    pub kind: MediaKind,
    /// Where it can be fetched, with no credential.
    pub url: String,
    /// Its name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filename: Option<String>,
    /// Its media type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mime: Option<String>,
    /// It is a voice note.
    #[serde(default, skip_serializing_if = "is_default")]
    pub voice: bool,
}

/// What a file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it")]
pub enum MediaKind {
    Image,
    Audio,
    Video,
    File,
}

/// Something that the person may choose, or has chosen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    /// What the agent knows it by.
    #[serde(deserialize_with = "lenient")]
    #[schemars(with = "LenientId")]
    pub id: String,
    /// What the person sees.
    pub label: String,
}

/// A message that the network has approved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Template {
    /// WhatsApp's name for it, or Twilio's content id.
    pub name: String,
    /// Such as `en_US`. WhatsApp needs it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    /// What fills its blanks.
    #[serde(default, deserialize_with = "or_default")]
    pub variables: Variables,
}

/// What fills a template's blanks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "must be a list of strings, or an object of strings")]
pub enum Variables {
    /// In order.
    Listed(Vec<String>),
    /// By name.
    Named(BTreeMap<String, String>),
}

impl Default for Variables {
    fn default() -> Self {
        Self::Listed(Vec::new())
    }
}

impl Variables {
    /// The values alone.
    pub fn values(&self) -> Vec<&str> {
        match self {
            Self::Listed(values) => values.iter().map(String::as_str).collect(),
            Self::Named(values) => values.values().map(String::as_str).collect(),
        }
    }
}

impl Media {
    /// What stands for these files among words, such as `[voice note]`.
    pub(crate) fn names(files: &[Self]) -> String {
        files.iter().map(Self::name).collect::<Vec<_>>().join(" ")
    }

    fn name(&self) -> String {
        match (self.kind, &self.filename) {
            (MediaKind::Audio, _) if self.voice => "[voice note]".into(),
            (MediaKind::Audio, _) => "[audio]".into(),
            (MediaKind::Image, _) => "[image]".into(),
            (MediaKind::Video, _) => "[video]".into(),
            (MediaKind::File, Some(name)) => format!("[file: {name}]"),
            (MediaKind::File, None) => "[file]".into(),
        }
    }
}

impl<T: Into<String>> From<T> for Content {
    fn from(text: T) -> Self {
        Self { text: text.into(), extras: Extras::default() }
    }
}

impl Content {
    /// The part in words, for an agent or an operator to read.
    pub(crate) fn describe(&self) -> String {
        let Extras { media, choices, template, .. } = &self.extras;
        let template = template.as_ref().map(|template| match template.variables.values().join(", ") {
            values if values.is_empty() => format!("[template {}]", template.name),
            values => format!("[template {}: {values}]", template.name),
        });
        let labels: Vec<_> = choices.iter().map(|choice| choice.label.as_str()).collect();
        let choices = (!labels.is_empty()).then(|| format!("[choices: {}]", labels.join(" | ")));
        let text = Some(self.text.clone()).filter(|text| !text.is_empty());
        let pieces = [media.as_ref().map(Media::name), template, text, choices];
        pieces.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn weight(&self) -> usize {
        self.text.len() + if is_default(&self.extras) { 0 } else { limits::json_len(&self.extras) }
    }

    /// Refuses all the parts of a request if one is at fault, and names it.
    pub(crate) fn check_all(parts: &[Self]) -> Result<(), Refusal> {
        Refusal::check_items("messages", parts.len(), limits::REPLY_PARTS)?;
        Refusal::check_bytes("messages", parts.iter().map(Self::weight).sum(), limits::TEXT_BYTES)?;
        (parts.iter().enumerate()).try_for_each(|(index, part)| {
            part.check().map_err(|fault| fault.within(format!("messages[{index}]")))
        })
    }

    fn check(&self) -> Result<(), Refusal> {
        let Extras { media, choices, quote, template, .. } = &self.extras;
        let says = !self.text.trim().is_empty() || media.is_some() || template.is_some();
        match choices.is_empty() {
            true => Refusal::check(says, "", "is blank; to stay silent, send an empty list")?,
            false => Refusal::check(says, "text", "is required beside choices")?,
        }
        if let Some(Media { url, filename, .. }) = media {
            Refusal::check_bytes("media.url", url.len(), limits::URL_BYTES)?;
            let place = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
            let is_web = place.is_some_and(|place| {
                !place.is_empty() && !place.starts_with('/') && !place.contains(|c: char| c <= ' ')
            });
            Refusal::check(is_web, "media.url", "must be an https:// or http:// address, without spaces")?;
            filename
                .iter()
                .try_for_each(|name| Refusal::check_name("media.filename", name, limits::NAME_BYTES))?;
        }
        if let Some(Template { name, .. }) = template {
            Refusal::check_name("template.name", name, limits::ID_BYTES)?;
            let alone = media.is_none() && choices.is_empty();
            Refusal::check(
                alone,
                "template",
                "brings its own media and buttons; send others as another part",
            )?;
        }
        quote.iter().try_for_each(|id| Refusal::check_name("replyTo", id, limits::ID_BYTES))?;
        Refusal::check_items("choices", choices.len(), limits::CHOICES)?;
        Refusal::check_bytes("choices", limits::json_len(choices), limits::CHOICES_BYTES)?;
        let mut ids = HashSet::new();
        choices.iter().enumerate().try_for_each(|(index, Choice { id, label })| {
            Refusal::check_name("id", id, limits::NAME_BYTES)
                .and_then(|()| Refusal::check_name("label", label.trim(), limits::NAME_BYTES))
                .and_then(|()| Refusal::check(ids.insert(id), "id", "is that of an earlier choice"))
                .map_err(|fault| fault.within(format!("choices[{index}]")))
        })
    }
}

/// A part with more than text.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[schemars(inline)]
struct ContentJson {
    /// Markdown, unless `format` is `plain`. Beside `media` it is the caption.
    text: Option<String>,
    /// How to read the text.
    format: Option<Format>,
    /// A picture, sound, video or file.
    #[serde(deserialize_with = "object_or_null")]
    media: Option<Media>,
    /// Buttons, a list or numbered lines, whichever the network and the count allow.
    choices: Option<Vec<Choice>>,
    /// The id of the message to quote, where the network can.
    reply_to: Option<String>,
    /// A message that the network has approved.
    #[serde(deserialize_with = "object_or_null")]
    template: Option<Template>,
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Content;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string, or an object with text, media, choices or template")
            }

            fn visit_str<E>(self, text: &str) -> Result<Content, E> {
                Ok(text.into())
            }

            fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<Content, A::Error> {
                let ContentJson { text, format, media, choices, reply_to: quote, template } =
                    ContentJson::deserialize(MapAccessDeserializer::new(keys))?;
                let (format, choices) = (format.unwrap_or_default(), choices.unwrap_or_default());
                let extras = Extras { format, media, choices, quote, template };
                Ok(Content { text: text.unwrap_or_default(), extras })
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}

impl JsonSchema for Content {
    fn schema_name() -> Cow<'static, str> {
        "Content".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "One part: Markdown, or an object.",
            "anyOf": [{ "type": "string" }, generator.subschema_for::<ContentJson>()],
        })
    }
}
