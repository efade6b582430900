//! Dividing a document into messages, and writing each.

use std::ops::Range;

use super::boundary::boundary;
use super::document::{Document, Span};
use super::{Dialect, Entity, Limits, Piece, Style, units};

/// Telegram ignores entities after the hundredth, and makes more of those that overlap.
const MOST_ENTITIES: usize = 90;
/// It refuses a message whose entities take about 9,500 bytes, most of which are addresses.
pub const MOST_ADDRESS_BYTES: usize = 6000;

pub fn divide(document: &Document<'_>, dialect: Dialect, limits: Limits) -> Vec<Piece> {
    let divider = Divider { document, text: &document.text, dialect };
    let (length, solid_end) = (document.text.len(), document.text.trim_end().len());
    let (mut pieces, mut start) = (Vec::new(), 0);
    while start < solid_end {
        let reach = divider.reach(start, limits.each);
        let cut = if reach < solid_end {
            divider.cut(start..reach, limits.each)
        } else {
            match divider.reach(start, limits.last) {
                end if end == length => {
                    pieces.push(divider.write(start..end));
                    break;
                }
                end if end >= solid_end => solid_end,
                // Something must be left over for the last piece.
                _ => divider.cut(start..document.text.floor_char_boundary(solid_end - 1), limits.last),
            }
        };
        let end = start + document.text[start..cut].trim_end().len();
        if end == start {
            start = divider.solid(cut);
        } else {
            pieces.push(divider.write(start..end));
            start = divider.resume(end);
        }
    }
    pieces
}

struct Divider<'a> {
    document: &'a Document<'a>,
    text: &'a str,
    dialect: Dialect,
}

impl Divider<'_> {
    /// How far a piece can go from `start`. It always gets one character.
    fn reach(&self, start: usize, limit: usize) -> usize {
        let mut spans = self.document.spans_from(start).peekable();
        let (mut size, mut entities, mut addresses, mut code_end) = (0, 0, 0, 0);
        for (offset, character) in self.text[start..].char_indices() {
            let place = start + offset;
            while let Some(span) = spans.next_if(|span| span.range.start <= place) {
                size += span.marks.units();
                if span.is_code() {
                    code_end = span.range.end;
                }
                if let Some(style) = self.entity(span) {
                    entities += 1;
                    addresses += if let Style::TextLink { url } = style { url.len() } else { 0 };
                }
            }
            size +=
                self.dialect.escape(self.text, place, place < code_end).map_or(character.len_utf16(), units);
            if offset > 0 && (size > limit || entities > MOST_ENTITIES || addresses > MOST_ADDRESS_BYTES) {
                return place;
            }
        }
        self.text.len()
    }

    /// The best place to end a piece within `room`: outside of whatever the next piece could hold whole.
    fn cut(&self, room: Range<usize>, limit: usize) -> usize {
        let cut = room.start + boundary(&self.text[room.start..self.after(room.end)], room.len());
        let spans = self.document.around(cut).into_iter().map(|span| span.range.clone());
        for whole in spans.chain(self.address_around(room.start..cut, limit)) {
            if whole.end <= room.end {
                return whole.end;
            }
            if whole.start > room.start && self.reach(whole.start, limit) >= whole.end {
                return whole.start;
            }
        }
        cut
    }

    /// The bare address that starts in a piece and runs over its end.
    fn address_around(&self, piece: Range<usize>, limit: usize) -> Option<Range<usize>> {
        let word = self.text[piece.clone()].rsplit(|c: char| !c.is_ascii_graphic()).next()?;
        let rest = self.text[piece.end..].bytes().take(limit).take_while(u8::is_ascii_graphic).count();
        let range = piece.end - word.len()..piece.end + rest;
        (!word.is_empty() && self.text[range.clone()].contains("://")).then_some(range)
    }

    /// Where the piece after `end` starts. A line keeps its indentation, unless that would make it code.
    fn resume(&self, end: usize) -> usize {
        let solid = self.solid(end);
        let indents =
            self.dialect != Dialect::Markdown || self.document.around(solid).into_iter().any(Span::is_code);
        match self.text[end..solid].rfind('\n') {
            Some(newline) if indents && solid < self.text.len() => end + newline + 1,
            _ => solid,
        }
    }

    fn write(&self, range: Range<usize>) -> Piece {
        let mut piece = Piece::default();
        let mut spans = self.document.spans_from(range.start).peekable();
        let mut open: Vec<&Span<'_>> = Vec::new();
        let (mut written, mut code_end) = (0, 0);
        for (offset, character) in self.text[range.clone()].char_indices() {
            let place = range.start + offset;
            while let Some(span) = spans.next_if(|span| span.range.start <= place) {
                if let Some(style) = self.entity(span) {
                    let length = units(&self.text[place..span.range.end.min(range.end)]);
                    piece.entities.push(Entity { style: style.clone(), offset: written, length });
                }
                if span.is_code() {
                    code_end = span.range.end;
                }
                piece.text.push_str(&span.marks.open);
                open.push(span);
            }
            match self.dialect.escape(self.text, place, place < code_end) {
                Some(escape) => piece.text.push_str(escape),
                None => piece.text.push(character),
            }
            written += character.len_utf16();
            let next = place + character.len_utf8();
            while let Some(span) = open.pop_if(|span| span.range.end.min(range.end) <= next) {
                piece.text.push_str(&span.marks.close);
            }
        }
        piece
    }

    fn entity<'s>(&self, span: &'s Span<'_>) -> Option<&'s Style> {
        span.style.as_ref().filter(|_| self.dialect == Dialect::Telegram)
    }

    /// The end of the character at `place`.
    fn after(&self, place: usize) -> usize {
        self.text.ceil_char_boundary(place + 1)
    }

    /// The end of the white space at `place`.
    fn solid(&self, place: usize) -> usize {
        self.text.len() - self.text[place..].trim_start().len()
    }
}
