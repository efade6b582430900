//! Reading a history back.

use std::collections::{HashMap, HashSet};

use super::{Entry, Happening, History, Span};
use crate::text::{join, line};
use crate::{Body, ConversationId, HistoryLine, Output, Role, Said, Timestamp, limits};

/// How far back a quoted message is looked for, in entries.
const QUOTE_REACH: usize = 2_000;

/// Pages that are yet to be read: those under `id` with a number from `from` and below `below`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shelf {
    /// The id that they are filed under.
    pub id: ConversationId,
    /// Pages below this are of an erased history.
    pub from: u64,
    /// The next page to read is the last below this.
    pub below: u64,
}

/// A history that is being read, from its end backwards.
pub struct Transcript {
    /// The next to be read is the last.
    shelves: Vec<Shelf>,
    /// Newest first.
    entries: Vec<Entry>,
    /// The ids of the messages that wait for a later turn.
    waiting: HashSet<String>,
}

impl Transcript {
    pub(crate) fn new(id: &ConversationId, history: &History, waiting: HashSet<String>) -> Self {
        let spans = history.former.iter().map(|(id, span)| (id, *span)).chain([(id, history.filed)]);
        let shelves = spans.map(|(id, Span { from, below })| Shelf { id: id.clone(), from, below });
        let entries = history.unfiled.iter().rev().cloned().collect();
        Self { shelves: shelves.filter(|shelf| shelf.from < shelf.below).collect(), entries, waiting }
    }

    /// Where the next pages are, unless all have been read.
    pub fn shelf(&self) -> Option<&Shelf> {
        self.shelves.last()
    }

    /// Takes the next page of that shelf.
    pub fn read_page(&mut self, number: u64, body: &[u8]) -> Result<(), minicbor::decode::Error> {
        let Some(shelf) = self.shelves.last_mut().filter(|shelf| (shelf.from..shelf.below).contains(&number))
        else {
            return Ok(());
        };
        let entries: Vec<Entry> = minicbor::decode(body)?;
        // A page that overlaps this one is a copy of its start, filed by a write that lost.
        shelf.below = (number + 1).saturating_sub(entries.len().max(1) as u64);
        self.entries.extend(entries.into_iter().rev());
        Ok(())
    }

    /// That shelf has no more pages.
    pub fn close_shelf(&mut self) {
        self.shelves.pop();
    }

    /// Whether it holds all that [`brief`](Self::brief) needs.
    pub fn suffices(&self, output: &Output, max_lines: usize) -> bool {
        let start = output.session().map_or(Timestamp::MAX, |session| session.started_at);
        let reaches = self.entries.last().is_some_and(|oldest| oldest.at < start);
        let lines = self.resolve();
        let quoted = || quotes(output).all(|id| lines.by_id.contains_key(id));
        (reaches || self.session_lines(&lines, output).count() >= max_lines)
            && (self.entries.len() >= QUOTE_REACH || quoted())
    }

    /// The latest lines of the output's session, without its own messages. Its quotes get their texts.
    pub fn brief(&self, output: &mut Output, max_lines: usize) -> Vec<Said> {
        let lines = self.resolve();
        let mut room = limits::HISTORY_BYTES;
        let fits = |said: &&Said| room.checked_sub(said.text.len()).map(|left| room = left).is_some();
        let mut brief: Vec<_> =
            self.session_lines(&lines, output).take(max_lines).take_while(fits).cloned().collect();
        brief.reverse();
        if let Body::Turn(turn) = &mut output.body {
            for quote in turn.messages.messages.iter_mut().filter_map(|message| message.quote.as_mut()) {
                if let (None, Some(said)) = (&quote.text, lines.said(&quote.id)) {
                    quote.text = Some(line(&said.text));
                }
            }
        }
        brief
    }

    /// Newest first.
    fn session_lines<'a>(&self, lines: &'a Lines, output: &Output) -> impl Iterator<Item = &'a Said> {
        let start = output.session().map_or(Timestamp::MAX, |session| session.started_at);
        let own: &[_] = if let Body::Turn(turn) = &output.body { &turn.messages } else { &[] };
        let is_pending =
            move |id: &String| self.waiting.contains(id) || own.iter().any(|message| message.id == *id);
        let said = lines.lines.iter().rev().flatten();
        let said = said
            .filter_map(|(line, _)| if let HistoryLine::Message(said) = line { Some(said) } else { None });
        said.filter(move |said| {
            said.at >= start
                && !(said.role == Role::Person && said.message_id.as_ref().is_some_and(is_pending))
        })
    }

    /// Every line that has been read, oldest first.
    pub fn lines(&self) -> Vec<HistoryLine> {
        self.resolve().lines.into_iter().flatten().map(|(line, _)| line).collect()
    }

    fn resolve(&self) -> Lines {
        let mut entries: Vec<_> = self.entries.iter().rev().collect();
        entries.sort_by_key(|entry| entry.at);
        let mut all = Lines::default();
        let (mut by_key, mut names) = (HashMap::new(), Vec::new());
        for Entry { at, happened } in entries {
            let (at, place) = (*at, all.lines.len());
            match happened.clone() {
                Happening::Said { role, text, message_id, key, files, author } => {
                    by_key.extend(key.map(|key| (key, place)));
                    all.by_id.extend(message_id.clone().map(|id| (id, place)));
                    let said = Said { role, text: join(&files, &text), at, message_id, author };
                    all.lines.push(Some((HistoryLine::Message(said), files)));
                }
                Happening::Amended(id, text) => all.amend(&id, text),
                Happening::Named(key, id) => names.push((key, id)),
                Happening::Unsaid(key) => {
                    by_key.remove(&key).into_iter().for_each(|place| all.lines[place] = None)
                }
                Happening::Dropped(message_id, reason) => {
                    all.push(HistoryLine::Drop { message_id, reason, at })
                }
                Happening::Failed(reason, error) => all.push(HistoryLine::Failure { reason, error, at }),
            }
        }
        all.by_id.extend(names.into_iter().filter_map(|(key, id)| Some((id, *by_key.get(&key)?))));
        all
    }
}

/// The ids of the quoted messages whose texts are not known.
fn quotes(output: &Output) -> impl Iterator<Item = &String> {
    let messages: &[_] = if let Body::Turn(turn) = &output.body { &turn.messages } else { &[] };
    let quotes = messages.iter().filter_map(|message| message.quote.as_ref());
    quotes.filter(|quote| quote.text.is_none()).map(|quote| &quote.id)
}

/// Entries, with their amendments applied.
#[derive(Default)]
struct Lines {
    /// Each with the names of its files. One that was taken back leaves a gap.
    lines: Vec<Option<(HistoryLine, String)>>,
    by_id: HashMap<String, usize>,
}

impl Lines {
    fn push(&mut self, line: HistoryLine) {
        self.lines.push(Some((line, String::new())));
    }

    fn said(&self, id: &str) -> Option<&Said> {
        if let (HistoryLine::Message(said), _) = self.lines[*self.by_id.get(id)?].as_ref()? {
            Some(said)
        } else {
            None
        }
    }

    fn amend(&mut self, id: &str, text: Option<String>) {
        let Some(place) = self.by_id.get(id).map(|place| &mut self.lines[*place]) else { return };
        match (place, text) {
            (Some((HistoryLine::Message(said), files)), Some(text)) => said.text = join(files, &text),
            (place, None) => *place = None,
            (_, Some(_)) => {}
        }
    }
}
