//! A part as the messages that show it on a network.
//!
//! A provider says what its network can show, as a [`Layout`], and writes the request for one [`Bubble`].
//! All that lies between is here: dividing the part, and putting into words what cannot be shown.

mod file;
mod layout;
mod words;

use lull_core::host::Taken;
use lull_core::{Choice, Content, Format, Media, Template, Variables};

pub(crate) use file::{extension, file_is, may_be};
pub(crate) use layout::labels_fit;
pub use layout::{Buttons, Layout};
use words::Words;

use crate::markup::Piece;
use crate::{Call, Channel, Route};

/// What one message holds, all of which its network can show.
#[derive(Clone, Debug, Default)]
pub struct Bubble<'a> {
    /// Its text or caption, rendered. It is empty beside bare media.
    pub words: Piece,
    /// How the text was written.
    pub format: Format,
    /// A file for the provider to fetch.
    pub media: Option<&'a Media>,
    /// What to make buttons of.
    pub choices: &'a [Choice],
    /// The id of the message to quote, as the agent knows it.
    pub quote: Option<&'a str>,
    /// What to send in place of the text.
    pub template: Option<&'a Template>,
}

/// The calls for one of a part's messages.
pub struct Message {
    /// The one to make.
    pub call: Call,
    /// The same in words alone, should the provider refuse its file, buttons or quote.
    pub plainer: Option<Call>,
}

/// Why a part has no messages.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsendable {
    /// The provider is set up only to receive.
    #[error("there are no sending credentials for the provider")]
    NoCredentials,
    /// The network can show it in no way. The words say what to change.
    #[error("{0}")]
    Unfit(&'static str),
}

/// The messages that show a part, in order: at least one, and always the same for the same part and route.
pub fn messages(channel: &dyn Channel, route: &Route, part: &Content) -> Result<Vec<Message>, Unsendable> {
    let layout = channel.layout(route, part).map_err(Unsendable::Unfit)?;
    let words = Words::new(part, &layout);
    let bubbles = arrange(part, &layout, &words).map_err(Unsendable::Unfit)?;

    let message = |(index, bubble): (usize, &Bubble<'_>)| {
        let call = |bubble: &Bubble<'_>| {
            let next = bubbles.get(index + 1).map(|next| next.words.text.clone());
            let known = Taken { next, has_buttons: !bubble.choices.is_empty(), ..Taken::default() };
            Some(channel.send(route, bubble)?.knowing(known))
        };
        Some(Message { call: call(bubble)?, plainer: plainer(bubble, &words).as_ref().and_then(call) })
    };
    bubbles.iter().enumerate().map(message).collect::<Option<_>>().ok_or(Unsendable::NoCredentials)
}

/// The media comes first, and with it the quote. The buttons come last.
fn arrange<'a>(
    part: &'a Content,
    layout: &Layout,
    words: &Words<'_>,
) -> Result<Vec<Bubble<'a>>, &'static str> {
    let extras = &part.extras;
    let bubble = |words| Bubble { words, format: extras.format, ..Bubble::default() };
    let quote = extras.quote.as_deref().filter(|_| layout.quotes);
    if let Some(template) = extras.template.as_ref().filter(|_| layout.templates) {
        let words = words.pieces(None, &[], layout.text).into_iter().next().unwrap_or_default();
        return Ok(vec![Bubble { quote, template: Some(template), ..bubble(words) }]);
    }

    let media = extras.media.as_ref().filter(|_| layout.caption.is_some());
    let link = extras.media.as_ref().filter(|_| media.is_none());
    let link_fits = |room| link.is_none_or(|link| words.link_fits(link, room));
    if !link_fits(layout.text) {
        return Err(
            "media.url has to go as a link here, and is longer than a message; use a shorter address",
        );
    }
    let buttons = layout.buttons.filter(|buttons| !extras.choices.is_empty() && link_fits(buttons.text));
    let (choices, numbered): (&[_], &[_]) =
        if buttons.is_some() { (&extras.choices, &[]) } else { (&[], &extras.choices) };
    let last = buttons.map_or(layout.text, |buttons| buttons.text);

    let caption =
        layout.caption.filter(|_| media.is_some() && buttons.is_none_or(|buttons| buttons.on_media));
    let mut bubbles: Vec<_> = match caption.and_then(|room| words.caption(numbered, room.min(last))) {
        Some(caption) => vec![Bubble { media, ..bubble(caption) }],
        None => {
            let bare = media.map(|media| Bubble { media: Some(media), ..bubble(Piece::default()) });
            bare.into_iter().chain(words.pieces(link, numbered, last).into_iter().map(bubble)).collect()
        }
    };
    let nothing = "this network has no such template; give the part a text to go in its place";
    bubbles.first_mut().ok_or(nothing)?.quote = quote;
    bubbles.last_mut().ok_or(nothing)?.choices = choices;
    Ok(bubbles)
}

/// There is none where nothing would change, or where it would take a second message.
fn plainer<'a>(bubble: &Bubble<'a>, words: &Words<'_>) -> Option<Bubble<'a>> {
    let is_rich = bubble.media.is_some() || !bubble.choices.is_empty() || bubble.quote.is_some();
    let words = (is_rich && bubble.template.is_none()).then(|| words.spell_out(bubble))??;
    Some(Bubble { words, format: bubble.format, ..Bubble::default() })
}

/// A template's variables under their names. Those of a list are named from `1`.
pub(crate) fn variables(template: &Template) -> Vec<(String, &str)> {
    match &template.variables {
        Variables::Listed(values) => {
            (1..).zip(values).map(|(number, value): (usize, _)| (number.to_string(), &**value)).collect()
        }
        Variables::Named(values) => {
            let mut named: Vec<_> = values.iter().map(|(name, value)| (name.clone(), &**value)).collect();
            named.sort_by_key(|(name, _)| name.parse::<usize>().ok());
            named
        }
    }
}
