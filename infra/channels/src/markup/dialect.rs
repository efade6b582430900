//! What differs between networks: their marks, and what must be escaped.

use super::document::Marks;
use super::{Dialect, Style};

const SAFE_SCHEMES: [&str; 5] = ["http", "https", "mailto", "tel", "sms"];

impl Dialect {
    /// Whether `*this*` is the network's own bold.
    pub(super) fn has_starred_bold(self) -> bool {
        matches!(self, Self::WhatsApp | Self::Slack)
    }

    /// The marks for a style, given those that the text has. There are none for a link that cannot be one.
    pub(super) fn marks<'a>(self, style: &Style, written: Marks<'a>) -> Option<Marks<'a>> {
        Some(match (self, style) {
            (Self::Markdown, Style::TextLink { url }) if !scheme(url).is_some_and(is_safe) => return None,
            (Self::Markdown, _) => written,
            (Self::Telegram, Style::TextLink { url }) if is_web(url) => Marks::default(),
            (Self::Slack, Style::TextLink { url }) if is_web(url) => {
                Marks::new(format!("<{}|", url.replace('&', "&amp;")), ">")
            }
            (_, Style::TextLink { .. }) => return None,
            (Self::Plain | Self::Telegram, _) => Marks::default(),
            (_, Style::Bold) => Marks::new("*", "*"),
            (_, Style::Italic) => Marks::new("_", "_"),
            (_, Style::Strikethrough) => Marks::new("~", "~"),
            (_, Style::Code) => written,
            (_, Style::Pre { .. }) => Marks::new("```\n", "\n```"),
        })
    }

    /// What to send in place of the character at `place`, if the network would act on it.
    pub(super) fn escape(self, text: &str, place: usize, in_code: bool) -> Option<&'static str> {
        match (self, text.as_bytes()[place]) {
            (Self::Slack, b'&') => Some("&amp;"),
            (Self::Slack, b'<') => Some("&lt;"),
            (Self::Slack, b'>') => Some("&gt;"),
            (Self::Markdown, b'(' | b':' | b'<' | b'=') => defuse(text.split_at(place), in_code),
            _ => None,
        }
    }
}

/// Breaks the syntax of a mention or an unsafe link with a word joiner, which cannot be seen.
fn defuse((before, rest): (&str, &str), in_code: bool) -> Option<&'static str> {
    let follows = |word: &str| {
        let start = before.len().saturating_sub(word.len());
        before.as_bytes()[start..].eq_ignore_ascii_case(word.as_bytes())
    };
    let (character, after) = rest.split_at(1);
    let address = || after.trim_start().trim_start_matches(['<', '"', '\'']);
    match character {
        // Chatwoot finds mentions without parsing, so also in code.
        ":" if follows("mention") && after.starts_with("//") => Some("\u{2060}:"),
        _ if in_code => None,
        "(" if follows("]") && is_unsafe(address()) => Some("\u{2060}("),
        ":" if follows("]") && is_unsafe(address()) => Some("\u{2060}:"),
        "=" if (follows("href") || follows("src")) && is_unsafe(address()) => Some("\u{2060}="),
        "<" if is_unsafe(after) => Some("<\u{2060}"),
        _ => None,
    }
}

/// Whether a text starts with an address whose scheme is unsafe, or is hidden by an escape.
fn is_unsafe(text: &str) -> bool {
    let (name, rest) = text.split_at(scheme_length(text));
    match rest.strip_prefix(':') {
        Some(path) => is_scheme(name) && !is_safe(name) && !path.starts_with(char::is_whitespace),
        None => rest.starts_with(['&', '\\']),
    }
}

fn scheme_length(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count()
}

fn is_scheme(name: &str) -> bool {
    name.len() > 1 && name.starts_with(|first: char| first.is_ascii_alphabetic())
}

fn is_safe(scheme: &str) -> bool {
    SAFE_SCHEMES.iter().any(|safe| safe.eq_ignore_ascii_case(scheme))
}

pub fn scheme(url: &str) -> Option<&str> {
    let (name, rest) = url.split_at(scheme_length(url));
    (is_scheme(name) && rest.starts_with(':') && !rest.starts_with("::")).then_some(name)
}

/// Whether every network takes this as a link. Telegram wants a dot in the host.
pub fn is_web(url: &str) -> bool {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
    rest.and_then(|rest| rest.split(['/', '?', '#']).next()).is_some_and(|host| host.contains('.'))
        && !url.contains(|c: char| c.is_whitespace() || c.is_control() || matches!(c, '<' | '>' | '|'))
}
