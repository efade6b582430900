//! Tells the people who are waited for from our own side, and stops where the log leaves it in doubt.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};

use super::rows::{Origin, Source, Voice};
use super::words::{self, Side, listed, plain};

/// Somebody who talks to others in this many conversations, and in a fifth of all, may be staff.
const MANY_CONVERSATIONS: usize = 3;

/// The user's word on who is who.
#[derive(Debug, Default, clap::Args)]
pub struct SideOptions {
    /// A sender, number or role on your side, whose messages end a burst and are not waited for.
    /// Agent, bot, outbound and the like are known
    #[arg(long, value_name = "NAME")]
    ours: Vec<String>,
    /// A sender or role that is waited for, where the log leaves it in doubt
    #[arg(long, value_name = "NAME")]
    theirs: Vec<String>,
    /// A sender, role or type whose rows are not messages
    #[arg(long, value_name = "NAME")]
    skip: Vec<String>,
}

impl SideOptions {
    /// The side of each source.
    pub fn settle(&self, sources: &[Source]) -> Result<Vec<Side>> {
        let user = meaning_of_user(sources);
        let mut sides = self.named(sources)?;
        let mut worded = false;
        for (source, side) in sources.iter().zip(&mut sides).filter(|(_, side)| side.is_none()) {
            *side = told(source, user)?;
            worded |= side.is_some();
        }
        self.promote_system(sources, &mut sides);
        settle_labels(sources, &mut sides, if worded { label } else { label_or_number })?;
        if !self.vouches() {
            check_ends(sources, &sides)?;
            check_regulars(sources, &sides)?;
        }
        let sides: Vec<Side> = sides.into_iter().map(|side| side.unwrap_or(Side::Theirs)).collect();
        check_sides_meet(sources, &sides)?;
        Ok(sides)
    }

    /// Whether the user has answered for those who would else be taken for people in doubt.
    pub fn vouches(&self) -> bool {
        !self.theirs.is_empty()
    }

    /// Where nobody else answers, `system` does: it is Twilio's name for an author who gave none.
    fn promote_system(&self, sources: &[Source], sides: &mut [Option<Side>]) {
        if sides.contains(&Some(Side::Ours)) || self.skip.iter().any(|name| plain(name) == "system") {
            return;
        }
        for (Source { origin, .. }, side) in sources.iter().zip(sides) {
            if *side == Some(Side::Service)
                && [&origin.sender, &origin.role].iter().any(|name| plain(name) == "system")
            {
                *side = Some(Side::Ours);
            }
        }
    }

    /// The sides that the options give.
    fn named(&self, sources: &[Source]) -> Result<Vec<Option<Side>>> {
        let mut sides = vec![None; sources.len()];
        let options = [(Side::Theirs, &self.theirs), (Side::Ours, &self.ours), (Side::Service, &self.skip)];
        for (side, name) in options.iter().flat_map(|(side, names)| names.iter().map(move |n| (*side, n))) {
            let wanted = words::address(name).1;
            let is = |cell: &str| !cell.is_empty() && words::address(cell).1 == wanted;
            let having = |cells: fn(&Origin) -> Vec<&str>| -> Vec<usize> {
                (0..sources.len()).filter(|&at| cells(&sources[at].origin).into_iter().any(is)).collect()
            };
            // The role 1 is not the sender 1.
            let found = [labels, names].into_iter().map(having).find(|found| !found.is_empty());
            // Our own number is only a recipient in a log of what came in.
            let known = found.is_some() || sources.iter().any(|source| is(&source.origin.to));
            if !known && side != Side::Theirs {
                let option = if side == Side::Ours { "--ours" } else { "--skip" };
                bail!("{option} {name:?} matches nobody; {}", everybody(sources));
            }
            found.into_iter().flatten().for_each(|at| sides[at] = Some(side));
        }
        Ok(sides)
    }
}

fn labels(origin: &Origin) -> Vec<&str> {
    vec![&origin.direction, &origin.role, &origin.kind]
}

