//! The files that people send: a link for each in its message, and the way from a link to the file.

mod download;
mod format;
mod ticket;

use std::borrow::Cow;

use lull_core::{ConversationId, Incoming, Input, Media, MediaKind, Timestamp, limits};
use serde_json::Value;

pub use self::download::{Download, Get, Hosts, Step, Unavailable};
use self::format::Format;
pub use self::ticket::{MediaSecret, Ticket};
use crate::{Channel, Inbox};

/// More than any real media type.
const MIME_BYTES: usize = 128;
/// What a message weighs beside the fields that are measured here: its id, its times and a quote.
const FRAME_BYTES: usize = 4 * 1024;

/// The part of a [`Channel`] that knows where files are.
pub trait Files {
    /// The file that one of a message's attachments stands for, if any.
    fn file<'a>(&self, attachment: &'a Value) -> Option<File<'a>>;

    /// How to get the file that has this [`source`](File::source).
    fn download(&self, source: &str) -> Result<Download<'_>, Unavailable>;

    /// What links are sealed under. Whoever holds a link can try guesses at it, so it is one that the
    /// provider generated, where there is one.
    fn media_secret(&self) -> MediaSecret<'_>;
}

/// A file, as a webhook describes it.
pub struct File<'a> {
    /// What the provider needs to find it again. It is stored, so the shorter the better.
    pub source: &'a str,
    /// What it is taken for if its type is not known.
    pub kind: MediaKind,
    /// Its media type.
    pub mime: Option<&'a str>,
    /// The name that its sender gave it.
    pub filename: Option<Cow<'a, str>>,
    /// It is a voice note, if it is sound.
    pub voice: bool,
}

impl<'a> File<'a> {
    pub(crate) fn at(source: &'a str) -> Self {
        Self { source, kind: MediaKind::File, mime: None, filename: None, voice: false }
    }
}

/// Makes the links to files, under lull's public address.
#[derive(Clone, Debug)]
pub struct MediaLinks {
    base: String,
}

impl MediaLinks {
    /// Links begin with this URL and `/media/`.
    pub fn new(public_url: &str) -> Self {
        Self { base: public_url.trim_end_matches('/').to_owned() }
    }

    /// Gives each message its `media`, from its attachments. What does not fit stays a mere attachment.
    pub fn add(&self, provider: &str, channel: &dyn Channel, inbox: &mut Inbox, now: Timestamp) {
        for request in &mut inbox.requests {
            let Input::Message(message) = &mut request.input else { continue };
            let attachments: Vec<Value> =
                message.attachments.iter().filter_map(|attachment| attachment.parse().ok()).collect();
            for file in attachments.iter().filter_map(|attachment| channel.file(attachment)) {
                message.media.extend(self.link(provider, channel, &request.conversation, &file, now));
                if limits::json_len(&message.media) > room(message) {
                    message.media.pop();
                    inbox.unusable += 1;
                }
            }
        }
    }

    fn link(
        &self,
        provider: &str,
        channel: &dyn Channel,
        conversation: &ConversationId,
        file: &File<'_>,
        issued: Timestamp,
    ) -> Option<Media> {
        let filename = file.filename.as_deref();
        let declared = file.mime.and_then(format::essence).filter(|mime| mime.len() <= MIME_BYTES);
        let format = match &declared {
            Some(mime) => Format::of_mime(mime),
            None => filename.and_then(Format::of_name).or_else(|| Format::of_name(file.source)),
        };
        let mime = format.map(|format| format.mime().to_owned()).or(declared);
        let kind = mime.as_deref().map_or(file.kind, format::kind);
        let voice = file.voice && kind == MediaKind::Audio;

        // Not the sender's name for it, which may tell who they are.
        let name = format!("file.{}", format.map_or(format::UNKNOWN, Format::extension));
        let ticket = Ticket { conversation: conversation.clone(), source: file.source.to_owned(), issued };
        let token = ticket.seal(provider, &name, channel.media_secret())?;
        let url = format!("{}/media/{provider}/{name}?t={token}", self.base);
        let filename = filename.map(|name| name[..name.floor_char_boundary(limits::NAME_BYTES)].into());
        Some(Media { kind, url, filename, mime, voice })
    }
}

/// The bytes that a message has left for its `media`.
fn room(message: &Incoming) -> usize {
    let Incoming { text, author, attachments, metadata, choice, .. } = message;
    let taken = FRAME_BYTES + limits::json_len(&(text, author, attachments, metadata, choice));
    limits::TURN_BYTES.saturating_sub(taken).min(limits::MEDIA_BYTES)
}

/// The type to serve a file as, and its extension: by the name in its link, or else by what the provider
/// called it. Never one that a browser would show as a page.
pub fn served_as(name: &str, content_type: &str) -> Option<(&'static str, &'static str)> {
    let format = Format::of_name(name).or_else(|| Format::of_mime(&format::essence(content_type)?))?;
    Some((format.mime(), format.extension()))
}
