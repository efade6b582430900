//! The embeddable runtime, as a library user sees it. Time is Tokio's, paused.

use std::future::{pending, ready};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use lull_runtime::core::{Body, Incoming, Input, Millis, Output, Overrides, Policy, Status, Timestamp};
use lull_runtime::{
    Builder, Cause, Clock, Conversations, Error, MemoryStore, Outlet, Runtime, Store, TokioClock,
    async_trait, conformance,
};
use tokio::time::sleep;

type Result = std::result::Result<(), Cause>;

/// A store and a clock that outlive a runtime, and what its handlers saw.
#[derive(Clone)]
struct World {
    store: MemoryStore,
    clock: TokioClock,
    log: Arc<Mutex<Vec<String>>>,
}

impl World {
    fn new() -> Self {
        Self {
            store: MemoryStore::default(),
            clock: TokioClock::starting_at(Timestamp(0)),
            log: Arc::default(),
        }
    }

    fn note(&self, what: String) {
        self.log.lock().expect("no holder panics").push(format!("{} {what}", self.clock.now().0));
    }

    fn builder(&self, policy: &str) -> Builder {
        let (turns, drops, errors) = (self.clone(), self.clone(), self.clone());
        Runtime::builder(self.store.clone(), Policy::parse(policy).expect("a valid policy"))
            .clock(self.clock)
            .on_turn(move |delivery, turn| {
                turns.note(format!("turn {} {}", delivery.conversation, turn.messages.len()));
                ready(Ok(()))
            })
            .on_drop(move |_, dropped| {
                drops.note(format!("drop {} {:?}", dropped.message_id, dropped.reason));
                ready(Ok(()))
            })
            .on_error(move |error| errors.note(error.chain()))
    }

    async fn log_after(&self, seconds: u64) -> Vec<String> {
        sleep(Duration::from_secs(seconds)).await;
        self.log.lock().expect("no holder panics").clone()
    }
}

fn message(id: &str) -> Incoming {
    Incoming::new(id, "text")
}

#[tokio::test]
async fn the_memory_store_conforms() -> Result {
    conformance::whole_store(&MemoryStore::default()).await?;
    conformance::due_index(&MemoryStore::default()).await?;
    conformance::retention(&MemoryStore::default()).await
}

