//! The form between reading and sending: a text without its marks, and the spans that they covered.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::iter::successors;
use std::ops::Range;

use super::{Style, units};

/// What goes before and after a span, in every piece that holds some of it.
#[derive(Clone, Default)]
pub struct Marks<'a> {
    pub open: Cow<'a, str>,
    pub close: Cow<'a, str>,
}

impl<'a> Marks<'a> {
    pub fn new(open: impl Into<Cow<'a, str>>, close: impl Into<Cow<'a, str>>) -> Self {
        Self { open: open.into(), close: close.into() }
    }

    pub fn units(&self) -> usize {
        units(&self.open) + units(&self.close)
    }
}

pub struct Span<'a> {
    pub range: Range<usize>,
    /// Without one, the span only keeps its text together.
    pub style: Option<Style>,
    pub marks: Marks<'a>,
}

impl Span<'_> {
    pub fn is_code(&self) -> bool {
        matches!(self.style, Some(Style::Code | Style::Pre { .. }))
    }
}

pub struct Document<'a> {
    pub text: String,
    /// In the order that they open. They nest, and none is empty.
    spans: Vec<Span<'a>>,
    parents: Vec<Option<usize>>,
}

impl<'a> Document<'a> {
    /// Takes the spans in the order that they closed.
    pub fn new(text: String, mut spans: Vec<Span<'a>>) -> Self {
        spans.retain(|span| !span.range.is_empty());
        spans.reverse();
        spans.sort_by_key(|span| (span.range.start, Reverse(span.range.end)));

        let mut parents: Vec<Option<usize>> = Vec::with_capacity(spans.len());
        for index in 0..spans.len() {
            let parent = successors(index.checked_sub(1), |&earlier| parents[earlier])
                .find(|&earlier| spans[earlier].range.end > spans[index].range.start);
            if let Some(parent) = parent {
                // HTML tags may overlap.
                spans[index].range.end = spans[index].range.end.min(spans[parent].range.end);
            }
            parents.push(parent);
        }
        Self { text, spans, parents }
    }

    /// The spans that a cut at `place` would divide, outermost first.
    pub fn around(&self, place: usize) -> Vec<&Span<'a>> {
        let mut spans: Vec<_> = successors(self.opened(place).checked_sub(1), |&index| self.parents[index])
            .map(|index| &self.spans[index])
            .filter(|span| span.range.end > place)
            .collect();
        spans.reverse();
        spans
    }

    /// The spans that end after `place`, in the order that they open.
    pub fn spans_from(&self, place: usize) -> impl Iterator<Item = &Span<'a>> {
        self.around(place).into_iter().chain(&self.spans[self.opened(place)..])
    }

    fn opened(&self, place: usize) -> usize {
        self.spans.partition_point(|span| span.range.start < place)
    }
}
