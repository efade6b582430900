//! A part's text, followed by what its network cannot show: a link for a file, and numbered lines for choices.

use lull_core::{Choice, Content, Format, Media};

use super::{Bubble, Layout};
use crate::markup::{Limits, Piece, render, units};

const GAP: &str = "\n\n";

pub(super) struct Words<'a> {
    part: &'a Content,
    layout: &'a Layout,
}

impl<'a> Words<'a> {
    pub fn new(part: &'a Content, layout: &'a Layout) -> Self {
        Self { part, layout }
    }

    /// The texts of as many messages as it takes, the last of which has room for `last`.
    pub fn pieces(&self, link: Option<&Media>, numbered: &[Choice], last: usize) -> Vec<Piece> {
        let limits = Limits::each(self.layout.text).last(last);
        self.extend(self.text(limits), link, numbered, last)
    }

    /// All of it as one text, if that fits. It may be empty.
    pub fn caption(&self, numbered: &[Choice], room: usize) -> Option<Piece> {
        let mut pieces = self.pieces(None, numbered, self.layout.text);
        let caption = pieces.pop().unwrap_or_default();
        (pieces.is_empty() && units(&caption.text) <= room).then_some(caption)
    }

    /// All that a message holds as one text, if that fits.
    pub fn spell_out(&self, bubble: &Bubble<'_>) -> Option<Piece> {
        let text = Some(bubble.words.clone()).filter(|words| !words.text.is_empty());
        let pieces = self.extend(Vec::from_iter(text), bubble.media, bubble.choices, self.layout.text);
        <[Piece; 1]>::try_from(pieces).ok().map(|[piece]| piece)
    }

    /// A link that is divided leads nowhere.
    pub fn link_fits(&self, media: &Media, room: usize) -> bool {
        self.plain(&media.url, room).len() == 1
    }

    fn text(&self, limits: Limits) -> Vec<Piece> {
        let render = |format| render(&self.part.text, format, self.layout.dialect, limits);
        // Markdown that shows as nothing, such as an empty code block, goes as it was written.
        Some(render(self.part.extras.format))
            .filter(|pieces| !pieces.is_empty())
            .unwrap_or_else(|| render(Format::Plain))
    }

    fn plain(&self, text: &str, room: usize) -> Vec<Piece> {
        render(text, Format::Plain, self.layout.dialect, Limits::each(room))
    }

    /// What is added shares a message with what came before, where there is room.
    fn extend(
        &self,
        mut pieces: Vec<Piece>,
        link: Option<&Media>,
        numbered: &[Choice],
        room: usize,
    ) -> Vec<Piece> {
        let link = link.map(|Media { url, filename, .. }| {
            let named = filename.as_ref().map(|name| format!("{}: {url}", line(name)));
            named.filter(|named| self.plain(named, room).len() == 1).unwrap_or_else(|| url.clone())
        });
        let lines = numbered
            .iter()
            .enumerate()
            .map(|(index, choice)| format!("{}. {}", index + 1, line(&choice.label)));
        let additions = link.map(|link| (GAP, link)).into_iter();
        let additions = additions
            .chain(lines.enumerate().map(|(index, line)| (if index == 0 { GAP } else { "\n" }, line)));
        for (gap, addition) in additions {
            for piece in self.plain(&addition, room) {
                match pieces
                    .last_mut()
                    .filter(|last| units(&last.text) + gap.len() + units(&piece.text) <= room)
                {
                    Some(last) => last.text.extend([gap, &piece.text]),
                    None => pieces.push(piece),
                }
            }
        }
        pieces
    }
}

/// Or a label could pass for two choices.
fn line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