#[tokio::test(start_paused = true)]
async fn turns_and_drops_reach_their_handlers_on_time() -> Result {
    let world = World::new();
    let runtime = world.builder("{}").start();
    runtime.ingest("c", message("a")).await?;
    assert_eq!(runtime.ingest("c", message("a")).await?, Status::Duplicate);
    sleep(Duration::from_millis(1_234)).await;
    runtime.typing("c").await?;
    world.log_after(9).await;
    runtime.takeover("c").await?;
    assert_eq!(runtime.ingest("c", message("b")).await?, Status::Paused);
    runtime.release("c").await?;
    runtime.ingest("c", message("c")).await?;

    let log = ["0 drop a Duplicate", "6234 turn c 1", "10234 drop b Paused", "15234 turn c 1"];
    assert_eq!(world.log_after(60).await, log);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_wait_shorter_than_the_poll_is_on_time() -> Result {
    let world = World::new();
    let runtime = world.builder(r#"{"quietMs": 7}"#).start();
    sleep(Duration::from_millis(10)).await;
    runtime.ingest("c", message("a")).await?;
    assert_eq!(world.log_after(1).await, ["17 turn c 1"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn the_hook_gives_each_conversation_its_policy() -> Result {
    let world = World::new();
    let hook = |id: lull_runtime::core::ConversationId| async move {
        let quiet_ms: u64 = id.as_str().parse()?;
        Ok(Overrides { quiet_ms: Some(Millis(quiet_ms)), ..Overrides::default() })
    };
    let runtime = world.builder("{}").policy_for(hook).start();
    runtime.ingest("2000", message("a")).await?;
    runtime.ingest("1000", message("a")).await?;
    assert!(matches!(runtime.ingest("neither", message("a")).await, Err(Error::PolicyHook(_))));
    assert_eq!(world.log_after(9).await, ["1000 turn 1000 1", "2000 turn 2000 1"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn timers_resume_at_the_next_start_under_its_policy() -> Result {
    let world = World::new();
    let first = world.builder("{}").start();
    first.ingest("c", message("a")).await?;
    first.stop().await;
    assert!(matches!(first.typing("c").await, Err(Error::Stopped)));
    assert!(world.log_after(6).await.is_empty());

    world.builder(r#"{"quietMs": "8s"}"#).start();
    assert_eq!(world.log_after(60).await, ["8000 turn c 1"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn stop_waits_for_a_handler_and_its_reply() -> Result {
    let world = World::new();
    let sends = world.clone();
    let runtime = world
        .builder(r#"{"reply": {}, "quietMs": "5s"}"#)
        .on_turn(|delivery, _| async move {
            sleep(Duration::from_secs(2)).await;
            Ok(delivery.reply(["one", "two"]).await.map(drop)?)
        })
        .on_output(move |delivery, body| {
            let sends = sends.clone();
            async move {
                if let Body::Send(part) = body {
                    sends.note(part.text);
                    delivery.delivered(None).await?;
                }
                Ok(())
            }
        })
        .start();
    runtime.ingest("c", message("a")).await?;
    world.log_after(6).await;
    runtime.stop().await;
    assert_eq!(world.log_after(0).await, ["5000 turn c 1", "7000 one", "7000 two"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn stuck_handlers_hold_up_no_other_conversation_and_no_input() -> Result {
    let world = World::new();
    let stuck = |delivery: lull_runtime::Delivery, _| async move {
        if delivery.conversation.as_str() == "free" { Ok(()) } else { pending().await }
    };
    let runtime = world.builder("{}").on_turn(stuck).start();
    for number in 0..600 {
        runtime.ingest(&number.to_string(), message("a")).await?;
    }
    world.log_after(10).await;
    assert_eq!(runtime.ingest("0", message("b")).await?, Status::Buffered);
    runtime.ingest("free", message("a")).await?;
    assert_eq!(world.log_after(6).await[600..], ["15000 turn free 1"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_failing_handler_is_reported_and_stops_nothing() -> Result {
    let world = World::new();
    let runtime = world
        .builder("{}")
        .on_turn(|_, _| ready(Err("no model".into())))
        .on_turn(|_, _| async { std::panic::resume_unwind(Box::new(())) })
        .start();
    runtime.ingest("c", message("a")).await?;
    let log = ["5000 turn c 1", "5000 a handler failed: no model", "5000 a handler failed: it panicked"];
    assert_eq!(world.log_after(60).await, log);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_failing_outlet_is_tried_until_it_takes_the_turn() -> Result {
    struct Flaky(AtomicUsize);

    #[async_trait]
    impl Outlet for Flaky {
        async fn publish(&self, _: &[Output]) -> Result {
            if self.0.fetch_add(1, Ordering::SeqCst) < 2 { Err("down".into()) } else { Ok(()) }
        }
    }

    let world = World::new();
    let runtime = world.builder("{}").outlet(|_| Flaky(AtomicUsize::new(0))).start();
    runtime.ingest("c", message("a")).await?;
    let log = world.log_after(60).await;
    assert_eq!(log.len(), 3, "{log:?}");
    assert!(log[1].ends_with("down") && log[2].ends_with("turn c 1"), "{log:?}");
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_record_goes_when_retention_ends_and_an_idle_input_makes_none() -> Result {
    let world = World::new();
    let runtime = world.builder(r#"{"retentionMs": "1m"}"#).start();
    let id = "c".parse()?;
    runtime.input("c", Input::Release).await?;
    assert_eq!(runtime.inspect(&id).await?.view.session, None);
    assert_eq!(world.store.load(&id).await?, None);

    runtime.ingest("c", message("a")).await?;
    world.log_after(59).await;
    assert!(world.store.load(&id).await?.is_some());
    world.log_after(3).await;
    assert_eq!(world.store.load(&id).await?, None);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn behind_ten_thousand_stalled_handlers_the_rest_wait_in_the_store() -> Result {
    let world = World::new();
    let stall = async |_, _| {
        sleep(Duration::from_secs(2)).await;
        Ok(())
    };
    let runtime = world.builder("{}").on_turn(stall).start();
    for number in 0..10_050 {
        runtime.ingest(&number.to_string(), message("m1")).await?;
    }
    assert_eq!(world.log_after(6).await.len(), 10_000);
    assert_eq!(world.log_after(2).await.len(), 10_050);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn of_two_runtimes_on_one_store_only_one_runs_a_slow_handler() -> Result {
    let world = World::new();
    let slow = |delivery: lull_runtime::Delivery, _| async move {
        if delivery.sequence == 1 {
            sleep(Duration::from_secs(300)).await
        } else {
            pending().await
        }
        Ok(())
    };
    let runtimes = [1, 2].map(|seed| world.builder("{}").seed(seed).on_turn(slow).start());
    runtimes[0].ingest("c", message("a")).await?;
    world.log_after(10).await;
    runtimes[1].ingest("c", message("b")).await?;
    assert_eq!(world.log_after(600).await, ["5000 turn c 1", "305000 turn c 1"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_changed_retention_reaches_stored_conversations() -> Result {
    for (before, after, is_kept) in [("10s", "30d", true), ("30d", "10s", false)] {
        let world = World::new();
        let first = world.builder(&format!(r#"{{"retentionMs": "{before}"}}"#)).start();
        first.ingest("c", message("a")).await?;
        world.log_after(6).await;
        first.stop().await;
        world.log_after(60).await;
        world.builder(&format!(r#"{{"retentionMs": "{after}"}}"#)).start();
        world.log_after(2).await;
        assert_eq!(world.store.load(&"c".parse()?).await?.is_some(), is_kept);
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn timers_go_on_while_an_outlet_is_down() -> Result {
    struct Down;

    #[async_trait]
    impl Outlet for Down {
        async fn publish(&self, _: &[Output]) -> Result {
            Err("down".into())
        }
    }

    let world = World::new();
    let runtime = world.builder("{}").outlet(|_| Down).start();
    for id in ["a", "b"] {
        runtime.ingest("c", message(id)).await?;
        world.log_after(300).await;
    }
    let item = world.store.load(&"c".parse()?).await?.ok_or("no item")?;
    assert_eq!(Vec::from_iter(item.undelivered()?.iter().map(|turn| turn.at.0)), [5_000, 305_000]);
    assert!(world.log_after(0).await.len() < 40, "it is tried ever more seldom");
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_handler_can_claim_fail_read_the_history_and_hand_off() -> Result {
    let world = World::new();
    let noted = world.clone();
    let runtime = world
        .builder(r#"{"quietMs": 0, "reply": {}, "history": {}}"#)
        .on_turn(move |delivery, turn| {
            let noted = noted.clone();
            async move {
                assert_eq!(delivery.claim("me").await?, Status::Granted);
                if turn.supersedes.is_none() {
                    return Ok(delivery.fail("overloaded").await.map(drop)?);
                }
                noted.note(format!("{:?}", delivery.history(10).await?.len()));
                Ok(delivery.handoff([""; 0]).await.map(drop)?)
            }
        })
        .start();
    runtime.ingest("c", message("a")).await?;
    assert_eq!(world.log_after(2).await.len(), 3);
    let waiting = runtime.waiting(None, 10).await?.conversations;
    assert_eq!(waiting[0].unattended.reason, lull_runtime::core::Need::Handoff);
    Ok(())
}
