//! Where outputs go once the relay has seen them: stdout, and `--events-url`.

pub mod events;
mod progress;
mod stdout;

use std::io::{self, IsTerminal};
use std::sync::Arc;

use lull_core::{Output, OutputKind};
use lull_http::Troubles;
use lull_relay::Relay;
use lull_runtime::{Cause, Outlet, async_trait};

use self::events::Events;
use self::stdout::{Role, Stdout};

/// Which outputs are printed.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Print {
    /// Every output
    All,
    /// All but those that lull itself carries between a provider and the agent
    Uncarried,
}

pub struct Outputs {
    print: Print,
    has_agent: bool,
    stdout: Stdout,
    events: Option<Arc<Events>>,
}

impl Outputs {
    pub fn start(
        print: Option<Print>,
        has_agent: bool,
        events: Option<Arc<Events>>,
    ) -> io::Result<Arc<Self>> {
        // Under a service manager stdout is the log, where `forget` cannot reach people's words.
        let usual = if io::stdout().is_terminal() { Print::All } else { Print::Uncarried };
        Ok(Arc::new(Self { print: print.unwrap_or(usual), has_agent, stdout: Stdout::start()?, events }))
    }

    /// The outlet that comes after this relay.
    pub fn behind(self: Arc<Self>, relay: Relay) -> impl Outlet {
        Behind(relay, self)
    }

    /// Whether an output that has no other way out cannot be printed.
    pub fn is_stuck(&self) -> bool {
        self.stdout.is_stuck()
    }

    pub fn troubles(&self) -> Troubles {
        let mut troubles = Troubles::default();
        troubles.unprinted = self.stdout.progress.lost.total();
        if let Some(events) = &self.events {
            (troubles.event_faults, troubles.unposted) =
                (events.faults.recent(), events.progress.lost.total());
        }
        troubles
    }

    /// Gives what is on its way a moment to arrive.
    pub async fn flush(&self) {
        if let Some(events) = &self.events {
            events.flush().await;
        }
        self.stdout.flush().await;
    }

    fn role(&self, output: &Output, is_carried: bool) -> Option<Role> {
        if is_carried && self.has_agent && output.route.is_some() && self.print == Print::Uncarried {
            return None;
        }
        // With an agent attached, nothing but a part needs a reader for the conversation to go on.
        let is_notice =
            output.is_duplicate_drop() || (self.has_agent && output.body.kind() != OutputKind::Send);
        Some(if is_carried || is_notice || self.events.is_some() { Role::Copy } else { Role::Delivery })
    }
}

struct Behind(Relay, Arc<Outputs>);

#[async_trait]
impl Outlet for Behind {
    async fn publish(&self, outputs: &[Output]) -> Result<(), Cause> {
        let Self(relay, this) = self;
        let (mut printed, mut uncarried) = (Vec::new(), Vec::new());
        for output in outputs {
            let is_carried = relay.carries(output).await?;
            printed.extend(this.role(output, is_carried).map(|role| (output, role)));
            uncarried.extend((!is_carried).then_some(output));
        }
        this.stdout.print(&printed).await?;
        if let Some(events) = &this.events {
            events.post(outputs).await?;
        }
        // What the relay carries is announced again for the relay's sake, and the rest for its subscriber's.
        for output in uncarried {
            this.stdout.progress.forget(output);
            this.events.iter().for_each(|events| events.progress.forget(output));
        }
        Ok(())
    }
}
