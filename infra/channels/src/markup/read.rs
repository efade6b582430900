//! Reading Markdown into a document. The source is copied, and the parser only says where its marks are.
//!
//! Quotes, rules, numbers and indentation read well as they are, so they stay. So do the definitions of
//! reference links, as footnotes: no address is ever repeated.

use std::mem::Discriminant;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::dialect::{is_web, scheme};
use super::document::{Document, Marks, Span};
use super::html::Html;
use super::spans::Opened;
use super::table::Table;
use super::{Dialect, Style, cost, prose};

/// Elements that lie deeper stay as written.
const DEEPEST: usize = 32;

/// Reads for pieces as small as `limit`, in which the marks must leave room for words.
pub fn read(source: &str, dialect: Dialect, limit: usize) -> Document<'_> {
    let converts = dialect != Dialect::Markdown;
    let mut options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    options.set(Options::ENABLE_TABLES, cost::allows_tables(source));
    let mut reader = Reader {
        source,
        copied: 0,
        text: String::with_capacity(source.len()),
        spans: Vec::new(),
        table: None,
        html: Html::new(source),
        dialect,
        converts,
        limit,
        elements: Vec::new(),
        styles: Vec::new(),
        too_deep: 0,
        word: (0, false),
    };
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        reader.event(event, range);
    }
    reader.copy_to(source.len());
    Document::new(reader.text, reader.spans)
}

pub struct Reader<'a> {
    pub source: &'a str,
    /// How much of the source has been copied or skipped.
    pub copied: usize,
    pub text: String,
    pub spans: Vec<Span<'a>>,
    pub table: Option<Table>,
    pub html: Html<'a>,
    pub dialect: Dialect,
    /// Otherwise the marks are only noted, so that they can be closed and opened again.
    pub converts: bool,
    pub limit: usize,
    elements: Vec<Element<'a>>,
    /// The styles in force. None is opened twice, which bounds how deep spans nest.
    pub styles: Vec<Discriminant<Style>>,
    too_deep: usize,
    /// The end of the last word with a backslash, and whether that was an escape.
    word: (usize, bool),
}

