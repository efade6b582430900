//! Who may speak: never the bot over a human, nothing unprompted after an opt-out, nothing after a block.

use lull_core::host::{Carry, Deed, Outcome, Signal};
use lull_core::{Body, Cause, DropReason, Input, Output, OutputKind, Speaker, Status, Timestamp};

use super::{Act, Case, Verdict, ensure};
use crate::log::Moment;

/// Holds for each output as it is decided, and for each part again as leave is asked to send it.
pub fn nobody_speaks_out_of_turn(case: &Case<'_>) -> Verdict {
    let decided = case.decisions.iter().map(|known| (&known.output, known.moment));
    let sent = case.calls.iter().map(|call| (&call.send, call.asked));
    for (output, moment) in decided.chain(sent) {
        let (by_bot, unprompted) = match &output.body {
            Body::Turn(_) => (true, false),
            Body::Nudge(_) => (true, true),
            Body::Send(part) => {
                let answers = part.reply_to.as_ref().and_then(|id| case.log.decision(id));
                let unasked = answers.is_some_and(|known| known.output.body.kind() != OutputKind::Turn);
                (answers.is_some(), unasked || part.cause == Cause::Business)
            }
            _ => continue,
        };
        let is_blocked =
            stands(case, moment, |act| *act.input == Input::Block, |act| *act.input == Input::Unblock);
        ensure(!is_blocked, "something was said after a block")?;
        let opted_out = stands(
            case,
            moment,
            |act| {
                act.status != Some(Status::Duplicate)
                    && opts_out(act)
                    && (act.status.is_some() || *act.input == Input::OptOut)
            },
            opts_in,
        );
        ensure(!(unprompted && opted_out), "something unprompted was said after an opt-out")?;
        ensure(!(by_bot && is_with_human(case, output, moment)), "the bot spoke over a human")?;
    }
    Ok(())
}

/// The provider's echo of lull's own part, for one, must not pass for a human's.
pub fn only_a_human_silences_the_bot(case: &Case<'_>) -> Verdict {
    for known in &case.decisions {
        let Body::Drop(dropped) = &known.output.body else { continue };
        let has_cause = match dropped.reason {
            DropReason::Paused => case.may_be_paused(Moment::FIRST, known.moment),
            _ => case.may(Moment::FIRST, known.moment, bars),
        };
        ensure(has_cause, "a message was dropped for no reason")?;
    }
    Ok(())
}

/// Whether something was certainly imposed before this moment, and cannot have been lifted since.
fn stands(
    case: &Case<'_>,
    moment: Moment,
    imposes: impl Fn(&Act<'_>) -> bool,
    lifts: impl Fn(&Act<'_>) -> bool,
) -> bool {
    let mut imposed = case.acts.iter().filter(|act| act.is_certain && act.to < moment && imposes(act));
    imposed.any(|act| !case.may(act.from, moment, |later| !std::ptr::eq(later, act) && lifts(later)))
}

fn is_with_human(case: &Case<'_>, output: &Output, moment: Moment) -> bool {
    let usual = case.story.policy.takeover_ttl_ms;
    let until = |act: &Act<'_>| match act.input {
        Input::Takeover(takeover) => act.received_at + takeover.takeover_ttl_ms.unwrap_or(usual),
        Input::Send(send) if send.speaker == Speaker::Operator && act.status == Some(Status::Accepted) => {
            act.received_at + usual
        }
        _ => Timestamp(0),
    };
    let ends = |act: &Act<'_>| matches!(act.input, Input::Release | Input::Reset | Input::Forget);
    let may_shorten =
        |act: &Act<'_>| matches!(act.input, Input::Takeover(takeover) if takeover.takeover_ttl_ms.is_some());
    let mut handoffs = case.decisions.iter().filter(|known| known.moment < moment && !case.has_alias);
    stands(case, moment, |act| output.at < until(act), |act| ends(act) || may_shorten(act))
        || handoffs.any(|known| {
            matches!(&known.output.body, Body::Handoff(handoff) if output.at < handoff.paused_until)
                && !case.may(known.moment, moment, |act| ends(act) || act.may_take_over())
        })
}

fn opts_out(act: &Act<'_>) -> bool {
    match act.input {
        Input::Message(message) => message.text == "STOP",
        Input::Signal(Signal::Carry(Carry { deed: Deed::Report { outcome, .. }, .. })) => {
            matches!(outcome, Outcome::Refused { opt_out: Some(_), .. })
        }
        input => *input == Input::OptOut,
    }
}

fn opts_in(act: &Act<'_>) -> bool {
    matches!(act.input, Input::Message(message) if message.text == "START") || *act.input == Input::OptIn
}

/// Whether it may bar something from being said.
pub fn bars(act: &Act<'_>) -> bool {
    opts_out(act) || *act.input == Input::Block
}
