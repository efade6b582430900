//! Telling Markdown from text that only parses as Markdown.

use std::ops::Range;

/// Whether marks of this width are meant as marks, and not as in `2*3*4`, `src/*.rs` or `__init__`.
pub fn is_marked(source: &str, range: &Range<usize>, width: usize) -> bool {
    let written = &source[range.clone()];
    let before = source[..range.start].chars().next_back().filter(char::is_ascii_graphic);
    let joins_word = source[range.end..].starts_with(|next: char| next.is_ascii_alphanumeric());
    let inner = &written[width..written.len() - width];
    match &written[..width] {
        "*" | "_" => before.is_none_or(|c| "([{\"'*_~>|".contains(c)) && !joins_word && has_words(inner),
        "~" => false,
        "__" if inner.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') => false,
        "**" | "__" | "~~" => before.is_none_or(|c| !c.is_ascii_alphanumeric() && !"/\\=".contains(c)),
        // Some keyboards make a backtick of an apostrophe.
        _ => !(before.is_some_and(|c| c.is_ascii_alphanumeric()) && joins_word),
    }
}

/// As `*_*` has not.
fn has_words(text: &str) -> bool {
    text.chars().take(16).any(|c| !c.is_ascii_punctuation())
}

/// The words of a heading, unless it is only underlined or reads like `# of guests`.
pub fn heading(written: &str) -> Option<Range<usize>> {
    let after_hashes = written.strip_prefix('#')?.trim_start_matches('#').strip_prefix([' ', '\t'])?;
    let line = after_hashes.trim();
    let unclosed = line.trim_end_matches('#');
    let words = if unclosed.ends_with(' ') { unclosed.trim_end() } else { line };
    let start = written.len() - after_hashes.trim_start().len();
    (!words.is_empty() && !written.starts_with("# of ")).then_some(start..start + words.len())
}

/// Whether the backslashes in a word escape marks, and are not part of a path, a pattern or a shrug.
pub fn has_escapes(word: &str) -> bool {
    !word.contains(":\\")
        && !word.contains(".\\")
        && !word.contains('¯')
        && word.split('\\').skip(1).all(|rest| rest.starts_with(['*', '_', '`', '#', '~', '|', '$']))
}

/// A fenced block, as it was written.
pub struct Fence<'a> {
    pub mark: &'a str,
    pub language: &'a str,
    /// The lines between the fences.
    pub body: Range<usize>,
    pub closed: bool,
}

/// Reads a fenced block, unless its fences are ornaments or share their lines with words.
pub fn fence(written: &str) -> Option<Fence<'_>> {
    let (first, rest) = written.split_once('\n')?;
    let (mark, language) = first.split_at(first.len() - first.trim_start_matches(['`', '~']).len());
    let language = language.trim();
    let (lines, last) = rest.trim_end().rsplit_once('\n').unwrap_or(("", rest.trim_end()));
    let last = last.trim_start_matches([' ', '\t', '>']);
    let closed = last.starts_with(mark) && last.trim_start_matches(['`', '~']).is_empty();
    let body = if closed { lines } else { rest.trim_end() };

    let fenced =
        if mark.starts_with('~') { closed && mark.len() == 3 } else { closed || !last.contains(mark) };
    let named = language.len() <= 20
        && language.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-#._".contains(&byte));
    let start = first.len() + 1;
    (fenced && named && !body.trim().is_empty()).then_some(Fence {
        mark,
        language,
        body: start..start + body.len(),
        closed,
    })
}
