//! The machines of one conversation, and what each input means to which of them.
//!
//! Each machine keeps its own state and rules. Here an input is handed to those that it concerns, and
//! then the conversation settles: notices are passed on, and timers fire, until nothing more is due.

mod bot;
mod merge;
mod operator;
mod person;
mod settle;
mod view;

use minicbor::{Decode, Encode};

use crate::agent::Draft;
use crate::alias::{Link, Linking, Move};
use crate::control::{Bot, Consent, Floor, Tempo, Wish};
use crate::history::History;
use crate::host::{Carry, Deed, News, OptOut, Signal};
use crate::inbox::{Context, Pace, Received, Seen};
use crate::journal::Step;
use crate::outbound::Outbound;
use crate::session::{Sessions, Work};
use crate::stored::is_default;
use crate::{Answer, EventId, Input, Millis, Need, Overrides, Policy, Refusal, Status, Timestamp};

/// The commonest fields come first, since what is empty at the end is not stored.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub(crate) struct Conversation {
    /// Retention runs from here. Without it, lull holds nothing of the conversation but consent.
    #[n(0)]
    last_input_at: Option<Timestamp>,
    #[n(1)]
    seen: Seen,
    #[n(2)]
    sessions: Sessions,
    #[cbor(n(3), skip_if = "is_default")]
    floor: Floor,
    #[n(4)]
    pace: Option<Pace>,
    #[cbor(n(5), skip_if = "is_default")]
    tempo: Tempo,
    #[cbor(n(6), skip_if = "is_default")]
    outbound: Outbound,
    #[n(7)]
    link: Option<Link>,
    #[cbor(n(8), skip_if = "is_default")]
    history: History,
    #[cbor(n(9), skip_if = "is_default")]
    context: Context,
    #[n(10)]
    overrides: Option<Box<Overrides>>,
    #[cbor(n(11), skip_if = "is_default")]
    work: Work,
    #[cbor(n(12), skip_if = "is_default")]
    consent: Consent,
    /// Why the person waits for a human, and since when.
    #[n(13)]
    unattended: Option<(Need, Timestamp)>,
    #[n(14)]
    forgotten_at: Option<Timestamp>,
}

impl Conversation {
    /// The service's policy under this conversation's overrides.
    pub fn policy(&self, base: &Policy) -> Policy {
        self.overrides.as_ref().map_or_else(|| base.clone(), |overrides| base.overlay(overrides))
    }

    pub fn drop_history(&mut self) {
        self.history = History::default();
    }

    /// Every refusal that depends on the state comes here, before anything has changed.
    pub fn admit(&self, input: &Input, now: Timestamp, base: &Policy) -> Result<(), Refusal> {
        let live = self.bot().and_then(|bot| bot.exchange.live_turn()).map_or(&[][..], |turn| &turn.messages);
        match (input, self.bot()) {
            (Input::Message(message), Some(bot))
                if bot.is_busy() && !self.seen.contains(&message.message_id) =>
            {
                let session = self.sessions.live(true, now, base);
                bot.buffer.admit(&Received::new(message.clone(), now), session, live)
            }
            (Input::Edit(edit), Some(bot)) => bot.buffer.admit_edit(edit, live),
            (Input::Send(send), _) if !self.outbound.has_key(send.idempotency_key.as_deref()) => {
                self.outbound.admit(&send.messages)
            }
            (Input::Say(say), _) => self.outbound.admit(&say.messages),
            (Input::WorkStarted(started), _) => self.work.admit(started, now),
            (Input::Policy(set), _) => base.with(&set.policy).map(drop),
            _ => Ok(()),
        }
    }

    pub fn apply(&mut self, input: Input, base: &Policy, step: &mut Step<'_>) -> Answer {
        // Only what has ended goes before the input. An overdue turn or nudge comes after it, since
        // a takeover or a new message may be just the reason not to send it.
        let is_filing = matches!(input, Input::Signal(Signal::Filed(_)));
        if !is_filing {
            self.lapse(base, step);
        }
        let known = tells_if_known(&input).then_some(self.is_known());
        let counts = counts_as_activity(&input);
        let relay = if let Input::Signal(Signal::Carry(carry)) = &input {
            Some((carry.caller, carry.go_on))
        } else {
            None
        };

        let status = self.dispatch(input, base, step);
        let is_recalled = relay.is_some_and(|(caller, _)| self.outbound.renew_leave(caller, step));
        let status = if is_recalled && status == Status::Granted { Status::Stale } else { status };
        let took_effect =
            !matches!(status, Status::Duplicate | Status::Stale | Status::Refused | Status::Ignored);
        if took_effect && counts {
            self.last_input_at = Some(step.now);
            step.journal.set_clock(step.now);
            self.renew_link(step);
        }
        if !is_filing {
            self.settle(base, step);
        }
        if let Some((caller, go_on)) = relay {
            if go_on {
                self.outbound.call_next(caller, step);
                self.react(step);
            }
            self.outbound.give_leave(caller, step);
        }
        Answer { status, reason: self.consent.bar(false).filter(|_| status == Status::Refused), known }
    }

