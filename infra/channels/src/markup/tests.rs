use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::Dialect::{Markdown, Plain, Slack, Telegram, WhatsApp};
use super::*;

const DIALECTS: [Dialect; 5] = [Plain, WhatsApp, Telegram, Slack, Markdown];

fn texts(text: &str, dialect: Dialect, limits: Limits) -> Vec<String> {
    render(text, Format::Markdown, dialect, limits).into_iter().map(|piece| piece.text).collect()
}

fn one(text: &str, dialect: Dialect) -> String {
    texts(text, dialect, Limits::each(4096)).join("✂")
}

#[test]
fn text_without_markdown_goes_out_as_written() {
    #[rustfmt::skip]
    let samples = [
        " one\r\ntwo  \n\n\n  three   four\n", "2*3 and 4*5, 2**3 or 4**5", "order_id, __init__", "<3 a < b > c",
        "https://a.example/a_b_c/_d_/*e*", "&amp; &#35;", r"C:\Users\_me\*.txt \\host\share \d+\.", r"¯\_(ツ)_/¯",
        "1. a\n1. b\n7) c", "#1 seller", "# of guests: 4", "a\n\n    **code**", "<name@example.com>", "Hi\n---",
        "Hi\n===", "~5 to ~10, ~about~", "src/*.rs, lib/*.rs", "it`s Jo`s", "Vec<String>, <name>, the <b> tag",
        "handlers[0](event)", "[1]: https://a.example\nSee [1]", "* Terms apply", "> quoted\n>5", "- a\n  - b",
        "~~~~~~\nSale\n~~~~~~", "a | b", "Card **** 1234", "Name: ______", "[10:00]: Jo: hi",
    ];
    for sample in samples {
        for dialect in [Plain, WhatsApp, Telegram, Markdown] {
            assert_eq!(one(sample, dialect), sample, "{dialect:?}");
        }
        assert_eq!(
            one(sample, Slack),
            sample.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
        );
    }
}

#[test]
fn each_dialect_has_its_own_marks() {
    let text = "## Hours **now**\n**a** *b* _c_ ~~d~~ `e` ***f*** [g](https://a.example/?x&y)";
    assert_eq!(one(text, Plain), "Hours now\na b c d e f g (https://a.example/?x&y)");
    assert_eq!(one(text, WhatsApp), "*Hours now*\n*a* *b* _c_ ~d~ `e` _*f*_ g (https://a.example/?x&y)");
    assert_eq!(one(text, Slack), "*Hours now*\n*a* *b* _c_ ~d~ `e` _*f*_ <https://a.example/?x&amp;y|g>");
    assert_eq!(one(text, Markdown), text);
}

#[test]
fn what_a_network_lacks_becomes_text_that_says_the_same() {
    for (text, expected) in [
        (
            "![map](https://a.example/m) ![](https://a.example/n)",
            "map (https://a.example/m) https://a.example/n",
        ),
        ("[jo@a.example](mailto:jo@a.example) <https://a.example>", "jo@a.example https://a.example"),
        ("* [x] a\n* [ ] b\n  * c\n  * d", "- ☑ a\n- ☐ b\n  - c\n  - d"),
        ("> **a\n> b**", "> *a*\n> *b*"),
        (r"order\_id", "order_id"),
        ("1. Run:\n   ```sh\n   a\n     b\n   ```\n2. Done", "1. Run:\n```\na\n  b\n```\n2. Done"),
        ("a<br><b>b</b> <a href=\"https://a.example\">c</a>", "a\n*b* c (https://a.example)"),
        ("<ul><li>a</li><li>b</li></ul>", "- a\n- b\n"),
        (
            "Plans:\n\n| **Plan** | Price |\n|---|--:|\n| Lite | **5** |\n| Pro | 9 | a year |\n\nOK?",
            "Plans:\n\nPlan: Lite\nPrice: *5*\n\nPlan: Pro\nPrice: 9\na year\n\nOK?",
        ),
    ] {
        assert_eq!(one(text, WhatsApp), expected);
    }
}

#[test]
fn telegram_gets_entities_in_utf16_units_and_never_too_many() {
    let render = |text: &str| render(text, Format::Markdown, Telegram, Limits::each(4096));
    let piece = render("😀 **a😀** [b](https://a.example) [c](tg://user?id=1)\n```rust\nd\n```").remove(0);
    assert_eq!(piece.text, "😀 a😀 b c (tg://user?id=1)\nd");
    let expected = json!([
        { "type": "bold", "offset": 3, "length": 3 },
        { "type": "text_link", "url": "https://a.example", "offset": 7, "length": 1 },
        { "type": "pre", "language": "rust", "offset": 28, "length": 1 },
    ]);
    assert_eq!(json!(piece.entities), expected);

    let counts = |text: String| render(&text).iter().map(|piece| piece.entities.len()).collect::<Vec<_>>();
    assert_eq!(counts("**a** ".repeat(200)), [90, 90, 20]);
    assert_eq!(counts(format!("[a](https://a.example/{}) ", "b".repeat(1000)).repeat(7)), [5, 2]);
}

