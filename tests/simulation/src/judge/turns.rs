//! The way in: every message comes out once, as last written, neither early nor late.

use lull_core::{Body, Input, Message, Millis, Policy, Status, TurnReason};

use super::{Act, Case, Verdict, ensure};
use crate::log::{Decision, Moment};

/// The longest of the conversation's own waits that no policy sets: a call to a provider, with its graces.
const LONGEST_CALL: Millis = Millis::seconds(46);

fn holds(messages: &[Message], id: &str) -> bool {
    messages.iter().any(|message| message.id == id)
}

/// Answered, left to a human, dropped, or in a failure.
pub fn every_message_ends(case: &Case<'_>) -> Verdict {
    for (act, message) in
        case.messages().filter(|(act, _)| act.is_certain && act.status != Some(Status::Duplicate))
    {
        let id = &message.message_id;
        let is_named = case.decisions.iter().any(|known| match &known.output.body {
            Body::Drop(dropped) => dropped.message_id == *id,
            Body::Failure(failure) => holds(&failure.messages, id),
            _ => false,
        });
        let first = case
            .messages()
            .find(|(_, other)| other.message_id == *id)
            .map_or(act.from, |(first, _)| first.from);
        if is_named || case.may_be_deleted(id) || case.may_be_forgotten(first, Moment::LAST) {
            continue;
        }
        let last = case.turns().rfind(|(_, turn)| holds(&turn.messages, id));
        let (last, _) = last.ok_or("a message reached no turn, drop or failure")?;
        let next =
            case.turns().map(|(known, _)| known.moment).find(|next| *next > last.moment && !case.has_alias);
        let is_over = case.most(|policy| policy.reply.is_none())
            || case.may_be_answered(&last.output.id)
            || case.may_be_paused(last.moment, next.unwrap_or(Moment::LAST));
        ensure(is_over, "a turn was neither answered, left to a human nor given up on")?;
    }
    let mut tries = case.log.tries.iter().filter(|this| this.writes.is_none());
    let is_unstored = tries.any(|this| match (&this.request.input, this.answer) {
        (Input::Message(_), Some((status, _))) => status != Status::Duplicate,
        (input, Some((status, _))) => {
            status == Status::Accepted && (input.reply().is_some() || matches!(input, Input::Send(_)))
        }
        _ => false,
    });
    ensure(!is_unstored, "an input was accepted and not stored")
}

pub fn every_output_is_published(case: &Case<'_>) -> Verdict {
    let is_out = |known: &&Decision| {
        // A `forget` also erases what its own write decides.
        known.published.is_some() || case.may_be_forgotten(known.moment, Moment::LAST)
    };
    ensure(case.decisions.iter().all(is_out), "an output was never published")
}

pub fn no_message_is_answered_twice(case: &Case<'_>) -> Verdict {
    for (known, turn) in case.turns() {
        let id = &known.output.id;
        let shares = |earlier: &[Message]| earlier.iter().any(|message| holds(&turn.messages, &message.id));
        let earlier = case.turns().filter(|(earlier, _)| earlier.moment < known.moment);
        for (earlier, _) in earlier.filter(|(_, earlier)| shares(&earlier.messages)) {
            let earlier_id = &earlier.output.id;
            // Of two turns that meet when ids are joined, only one can be named.
            let is_named = case.has_alias || case.offers(known).any(|offer| offer.output.id == *earlier_id);
            ensure(is_named, "two turns hold one message, and neither supersedes the other")?;
            let is_firm = |act: &Act<'_>| match act.input {
                Input::Commit(commit) => {
                    commit.event_id == *earlier_id && act.status == Some(Status::Granted)
                }
                _ => act.reply_to(earlier_id).is_some() && act.status == Some(Status::Accepted),
            };
            ensure(!case.ever(is_firm), "a turn was run again after its commit or its reply")?;
        }
        let is_superseded = case.turns().any(|(_, later)| later.supersedes.as_ref() == Some(id));
        let is_answered = case
            .sends()
            .any(|(_, part)| part.cause == lull_core::Cause::Reply && part.reply_to.as_ref() == Some(id));
        ensure(!(is_superseded && is_answered), "a superseded turn's reply was sent")?;
        let mut claimants = case.acts.iter().filter_map(|act| match act.input {
            Input::Claim(claim) if claim.event_id == *id && act.status == Some(Status::Granted) => {
                Some(&claim.claimant)
            }
            _ => None,
        });
        let first = claimants.next();
        ensure(claimants.all(|claimant| Some(claimant) == first), "a turn was granted twice")?;
    }
    Ok(())
}

