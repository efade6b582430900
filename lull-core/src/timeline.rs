//! The reducer on a virtual clock.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use crate::host::{Signal, Stored, UsualAgentTime, decide};
use crate::{
    Claim, Commit, ConversationId, Delivered, EventId, Fail, Input, Millis, Output, OutputKind, Policy,
    Refusal, Reply, Request, Said, Say, State, Status, Timestamp,
};

/// Stands for the latest output that an input could answer.
pub(crate) const LATEST: &str = "latest";

/// Plays inputs through any number of conversations, firing their timers in between.
///
/// ```
/// use lull_core::{Incoming, Policy, Request, Timeline, Timestamp};
///
/// let mut times = Vec::new();
/// let mut timeline = Timeline::new(Policy::default(), |output| times.push(output.at));
/// let request = Request { conversation: "c".parse()?, input: Incoming::new("m1", "hi").into() };
/// timeline.play(request, Timestamp(0))?;
/// timeline.finish();
/// assert_eq!(times, [Timestamp(5_000)]);
/// # Ok::<(), lull_core::Refusal>(())
/// ```
pub struct Timeline<F> {
    policy: Policy,
    agent_time: Option<Millis>,
    usual: UsualAgentTime,
    on_output: F,
    index: HashMap<ConversationId, usize>,
    tracks: Vec<Track>,
    agenda: BinaryHeap<Reverse<Appointment>>,
    booked: u64,
}

struct Track {
    state: State,
    due: Option<Timestamp>,
    /// The sequence number of the latest output of each kind.
    latest: [u64; OutputKind::ALL.len()],
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Appointment {
    at: Timestamp,
    order: u64,
    track: usize,
    /// The turn that the stand-in agent answers; without one, a tick.
    turn: Option<EventId>,
}

impl<F: FnMut(Output)> Timeline<F> {
    /// A timeline on which nothing has happened. It hands each output to `on_output`.
    pub fn new(policy: Policy, on_output: F) -> Self {
        let (usual, index, tracks, agenda) = Default::default();
        Self { policy, agent_time: None, usual, on_output, index, tracks, agenda, booked: 0 }
    }

    /// Turns replies on, and answers each turn after this long with one part that is delivered at once.
    #[must_use]
    pub fn with_agent(self, agent_time: Millis) -> Self {
        Self { policy: self.policy.with_replies(), agent_time: Some(agent_time), ..self }
    }

    /// Starts from where a service would be that has already timed this agent.
    #[must_use]
    pub fn warmed_up(self) -> Self {
        Self { usual: UsualAgentTime(self.agent_time), ..self }
    }

    /// Fires what is due by `at`, then applies the request. Call it in order of arrival.
    pub fn play(&mut self, request: Request, at: Timestamp) -> Result<Status, Refusal> {
        self.advance(at);
        let Request { conversation, mut input } = request;
        let track = *self.index.entry(conversation).or_insert_with_key(|id| {
            self.tracks.push(Track { state: State::new(id.clone()), due: None, latest: Default::default() });
            self.tracks.len() - 1
        });
        self.tracks[track].fill_in_latest(&mut input);
        self.apply(track, input, at)
    }

    /// Runs on until no timer is left.
    pub fn finish(mut self) {
        self.advance(Timestamp(u64::MAX));
    }

    /// The earliest time at which [`advance`](Self::advance) may have something to do.
    pub fn next_due(&self) -> Option<Timestamp> {
        self.agenda.peek().map(|Reverse(next)| next.at)
    }

    /// The policy of a conversation, overrides included.
    pub fn policy(&self, conversation: &ConversationId) -> Policy {
        self.state(conversation).map_or_else(|| self.policy.clone(), |state| state.policy(&self.policy))
    }

    /// The `history` that an agent gets with a new output, if the policy has one. Its quotes get their texts.
    pub fn brief(&self, output: &mut Output) -> Option<Vec<Said>> {
        let state = self.state(&output.conversation_id)?;
        let max_lines = state.policy(&self.policy).history?.max_lines;
        Some(state.transcript(output.at, &self.policy).brief(output, max_lines as usize))
    }

    fn state(&self, conversation: &ConversationId) -> Option<&State> {
        Some(&self.tracks[*self.index.get(conversation)?].state)
    }

    /// Fires what is due by then.
    pub fn advance(&mut self, to: Timestamp) {
        while self.agenda.peek().is_some_and(|Reverse(next)| next.at <= to)
            && let Some(Reverse(Appointment { at, track, turn, .. })) = self.agenda.pop()
        {
            let input = match turn {
                Some(event_id) => Input::Reply(Reply::new(event_id, ["(reply)"])),
                None if self.tracks[track].due == Some(at) => Input::Tick,
                None => continue,
            };
            self.apply_own(track, input, at);
        }
    }

    fn apply(&mut self, track: usize, mut input: Input, at: Timestamp) -> Result<Status, Refusal> {
        let state = &mut self.tracks[track].state;
        self.usual.tell(&mut input);
        let decision = decide(state, input, at, &self.policy)?;
        self.usual.learn(&decision);
        let is_swept = decision.chores.erase.as_ref().is_some_and(|erasure| erasure.is_final);
        let effects = decision.into_effects(state, &self.policy);
        if self.tracks[track].due != effects.schedule {
            self.tracks[track].due = effects.schedule;
            effects.schedule.into_iter().for_each(|due| self.book(due, track, None));
        }
        let mut sent = None;
        for output in effects.outputs {
            let kind = output.body.kind();
            if !output.is_duplicate_drop() {
                self.tracks[track].latest[kind as usize] = output.sequence;
            }
            match (kind, self.agent_time) {
                (OutputKind::Turn, Some(thinking)) => {
                    self.book(at + thinking, track, Some(output.id.clone()))
                }
                (OutputKind::Send, Some(_)) => sent = Some(output.id.clone()),
                _ => {}
            }
            (self.on_output)(output);
        }
        if let Some(event_id) = sent {
            self.apply_own(track, Input::Delivered(Delivered { event_id, error: None }), at);
        }
        // No history is filed here, so there is none to erase. The timer would ask again for ever.
        if is_swept {
            self.apply_own(track, Signal::Swept.into(), at);
        }
        Ok(effects.status)
    }

    fn apply_own(&mut self, track: usize, input: Input, at: Timestamp) {
        let applied = self.apply(track, input, at);
        debug_assert!(applied.is_ok(), "the timeline's own inputs are never refused");
    }

    fn book(&mut self, at: Timestamp, track: usize, turn: Option<EventId>) {
        self.booked += 1;
        self.agenda.push(Reverse(Appointment { at, order: self.booked, track, turn }));
    }
}

impl Track {
    fn fill_in_latest(&self, input: &mut Input) {
        use OutputKind::{Expire, Nudge, Send, Turn};
        let (id, kinds): (_, &[_]) = match input {
            Input::Claim(Claim { event_id, .. }) => (event_id, &OutputKind::ALL),
            Input::Commit(Commit { event_id }) => (event_id, &[Turn]),
            Input::Say(Say { event_id, .. })
            | Input::Reply(Reply { event_id, .. })
            | Input::Fail(Fail { event_id, .. }) => (event_id, &[Turn, Nudge, Expire]),
            Input::Delivered(Delivered { event_id, .. }) => (event_id, &[Send]),
            _ => return,
        };
        let latest = kinds
            .iter()
            .map(|&kind| (kind, self.latest[kind as usize]))
            .max_by_key(|(_, sequence)| *sequence);
        if let (LATEST, Some((kind, sequence))) = (id.as_str(), latest) {
            *id = self.state.journal.id_of(kind, sequence);
        }
    }
}
