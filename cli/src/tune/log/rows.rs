//! The rows of a log, whatever its format, and the conversations that they make.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use anyhow::{Result, bail, ensure};
use lull_core::limits;

use super::LogOptions;
use super::clues::Clues;
use super::time::TimeColumn;
use super::words::{self, Side};
use crate::tune::traffic::{Line, Speaker, Traffic};

/// A row as it was written.
#[derive(Debug, Default)]
pub struct Row<'a> {
    pub origin: Origin,
    pub id: Cow<'a, str>,
    pub time: Cow<'a, str>,
    /// Whether a time that is a small number is known to be milliseconds.
    pub time_in_ms: bool,
    pub text: Cow<'a, str>,
    /// Whether it is plainly no message, and so needs neither a time nor a conversation.
    pub service: bool,
}

/// All that a row says of where it is from. What that means can take the whole log to settle.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    pub conversation: String,
    pub sender: String,
    pub name: String,
    pub to: String,
    pub role: String,
    pub direction: String,
    pub kind: String,
    /// Set in lull's own formats, which leave no doubt.
    pub voice: Option<Voice>,
}

/// Who speaks in one of lull's own formats.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Voice {
    Person,
    /// The agent, when lull's wait let it.
    Agent,
    /// An operator or the business, at a time of their own.
    Staff,
}

/// An origin, with the line on which it first appears and the conversation that it is in.
#[derive(Debug)]
pub struct Source {
    pub origin: Origin,
    pub line: u64,
    pub conversation: usize,
}

/// The rows read so far.
#[derive(Default)]
pub struct Rows {
    origins: Numbers<Origin>,
    first_lines: Vec<u64>,
    times: TimeColumn,
    /// Each row's origin, by its number, and its text.
    texts: Vec<(usize, String)>,
    seen: HashSet<(usize, String)>,
    service: usize,
    pub clues: Clues,
}

impl Rows {
    pub fn push(&mut self, line: u64, row: Row<'_>) -> Result<()> {
        if row.service {
            self.service += 1;
            return Ok(());
        }
        check_conversation(&row.origin)?;
        ensure!(!row.time.is_empty(), "the time is empty");
        let origin = self.origins.number(row.origin);
        if origin == self.first_lines.len() {
            self.first_lines.push(line);
        }
        // Pages and exports overlap. Ids alone would not do: a spreadsheet rounds long ones.
        if !row.id.is_empty() && !self.seen.insert((origin, [&*row.id, &row.time, &row.text].join("\n"))) {
            return Ok(());
        }
        self.times.named_ms = row.time_in_ms;
        self.times.push(line, &row.time)?;
        self.texts.push((origin, row.text[..row.text.floor_char_boundary(limits::TEXT_BYTES)].to_owned()));
        Ok(())
    }

    pub fn finish(mut self, options: &LogOptions) -> Result<Traffic> {
        let times = self.times.resolve(options.date_order, options.time_unit)?;
        ensure!(!times.is_empty(), "it holds no messages");
        if times.len() > 1 && times.iter().all(|at| at % 60_000 == 0) {
            bail!("every time is a whole minute, which hides the bursts; export it with seconds");
        }

        let mut ids = Numbers::default();
        let sources: Vec<Source> = (self.origins.into_keys().zip(self.first_lines))
            .map(|(origin, line)| Source { conversation: ids.number(conversation(&origin)), origin, line })
            .collect();
        let speakers = speakers(&sources, &options.sides.settle(&sources)?);
        let mut conversations = vec![Vec::new(); ids.0.len()];
        for ((source, text), at) in self.texts.into_iter().zip(times) {
            match speakers[source] {
                Some(speaker) => conversations[sources[source].conversation].push(Line { speaker, at, text }),
                None => self.service += 1,
            }
        }

        let mut traffic = Traffic::new(conversations);
        ensure!(!traffic.people.is_empty(), "every message in it is from your own side");
        ensure!(
            traffic.people.iter().flat_map(|person| &person.messages).any(|said| !said.text.is_empty()),
            "every text is empty; to hide what was said, turn each letter into an x and keep the punctuation"
        );
        if traffic.reading.our_messages == 0 && !options.sides.vouches() {
            self.clues.check()?;
        }
        traffic.reading.service_rows = self.service;
        traffic.reading.senders_named = sources.iter().any(|source| !source.origin.sender.is_empty());
        Ok(traffic)
    }
}

fn check_conversation(origin: &Origin) -> Result<()> {
    let ends = [&origin.sender, &origin.to];
    // A message that failed before it was given a number to go out from has only a recipient.
    ensure!(!origin.conversation.is_empty() || !origin.to.is_empty(), "the conversation is empty");
    let ids = if origin.conversation.is_empty() { &ends[..] } else { &[&origin.conversation][..] };
    match ids.iter().find(|id| id.contains("E+") && id.replace(',', ".").parse().is_ok_and(|n: f64| n >= 1e6))
    {
        Some(id) => bail!("{id:?} has lost digits in a spreadsheet; use the file as it was exported"),
        None => Ok(()),
    }
}

/// A conversation's name or, failing that, its network and its two ends in either order.
fn conversation(origin: &Origin) -> [String; 3] {
    if !origin.conversation.is_empty() {
        return [origin.conversation.clone(), String::new(), String::new()];
    }
    let [(from_network, from), (to_network, to)] =
        [&origin.sender, &origin.to].map(|end| words::address(end));
    let network = from_network.max(to_network);
    if from < to { [network, from, to] } else { [network, to, from] }
}

/// Who speaks from each source, unless it is a service.
fn speakers(sources: &[Source], sides: &[Side]) -> Vec<Option<Speaker>> {
    // Another log may chance on the keys of lull's history, but hardly on its word for the person.
    let own_log = sources.iter().all(|source| source.origin.voice.is_some());
    let mut people = Numbers::default();
    let speaker = |(Source { origin, .. }, side): (&Source, &Side)| match side {
        Side::Theirs => Some(Speaker::Person(people.number(words::address(&origin.sender).1))),
        Side::Ours if own_log && origin.voice == Some(Voice::Agent) => Some(Speaker::Lull),
        Side::Ours => Some(Speaker::Ours),
        Side::Service => None,
    };
    sources.iter().zip(sides).map(speaker).collect()
}

/// Numbers keys in the order of their first appearance.
#[derive(Default)]
struct Numbers<K>(HashMap<K, usize>);

impl<K: Eq + Hash> Numbers<K> {
    fn number(&mut self, key: K) -> usize {
        let next = self.0.len();
        *self.0.entry(key).or_insert(next)
    }

    fn into_keys(self) -> impl Iterator<Item = K> {
        let mut keys: Vec<(K, usize)> = self.0.into_iter().collect();
        keys.sort_unstable_by_key(|&(_, number)| number);
        keys.into_iter().map(|(key, _)| key)
    }
}