/// An edit or a delete counts until the turn can no longer be taken back.
pub fn a_turn_has_the_latest_words(case: &Case<'_>) -> Verdict {
    let restarts = case.least(|policy| policy.replies().max_reprocess_attempts) as usize;
    for (known, turn) in case.turns() {
        ensure(turn.messages.is_sorted_by_key(|message| message.at), "a turn is out of order")?;
        if case.has_alias
            || (turn.supersedes.is_some()
                && (case.offers(known).count() > restarts + 1 || case.policies.len() > 1))
        {
            continue;
        }
        for message in turn.messages.iter() {
            let latest = words_at(case, &message.id, known.moment);
            ensure(latest == Some(&message.text), "a turn differs from what was written")?;
        }
    }
    Ok(())
}

/// What a message says at some moment, if it stands. It is exact only for a person with one id.
pub fn words_at<'a>(case: &Case<'a>, id: &str, at: Moment) -> Option<&'a String> {
    let (written, message) = case.messages().find(|(_, message)| message.message_id == id)?;
    let later = case.acts.iter().filter(|act| (written.from..at).contains(&act.from));
    let mut amendments: Vec<_> = later
        .filter_map(|act| match act.input {
            Input::Edit(edit) if edit.message_id == id => Some((act.from, Some(&edit.text))),
            Input::Delete(delete) if delete.message_id == id => Some((act.from, None)),
            _ => None,
        })
        .collect();
    amendments.sort();
    amendments.into_iter().try_fold(&message.text, |_, (_, text)| text)
}

pub fn nothing_is_early(case: &Case<'_>) -> Verdict {
    let quiet = |policy: &Policy| {
        if policy.adaptive { 0 } else { (policy.quiet_ms.0 as f64 * (1.0 - policy.jitter)) as u64 }
    };
    for known in case.decisions.iter().filter(|_| !case.has_alias) {
        let (at, policy) = (known.output.at, &case.story.policy);
        let is_due = match &known.output.body {
            Body::Turn(turn) if turn.supersedes.is_none() => match turn.reason {
                TurnReason::Quiet => {
                    turn.messages.iter().all(|message| at >= message.received_at + Millis(case.least(quiet)))
                }
                TurnReason::MaxWait => case
                    .messages()
                    .any(|(act, _)| at >= act.received_at + case.least(|policy| policy.max_wait_ms)),
                TurnReason::Reset => case.may(Moment::FIRST, known.moment, |act| *act.input == Input::Reset),
                _ => true,
            },
            Body::Nudge(nudge) => policy.nudge.as_ref().is_some_and(|asked| {
                at >= nudge.session.last_activity_at + asked.after
                    && Some(nudge.session.nudge_count) <= asked.max
            }),
            Body::Expire(expire) => {
                policy.expire.is_some_and(|asked| at >= expire.session.last_activity_at + asked.after)
            }
            _ => true,
        };
        ensure(is_due, "a turn, nudge or expiry came early")?;
    }
    Ok(())
}

/// Otherwise a lost wake-up would go unseen whenever a later input came along in the end.
pub fn no_turn_is_late(case: &Case<'_>) -> Verdict {
    let has_parts = case.sends().next().is_some();
    let had_replies = case.most(|policy| policy.reply.is_some());
    let longest = case.most(|policy| match &policy.reply {
        Some(reply) => reply.timeout_ms.max(LONGEST_CALL),
        // A turn that was open as replies were turned off is waited for by the default timeout.
        None if had_replies => policy.replies().timeout_ms,
        None if has_parts => LONGEST_CALL,
        None if policy.adaptive || policy.growth_factor > 1.0 || policy.jitter > 0.0 => policy.max_wait_ms,
        None => policy.quiet_ms,
    });
    for (known, turn) in case.turns().filter(|_| !case.has_alias) {
        // The act that this very write was for is no sign of life, unless it brought the turn's first message.
        let acts = case.acts.iter().map(|act| act.from).filter(|from| from.at < known.moment.at);
        let decisions =
            case.decisions.iter().map(|other| other.moment).filter(|moment| *moment < known.moment);
        let written = case
            .messages()
            .filter(|(_, message)| holds(&turn.messages, &message.message_id))
            .map(|(act, _)| act.from)
            .min();
        let moved_at =
            acts.chain(decisions).chain(written).map(|moment| moment.at).fold(known.excused_until, Ord::max);
        ensure(
            known.moment.at <= moved_at + longest + case.story.grace(),
            "a turn was left to a later input or wake-up",
        )?;
    }
    Ok(())
}
