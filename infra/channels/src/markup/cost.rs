//! The two shapes on which the parser takes quadratic time, found before it runs.

/// For each line, the parser may walk through every list and quote that is open.
const MOST_STEPS: usize = 500_000;
/// The parser fills short rows up with empty cells, each of which takes time.
const MOST_MISSING_CELLS: usize = 4096;

/// Whether the source can be parsed in good time.
pub fn allows_parsing(source: &str) -> bool {
    let (count, deepest) =
        lines(source).fold((0_usize, 0), |(count, deepest), line| (count + 1, depth(line).max(deepest)));
    count.saturating_mul(deepest) <= MOST_STEPS
}

/// Whether the source can be searched for tables in good time.
pub fn allows_tables(source: &str) -> bool {
    let (mut widest, mut missing) = (0, 0);
    for line in lines(source) {
        let bars = line.bytes().filter(|byte| *byte == b'|').count();
        let is_rule = line.bytes().all(|byte| b"|-: \t>".contains(&byte));
        widest = match line {
            "" => 0,
            _ if is_rule => bars.max(widest),
            _ => widest,
        };
        missing += widest.saturating_sub(bars);
    }
    missing <= MOST_MISSING_CELLS
}

/// The column of a line's last list or quote marker, which is at least how deep it opens one.
fn depth(line: &str) -> usize {
    let (mut column, mut depth, mut previous) = (0, 0, b' ');
    for byte in line.bytes().take_while(|byte| byte.is_ascii_digit() || b" \t>-+*.)".contains(byte)) {
        column += if byte == b'\t' { 4 } else { 1 };
        if byte == b'>' || byte.is_ascii_whitespace() && b"-+*.)".contains(&previous) {
            depth = column;
        }
        previous = byte;
    }
    depth
}

/// In Markdown, a carriage return ends a line too.
fn lines(source: &str) -> impl Iterator<Item = &str> {
    source.lines().flat_map(|line| line.split('\r'))
}
