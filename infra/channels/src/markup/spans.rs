//! Opening and closing spans while a text is read.

use std::mem::discriminant;

use super::Style;
use super::document::{Marks, Span};
use super::pieces::MOST_ADDRESS_BYTES;
use super::read::Reader;

/// A span whose end is not yet known.
pub struct Opened<'a> {
    pub start: usize,
    style: Style,
    /// A link has none if its address has to follow it as text.
    marks: Option<Marks<'a>>,
}

impl<'a> Reader<'a> {
    /// The dialect's marks, if they leave room for words when all the others are open too.
    pub(super) fn marks(&self, style: &Style, written: Marks<'a>) -> Option<Marks<'a>> {
        let share = match style {
            Style::TextLink { url } if url.len() > MOST_ADDRESS_BYTES.min(self.limit / 2) => return None,
            Style::TextLink { .. } | Style::Pre { .. } => 2,
            _ => 16,
        };
        self.dialect.marks(style, written).filter(|marks| marks.units() <= self.limit / share)
    }

    pub(super) fn has(&self, style: &Style) -> bool {
        self.styles.contains(&discriminant(style))
    }

    pub(super) fn open(&mut self, style: Style, written: Marks<'a>) -> Option<Opened<'a>> {
        let marks = self.marks(&style, written).filter(|_| !self.has(&style))?;
        self.styles.push(discriminant(&style));
        Some(Opened { start: self.text.len(), style, marks: Some(marks) })
    }

    pub(super) fn open_link(&mut self, url: String) -> Opened<'a> {
        let style = Style::TextLink { url };
        self.open(style.clone(), Marks::default()).unwrap_or(Opened {
            start: self.text.len(),
            style,
            marks: None,
        })
    }

    pub(super) fn close(&mut self, Opened { start, style, marks }: Opened<'a>) {
        if marks.is_some() {
            self.styles.retain(|open| *open != discriminant(&style));
        }
        let (range, label) = (start..self.text.len(), &self.text[start..]);
        match (style, marks) {
            (_, Some(marks)) if !self.converts && label.trim().is_empty() => {
                self.text.truncate(start);
                self.text.extend([marks.open, marks.close]);
            }
            (style @ Style::Pre { .. }, Some(marks)) => {
                self.spans.push(Span { range, style: Some(style), marks })
            }
            (style, Some(marks)) if !self.converts => {
                self.spans.push(Span { range, style: Some(style), marks })
            }
            (Style::TextLink { url }, Some(marks)) if !label.trim().is_empty() && !label.contains('\n') => {
                self.spans.push(Span { range, style: Some(Style::TextLink { url }), marks });
            }
            (Style::TextLink { url }, _) => self.spell_out(start, &url),
            (style, marks) => self.mark_lines(start, &style, &marks.unwrap_or_default()),
        }
    }

    /// Puts an address after its label, unless the label is the address.
    fn spell_out(&mut self, start: usize, url: &str) {
        let address = url.strip_prefix("mailto:").or_else(|| url.strip_prefix("tel:")).unwrap_or(url);
        let label = self.text[start..].trim();
        if label.is_empty() {
            self.text.push_str(address);
        } else if label != address {
            self.text.extend([" (", address, ")"]);
        }
        self.spans.push(Span { range: start..self.text.len(), style: None, marks: Marks::default() });
    }

    /// Marks each line by itself, since on WhatsApp and Slack a mark ends with its line.
    fn mark_lines(&mut self, start: usize, style: &Style, marks: &Marks<'a>) {
        let mut place = start;
        for line in self.text[start..].split_inclusive('\n') {
            let words = if place == start { line } else { line.trim_start_matches([' ', '>']) }.trim_start();
            place += line.len();
            let range = place - words.len()..place - words.len() + words.trim_end().len();
            self.spans.push(Span { range, style: Some(style.clone()), marks: marks.clone() });
        }
    }
}
