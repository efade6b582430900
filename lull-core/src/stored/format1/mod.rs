//! The way from format 1 to format 2.
//!
//! A migration is data in and data out: each piece is laid out again as format 2 has it, with tuples for
//! its structs and a leading number for its variants, and then decoded. So the machines keep their fields
//! private, and know nothing of the past.

mod layout;

use minicbor::{Decode, Encode, decode};

use self::layout::{
    Body, Dropped, Failure, Interrupted, Live, OldBuffer, OldExchange, Receipts, Session, Turn,
};
pub use self::layout::{Output, State};
use crate::agent::{Draft, Exchange, Question};
use crate::control::{Bot, Floor};
use crate::conversation::Conversation;
use crate::history::History;
use crate::inbox::{Buffer, Burst};
use crate::journal::{Event, Fate, Fault, Journal, Ticket, What};
use crate::outbound::{Account, Closing, Flight, Outbound, Stage, Subject};
use crate::session::Mark;
use crate::{Cause, EventId, Interruption, Millis, OutputKind, Timestamp, TurnReason};

type Result<T> = std::result::Result<T, decode::Error>;
/// Only for an `Option`: a field that is skipped when it is the default takes no null.
const NULL: Option<u8> = None;
/// What format 1 stored as `maxAttempts` when none was given.
const DEFAULT_ATTEMPTS: u32 = 3;
/// How long it let a call stay open.
const CALL_TIME: Millis = Millis::seconds(30);

fn recast<T: for<'a> Decode<'a, ()>>(layout: impl Encode<()>) -> Result<T> {
    minicbor::decode(&minicbor::to_vec(layout).map_err(decode::Error::message)?)
}

/// A state and its unpublished outputs, in today's format.
pub fn upgrade(mut old: State, mut outbox: Vec<Output>) -> Result<(crate::State, Vec<Event>)> {
    // The live turn's messages were not stored a second time.
    if let OldExchange::Processing(live) = &old.exchange
        && let Some(Output { body: Body::Turn(offer), .. }) =
            outbox.iter_mut().find(|output| output.id == live.prompt.0)
    {
        offer.messages.clone_from(&live.turn.messages);
    }
    let outbox = outbox.into_iter().map(event).collect::<Result<_>>()?;

    let route = old.route.clone();
    let mut journal: Journal = recast((&old.id, old.clock, old.origin, old.sequence, &old.ledger, &route))?;
    let (clock, home) = (old.clock, old.home.take().filter(|(_, until)| old.clock <= *until));
    let conversation = conversation(old, &journal)?;
    let Some((to, until)) = home else { return Ok((recast((journal, (0, conversation)))?, outbox)) };

    // An alias kept what it had. Now that goes to its conversation, as soon as anything looks.
    journal.set_route(None);
    let moved = conversation.outputs_in_hand();
    let in_transit = ((clock, clock), (clock, route, conversation));
    Ok((recast((journal, (1, (to, until, in_transit, moved))))?, outbox))
}

