//! What the agent is told, against what the provider took.

use lull_core::host::{Carry, Deed, News, Outcome, Signal};
use lull_core::{Cause, ContextLine, FailureReason, Input, Role, Status, Turn};

use super::parts::is_accepted;
use super::{Act, Case, Verdict, ensure};
use crate::log::{Decision, Moment};

pub fn interrupted_is_true(case: &Case<'_>) -> Verdict {
    for (known, turn) in case.turns() {
        let Some(interrupted) = &turn.interrupted else { continue };
        for text in &interrupted.sent {
            let is_out =
                case.taken(text).is_some_and(|taken| taken < known.moment) || case.is_with_subscriber(text);
            ensure(is_out, "the agent was told that a part was sent, and it was not")?;
        }
        for text in &interrupted.cancelled {
            let arrived = case.calls_for(text).any(|call| call.taken.is_some() && !call.bounced);
            let bounced = case.calls_for(text).any(|call| call.bounced);
            ensure(!arrived || bounced, "the agent was told that a part was not sent, and it was")?;
        }
    }
    for act in case.acts.iter().filter(|act| act.input.reply().is_some() && is_accepted(case, act)) {
        let texts = act.parts().iter().map(|part| &part.text);
        for text in texts.filter(|text| case.taken(text).is_none() && !case.is_with_subscriber(text)) {
            let is_told = |turn: &Turn| {
                turn.interrupted
                    .iter()
                    .any(|told| told.cancelled.contains(text) || told.unsure.contains(text))
            };
            ensure(
                next_turns(case, act.from, act.to).all(is_told),
                "the agent was not told that its reply was cut short",
            )?;
        }
    }
    Ok(())
}

pub fn context_is_true(case: &Case<'_>) -> Verdict {
    for (known, turn) in case.turns() {
        let is_true =
            |line: &ContextLine| line.role == Role::Person || was_said(case, &line.text, known.moment);
        ensure(turn.context.iter().all(is_true), "context has words that were never said")?;
    }
    let has = |turn: &Turn, text: &str, role, unanswered| {
        turn.context
            .iter()
            .any(|line| line.text == text && line.role == role && line.unanswered == unanswered)
    };
    for (send, part) in case.sends() {
        let role = match part.cause {
            Cause::Business => Role::Business,
            Cause::Operator => Role::Operator,
            _ => continue,
        };
        if let Some(report) = confirmation(case, &part.text) {
            let is_told =
                next_turns(case, send.moment, report.to).all(|turn| has(turn, &part.text, role, false));
            ensure(is_told, "the agent was not told what the business or its staff said")?;
        }
    }
    let gave_up = case.failures().filter(|(_, failure)| {
        matches!(failure.reason, FailureReason::AgentTimeout | FailureReason::TurnLimit)
    });
    for (known, failure) in gave_up.filter(|_| !case.has_alias) {
        let is_amended = |id| {
            case.may_be_deleted(id)
                || case.ever(|act| matches!(act.input, Input::Edit(edit) if edit.message_id == *id))
        };
        for message in failure.messages.iter().filter(|message| !is_amended(&message.id)) {
            let is_told = next_turns(case, known.moment, known.moment)
                .all(|turn| has(turn, &message.text, Role::Person, true));
            ensure(is_told, "the agent was not told what had gone unanswered")?;
        }
    }
    Ok(())
}

/// The turns that must tell of what happened between two moments: the next, and each that takes its place.
fn next_turns<'a>(case: &Case<'a>, from: Moment, to: Moment) -> impl Iterator<Item = &'a Turn> {
    let mut is_over = false;
    let mut is_owed = move |known: &Decision| {
        let is_wiped = case.may_be_erased(from, known.moment)
            || case.may(Moment::FIRST, known.moment, |act| *act.input == Input::Reset);
        let is_owed = !is_over && !is_wiped;
        is_over |= case.may_be_answered(&known.output.id) || case.most(|policy| policy.reply.is_none());
        is_owed && known.moment >= to
    };
    case.turns().filter(move |(known, _)| known.moment >= from && is_owed(known)).map(|(_, turn)| turn)
}

/// Whether the business's side had said this by then, as far as lull need know.
pub fn was_said(case: &Case<'_>, text: &str, by: Moment) -> bool {
    let by_staff = |act: &Act<'_>| match act.input {
        Input::Takeover(takeover) => takeover.text.as_deref() == Some(text),
        Input::Signal(Signal::News(News::Echo { text: echoed, .. })) => {
            echoed == text && act.is_by_staff_in_their_own_app()
        }
        _ => false,
    };
    case.taken(text).is_some_and(|taken| taken < by)
        || case.is_with_subscriber(text)
        || case.may(Moment::FIRST, by, by_staff)
}

/// The report by which lull learnt that the provider had all of a part, unless anything went wrong with it.
pub fn confirmation<'a, 'b>(case: &'b Case<'a>, text: &str) -> Option<&'b Act<'a>> {
    let call = case.calls_for(text).last().filter(|_| case.calls_for(text).all(|call| !call.went_wrong))?;
    let confirms = |act: &&Act<'_>| match act.input {
        Input::Signal(Signal::Carry(Carry {
            deed: Deed::Report { event_id, outcome: Outcome::Taken(taken), .. },
            ..
        })) => *event_id == call.send.id && taken.next.is_none(),
        Input::Delivered(report) => report.event_id == call.send.id && report.error.is_none(),
        _ => false,
    };
    case.acts.iter().filter(confirms).find(|act| act.status == Some(Status::Accepted))
}
