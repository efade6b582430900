//! A fault that passes within `reply.patienceMs` causes no failure.

use lull_core::host::{News, Signal};
use lull_core::{Body, FailureReason, Input, Millis, OutputKind, Status, Timestamp};

use super::control::bars;
use super::{Act, Case, Verdict, ensure};
use crate::log::{Decision, Moment};

pub fn each_has_a_cause(case: &Case<'_>) -> Verdict {
    for (failure, details) in case.failures() {
        let subject = details.event_id.as_ref().and_then(|id| case.log.decision(id));
        match details.reason {
            FailureReason::AgentTimeout => {
                let has_cause = subject.is_some_and(|offer| may_give_up_on_agent(case, offer, failure));
                ensure(has_cause, "lull gave up on the agent too soon")
            }
            FailureReason::DeliveryFailed => {
                let bounce = |act: &Act<'_>| {
                    matches!(act.input, Input::Signal(Signal::News(News::Status { error: Some(_), .. })))
                };
                let has_cause = match subject {
                    _ if details.error.contains("opted out") => case.may(Moment::FIRST, failure.moment, bars),
                    Some(send) => may_give_up_on_part(case, send, failure),
                    None => case.may(Moment::FIRST, failure.moment, bounce),
                };
                ensure(has_cause, "lull gave up on a part too soon")
            }
            FailureReason::TurnLimit => {
                let answered =
                    case.turns().filter(|(known, _)| case.may_be_answered(&known.output.id)).count();
                let limit = case.least(|policy| policy.replies().max_turns_per_minute);
                ensure(answered >= limit as usize, "a person was taken for a bot")
            }
            FailureReason::HandoffUnanswered => {
                let asked = case.decisions.iter().any(|known| {
                    matches!(&known.output.body, Body::Handoff(handoff) if handoff.paused_until <= failure.output.at)
                });
                ensure(asked, "a handoff was given up on too soon")
            }
            _ => Err("a failure has no cause"),
        }?;
    }
    Ok(())
}

/// A slow or stalled process may date an output before the timer that led to it.
fn latest(case: &Case<'_>, known: &Decision) -> Timestamp {
    known.output.at.max(known.moment.at + case.story.weather.skew)
}

/// Whether faults went on for all of lull's patience, counted from that first try.
fn outlasts_patience(case: &Case<'_>, first: &Decision, failure: &Decision) -> bool {
    // The last try may begin a pause after the last fault.
    let (patience, pause) = (case.least(|policy| policy.replies().patience_ms), Millis::seconds(30));
    latest(case, failure) >= first.output.at + patience
        && failure.excused_until + pause + case.story.grace() >= first.moment.at + patience
}

fn may_give_up_on_agent<'a>(case: &Case<'a>, last: &'a Decision, failure: &Decision) -> bool {
    let timeout = case.least(|policy| policy.replies().timeout_ms);
    let offers: Vec<_> = case.offers(last).collect();
    let ends = [failure].into_iter().chain(offers.iter().copied()).map(|known| latest(case, known));
    let waits = ends.zip(&offers).map(|(end, offer)| (end - offer.output.at).0 / timeout.0);
    let is_turn = last.output.body.kind() == OutputKind::Turn;
    // A nudge or an expire comes again under its own id, so its offers cannot be told apart.
    let timeouts: u64 = waits.map(|timeouts| if is_turn { timeouts.min(1) } else { timeouts }).sum();
    let attempts = case.least(|policy| policy.replies().max_attempts.unwrap_or(u32::MAX));
    let commits = |act: &Act<'_>| {
        matches!(act.input, Input::Commit(commit) if commit.event_id == last.output.id)
            && act.status != Some(Status::Stale)
    };
    let is_optional = !is_turn
        && case.ever(|act| matches!(act.input, Input::Fail(fail) if fail.event_id == last.output.id));
    case.most(|policy| policy.reply.is_none())
        || case.ever(commits)
        || timeouts >= 3
        || (attempts < u32::MAX && (!is_turn || offers.len() >= attempts as usize))
        || offers.last().is_some_and(|first| outlasts_patience(case, first, failure))
        // What has been overtaken since is not offered again, and its agent's failure is reported.
        || (is_optional && last.output.body.kind() == OutputKind::Expire)
}

fn may_give_up_on_part(case: &Case<'_>, send: &Decision, failure: &Decision) -> bool {
    let Body::Send(part) = &send.output.body else { return false };
    let first = case.sends().find(|(_, other)| other.text == part.text).map_or(send, |(first, _)| first);
    let calls = || case.calls.iter().filter(|call| call.send.id == send.output.id);
    let complains = |act: &Act<'_>| matches!(act.input, Input::Delivered(report) if report.event_id == send.output.id && report.error.is_some());
    // The relay may have been cut off between its leave and its report.
    let is_unknown = matches!(&failure.output.body, Body::Failure(details) if details.error.contains("before it knew"))
        && case
            .log
            .mishaps
            .iter()
            .any(|(from, until)| *from <= failure.moment.at && *until >= send.moment.at);
    let is_passed_over = case.is_with_subscriber(&part.text) && calls().next().is_none();
    let is_cut_by_joining = case.has_alias && send.output.conversation_id != failure.output.conversation_id;
    calls().any(|call| call.went_wrong)
        || case.ever(complains)
        || is_unknown
        || is_passed_over
        || is_cut_by_joining
        || outlasts_patience(case, first, failure)
}
