//! Messages as lull would see them, one person at a time, and the bursts that they really formed.

use std::collections::BTreeMap;
use std::fmt;

use fastrand::Rng;
use serde::Serialize;

/// A longer silence ends a burst, as does a message from somebody else.
const BURST_GAP_MS: u64 = 30_000;
/// The longest pause that any wait on trial sits out.
const PAUSE_MS: u64 = 10_000;
/// People do sometimes answer within a pause. If they seem to this often, and after one reply in this
/// many, it is lull that was cutting in.
const CUTTING_IN: usize = 10;
/// Messages enough for the adaptive wait to spend nearly all of them knowing the person.
const STRETCH: usize = 500;
const SEED: u64 = 1;

/// Who wrote a line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Speaker {
    Person(usize),
    Ours,
    /// Our side, at a time that was set by the very wait that is on trial.
    Lull,
}

/// A row of a conversation.
#[derive(Debug, Clone)]
pub struct Line {
    pub speaker: Speaker,
    pub at: u64,
    pub text: String,
}

impl Line {
    fn is_ours(&self) -> bool {
        !matches!(self.speaker, Speaker::Person(_))
    }
}

/// A message from a person.
#[derive(Debug, PartialEq)]
pub struct Said {
    pub at: u64,
    pub text: String,
    /// Whether the person's next message belongs to the same burst.
    pub goes_on: bool,
}

/// All that one person said in one conversation, in order.
#[derive(Debug, PartialEq)]
pub struct Person {
    pub conversation: usize,
    pub messages: Vec<Said>,
}

#[derive(Debug, PartialEq)]
pub struct Traffic {
    pub people: Vec<Person>,
    pub reading: Reading,
}

/// What was made of a log, beside its people's messages.
#[derive(Debug, Default, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reading {
    /// Messages from our own side, which only end bursts.
    pub our_messages: usize,
    /// Replies of lull's that came in the middle of a burst, and do not end it.
    pub early_replies: usize,
    /// Notes, events and the like, which were left out.
    pub service_rows: usize,
    /// Whether the times were whole seconds, and were given fractions.
    pub dithered: bool,
    /// Whether `--ours` would have anybody to name.
    #[serde(skip)]
    pub senders_named: bool,
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.our_messages {
            0 if self.senders_named => {
                writeln!(
                    f,
                    "Every sender counts as a person. If some are your agents, name them with --ours."
                )?;
            }
            0 => writeln!(f, "No message is marked as your side's, so only silence ends a burst.")?,
            ours => {
                writeln!(f, "Messages from your side, which end a burst and are not waited for: {ours}.")?
            }
        }
        if self.early_replies > 0 {
            let (pause, early) = (PAUSE_MS / 1000, self.early_replies);
            writeln!(
                f,
                "Replies that lull sent in a pause of under {pause} s, which end no burst: {early}."
            )?;
            writeln!(f, "Some may have been answered that fast, so the count of bursts is an estimate.")?;
        }
        if self.service_rows > 0 {
            writeln!(
                f,
                "Notes, events and other rows that are not messages, left out: {}.",
                self.service_rows
            )?;
        }
        if self.dithered {
            writeln!(f, "Times are whole seconds, so each was given a seeded fraction.")?;
        }
        Ok(())
    }
}

impl Traffic {
    pub fn new(mut conversations: Vec<Vec<Line>>) -> Self {
        for lines in &mut conversations {
            // In an export that runs newest first, so do messages with the same time.
            if lines.first().map(|line| line.at) > lines.last().map(|line| line.at) {
                lines.reverse();
            }
            lines.sort_by_key(|line| line.at);
        }
        let early_replies = remove_early_replies(&mut conversations);
        let lines = || conversations.iter().flatten();
        let reading = Reading {
            our_messages: lines().filter(|line| line.is_ours()).count(),
            early_replies,
            dithered: lines().all(|line| line.is_ours() || line.at % 1000 == 0),
            ..Reading::default()
        };
        let mut traffic = Self { people: Vec::new(), reading };
        for (conversation, mut lines) in conversations.into_iter().enumerate() {
            if reading.dithered {
                dither(&mut lines);
            }
            traffic.add(conversation, lines);
        }
        traffic
    }