/// An element that has started, and what its end has to do.
enum Element<'a> {
    AsWritten,
    List(Range<usize>),
    /// Copy up to this closing mark, skip it, and close the span.
    Marked(Range<usize>, Option<Opened<'a>>),
    /// A block whose lines come from the parser, without the indentation of what is around it.
    Code(usize, Opened<'a>),
}

impl<'a> Reader<'a> {
    fn event(&mut self, event: Event<'a>, range: Range<usize>) {
        match event {
            Event::Start(_) if self.elements.len() == DEEPEST => self.too_deep += 1,
            Event::End(_) if self.too_deep > 0 => self.too_deep -= 1,
            Event::Start(tag) => {
                let element = self.start(tag, range).unwrap_or(Element::AsWritten);
                self.elements.push(element);
            }
            Event::End(tag) => self.end(tag, range),
            Event::Code(_) => self.code(range),
            _ if !self.converts || self.too_deep > 0 => {}
            Event::Text(text) => match self.elements.last() {
                Some(Element::Code(..)) => self.text.push_str(&text),
                _ => self.unescape(range.start),
            },
            Event::Html(_) | Event::InlineHtml(_) => self.html(range),
            // A box would more than double the price of an SMS.
            Event::TaskListMarker(done) if self.dialect != Dialect::Plain => {
                self.replace(range.end.saturating_sub(3)..range.end, if done { "☑" } else { "☐" });
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'a>, range: Range<usize>) -> Option<Element<'a>> {
        let written = &self.source[range.clone()];
        match tag {
            Tag::Strong => return self.emphasis(Style::Bold, range, 2),
            Tag::Strikethrough if written.starts_with("~~") => {
                return self.emphasis(Style::Strikethrough, range, 2);
            }
            Tag::Emphasis => {
                let starred = written.starts_with('*') && !written.starts_with("**");
                let bold = starred && self.dialect.has_starred_bold() && !self.has(&Style::Bold);
                return self.emphasis(if bold { Style::Bold } else { Style::Italic }, range, 1);
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(_)) => return self.code_block(range),
            Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. } => {
                return self.link(link_type, &dest_url, range);
            }
            _ if !self.converts => {}
            Tag::Heading { .. } => {
                let words = prose::heading(written)?;
                self.replace(range.start..range.start + words.start, "");
                let closing = range.start + words.end..range.start + written.trim_end().len();
                return Some(Element::Marked(closing, self.open(Style::Bold, Marks::default())));
            }
            Tag::List(None) => return Some(Element::List(range)),
            Tag::Item => self.bullet(range),
            Tag::Table(_) => self.start_table(range),
            Tag::TableCell => self.start_cell(range),
            _ => {}
        }
        None
    }

    fn end(&mut self, tag: TagEnd, range: Range<usize>) {
        match self.elements.pop() {
            Some(Element::Marked(closing, opened)) => {
                self.replace(closing, "");
                if let Some(opened) = opened {
                    self.close(opened);
                }
            }
            Some(Element::Code(end, opened)) => {
                self.text.truncate(opened.start + self.text[opened.start..].trim_end().len());
                self.skip_to(end);
                self.close(opened);
            }
            _ => {}
        }
        match tag {
            TagEnd::TableCell => {
                self.end_html();
                self.end_cell(range);
            }
            TagEnd::TableHead | TagEnd::TableRow => self.end_row(range),
            TagEnd::Table => self.table = None,
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock | TagEnd::Item => self.end_html(),
            _ => {}
        }
    }

    fn emphasis(&mut self, style: Style, range: Range<usize>, width: usize) -> Option<Element<'a>> {
        if !prose::is_marked(self.source, &range, width) || !self.converts && self.has(&style) {
            return None;
        }
        let (opening, closing) = (range.start..range.start + width, range.end - width..range.end);
        let written = Marks::new(&self.source[opening.clone()], &self.source[closing.clone()]);
        self.marks(&style, written.clone())?;
        self.replace(opening, "");
        Some(Element::Marked(closing, self.open(style, written)))
    }

    fn code(&mut self, range: Range<usize>) {
        let written = &self.source[range.clone()];
        let width = written.len() - written.trim_start_matches('`').len();
        if written.trim_matches(['`', ' ']).is_empty() || self.too_deep > 0 {
            return;
        }
        if let Some(Element::Marked(closing, Some(opened))) = self.emphasis(Style::Code, range, width) {
            self.replace(closing, "");
            self.close(opened);
        }
    }

    fn code_block(&mut self, range: Range<usize>) -> Option<Element<'a>> {
        let source = self.source;
        let fence = prose::fence(&source[range.clone()])?;
        let body = range.start + fence.body.start..range.start + fence.body.end;
        let end = range.start + source[range.clone()].trim_end().len();
        if self.dialect.has_starred_bold() && source[body.clone()].contains("```") {
            return None;
        }
        // A fence that is opened again needs the same indentation as its lines.
        let start =
            source[..range.start].trim_end_matches([' ', '>']).len().max(self.copied).min(range.start);
        let written = match fence.closed {
            true => Marks::new(&source[start..body.start], &source[body.end..end]),
            false => Marks::new(&source[start..body.start], format!("\n{}", fence.mark)),
        };
        let style = Style::Pre { language: Some(fence.language.to_owned()).filter(|name| !name.is_empty()) };
        self.marks(&style, written.clone())?;
        self.replace(start..body.start, "");
        let opened = self.open(style, written)?;
        Some(if self.converts {
            Element::Code(end, opened)
        } else {
            Element::Marked(body.end..end, Some(opened))
        })
    }

    fn link(&mut self, kind: LinkType, url: &str, range: Range<usize>) -> Option<Element<'a>> {
        let source = self.source;
        let written = &source[range.clone()];
        let label = range.start + if written.starts_with('!') { 2 } else { 1 };
        let closing = |mark| Some(range.start + written.rfind(mark)?..range.end);
        match kind {
            // With no address, it is more likely `handlers[0](event)`.
            LinkType::Inline if scheme(url).is_some() || url.starts_with('/') || url.starts_with("www.") => {
                let closing = closing("](").filter(|closing| closing.start >= label)?;
                let opened = if self.converts {
                    self.replace(range.start..label, "");
                    self.open_link(url.to_owned())
                } else {
                    // Marks go out unescaped, so they may hold nothing but the address.
                    let marks = Marks::new(&source[range.start..label], &source[closing.clone()]);
                    let style = Style::TextLink { url: url.to_owned() };
                    let bare = marks.close.get(2..marks.close.len() - 1) == Some(url);
                    if !bare || self.has(&style) || url.to_ascii_lowercase().contains("mention:") {
                        return None;
                    }
                    self.marks(&style, marks.clone())?;
                    self.replace(range.start..label, "");
                    self.open(style, marks)?
                };
                Some(Element::Marked(closing, Some(opened)))
            }
            _ if !self.converts => None,
            LinkType::Autolink if is_web(url) => {
                self.replace(range.start..label, "");
                Some(Element::Marked(range.end - 1..range.end, None))
            }
            _ => None,
        }
    }

    /// Makes dashes of a list's stars. A star on its own is more likely a footnote.
    fn bullet(&mut self, item: Range<usize>) {
        let Some(Element::List(list)) = self.elements.last() else { return };
        let rest = self.source[item.clone()].trim_start();
        let several =
            item.start > list.start || !self.source[item.end.min(list.end)..list.end].trim_start().is_empty();
        if several && rest.starts_with("* ") {
            let star = item.end - rest.len();
            self.replace(star..star + 1, "-");
        }
    }

    /// Drops the backslash before a text that starts at `place`, if it is an escape.
    fn unescape(&mut self, place: usize) {
        if place <= self.copied || self.source.as_bytes()[place - 1] != b'\\' {
            return;
        }
        if place >= self.word.0 {
            let start = self.source[..place].trim_end_matches(|c: char| !c.is_whitespace()).len();
            let word = self.source[start..].split(char::is_whitespace).next().unwrap_or_default();
            self.word = (start + word.len(), prose::has_escapes(word));
        }
        if self.word.1 {
            self.replace(place - 1..place, "");
        }
    }

    fn replace(&mut self, range: Range<usize>, text: &str) {
        self.copy_to(range.start);
        self.text.push_str(text);
        self.skip_to(range.end);
    }

    pub(super) fn copy_to(&mut self, place: usize) {
        self.text.push_str(self.source.get(self.copied..place).unwrap_or_default());
        self.skip_to(place);
    }

    pub(super) fn skip_to(&mut self, place: usize) {
        self.copied = self.copied.max(place);
    }
}
