//! Shortening and joining text. No character is split, as a reader would count them.

use unicode_segmentation::UnicodeSegmentation;

use crate::limits;

/// At most that many characters, in at most that many bytes.
pub(crate) fn cut(text: &str, characters: usize, bytes: usize) -> String {
    if text.len() <= characters.min(bytes) {
        return text.to_owned();
    }
    let ends = text.grapheme_indices(true).map(|(start, character)| start + character.len());
    let end = ends.take(characters).take_while(|end| *end <= bytes).last();
    text[..end.unwrap_or(0)].to_owned()
}

/// At most [`limits::LINE_BYTES`].
pub(crate) fn line(text: &str) -> String {
    cut(text, usize::MAX, limits::LINE_BYTES)
}

/// Two texts, with a space between them if both say something.
pub(crate) fn join(first: &str, second: &str) -> String {
    if first.is_empty() || second.is_empty() { [first, second].concat() } else { [first, second].join(" ") }
}
