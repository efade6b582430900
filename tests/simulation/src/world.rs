//! What all the processes of one run share.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use fastrand::Rng;
use lull_core::{ConversationId, Millis, Timestamp};
use lull_runtime::{Item, Timers};

use crate::agenda::{Agenda, START};
use crate::log::{Log, Moment};
use crate::servers::Server;
use crate::{Fault, Outage, Service, Shared, Story, Tally};

pub struct World {
    pub story: Story,
    pub agenda: Agenda,
    pub table: Shared<BTreeMap<ConversationId, (Item, Timers)>>,
    pub pages: Shared<BTreeMap<(ConversationId, u64), Vec<u8>>>,
    pub log: Shared<Log>,
    pub tally: Shared<Tally>,
    pub servers: Shared<Vec<Server>>,
    /// The number of the try that is running right now, so that a write can be traced to it.
    pub acting: Shared<Option<usize>>,
    /// Wake-ups that have been sent and not acknowledged.
    pub in_flight: Shared<u64>,
    rng: Shared<Rng>,
}

impl World {
    pub fn new(story: Story) -> Arc<Self> {
        let (agenda, table, pages, tally, servers, acting, in_flight) = Default::default();
        let log = Shared::new(Log::new(story.grace()));
        let rng = Shared::new(Rng::with_seed(story.seed));
        Arc::new(Self { story, agenda, table, pages, log, tally, servers, acting, in_flight, rng })
    }

    pub fn now(&self) -> Timestamp {
        self.agenda.now()
    }

    pub fn moment(&self) -> Moment {
        self.log.lock().moment(self.now())
    }

    pub fn is_calm(&self) -> bool {
        self.now() >= START + self.story.calm_after
    }

    pub fn number(&self, range: RangeInclusive<u64>) -> u64 {
        self.rng.lock().u64(range)
    }

    pub fn chance(&self, chance: f32) -> bool {
        chance > 0.0 && self.rng.lock().f32() < chance
    }

    /// Up to `longest`, and as often a tenth or a hundredth of that.
    pub fn a_while(&self, longest: Millis) -> Millis {
        Millis(self.number(0..=longest.0) / 10_u64.pow(self.number(0..=2) as u32))
    }

    pub async fn dawdle(&self, longest: Millis) {
        self.agenda.sleep(self.a_while(longest)).await;
    }

    /// Whether this fault strikes now.
    pub fn strikes(&self, fault: Fault) -> bool {
        let strikes = self.chance(self.story.weather.rates[fault as usize]) && !self.is_calm();
        if strikes {
            self.trace(format_args!("{fault:?}"));
            *self.tally.lock().faults.entry(fault).or_default() += 1;
            self.log.lock().excuse(self.now());
            if fault.strikes_calls() {
                self.log.lock().mishaps.push((self.now(), self.now()));
            }
        }
        strikes
    }

    /// Waits out a delay that is the weather's fault, and not the engine's.
    pub async fn suffer(&self, delay: Millis) {
        self.log.lock().excuse(self.now() + delay);
        self.agenda.sleep(delay).await;
    }

    /// The same for a process, or its call.
    pub async fn hold_up(&self, longest: Millis) {
        let delay = self.a_while(longest);
        self.log.lock().mishaps.push((self.now(), self.now() + delay));
        self.suffer(delay).await;
    }

    /// Whether this service has been down at any time since then.
    pub fn was_down(&self, service: Service, since: Timestamp) -> bool {
        self.story
            .weather
            .outages
            .iter()
            .any(|outage| outage.service == service && outage.overlaps(since, self.now()))
    }

    pub fn is_down(&self, service: Service) -> bool {
        self.was_down(service, self.now())
    }

    /// Takes note of an outage as it begins.
    pub async fn observe(self: Arc<Self>, Outage { service, from, until }: Outage) {
        self.agenda.sleep(from).await;
        self.trace(format_args!("{service:?} is down until {}", until.0));
        *self.tally.lock().outages.entry(service).or_default() += 1;
        self.log.lock().excuse(START + until);
        if service == Service::Lull {
            self.log.lock().mishaps.push((START + from, START + until));
        }
    }

    pub fn trace(&self, event: fmt::Arguments<'_>) {
        if self.story.trace {
            println!("{:>10} {event}", (self.now() - START).0);
        }
    }
}
