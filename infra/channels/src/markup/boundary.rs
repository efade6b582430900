//! Where to divide a text that is too long for one message.

use unicode_segmentation::UnicodeSegmentation;

/// Where to divide, best first: after a paragraph, a line, a sentence, a word.
const BOUNDARIES: [&[&str]; 4] =
    [&["\n\n", "\r\n\r\n"], &["\n"], &[". ", "! ", "? ", "… ", "。", "！", "？", "। ", "؟ "], &[" ", "\t"]];

/// The best place up to `end`. The window reaches one character further, to show what `end` would divide.
pub fn boundary(window: &str, end: usize) -> usize {
    let last = |marks: &[&str]| {
        marks.iter().filter_map(|mark| window[..end].rfind(mark).map(|start| start + mark.len())).max()
    };
    // An early boundary would cost extra messages, and those are billed.
    let natural = BOUNDARIES.into_iter().filter_map(last).find(|place| *place > end / 2);
    let character =
        || window.grapheme_indices(true).next_back().map(|(start, _)| start).filter(|start| *start > 0);
    natural.or_else(character).unwrap_or(end)
}

#[cfg(test)]
mod tests {
    use lull_core::Format;

    use crate::markup::{Dialect, Limits, render};

    fn split(text: &str, limit: usize) -> Vec<String> {
        render(text, Format::Plain, Dialect::Plain, Limits::each(limit))
            .into_iter()
            .map(|piece| piece.text)
            .collect()
    }

    #[test]
    fn the_best_boundary_in_reach_is_taken() {
        assert_eq!(split(" fits as it is ", 15), [" fits as it is "]);
        assert_eq!(split("One two. Three.\n\nFour. Five six", 25), ["One two. Three.", "Four. Five six"]);
        assert_eq!(split("One two three. Four five six", 22), ["One two three.", "Four five six"]);
        assert_eq!(split("Hi. One two three four", 16), ["Hi. One two", "three four"]);
        assert_eq!(split("今日は晴れ。明日は雨です", 8), ["今日は晴れ。", "明日は雨です"]);
        assert_eq!(split("ab👩‍👩‍👧cd", 9), ["ab", "👩‍👩‍👧c", "d"]);
    }
}