fn names(origin: &Origin) -> Vec<&str> {
    vec![&origin.sender, &origin.name]
}

fn everybody(sources: &[Source]) -> String {
    let all = |cells: fn(&Origin) -> Vec<&str>| listed(sources.iter().flat_map(|at| cells(&at.origin)));
    format!("its senders: {}; its roles, directions and types: {}", all(names), all(labels))
}

/// A `user` is the person to a model, and one of the staff to Chatwoot, whose person is a `contact`.
/// Beside any other word for the person, it could be either.
fn meaning_of_user(sources: &[Source]) -> Option<Side> {
    let roles: BTreeSet<String> = sources.iter().map(|source| plain(&source.origin.role)).collect();
    let is_person =
        |role: &String| role != "user" && role != "lead" && words::role_side(role) == Some(Side::Theirs);
    match (roles.contains("contact"), roles.iter().any(is_person)) {
        (true, _) => Some(Side::Ours),
        (false, true) => None,
        (false, false) => Some(Side::Theirs),
    }
}

/// The side that a source's own words give.
fn told(Source { origin, line, .. }: &Source, user: Option<Side>) -> Result<Option<Side>> {
    if let Some(voice) = origin.voice {
        return Ok(Some(if voice == Voice::Person { Side::Theirs } else { Side::Ours }));
    }
    let is_user = plain(&origin.role) == "user";
    let by_role = if is_user { user } else { words::role_side(&origin.role) };
    let ways = [
        (&origin.direction, words::direction_side(&origin.direction)),
        (&origin.kind, words::type_side(&origin.kind)),
    ];
    if let Some((way, side)) = ways.into_iter().find_map(|(way, side)| Some((way, side?))) {
        let opposed =
            matches!((side, by_role), (Side::Ours, Some(Side::Theirs)) | (Side::Theirs, Some(Side::Ours)));
        ensure!(
            is_user || !opposed,
            "line {line}: {way:?} and {role:?} disagree on who wrote it; pass --ours {role:?} or --theirs {role:?}",
            role = origin.role
        );
        let unseen = side == Side::Theirs && by_role == Some(Side::Service);
        return Ok(Some(if unseen { Side::Service } else { side }));
    }
    Ok(by_role.or_else(|| names(origin).into_iter().find_map(words::role_side)))
}

fn label(origin: &Origin) -> &str {
    if origin.direction.is_empty() { &origin.role } else { &origin.direction }
}

/// Where no word tells the sides apart, a type that is a number may.
fn label_or_number(origin: &Origin) -> &str {
    match label(origin) {
        "" if origin.kind.parse::<u32>().is_ok() => &origin.kind,
        label => label,
    }
}

/// A label that is no known word is the person's, if nothing else could be.
fn settle_labels(sources: &[Source], sides: &mut [Option<Side>], label: fn(&Origin) -> &str) -> Result<()> {
    let open = || sources.iter().zip(&*sides).filter(|(_, side)| matches!(side, None | Some(Side::Theirs)));
    let candidates: BTreeSet<String> =
        open().map(|(source, _)| label(&source.origin).to_lowercase()).collect();
    let unknown: Vec<&Source> = open().filter(|(_, side)| side.is_none()).map(|(source, _)| source).collect();
    if let (2.., Some(first)) = (candidates.len(), unknown.first()) {
        let Some(first) = unknown.iter().find(|source| !label(&source.origin).is_empty()) else {
            bail!(
                "line {}: the row has no role or direction, though others do; fill it in or remove it",
                first.line
            );
        };
        bail!(
            "line {}: cannot tell whose side these are on: {}; name each with --ours, --theirs or --skip",
            first.line,
            listed(unknown.iter().map(|source| label(&source.origin)))
        );
    }
    // A label that everybody has says nothing about anybody.
    let labelled: BTreeSet<&str> = sources.iter().map(|source| label(&source.origin)).collect();
    for (source, side) in sources.iter().zip(sides) {
        if labelled.len() > 1 && !label(&source.origin).is_empty() {
            side.get_or_insert(Side::Theirs);
        }
    }
    Ok(())
}

