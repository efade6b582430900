//! The history, against what the person wrote and the provider took.

use lull_core::{Cause, HistoryLine, Input, Role, Status};

use super::truth::{confirmation, was_said};
use super::turns::words_at;
use super::{Act, Case, Verdict, ensure};
use crate::log::Moment;
use crate::story::SAID;

pub fn it_is_what_was_said(case: &Case<'_>) -> Verdict {
    let Some((read, lines)) = &case.log.history else { return Ok(()) };
    let said = || {
        lines.iter().filter_map(|line| if let HistoryLine::Message(said) = line { Some(said) } else { None })
    };
    let is_forgotten = |since: Moment| {
        case.acts
            .iter()
            .any(|act| *act.input == Input::Forget && act.is_certain && act.from > since && act.to < *read)
    };
    let was_blocked = case.ever(|act| *act.input == Input::Block);
    for line in said() {
        // Words that staff typed have no key, so a takeover that is sent again says them again.
        let may_repeat = !line.text.starts_with(SAID) || line.text.contains("staff");
        ensure(
            may_repeat || said().filter(|other| other.text == line.text).count() == 1,
            "history has a line twice",
        )?;
        if line.role != Role::Person {
            ensure(was_said(case, &line.text, *read), "history has words that were never said")?;
            continue;
        }
        let written =
            case.messages().find(|(_, message)| Some(&message.message_id) == line.message_id.as_ref());
        let (act, message) = written.ok_or("history has words that were never said")?;
        let last = case
            .messages()
            .filter(|(_, other)| other.message_id == message.message_id)
            .map(|(act, _)| act.to)
            .max();
        ensure(!is_forgotten(last.unwrap_or(act.to)), "history outlived a forget")?;
        let is_latest = words_at(case, &message.message_id, *read) == Some(&line.text);
        ensure(is_latest || case.has_alias || was_blocked, "history missed an edit or a delete")?;
    }
    let is_kept =
        |act: &Act<'_>| act.is_certain && act.status.is_some_and(|status| status != Status::Duplicate);
    for (act, message) in case.messages().filter(|(act, _)| is_kept(act) && act.to < *read && !was_blocked) {
        let is_there = said().any(|line| line.message_id.as_ref() == Some(&message.message_id));
        let may_be_gone = case.may_be_deleted(&message.message_id) || case.may_be_erased(act.from, *read);
        ensure(is_there || may_be_gone, "history lacks what the person wrote")?;
    }
    for (_, part) in case
        .sends()
        .filter(|(send, part)| part.cause != Cause::Fallback && !case.may_be_erased(send.moment, *read))
    {
        if confirmation(case, &part.text).is_some_and(|report| report.to < *read) {
            ensure(said().any(|line| line.text == part.text), "history lacks what the person was sent")?;
        }
    }
    Ok(())
}
