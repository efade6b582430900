//! Times the rendering of 64 KiB of Markdown, ordinary and hostile, and prints each text's slowest dialect.

use std::hint::black_box;
use std::time::Instant;

use lull_channels::markup::{Dialect, Limits, render};
use lull_core::Format;
use serde_json::json;

const SIZE: usize = 64 * 1024;
const PASSES: usize = 5;
const NETWORKS: [(Dialect, usize); 5] = [
    (Dialect::Plain, 1600),
    (Dialect::WhatsApp, 4096),
    (Dialect::Telegram, 4096),
    (Dialect::Slack, 4000),
    (Dialect::Markdown, 4096),
];

/// Each of these is repeated.
#[rustfmt::skip]
const PATTERNS: &[&str] = &[
    "## Hours\n\n**Monday** is closed. See [our page](https://shop.example/hours).\n\n- `one`\n- two\n\n",
    "a", " ", "\n", "😀", "🇳🇴", "\u{301}", "&", "*", "*a ", "*a* ", "**a** ", "a***", "*_", "*a_ ", "_a* ", "~~a ", "[*_a",
    "[", "]", "![", "[](", "[ (](", "]([\n", "[a](<b", "[a]", "[a](https://a.example)", "`", "`a` ", "``\\", "\\*",
    ">", "> ", "* ", "- ", "1. ", "- a\n", "* a\n", "# a\n", "```\na\n", "<", "<a ", "</", "<b>a</b>", "a <!--",
    "a <![CDATA[", "a <?", "|", "|a|b|\n|-|-|\n", "a|b\n", "[a]: b\n", "[a]: b '\n",
];

fn main() {
    let fill =
        |start: &str, pattern: &str| start.to_owned() + &pattern.repeat((SIZE - start.len()) / pattern.len());
    let nest = |open: &str, close: &str| {
        let depth = SIZE / (open.len() + close.len());
        format!("{}a{}", open.repeat(depth), close.repeat(depth))
    };
    let long = "a".repeat(SIZE / 4);
    let built = [
        ("nested emphasis", nest("*a **a ", " a** a*")),
        ("nested stars", nest("*", "*")),
        ("nested brackets", nest("[", "]")),
        ("nested images", nest("![", "](https://a.example)")),
        ("nested lists", (0..250).map(|depth| format!("{}* a\n", "  ".repeat(depth))).collect()),
        ("blank lines in deep lists", fill(&format!("{}a", "- ".repeat(SIZE / 4)), "\n")),
        ("words under deep lists", fill(&"- ".repeat(SIZE / 4), "a\n")),
        ("words under shallow quotes", fill(&">".repeat(15), "a\n")),
        ("ever more backticks", (1..360).map(|count| format!("a{}", "`".repeat(count))).collect()),
        ("long table", fill("|a|b|\n|-|-|\n", "|c|d|\n")),
        ("wide table", fill(&format!("{}\n{}\n", "|a".repeat(4000), "|-".repeat(4000)), "|b\n")),
        ("long headings", fill(&format!("|{long}|b|\n|-|-|\n"), "|c|d|\n")),
        ("long reference", fill(&format!("[a]: https://a.example/{long}\n\n"), "[a] ")),
        ("many bold lines", fill("**", "a\n") + "a**"),
    ];
    let repeated = PATTERNS.iter().map(|pattern| (format!("{pattern:?}"), fill("", pattern)));
    let texts = repeated.chain(built.map(|(name, text)| (name.to_owned(), text)));

    let results = texts.map(|(name, text)| {
        let measures = NETWORKS.map(|(dialect, limit)| measure(&text, dialect, limit));
        let (ms, growth) = measures.into_iter().fold((0.0, 0.0), |a, b| (b.0.max(a.0), b.1.max(a.1)));
        json!({ "name": name, "ms": ms, "growth": growth })
    });
    println!("{}", json!(results.collect::<Vec<_>>()));
}

/// The best pass in milliseconds, and the size of the output over that of the input.
fn measure(text: &str, dialect: Dialect, limit: usize) -> (f64, f64) {
    let (mut best, mut bytes) = (f64::INFINITY, 0);
    for _ in 0..PASSES {
        let started = Instant::now();
        let pieces = render(black_box(text), Format::Markdown, dialect, Limits::each(limit));
        best = best.min(started.elapsed().as_secs_f64() * 1000.0);
        bytes = pieces.iter().map(|piece| piece.text.len()).sum();
    }
    (best, bytes as f64 / text.len() as f64)
}