    /// 1,000 people who each send six bursts of 1 to 6 messages, 200 to 1,200 ms apart.
    pub fn synthetic() -> Self {
        let mut rng = Rng::with_seed(SEED);
        let mut conversation = || {
            let (mut lines, mut at) = (Vec::new(), 0);
            for _ in 0..6 {
                at += rng.u64(60_000..=300_000);
                for _ in 0..rng.u32(1..=6) {
                    at += rng.u64(200..=1200);
                    let text = "x".repeat(rng.u8(2..=40).into());
                    lines.push(Line { speaker: Speaker::Person(0), at, text });
                }
            }
            lines
        };
        Self::new((0..1000).map(|_| conversation()).collect())
    }

    fn add(&mut self, conversation: usize, lines: Vec<Line>) {
        let mut people: BTreeMap<usize, Vec<Said>> = BTreeMap::new();
        let mut lines = lines.into_iter().peekable();
        while let Some(Line { speaker, at, text }) = lines.next() {
            let goes_on =
                lines.peek().is_some_and(|next| next.speaker == speaker && next.at - at <= BURST_GAP_MS);
            if let Speaker::Person(person) = speaker {
                people.entry(person).or_default().push(Said { at, text, goes_on });
            }
        }
        let people = people.into_values().map(|messages| Person { conversation, messages });
        self.people.extend(people);
    }

    /// About `size` messages, from people drawn at random. A long history is drawn a stretch at a
    /// time, so that no one person fills the sample.
    pub fn sample(&self, size: usize) -> Vec<&[Said]> {
        let mut stretches = Vec::new();
        for person in &self.people {
            let mut rest = &person.messages[..];
            while !rest.is_empty() {
                let end = (STRETCH..rest.len()).find(|&n| !rest[n - 1].goes_on);
                let (stretch, later) = rest.split_at(end.unwrap_or(rest.len()));
                stretches.push(stretch);
                rest = later;
            }
        }
        Rng::with_seed(SEED).shuffle(&mut stretches);
        let mut room = size;
        stretches.retain(|stretch| {
            let wanted = room > 0;
            room = room.saturating_sub(stretch.len());
            wanted
        });
        stretches
    }
}

/// Takes out the replies with which lull cut in, and counts them. If they ended bursts, the wait under
/// which the log was written would seem to have split none, however short it was.
fn remove_early_replies(conversations: &mut [Vec<Line>]) -> usize {
    let early: Vec<Vec<bool>> = conversations.iter().map(|lines| early_replies(lines)).collect();
    let count = early.iter().flatten().filter(|&&early| early).count();
    let replies = conversations.iter().flatten().filter(|line| line.speaker == Speaker::Lull).count();
    if count < CUTTING_IN || count * CUTTING_IN < replies {
        return 0;
    }
    for (lines, early) in conversations.iter_mut().zip(early) {
        let mut early = early.into_iter();
        lines.retain(|_| early.next() == Some(false));
    }
    count
}

/// For each line, whether it is lull's and falls in a pause between two messages of one person.
fn early_replies(lines: &[Line]) -> Vec<bool> {
    let mut early = vec![false; lines.len()];
    let others = || lines.iter().enumerate().filter(|(_, line)| line.speaker != Speaker::Lull);
    for ((from, before), (to, after)) in others().zip(others().skip(1)) {
        let pause = !before.is_ours() && before.speaker == after.speaker && after.at - before.at < PAUSE_MS;
        early[from + 1..to].fill(pause);
    }
    early
}

/// Spreads whole-second times over their second, in order. Left as they are, every gap of
/// "5 s" would miss a 5 s timer, where in truth half of them were shorter.
fn dither(lines: &mut [Line]) {
    let mut rng = Rng::with_seed(lines.first().map_or(SEED, |line| line.at));
    let mut times: Vec<u64> = lines.iter().map(|line| line.at / 1000 * 1000 + rng.u64(..1000)).collect();
    times.sort_unstable();
    for (line, at) in lines.iter_mut().zip(times) {
        line.at = at;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_takes_whole_bursts_even_from_one_long_history() {
        let line = |n: u64| Line { speaker: Speaker::Person(0), at: n / 3 * 60_000 + n, text: String::new() };
        let traffic = Traffic::new(vec![(0..30_000).map(line).collect()]);
        let sample = traffic.sample(2_000);
        assert_eq!(sample.iter().map(|stretch| stretch.len()).collect::<Vec<_>>(), [501; 4]);
        assert!(sample.iter().all(|stretch| !stretch[500].goes_on));
    }
}