/// Where a conversation is two addresses, one of them is ours.
fn check_ends(sources: &[Source], sides: &[Option<Side>]) -> Result<()> {
    let owner = |end: &str| words::address(end).1;
    let all = || sources.iter().zip(sides);
    let ours: BTreeSet<String> = all()
        .filter(|(_, side)| **side == Some(Side::Ours))
        .map(|(at, _)| owner(&at.origin.sender))
        .collect();
    let unsettled = all().filter(|(Source { origin, .. }, side)| {
        side.is_none() && origin.conversation.is_empty() && !ours.contains(&owner(&origin.to))
    });
    let unsettled: Vec<&Source> = unsettled.map(|(source, _)| source).collect();
    // If only one end ever writes, the log is of what came in.
    let ends = |source: &Source| (owner(&source.origin.sender), owner(&source.origin.to));
    let ways: BTreeSet<_> = unsettled.iter().copied().map(ends).collect();
    let answered = unsettled.into_iter().filter(|source| {
        let (from, to) = ends(source);
        ways.contains(&(to, from))
    });
    if let Some((sender, _)) = busiest(answered) {
        bail!(
            "nothing says which messages came in and which went out; name each of your own addresses \
             with --ours, as in --ours {sender:?}"
        );
    }
    Ok(())
}

/// An agent or a bot that goes by its own name would count as a person in every conversation.
fn check_regulars(sources: &[Source], sides: &[Option<Side>]) -> Result<()> {
    let mut people: BTreeMap<usize, BTreeSet<String>> = BTreeMap::new();
    for (source, side) in sources.iter().zip(sides) {
        let people = people.entry(source.conversation).or_default();
        if matches!(side, None | Some(Side::Theirs)) {
            people.insert(words::address(&source.origin.sender).1);
        }
    }
    let in_company = sources.iter().zip(sides).filter(|(source, side)| {
        side.is_none() && !source.origin.sender.is_empty() && people[&source.conversation].len() > 1
    });
    match busiest(in_company.map(|(source, _)| source)) {
        Some((sender, count)) if count >= MANY_CONVERSATIONS && count * 5 >= people.len() => bail!(
            "{sender:?} talks to others in {count} of {} conversations, and may be on your side; \
             pass --ours {sender:?}, or --theirs {sender:?} if all who are left are to be waited for",
            people.len()
        ),
        _ => Ok(()),
    }
}

/// The sender who is in the most conversations, and in how many. In a tie, the last to speak up.
fn busiest<'a>(sources: impl Iterator<Item = &'a Source>) -> Option<(&'a str, usize)> {
    let mut senders: BTreeMap<&str, (u64, BTreeSet<usize>)> = BTreeMap::new();
    for Source { origin, line, conversation } in sources {
        senders.entry(&origin.sender).or_insert((*line, BTreeSet::new())).1.insert(*conversation);
    }
    let busiest = senders.into_iter().min_by_key(|(_, (line, among))| Reverse((among.len(), *line)));
    busiest.map(|(sender, (_, among))| (sender, among.len()))
}

/// Answers that never meet a question mean that the conversation is read from the wrong column.
fn check_sides_meet(sources: &[Source], sides: &[Side]) -> Result<()> {
    let [ours, theirs] = [Side::Ours, Side::Theirs].map(|wanted| {
        let sources = sources.iter().zip(sides).filter(|(_, side)| **side == wanted);
        sources.map(|(source, _)| source.conversation).collect::<BTreeSet<_>>()
    });
    ensure!(
        ours.is_empty() || theirs.is_empty() || !ours.is_disjoint(&theirs),
        "no conversation has messages from both sides; what is read as the conversation must be the same \
         in a message and in its answer"
    );
    Ok(())
}
