//! The words with which exports say who wrote a row, and whether it is a message at all.

/// Who a row is from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Side {
    /// Somebody who is waited for.
    Theirs,
    /// Whoever answers them.
    Ours,
    /// Nobody: a note or an event, which the person never saw.
    Service,
}

const THEIRS: &str = "client contact customer enduser guest lead person requester user visitor";
const OURS: &str = "admin agent agentbot ai assistant bot business captainassistant chatbot operator staff \
                    support teammate";
const SERVICE: &str = "activity assignment channeljoin channelleave drop failure internalnote note \
                       privatenote reaction service system tool typing";
const UNSENT: &str = "accepted canceled cancelled draft failed queued scheduled sending undelivered";
/// A hint lists no more names than this.
const MOST_LISTED: usize = 25;

/// The side of a role, or of a sender who is named after one.
pub fn role_side(role: &str) -> Option<Side> {
    let role = plain(role);
    let lists = [(THEIRS, Side::Theirs), (OURS, Side::Ours), (SERVICE, Side::Service)];
    let known = lists.into_iter().find(|(list, _)| is_in(list, &role));
    known.map(|(_, side)| side).or_else(|| way(&role))
}

/// The side of a value in a direction column.
pub fn direction_side(direction: &str) -> Option<Side> {
    match plain(direction).as_str() {
        "received" | "mo" => Some(Side::Theirs),
        "sent" | "mt" | "reply" => Some(Side::Ours),
        _ => role_side(direction),
    }
}

/// The side of a message's type, where it tells. Most, such as `text` or `contact`, do not.
pub fn type_side(kind: &str) -> Option<Side> {
    let kind = plain(kind);
    let ours = is_in("template botmessage", &kind) || is_in(OURS, &kind);
    if ours { Some(Side::Ours) } else { way(&kind) }
}

fn way(word: &str) -> Option<Side> {
    let is = |short: &str, long: [&str; 2]| word == short || long.iter().any(|long| word.starts_with(long));
    if is("in", ["inbound", "incoming"]) {
        Some(Side::Theirs)
    } else {
        is("out", ["outbound", "outgoing"]).then_some(Side::Ours)
    }
}

pub fn is_service(kind: &str) -> bool {
    is_in(SERVICE, &plain(kind))
}

/// Whether a cell is empty, as a database, a data frame or a spreadsheet spells it.
pub fn is_blank(cell: &str) -> bool {
    is_in(r"NULL null \N NaN n/a N/A #N/A #REF! #VALUE! #NAME? #DIV/0!", cell)
}

pub fn is_unsent(status: &str) -> bool {
    is_in(UNSENT, &plain(status))
}

/// A direction in words, from a column that may be a yes or no such as `from_me`.
pub fn direction(column: &str, cell: String) -> String {
    let asks = match column.trim_start_matches("is") {
        "fromme" => Some(Side::Ours),
        column => way(column),
    };
    match (asks, truth(&cell)) {
        (Some(side), Some(yes)) if yes == (side == Side::Ours) => "outbound".into(),
        (Some(_), Some(_)) => "inbound".into(),
        _ => cell,
    }
}

/// The name of a message type that Chatwoot gives as a number.
pub fn chatwoot_type(cell: String) -> String {
    let number = cell.trim_end_matches(".0").parse::<usize>().ok();
    let name = number.and_then(|number| ["incoming", "outgoing", "activity", "template"].get(number));
    name.map_or(cell, |&name| name.into())
}

pub fn truth(cell: &str) -> Option<bool> {
    match plain(cell).as_str() {
        "true" | "t" | "yes" | "y" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

fn is_in(list: &str, word: &str) -> bool {
    !word.is_empty() && list.split(' ').any(|listed| listed == word)
}

/// A name without its case, spacing or remark: `Created At (UTC)` is `createdat`.
pub fn plain(name: &str) -> String {
    let name = name.split(['(', '[']).next().unwrap_or(name);
    let letters = name.chars().filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

/// An address as its network and its owner: `whatsapp:+1 555-0100` is `whatsapp` and `15550100`.
pub fn address(text: &str) -> (String, String) {
    let text = text.trim().to_lowercase();
    let (network, owner) = match text.split_once(':') {
        Some(("sms" | "tel", owner)) => ("", owner),
        Some(parts @ ("whatsapp" | "messenger" | "rcs", _)) => parts,
        _ => ("", text.as_str()),
    };
    let digits = owner.replace(['+', '-', ' ', '(', ')', '\''], "");
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    (network.to_owned(), if is_number { digits } else { owner.to_owned() })
}

/// Distinct names, quoted, for a hint.
pub fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut shown = Vec::new();
    for name in names.filter(|name| !name.is_empty()) {
        let name = format!("{:?}", name.chars().take(40).collect::<String>());
        if shown.contains(&name) {
            continue;
        }
        if shown.len() == MOST_LISTED {
            return shown.join(", ") + " and more";
        }
        shown.push(name);
    }
    if shown.is_empty() { "none".into() } else { shown.join(", ") }
}
