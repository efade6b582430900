//! What a person, the business and its staff do, drawn from a seed.

use fastrand::Rng;
use lull_core::host::{Duties, News};
use lull_core::{
    Delete, Edit, Incoming, Input, Json, Millis, Outgoing, Overrides, Policy, Request, SetPolicy, Speaker,
    Takeover, WorkFinished, WorkStarted,
};
use serde_json::json;

use crate::agenda::START;
use crate::cast::provider;
use crate::story::{ALIAS, PERSON, SAID};
use crate::{Mode, Outage, Service, Story, Weather, pick, request};

/// Longer than any timer, and shorter than the longest silence, by so much that no clock can blur it.
const RETENTION: Millis = Millis::days(3);
const DAY: u64 = Millis::days(1).0;

impl Story {
    /// A short story. In a long one, later messages would rescue what an earlier fault had stranded.
    pub fn draw(mode: Mode, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (agent, providers) = pick(
            &mut rng,
            [
                (true, true),
                (true, true),
                (true, true),
                (false, false),
                (false, false),
                (true, false),
                (false, true),
            ],
        );
        let duties = Duties { agent, providers, published: false };
        let joins_at = (rng.u8(..5) == 0).then(|| rng.u32(1..=4));
        let mut author = Author { rng, mode, joins_at, written: 0, recent: Vec::new() };
        let policy = author.policy().with_relay(duties);
        let (mut inputs, mut time) = (Vec::new(), 0);
        for episode in 0..author.rng.u32(1..=2) {
            time += if episode == 0 { 0 } else { author.silence() };
            author.recent.clear();
            for step in 0..author.rng.u32(1..=8) {
                time += author.gap(policy.quiet_ms.0);
                inputs.push((
                    Millis(time),
                    if step == 0 { author.message(time) } else { author.request(time) },
                ));
            }
        }
        let outages =
            (0..pick(&mut author.rng, [0, 0, 0, 1, 1, 2])).map(|_| author.outage(&inputs)).collect();
        let rng = &mut author.rng;
        Self {
            seed: rng.u64(..),
            duties,
            has_webhooks: rng.bool(),
            weather: Weather { outages, ..Weather::draw(rng) },
            tries: pick(rng, [1, 1, 3]),
            calm_after: Millis(time + pick(rng, [1_000, 20_000, 90_000])),
            ..Self::fair(mode, policy, inputs)
        }
    }
}

struct Author {
    rng: Rng,
    mode: Mode,
    /// So many messages come under the alias, before one shows whose it is.
    joins_at: Option<u32>,
    written: u32,
    /// The messages of this episode, which may be delivered again, edited or deleted.
    recent: Vec<(String, Request)>,
}

impl Author {
    /// Two in three keep every default of the wait and of the reply loop.
    fn policy(&mut self) -> Policy {
        // An index is polled, so a day of it would take too long to simulate.
        let (hour, day) = if self.mode == Mode::Queue { (DAY / 24, DAY) } else { (15_000, 30_000) };
        let (mut overrides, rng) = (self.overrides(), &mut self.rng);
        if rng.u8(..3) > 0 {
            let fallback = (rng.u8(..3) == 0).then(|| json!({ "after": "4s", "message": "one moment" }));
            overrides = read(json!({ "reply": (rng.u8(..6) > 0).then(|| json!({ "fallback": fallback })) }));
        }
        let nudge = json!({ "after": pick(rng, [8_000, 20_000, hour / 3, hour]), "max": rng.u32(1..=2) });
        let expire = json!({ "after": pick(rng, [6_000, 25_000, day]) });
        let features = read(json!({
            "nudge": (rng.u8(..4) == 0).then_some(nudge),
            "expire": (rng.u8(..4) == 0).then_some(expire),
            "history": rng.bool().then(|| json!({})),
            "takeoverTtlMs": pick(rng, [2_000, 20_000, hour / 4]),
            "retentionMs": RETENTION.0,
        }));
        Policy::default()
            .with(&overrides)
            .and_then(|policy| policy.with(&features))
            .expect("a drawn policy makes sense")
    }

    fn overrides(&mut self) -> Overrides {
        let rng = &mut self.rng;
        let reply = json!({
            "timeoutMs": pick(rng, [3_000, 12_000]),
            "patienceMs": pick(rng, [20_000, 120_000]),
            "maxAttempts": pick(rng, [None, None, Some(1), Some(3)]),
            "maxReprocessAttempts": rng.u32(0..=2),
            "restart": rng.bool(),
            "deliveryTimeoutMs": pick(rng, [1_500, 8_000]),
            "maxTurnsPerMinute": pick(rng, [1, 30, 30, 30]),
        });
        read(json!({
            "quietMs": pick(rng, [0, 30, 400, 2_000, 5_000, 5_000]),
            "maxWaitMs": pick(rng, [3_000, 15_000]),
            "growthFactor": pick(rng, [1.0, 1.0, 1.0, 1.5]),
            "jitter": pick(rng, [0.0, 0.0, 0.0, 0.25]),
            "adaptive": rng.u8(..8) == 0,
            "reply": (rng.u8(..3) > 0).then_some(reply),
        }))
    }

