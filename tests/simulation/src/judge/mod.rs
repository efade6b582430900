//! Holds what one person went through against the promises, once the run is over.
//!
//! It keeps no state of a conversation and sets no timer. Each rule is a question put to the log, and
//! gives lull the benefit of the doubt where the order of two things cannot be known from outside.

mod control;
mod failures;
mod history;
mod parts;
mod truth;
mod turns;

use std::collections::BTreeSet;

use lull_core::host::{News, Signal};
use lull_core::{
    Body, Content, EventId, Failure, FailureReason, Incoming, Input, Millis, Part, Policy, Reply, Speaker,
    Status, Timestamp, Turn,
};

use crate::Story;
use crate::log::{Call, Decision, Log, Moment, Try};
use crate::story::{ALIAS, person};

/// The promise that was broken, if any.
pub type Verdict = Result<(), &'static str>;

pub fn ensure(holds: bool, otherwise: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise) }
}

const RULES: [fn(&Case<'_>) -> Verdict; 15] = [
    turns::every_message_ends,
    turns::every_output_is_published,
    turns::no_message_is_answered_twice,
    turns::a_turn_has_the_latest_words,
    turns::nothing_is_early,
    turns::no_turn_is_late,
    parts::none_goes_out_twice,
    control::nobody_speaks_out_of_turn,
    control::only_a_human_silences_the_bot,
    parts::they_go_out_in_order,
    parts::each_goes_out_or_is_accounted_for,
    failures::each_has_a_cause,
    truth::interrupted_is_true,
    truth::context_is_true,
    history::it_is_what_was_said,
];

pub fn judge(story: &Story, log: &Log) -> Verdict {
    let people: BTreeSet<_> = story.inputs.iter().map(|(_, request)| person(&request.conversation)).collect();
    people.into_iter().try_for_each(|name| {
        let case = Case::of(name, story, log);
        RULES.iter().try_for_each(|rule| rule(&case))
    })
}

/// All that concerns one person, under either id.
struct Case<'a> {
    story: &'a Story,
    log: &'a Log,
    acts: Vec<Act<'a>>,
    decisions: Vec<&'a Decision>,
    calls: Vec<&'a Call>,
    /// Every policy that may have been in force. A rule goes by the most lenient.
    policies: Vec<Policy>,
    /// Until the two ids are joined they are two conversations, with no order between them.
    has_alias: bool,
}

/// A try that wrote something, and so may have had an effect.
struct Act<'a> {
    input: &'a Input,
    status: Option<Status>,
    received_at: Timestamp,
    /// It took effect between these, if at all.
    from: Moment,
    to: Moment,
    is_certain: bool,
}

impl<'a> Case<'a> {
    fn of(name: &str, story: &'a Story, log: &'a Log) -> Self {
        let tries = || log.tries.iter().filter(|this| person(&this.request.conversation) == name);
        let has_alias = tries().any(|this| this.request.conversation.as_str() == ALIAS);
        let joined = has_alias
            .then(|| tries().filter_map(|this| joins(this, story, log)).min().unwrap_or(Moment::LAST));
        let acts: Vec<_> = tries().filter_map(|this| Act::of(this, joined)).collect();
        let overlay = |act: &Act<'_>| {
            if let Input::Policy(set) = act.input { story.policy.with(&set.policy).ok() } else { None }
        };
        Self {
            story,
            log,
            policies: acts.iter().filter_map(overlay).chain([story.policy.clone()]).collect(),
            acts,
            decisions: log
                .decisions
                .iter()
                .filter(|known| person(&known.output.conversation_id) == name)
                .collect(),
            calls: log.calls.iter().filter(|call| person(&call.send.conversation_id) == name).collect(),
            has_alias,
        }
    }

    /// Whether such an act may have taken effect between two moments.
    fn may(&self, after: Moment, before: Moment, is_such: impl Fn(&Act<'a>) -> bool) -> bool {
        self.acts.iter().any(|act| act.to > after && act.from < before && is_such(act))
    }

    fn ever(&self, is_such: impl Fn(&Act<'a>) -> bool) -> bool {
        self.may(Moment::FIRST, Moment::LAST, is_such)
    }

    fn may_be_forgotten(&self, after: Moment, before: Moment) -> bool {
        self.may(after, before, |act| *act.input == Input::Forget)
    }

    /// The same, or retention may have ended.
    fn may_be_erased(&self, after: Moment, before: Moment) -> bool {
        self.may_be_forgotten(after, before)
            || before.at + Millis::hours(3) > after.at + self.story.policy.retention_ms
    }

    /// Whether the bot may have lost the floor between two moments.
    fn may_be_paused(&self, after: Moment, before: Moment) -> bool {
        let pauses = |known: &&Decision| match &known.output.body {
            Body::Failure(failure) => failure.reason == FailureReason::TurnLimit,
            body => matches!(body, Body::Handoff(_)),
        };
        let in_time = |known: &&Decision| (known.moment >= after || self.has_alias) && known.moment <= before;
        self.may(after, before, Act::may_take_over)
            || self.decisions.iter().copied().filter(in_time).any(|known| pauses(&known))
    }

    fn may_be_answered(&self, id: &EventId) -> bool {
        self.ever(|act| act.reply_to(id).is_some() && matches!(act.status, None | Some(Status::Accepted)))
    }

    fn may_be_deleted(&self, id: &str) -> bool {
        self.ever(|act| matches!(act.input, Input::Delete(delete) if delete.message_id == id))
    }

    fn least<T: Ord>(&self, setting: impl Fn(&Policy) -> T) -> T {
        self.policies.iter().map(setting).min().expect("there is the service's policy")
    }

    fn most<T: Ord>(&self, setting: impl Fn(&Policy) -> T) -> T {
        self.policies.iter().map(setting).max().expect("there is the service's policy")
    }

    fn messages(&self) -> impl Iterator<Item = (&Act<'a>, &'a Incoming)> {
        self.acts.iter().filter_map(|act| {
            if let Input::Message(message) = act.input { Some((act, message)) } else { None }
        })
    }

    fn turns(&self) -> impl DoubleEndedIterator<Item = (&'a Decision, &'a Turn)> {
        self.decisions.iter().filter_map(|known| {
            if let Body::Turn(turn) = &known.output.body { Some((*known, turn)) } else { None }
        })
    }

    fn sends(&self) -> impl Iterator<Item = (&'a Decision, &'a Part)> {
        self.decisions.iter().filter_map(|known| {
            if let Body::Send(part) = &known.output.body { Some((*known, part)) } else { None }
        })
    }

    fn failures(&self) -> impl Iterator<Item = (&'a Decision, &'a Failure)> {
        self.decisions.iter().filter_map(|known| {
            if let Body::Failure(failure) = &known.output.body { Some((*known, failure)) } else { None }
        })
    }

    /// An offer, and then each that it replaces.
    fn offers(&self, last: &'a Decision) -> impl Iterator<Item = &'a Decision> {
        std::iter::successors(Some(last), |offer| match &offer.output.body {
            Body::Turn(turn) => self.log.decision(turn.supersedes.as_ref()?),
            _ => None,
        })
    }

    fn calls_for(&self, text: &str) -> impl Iterator<Item = &'a Call> {
        self.calls.iter().copied().filter(move |call| call.part().text == text)
    }

    /// When the provider had all of a part.
    fn taken(&self, text: &str) -> Option<Moment> {
        let is_last =
            |call: &&Call| call.piece > 0 || !call.by_relay || !crate::cast::provider::is_long(text);
        self.calls_for(text).filter(is_last).find_map(|call| call.taken)
    }

    /// Whether a part was announced for a subscriber, who need not say what became of it.
    fn is_with_subscriber(&self, text: &str) -> bool {
        self.sends().any(|(known, part)| {
            part.text == text && !(self.story.duties.providers && known.output.route.is_some())
        })
    }

    /// The first failure that names a part, by its text or by its `send`.
    fn failure_of(&self, text: &str) -> Option<&'a Decision> {
        let is_its =
            |id: &EventId| self.sends().any(|(known, part)| known.output.id == *id && part.text == text);
        let names = |failure: &Failure| {
            failure.parts.iter().any(|part| part == text) || failure.event_id.as_ref().is_some_and(is_its)
        };
        self.failures().find(|(_, failure)| names(failure)).map(|(known, _)| known)
    }
}

