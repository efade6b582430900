//! The way out, as the provider saw it.

use lull_core::{Cause, Input, Status};

use super::control::bars;
use super::{Act, Case, Verdict, ensure};
use crate::log::{Call, Moment};

pub fn none_goes_out_twice(case: &Case<'_>) -> Verdict {
    // Every text is one of a kind, but for the fallback, which is said once for all the offers of a turn.
    let wait = |call: &Call| {
        let offer = call.part().reply_to.as_ref().filter(|_| call.part().cause == Cause::Fallback);
        offer.and_then(|id| case.offers(case.log.decision(id)?).last()).map(|first| &first.output.id)
    };
    let taken = case.calls.iter().filter(|call| call.taken.is_some());
    let mut taken: Vec<_> = taken.map(|call| (&call.part().text, call.piece, wait(call))).collect();
    taken.sort();
    ensure(taken.windows(2).all(|pair| pair[0] != pair[1]), "a part went out twice")
}

pub fn they_go_out_in_order(case: &Case<'_>) -> Verdict {
    for call in &case.calls {
        let (part, place) = (call.part(), (call.send.sequence, call.piece));
        let is_overtaken = case.calls.iter().any(|other| {
            let comes_later =
                other.send.conversation_id == call.send.conversation_id && other.send.at >= call.send.at;
            comes_later
                && (other.send.sequence, other.piece) > place
                && other.granted < call.asked
                && other.granted.at + case.story.policy.retention_ms > call.asked.at
        });
        ensure(case.has_alias || !is_overtaken, "a part went out after a later one")?;
        let mut batches = case.acts.iter().map(Act::parts);
        let before = batches.find_map(|parts| parts.windows(2).find(|pair| pair[1].text == part.text));
        if let Some([before, _]) = before.filter(|_| call.by_relay) {
            let is_out = case.taken(&before.text).is_some_and(|taken| taken < call.asked)
                || case.is_with_subscriber(&before.text);
            ensure(is_out, "a part went out without the one before it")?;
        }
    }
    Ok(())
}

/// Only the bot's parts may be cancelled without a failure, and only for a reason.
pub fn each_goes_out_or_is_accounted_for(case: &Case<'_>) -> Verdict {
    for act in case.acts.iter().filter(|act| is_accepted(case, act)) {
        if case.may_be_forgotten(act.from, Moment::LAST) {
            continue;
        }
        let overtakes = |act: &Act<'_>| bars(act) || matches!(act.input, Input::Message(_));
        let may_be_cancelled = !matches!(act.input, Input::Send(_))
            && (case.may(act.from, Moment::LAST, overtakes) || case.may_be_paused(act.from, Moment::LAST));
        for text in act.parts().iter().map(|part| &part.text) {
            let is_out = case.taken(text).is_some() || case.is_with_subscriber(text);
            ensure(
                is_out || may_be_cancelled || case.failure_of(text).is_some(),
                "a part was lost in silence",
            )?;
        }
    }
    Ok(())
}

/// Whether it queued its parts: lull said so, or went on to announce one that no earlier try had brought out.
pub fn is_accepted(case: &Case<'_>, act: &Act<'_>) -> bool {
    let is_announced = |text: &String| {
        case.sends().find(|(_, part)| part.text == *text).is_some_and(|(first, _)| first.moment > act.from)
    };
    act.parts().first().is_some_and(|first| match act.status {
        Some(status) => status == Status::Accepted,
        None => is_announced(&first.text),
    })
}