#[test]
fn no_text_mentions_anyone_or_makes_an_unsafe_link() {
    for format in [Format::Markdown, Format::Plain] {
        let sent = |text, dialect| render(text, format, dialect, Limits::each(4096)).remove(0).text;
        for text in
            ["<!channel> `<@U1>`", "[a](!here)", "[a](<https://a.example/\\>\\<!here>)", "[a](data:b)"]
        {
            assert!(!sent(text, Slack).contains(['<', '>']), "{text}");
        }
        for text in [
            "[a](mention://user/1/a)",
            "`(mention://team/1/a)`",
            "[a](https://a.example/(mention://user/1/a))",
        ] {
            assert!(!sent(text, Markdown).contains("mention://"), "{text}");
        }
        for text in ["[a](javascript:b)", "![a]( <data:b>)", "<file:b>", "[a]\n\n[a]: j&#97;vascript:b"] {
            let mut html = pulldown_cmark::Parser::new(sent(text, Markdown).leak());
            assert!(!html.any(|event| format!("{event:?}").contains("dest_url")), "{text}");
        }
    }
}

#[test]
fn a_split_goes_around_what_fits_in_a_piece() {
    let words = "word ".repeat(11);
    for (whole, expected) in [
        ("**one two three**", "*one two three*"),
        ("[a b c d e f](https://a.example)", "a b c d e f (https://a.example)"),
    ] {
        assert_eq!(texts(&format!("{words}{whole}"), WhatsApp, Limits::each(64)), [words.trim(), expected]);
    }
    let address = format!("https://a.example/{}", "b".repeat(44));
    assert_eq!(texts(&format!("See {address}"), Plain, Limits::each(64)), ["See", &address]);
}

#[test]
fn a_long_code_block_is_closed_and_opened_again() {
    let code = format!("```py\n{}```", "    line = 1\n".repeat(400));
    for (dialect, fence) in [(WhatsApp, "```\n"), (Slack, "```\n"), (Markdown, "```py\n")] {
        let pieces = texts(&code, dialect, Limits::each(4096));
        let lines = pieces
            .iter()
            .flat_map(|piece| piece.strip_prefix(fence).unwrap().strip_suffix("\n```").unwrap().lines());
        assert_eq!((pieces.len(), lines.collect()), (2, vec!["    line = 1"; 400]));
    }
}

#[test]
fn the_last_piece_can_be_smaller() {
    let text = "One two three. Four five six.\n\nWhich day?";
    assert_eq!(
        texts(text, Plain, Limits::each(99).last(20)),
        ["One two three. Four five six.", "Which day?"]
    );
}

#[test]
fn what_would_be_slow_to_parse_stays_as_written() {
    let deep = format!("{}**a**{}", "- ".repeat(1000), "\nb".repeat(1000));
    let wide =
        format!("{}\n{}\n{}", "|a".repeat(100), "|-".repeat(100), "|b\n".repeat(50) + &"c".repeat(9000));
    for text in [deep, wide] {
        assert!(texts(&text, Plain, Limits::each(usize::MAX)) == [text]);
    }
}

#[rustfmt::skip]
const SCRAPS: &[&str] = &[
    "Ж", "Ж", "Ж ", " Ж", " ", "    ", "\t", "\n", "\n", "\n\n", "\r\n", "\r", "*", "**", "_", "__", "~~", "`", "```",
    "\n```\n", "\n~~~\n", "# ", "\n## ", "> ", "\n- ", "\n* ", "1. ", "[ ] ", "[", "![", "]", "](", ")", "\\", "|",
    "](https://a.example/?b&c)", "\n|Ж|Ж|\n|-|-|\n", "<", ">", "&", "<b>", "</b>", "<i>", "</i>", "<br>", "<div>",
    "</div>", "<a href='https://a.example'>", "</a>", "😀", "\u{a0}", "---", "\n[a]: /b\n", "[a]", "<!here>",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn no_word_is_lost_and_every_limit_is_kept(
        scraps in prop::collection::vec(select(SCRAPS), 0..80),
        (each, last) in (5..200_usize, 5..400_usize),
    ) {
        // Each word is a letter of its own, since a table repeats its headings.
        let mut letters = '一'..;
        let text: String = scraps.concat().chars().filter_map(|c| if c == 'Ж' { letters.next() } else { Some(c) }).collect();
        for (dialect, format) in DIALECTS.into_iter().flat_map(|d| [(d, Format::Markdown), (d, Format::Plain)]) {
            let pieces = render(&text, format, dialect, Limits::each(each).last(last));
            let sent = format!("{pieces:?}");
            for word in text.chars().filter(|c| ('一'..'龥').contains(c)) {
                prop_assert!(sent.contains(word), "{dialect:?} lost {word} of {text:?}: {sent}");
            }
            for (index, piece) in pieces.iter().enumerate() {
                let size = units(&piece.text);
                let fits = size <= each && (index + 1 < pieces.len() || size <= last);
                prop_assert!(fits && !piece.text.trim().is_empty(), "{dialect:?} {text:?}: {sent}");
                prop_assert!(piece.entities.iter().all(|e| e.length > 0 && e.offset + e.length <= size));
                prop_assert!(dialect != Slack || !piece.text.contains("<!"));
            }
        }
    }
}
