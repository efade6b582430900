//! The HTML that models write. What only looks like a tag, as `<name>` or `Vec<String>` does, stays.

use std::ops::Range;

use super::Style;
use super::document::Marks;
use super::read::Reader;
use super::spans::Opened;

/// Each of these is a tag only in a text that also closes it.
#[rustfmt::skip]
const PAIRED: [&str; 38] = [
    "a", "b", "strong", "i", "em", "s", "del", "strike", "code", "kbd", "u", "span", "small", "mark", "sub",
    "sup", "font", "center", "p", "div", "pre", "blockquote", "details", "summary", "ul", "ol", "li", "table",
    "thead", "tbody", "tr", "td", "th", "h1", "h2", "h3", "h4", "h5",
];

#[derive(Default)]
pub struct Html<'a> {
    closed: Vec<&'static str>,
    open: Vec<(&'static str, Opened<'a>)>,
}

impl Html<'_> {
    pub fn new(source: &str) -> Self {
        let mut closed = Vec::new();
        for name in source.split("</").skip(1).filter_map(|rest| known(&PAIRED, rest)) {
            if !closed.contains(&name) {
                closed.push(name);
            }
        }
        Self { closed, open: Vec::new() }
    }
}

impl Reader<'_> {
    pub(super) fn html(&mut self, range: Range<usize>) {
        let source = self.source;
        for (offset, _) in source[range.clone()].match_indices('<') {
            let start = range.start + offset;
            let rest = &source[start + 1..range.end];
            if let Some(length) = rest.find(['<', '>']).filter(|&end| rest[end..].starts_with('>')) {
                self.tag(&rest[..length], start..start + length + 2);
            }
        }
    }

    /// Closes the tags that their block left open.
    pub(super) fn end_html(&mut self) {
        while let Some((_, opened)) = self.html.open.pop() {
            self.close(opened);
        }
    }

    fn tag(&mut self, tag: &str, range: Range<usize>) {
        let closes = tag.starts_with('/');
        let tag = tag.trim_start_matches('/');
        let Some(name) = known(&["br", "hr"], tag)
            .or_else(|| known(&["img"], tag).filter(|_| attribute(tag, "src=").is_some()))
            .or_else(|| known(&self.html.closed, tag))
        else {
            return;
        };
        self.copy_to(range.start);
        self.skip_to(range.end);

        let ends_line = self.source[range.end..].starts_with(['\r', '\n']);
        let starts_line = self.text.is_empty() || self.text.ends_with('\n');
        let is_heading = matches!(name, "h1" | "h2" | "h3" | "h4" | "h5" | "summary");
        let is_block = matches!(name, "p" | "div" | "pre" | "blockquote" | "li" | "tr" | "hr");
        if closes && let Some(index) = self.html.open.iter().rposition(|(open, _)| *open == name) {
            let (_, opened) = self.html.open.remove(index);
            self.close(opened);
        }
        let has_break = starts_line || closes && ends_line;
        if (is_block || is_heading) && !has_break || name == "br" && !ends_line {
            self.text.push('\n');
        }
        if closes || self.html.open.iter().any(|(open, _)| *open == name) {
            return;
        }
        let opened = match name {
            "b" | "strong" => self.open(Style::Bold, Marks::default()),
            _ if is_heading => self.open(Style::Bold, Marks::default()),
            "i" | "em" => self.open(Style::Italic, Marks::default()),
            "s" | "del" | "strike" => self.open(Style::Strikethrough, Marks::default()),
            "a" => attribute(tag, "href=").map(|url| self.open_link(url.replace("&amp;", "&"))),
            "img" => {
                let link = self.open_link(attribute(tag, "src=").unwrap_or_default().replace("&amp;", "&"));
                self.text.push_str(attribute(tag, "alt=").unwrap_or_default());
                return self.close(link);
            }
            "li" => return self.text.push_str("- "),
            "hr" => return self.text.push_str(if ends_line { "---" } else { "---\n" }),
            "td" | "th" if !starts_line => return self.text.push_str(" | "),
            "sup" => return self.text.push('^'),
            _ => None,
        };
        self.html.open.extend(opened.map(|opened| (name, opened)));
    }
}

/// Which of these names a tag has.
fn known(names: &[&'static str], tag: &str) -> Option<&'static str> {
    let name = tag.split([' ', '\t', '\n', '/', '>']).next()?;
    names.iter().copied().find(|known| known.eq_ignore_ascii_case(name))
}

fn attribute<'t>(tag: &'t str, name: &str) -> Option<&'t str> {
    let (_, value) = tag.split_once(name)?;
    match value.chars().next()? {
        quote @ ('"' | '\'') => value[1..].split(quote).next(),
        _ => value.split_whitespace().next(),
    }
}