    /// Races are likeliest when two inputs come together, or one comes just as a timer fires.
    fn gap(&mut self, quiet: u64) -> u64 {
        let near_deadline = (quiet + self.rng.u64(..120)).saturating_sub(40);
        let choices = [
            self.rng.u64(..20),
            self.rng.u64(..1_500),
            near_deadline,
            self.rng.u64(..9_000),
            self.rng.u64(..14_000),
        ];
        pick(&mut self.rng, choices)
    }

    fn silence(&mut self) -> u64 {
        let longest = if self.joins_at.is_some() { DAY } else { 7 * DAY };
        let long = pick(&mut self.rng, [40_000, 40_000, DAY / 24, DAY, longest, longest]);
        if self.mode == Mode::Queue { long - self.rng.u64(..10_000) } else { self.rng.u64(..25_000) }
    }

    /// It begins while something is under way. A few outlast the default patience.
    fn outage(&mut self, inputs: &[(Millis, Request)]) -> Outage {
        let rng = &mut self.rng;
        let from = inputs[rng.usize(..inputs.len())].0.0 + rng.u64(..12_000);
        let longest =
            if self.mode == Mode::Queue { pick(rng, [5, 20, 20, 60, 60, 60, 200, 1_200]) } else { 40 };
        let service = pick(rng, [Service::Agent, Service::Provider, Service::Store, Service::Lull]);
        Outage { service, from: Millis(from), until: Millis(from + rng.u64(1..longest * 1_000)) }
    }

    fn message(&mut self, time: u64) -> Request {
        self.written += 1;
        let id = format!("m{}", self.written);
        let text = match self.rng.u8(..40) {
            0 => "STOP".into(),
            1 => "START".into(),
            _ => format!("{SAID}{id};"),
        };
        let is_dated = text.starts_with(SAID) && self.rng.bool();
        let at = is_dated.then(|| START + Millis(time.saturating_sub(self.rng.u64(..10_000))));
        let by_alias =
            self.joins_at.is_some_and(|joins_at| self.written <= joins_at || self.rng.u8(..5) == 0);
        let alias = ALIAS.parse().ok().filter(|_| self.joins_at.is_some() && !by_alias);
        let message = Incoming { at, alias, route: route(), ..Incoming::new(&id, text) };
        let request = request(if by_alias { ALIAS } else { PERSON }, message);
        self.recent.push((id, request.clone()));
        request
    }

    fn request(&mut self, time: u64) -> Request {
        let (message_id, recent) =
            self.recent[self.rng.usize(self.recent.len().saturating_sub(3)..self.recent.len())].clone();
        let (duration, number) = (Millis(self.rng.u64(1..30_000)), self.rng.u64(..));
        let input = match self.rng.u8(..64) {
            0..4 => return recent,
            4..7 => {
                return Request {
                    input: Input::Edit(Edit { message_id, text: format!("{SAID}edit {number:x};") }),
                    ..recent
                };
            }
            7..10 => return Request { input: Input::Delete(Delete { message_id }), ..recent },
            10..12 => Input::Typing,
            12..15 => Input::Takeover(Takeover {
                takeover_ttl_ms: self.rng.bool().then_some(duration),
                text: self.rng.bool().then(|| format!("{SAID}staff {number:x};")),
            }),
            15 => News::Echo { message_id: format!("h{number}"), text: format!("{SAID}staff {number:x};") }
                .into(),
            16..19 => Input::Release,
            19..21 => self.send(Speaker::Operator, number),
            21..26 => self.send(Speaker::Business, number),
            26..28 => Input::OptOut,
            28 => Input::OptIn,
            29 => Input::Block,
            30 => Input::Unblock,
            31 => Input::Policy(Box::new(SetPolicy { policy: self.overrides() })),
            32 => Input::WorkStarted(WorkStarted { work_id: "job".into(), timeout_ms: Some(duration) }),
            33 => Input::WorkFinished(WorkFinished { work_id: "job".into() }),
            34 => Input::Reset,
            35 => Input::Forget,
            _ => return self.message(time),
        };
        let by_alias = self.joins_at.is_some_and(|joins_at| self.written <= joins_at || self.rng.bool());
        request(if by_alias { ALIAS } else { PERSON }, input)
    }

    fn send(&mut self, speaker: Speaker, key: u64) -> Input {
        let parts = (0..self.rng.u8(1..=2)).map(|_| provider::text(self.rng.u64(..), self.rng.u8(..8) == 0));
        Input::Send(Outgoing {
            idempotency_key: Some(key.to_string()),
            route: route(),
            ..Outgoing::new(speaker, parts)
        })
    }
}

fn route() -> Option<Json> {
    serde_json::from_str(r#"{"via":"played"}"#).ok()
}

fn read(overrides: serde_json::Value) -> Overrides {
    serde_json::from_value(overrides).expect("drawn overrides are well formed")
}