fn conversation(mut old: State, journal: &Journal) -> Result<Conversation> {
    let (mut latest, mut introduced) = (None, 0);
    if let Some((number, status, started_at, last_message_at, touched_at, is_new, nudges, nudging)) =
        old.session
    {
        let mark: Mark = recast((number, status, started_at, last_message_at, nudges))?;
        (latest, introduced) = (Some((mark, touched_at, nudging)), number.saturating_sub(is_new.into()));
    }
    let (mut buffer, mut exchange) = match old.buffer.take().zip(latest) {
        Some((buffer, (session, ..))) => waiting(buffer, session, old.clock)?,
        None => Default::default(),
    };
    let mut account = old.interrupted.take().map(account).transpose()?;
    let (receipts, mut flight) = (old.receipts.take().unwrap_or_default(), None);

    let stage = |id: &EventId, committed| match journal.fate(id) {
        _ if committed => vec![2],
        Some(Fate::Committed) => vec![2],
        Some(Fate::Claimed(by)) => vec![1, by],
        _ => vec![0],
    };
    match old.exchange {
        OldExchange::Idle => {}
        OldExchange::Prompted((id, sequence, session)) => {
            let (session, at) = (mark(session)?, old.clock);
            let question = match journal.resolve(&id) {
                Some((OutputKind::Nudge, _)) => {
                    Question::Nudge { session, scheduled_at: session.last_message_at(), window_closed: false }
                }
                _ => Question::Expire { session, cancelled_work: Vec::new() },
            };
            exchange =
                recast((1, ((&id, sequence, at), question, stage(&id, false), at, at, (NULL, 0, 0, 0))))?;
        }
        OldExchange::Processing(live) => {
            let Live {
                prompt: (id, sequence, _),
                turn,
                offered_at: at,
                offers,
                reprocessed,
                committed,
                failed,
            } = *live;
            let turn = draft(turn)?;
            exchange = match failed {
                None => {
                    let effort = (at, reprocessed, 0, offers.saturating_sub(1));
                    recast((
                        1,
                        ((&id, sequence, at), Question::Turn(turn), stage(&id, committed), at, at, effort),
                    ))?
                }
                Some((failed_at, _)) => {
                    introduced = introduced.saturating_sub(turn.is_new_session.into());
                    old.context.add(turn.notes);
                    account = turn.account.or(account);
                    buffer.put_back(Burst::closed(turn.session, turn.messages, turn.reason, at));
                    let rest = (1, failed_at, Millis::seconds(1));
                    recast((2, (id, (at, reprocessed, 0, offers, failed_at), rest)))?
                }
            };
        }
        OldExchange::Sending(((id, _, session), mut parts, emitted, sequence, at, handoff)) => {
            let (count, rest) = (parts.len(), parts.split_off(emitted.min(parts.len())));
            let batch =
                (Cause::Reply, Subject { id, session: mark(session)? }, rest, count, (handoff, false));
            let (text, id) = (parts.pop().unwrap_or_default(), journal.id_of(OutputKind::Send, sequence));
            let (stage, since, said) = progress(&id, sequence, at, &receipts, journal)?;
            let entries = parts
                .into_iter()
                .map(|text| (text, 0, None))
                .chain(said.then(|| (text.clone(), 0, Some(id.key()))));
            account = Some(recast((entries.collect::<Vec<_>>(),))?);
            flight = Some(recast::<Flight>((
                (id, sequence, at),
                text,
                batch,
                stage,
                since,
                journal.route().is_some(),
                said,
            ))?);
        }
    }
    // A call could outlast its reply. Its text is gone, but it must still be reported.
    if let (None, Some(&(sequence, _, until))) = (&flight, receipts.calls.first()) {
        let id = journal.id_of(OutputKind::Send, sequence);
        let (stage, since, _) = progress(&id, sequence, until, &receipts, journal)?;
        let batch = (Cause::Interim, NULL, [""; 0], 1, Closing::default(), 0);
        flight = Some(recast(((id, sequence, since), "", batch, stage, since, true, false))?);
    }

    let known: Vec<_> =
        receipts.known.iter().map(|&(name, sequence, _)| (name, sequence, sequence.is_none())).collect();
    let receipts = (known, receipts.incomplete, receipts.unnamed, receipts.early);
    let outbound: Outbound = recast((receipts, account.unwrap_or_default(), flight))?;
    let floor = old.pause.map_or(Floor::Bot(Bot { buffer, exchange }), Floor::Human);
    if let Some(Some(reply)) = old.overrides.as_mut().and_then(|overrides| overrides.reply.as_mut()) {
        reply.max_attempts.take_if(|attempts| *attempts == DEFAULT_ATTEMPTS);
    }
    // The next input renews the link, which fetches whatever the alias has kept.
    let link = old.alias.map(|(alias, _)| (alias, Timestamp(0)));
    let (last_input_at, tempo) =
        (Some(old.last_input_at).filter(|_| old.clock > Timestamp(0) || latest.is_some()), old.tempo);
    recast((
        last_input_at,
        old.seen,
        (latest, introduced),
        floor,
        old.pace,
        (tempo.unwrap_or_default(),),
        outbound,
        link,
        History::default(),
        old.context,
        old.overrides,
        old.work,
    ))
}