    fn dispatch(&mut self, input: Input, base: &Policy, step: &mut Step<'_>) -> Status {
        match input {
            Input::Message(message) => self.message(message, step),
            Input::Edit(edit) => self.amend(edit.message_id, Some(edit.text), step),
            Input::Delete(delete) => self.amend(delete.message_id, None, step),
            Input::Typing => self.typing(step),
            Input::Takeover(takeover) => self.takeover(takeover, step),
            Input::Release => self.release(),
            Input::Send(outgoing) => self.send(outgoing, step),
            Input::OptOut => self.grant(Wish::Out(OptOut::Unprompted), step),
            Input::OptIn => self.grant(Wish::In, step),
            Input::Block => self.set_blocked(true, step),
            Input::Unblock => self.set_blocked(false, step),
            Input::Policy(set) => self.set_policy(set.policy, base, step),
            Input::WorkStarted(started) => self.work.start(started, step.now),
            Input::WorkFinished(finished) => self.work.finish(&finished.work_id),
            Input::Reset => self.reset(step),
            Input::Forget => self.forget(base, step),
            Input::Claim(claim) => self.claim(&claim, step),
            Input::Commit(commit) => self.commit(&commit.event_id, step),
            Input::Say(say) => self.say(say, step),
            Input::Reply(reply) => self.reply(reply, step),
            Input::Fail(fail) => self.fail(fail, step),
            Input::Delivered(delivered) => self.outbound.delivered(delivered, step),
            Input::Signal(signal) => self.signal(signal, base, step),
            Input::Tick => Status::Ignored,
        }
    }

    fn signal(&mut self, signal: Signal, base: &Policy, step: &mut Step<'_>) -> Status {
        match signal {
            Signal::News(News::Status { message_id, error }) => {
                self.outbound.status(&message_id, error.as_deref(), step)
            }
            Signal::News(News::Echo { message_id, text }) => self.outbound.echo(&message_id, &text, step),
            Signal::News(News::OptedOut(extent)) => self.grant(Wish::Out(extent), step),
            Signal::News(News::OptedIn) => self.grant(Wish::In, step),
            Signal::News(News::Parked) => self.park(step),
            Signal::Carry(Carry { deed, caller, .. }) => match deed {
                Deed::Reply(reply) => self.reply(reply, step),
                Deed::Claim(id) => self.outbound.call(&id, caller, step),
                Deed::Report { event_id, piece, outcome } => {
                    self.outbound.report(&event_id, caller, piece, outcome, step)
                }
                Deed::Decline(id) => self.outbound.decline(&id, step),
            },
            Signal::Watch(id) => self.watch(&id, step),
            Signal::Link(Linking(Move::Absorb { alias, until, parcel })) => {
                self.absorb(alias, until, parcel, base, step)
            }
            Signal::Link(_) => Status::Ignored,
            Signal::Filed(number) => {
                self.history.note_filed(number);
                Status::Accepted
            }
            Signal::Swept => {
                self.history.note_swept();
                Status::Accepted
            }
            Signal::Unpublishable(output, error) => self.set_aside(*output, &error, step),
        }
    }

    fn bot(&self) -> Option<&Bot> {
        self.floor.bot()
    }

    pub fn is_known(&self) -> bool {
        self.last_input_at.is_some() || self.consent.is_withheld()
    }

    pub fn agent_time(&self) -> Option<Millis> {
        self.pace.as_ref()?.timed()
    }

    /// Whether a turn waits or is live.
    pub fn owes_answer(&self) -> bool {
        self.bot().is_some_and(Bot::is_busy)
    }

    /// Whether the person is in the middle of an exchange, which keeps their session alive.
    fn is_engaged(&self) -> bool {
        self.owes_answer() || self.outbound.is_answering()
    }

    pub fn is_at_rest(&self) -> bool {
        !self.owes_answer() && !self.outbound.is_busy()
    }

    pub fn live_turn(&self, id: &EventId) -> Option<&Draft> {
        self.bot()?.exchange.awaited().filter(|(awaited, _)| *awaited == id)?.1.turn()
    }

    pub fn is_with_relay(&self, id: &EventId, policy: &Policy) -> bool {
        self.bot().is_some_and(|bot| bot.exchange.awaits_relay(id, policy))
            || self.outbound.is_with_relay(id, policy)
    }
}

/// Whether the input is one that an operator might aim at a wrong id.
fn tells_if_known(input: &Input) -> bool {
    use Input::{Block, Forget, OptIn, OptOut, Policy, Release, Reset, Takeover, Unblock};
    matches!(input, Takeover(_) | Release | Policy(_) | Reset | Forget | OptOut | OptIn | Block | Unblock)
}

/// Whether the input restarts retention, if it has an effect. lull's own housekeeping does not.
fn counts_as_activity(input: &Input) -> bool {
    use Signal::{Filed, Swept, Watch};
    !matches!(input, Input::Forget | Input::Signal(Watch(_) | Filed(_) | Swept))
}
