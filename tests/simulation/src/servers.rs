//! Two instances of the `Runtime` on one store, each restarted when it dies.

use std::sync::Arc;

use lull_core::Millis;
use lull_runtime::Runtime;

use crate::agenda::START;
use crate::process::Process;
use crate::world::World;

#[derive(Clone)]
pub struct Server {
    pub process: Process,
    pub runtime: Runtime,
}

impl Server {
    fn start(world: &Arc<World>) -> Self {
        let process = Process::start(world, None);
        let outlet = process.clone();
        let builder =
            Runtime::builder(process.clone(), world.story.policy.clone()).meter(Arc::new(process.clone()));
        let runtime =
            builder.clock(process.clone()).seed(process.id).outlet(|_| outlet).on_error(drop).start();
        Self { process, runtime }
    }
}

/// Keeps both running until the calm has lasted, and the index is empty.
pub async fn supervise(world: Arc<World>) {
    *world.servers.lock() = vec![Server::start(&world), Server::start(&world)];
    // The erasure of an opt-out's text is days off, and too far to poll for.
    let is_near = |due| due < world.now() + Millis::days(1);
    let has_work = || world.table.lock().values().any(|(_, timers)| timers.due.is_some_and(is_near));
    while world.now() <= world.log.lock().allowance(START + world.story.calm_after) || has_work() {
        world.agenda.sleep(Millis::seconds(2)).await;
        for server in world.servers.lock().iter_mut().filter(|server| server.process.is_dead()) {
            *server = Server::start(&world);
        }
    }
    world.servers.lock().iter().for_each(|server| server.process.kill());
}
