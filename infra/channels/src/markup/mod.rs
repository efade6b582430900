//! Markdown in each network's own marks, in pieces that fit its messages.
//!
//! The text is copied, and changed only where it is clearly Markdown. So `2*3*4`, `__init__`, `&amp;`,
//! a Windows path and a line of dashes under words all go out as they were written.
//!
//! ```
//! use lull_channels::markup::{Dialect, Limits, render};
//! use lull_core::Format;
//!
//! let pieces = render("**Open** at 9", Format::Markdown, Dialect::WhatsApp, Limits::each(4096));
//! assert_eq!(pieces[0].text, "*Open* at 9");
//! ```

mod boundary;
mod cost;
mod dialect;
mod document;
mod html;
mod pieces;
mod prose;
mod read;
mod spans;
mod table;
#[cfg(test)]
mod tests;

use lull_core::Format;
use serde::Serialize;

use document::Document;

/// How a network wants its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// No marks at all, as on SMS.
    Plain,
    /// WhatsApp's marks. It has no escapes, so it reads them in plain text too.
    WhatsApp,
    /// Bare text and [`Entity`]s, to be sent without a `parse_mode`.
    Telegram,
    /// Slack's `mrkdwn`, already escaped. Send plain text with `mrkdwn: false`, and a block with
    /// `verbatim: true`, or Slack looks for `@channel` in it.
    Slack,
    /// Markdown as it was written, except that mentions and unsafe links do not work.
    Markdown,
}

/// The most UTF-16 code units in a piece, marks and escapes included.
///
/// A piece holds at least one character, which with its escape can take five units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    each: usize,
    last: usize,
}

impl Limits {
    /// One limit for every piece.
    pub const fn each(units: usize) -> Self {
        Self { each: units, last: units }
    }

    /// Lowers the limit of the last piece, as for a message with buttons.
    #[must_use]
    pub fn last(self, units: usize) -> Self {
        Self { last: units.min(self.each), ..self }
    }
}

/// The text of one message.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Piece {
    /// Ready to send, and never blank.
    pub text: String,
    /// Empty, except for [`Dialect::Telegram`].
    pub entities: Vec<Entity>,
}

/// Serializes as Telegram's `MessageEntity`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Entity {
    /// What the text is shown as.
    #[serde(flatten)]
    pub style: Style,
    /// Where it starts, in UTF-16 code units.
    pub offset: usize,
    /// In UTF-16 code units.
    pub length: usize,
}

/// How a stretch of text is shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Style {
    /// Bold, or a heading.
    Bold,
    /// Italic.
    Italic,
    /// Struck through.
    Strikethrough,
    /// Code within a line.
    Code,
    /// A block of code.
    Pre {
        /// What to highlight it as.
        #[serde(skip_serializing_if = "Option::is_none")]
        language: Option<String>,
    },
    /// The label of a link.
    TextLink {
        /// Where it leads.
        url: String,
    },
}

/// The messages that say `text` on a network, in order. A blank text has none.
///
/// A mark, a link or a code block that fits in one piece is not divided. A longer one is closed, and
/// opened again in the next. Markdown that is nested too deep to read in good time goes out as plain text.
pub fn render(text: &str, format: Format, dialect: Dialect, limits: Limits) -> Vec<Piece> {
    let document = match format {
        Format::Markdown if cost::allows_parsing(text) => read::read(text, dialect, limits.last),
        Format::Markdown | Format::Plain => Document::new(text.to_owned(), Vec::new()),
    };
    pieces::divide(&document, dialect, limits)
}

/// The length of a text in UTF-16 code units.
pub(crate) fn units(text: &str) -> usize {
    text.chars().map(char::len_utf16).sum()
}