/// When a message that names the alias was answered, if nothing can have kept it from joining the two.
fn joins(this: &Try, story: &Story, log: &Log) -> Option<Moment> {
    let (Input::Message(Incoming { alias: Some(_), .. }), Some((_, answered))) =
        (&this.request.input, this.answer)
    else {
        return None;
    };
    // A later one finds the link asked for, and leaves the rest to a timer.
    let is_first = |other: &Try| {
        !matches!(other.request.input, Input::Message(Incoming { alias: Some(_), .. }))
            || std::ptr::eq(other, this)
            || other.began > answered
    };
    let began = this.began.at;
    // A write that keeps losing to others is given up after this long.
    let is_fair = answered.at - began < Millis::seconds(8)
        && log.mishaps.iter().all(|(from, until)| *until < began || *from > answered.at)
        && story.weather.outages.iter().all(|outage| !outage.overlaps(began, answered.at));
    let settled =
        log.tries.iter().find(|later| later.began.at > log.allowance(answered.at) + Millis::hours(3));
    if is_fair && log.tries.iter().all(is_first) { Some(answered) } else { settled.map(|later| later.began) }
}

impl<'a> Act<'a> {
    fn of(this: &'a Try, joined: Option<Moment>) -> Option<Self> {
        let ((from, last), input) = (this.writes?, &this.request.input);
        let status = this.answer.map(|(status, _)| status);
        let exact = Self { input, status, received_at: this.received_at, from, to: from, is_certain: true };
        Some(match joined {
            // It is held back while a call is open, in case it is that call's.
            _ if exact.is_by_staff_in_their_own_app() => {
                Self { to: Moment::LAST, is_certain: false, ..exact }
            }
            Some(joined) => Self { to: last.max(joined), is_certain: status.is_some(), ..exact },
            None => exact,
        })
    }

    fn is_by_staff_in_their_own_app(&self) -> bool {
        matches!(self.input, Input::Signal(Signal::News(News::Echo { message_id, .. })) if message_id.starts_with('h'))
    }

    fn may_take_over(&self) -> bool {
        match self.input {
            Input::Send(send) => send.speaker == Speaker::Operator,
            input => matches!(input, Input::Takeover(_)) || self.is_by_staff_in_their_own_app(),
        }
    }

    fn reply_to(&self, id: &EventId) -> Option<&'a Reply> {
        self.input.reply().filter(|reply| reply.event_id == *id)
    }

    /// The parts that it asks lull to send.
    fn parts(&self) -> &'a [Content] {
        match self.input {
            Input::Send(send) => &send.messages,
            Input::Say(say) => &say.messages,
            input => input.reply().map_or(&[], |reply| &reply.messages),
        }
    }
}
