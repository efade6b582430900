//! Dividing a text that is too long for one message.

use unicode_segmentation::UnicodeSegmentation;

/// Where to divide, best first: after a paragraph, a line, a sentence, a word.
const BOUNDARIES: [&[&str]; 4] =
    [&["\n\n", "\r\n\r\n"], &["\n"], &[". ", "! ", "? ", "… ", "。", "！", "？", "। ", "؟ "], &[" ", "\t"]];

/// Pieces of at most `limit` UTF-16 code units, which is never more than a provider would count.
/// Only the white space between them is lost.
pub fn split(text: &str, limit: usize) -> Vec<&str> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    loop {
        let mut units = 0;
        let overflow = rest.char_indices().find(|(start, character)| {
            units += character.len_utf16();
            units > limit && *start > 0
        });
        let Some((end, next)) = overflow else { break };
        let (piece, after) = rest.split_at(boundary(&rest[..end + next.len_utf8()], end));
        pieces.push(piece.trim_end());
        rest = after.trim_start();
    }
    pieces.push(rest);
    pieces.retain(|piece| !piece.trim().is_empty());
    pieces
}

/// The best place up to `end`. The window reaches one character further, to show what `end` would divide.
pub(crate) fn boundary(window: &str, end: usize) -> usize {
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
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_best_boundary_in_reach_is_taken() {
        assert_eq!(split(" fits as it is ", 15), [" fits as it is "]);
        assert_eq!(split("One two. Three.\n\nFour. Five six", 25), ["One two. Three.", "Four. Five six"]);
        assert_eq!(split("One two three. Four five six", 22), ["One two three.", "Four five six"]);
        assert_eq!(split("Hi. One two three four", 16), ["Hi. One two", "three four"]);
        assert_eq!(split("今日は晴れ。明日は雨です", 8), ["今日は晴れ。", "明日は雨です"]);
        assert_eq!(split("ab👩‍👩‍👧cd", 9), ["ab", "👩‍👩‍👧c", "d"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_piece_fits_and_only_white_space_is_lost(text in "[ab .\n\u{301}😀。]{0,200}", limit in 2..40_usize) {
            let pieces = split(&text, limit);
            let solid = |text: &str| text.split_whitespace().collect::<String>();
            prop_assert_eq!(solid(&pieces.concat()), solid(&text));
            prop_assert!(pieces.iter().all(|piece| (1..=limit).contains(&piece.encode_utf16().count())));
        }
    }
}