fn waiting(old: OldBuffer, session: Mark, now: Timestamp) -> Result<(Buffer, Exchange)> {
    let OldBuffer { messages, first_at, last_at, arrivals, roll, typing, reset, rerun } = old;
    let burst = match reset {
        true => Burst::closed(session, messages, TurnReason::Reset, last_at),
        false => recast((session, messages, (0, first_at, last_at, arrivals, roll, u8::from(typing))))?,
    };
    let exchange = rerun.map(|(id, restarts)| recast((2, (id, (now, restarts, 0, 0))))).transpose()?;
    Ok((recast([burst])?, exchange.unwrap_or_default()))
}

/// How far a part had got, since when, and whether it counted as said.
fn progress(
    id: &EventId,
    sequence: u64,
    sent_at: Timestamp,
    receipts: &Receipts,
    journal: &Journal,
) -> Result<(Stage, Timestamp, bool)> {
    let call = receipts.calls.iter().find(|call| call.0 == sequence);
    let awaited = receipts.known.iter().find(|known| known.1 == Some(sequence) && known.2);
    Ok(match (call, awaited, journal.fate(id)) {
        (Some(&(_, _, until)), ..) => {
            (recast((2, 0, 0))?, Timestamp(until.0.saturating_sub(CALL_TIME.0)), false)
        }
        (_, Some(&(name, ..)), _) => (Stage::Accepted(name), sent_at, true),
        (.., Some(_)) => (Stage::Claimed, sent_at, true),
        (.., None) => (Stage::Offered, sent_at, journal.route().is_none()),
    })
}

fn mark((_, number, status, started_at, last_message_at, nudges): Session) -> Result<Mark> {
    recast((number, status, started_at, last_message_at, nudges))
}

fn account((sent, cancelled): Interrupted) -> Result<Account> {
    let entries = sent.into_iter().map(|text| (text, 0)).chain(cancelled.into_iter().map(|text| (text, 1)));
    recast((entries.collect::<Vec<_>>(), Interruption::Message))
}

fn draft(turn: Turn) -> Result<Draft> {
    let Turn { is_new_session, session, messages, reason, context: notes, supersedes, interrupted } = turn;
    let (session, account) = (mark(session)?, interrupted.map(account).transpose()?);
    Ok(Draft { session, is_new_session, messages, reason, notes, supersedes, account, opted_out: false })
}

fn event(Output { id, sequence, at, body, route }: Output) -> Result<Event> {
    let what = match body {
        Body::Turn(turn) => What::Ask(Question::Turn(draft(turn)?)),
        Body::Drop(Dropped(message_id, reason, message)) => What::Drop(message_id, reason, message),
        Body::Nudge((session, scheduled_at)) => {
            What::Ask(Question::Nudge { session: mark(session)?, scheduled_at, window_closed: false })
        }
        Body::Expire((session, _, cancelled_work)) => {
            What::Ask(Question::Expire { session: mark(session)?, cancelled_work })
        }
        Body::Send((id, text, number, count, _, session)) => {
            What::Send(recast((Cause::Reply, Subject { id, session: mark(session)? }, text, number, count))?)
        }
        Body::Handoff((session, until)) => What::Handoff(mark(session)?, until),
        Body::Failure(Failure(reason, error, messages, parts, event_id, session)) => {
            let session = session.map(mark).transpose()?;
            What::Failure(Fault { reason, error, messages, parts, event_id, session })
        }
    };
    Ok(Event { ticket: Ticket { id, sequence, at }, what, route })
}
