//! Ids as people type them, when the providers' settings cannot be had. The rest is tested end to end, in
//! `tests/agents`.
#![expect(clippy::unwrap_used, reason = "a test's helpers may fail as the test itself would")]

use std::sync::Arc;

use lull_channels::Channels;
use lull_core::{Incoming, Input, Outgoing, Policy, Request, Speaker, Status, Takeover};
use lull_http::{Addressed, Providers};
use lull_runtime::{Cause, Conversations, Error, MemoryStore, Runtime, async_trait};

struct Unreachable;

#[async_trait]
impl Providers for Unreachable {
    async fn channels(&self) -> Result<Arc<Channels>, Cause> {
        Err("no secret".into())
    }
}

fn addressed() -> Addressed {
    let runtime = Runtime::builder(MemoryStore::default(), Policy::default().with_replies()).start();
    Addressed::new(Arc::new(runtime), Arc::new(Unreachable))
}

async fn submit(conversations: &Addressed, id: &str, input: Input) -> Result<Status, Error> {
    conversations.submit(Request { conversation: id.parse().unwrap(), input }).await
}

fn send() -> Input {
    Input::Send(Outgoing::new(Speaker::Business, ["Your table is ready."]))
}

#[tokio::test]
async fn other_ids_need_no_settings() {
    let conversations = addressed();
    for id in ["ada", "whatsapp", "web:whatsapp:1"] {
        assert_eq!(submit(&conversations, id, send()).await.unwrap(), Status::Accepted);
        assert!(conversations.inspect(&id.parse().unwrap()).await.unwrap().view.known);
    }
}

#[tokio::test]
async fn without_settings_nothing_goes_astray_and_what_is_held_is_still_reached() {
    let (conversations, id) = (addressed(), "whatsapp:100:+12025550143");
    let takeover = || Input::Takeover(Takeover::default());
    for input in [takeover(), send()] {
        assert!(matches!(submit(&conversations, id, input).await, Err(Error::Providers(_))));
    }
    submit(&conversations, id, Incoming::new("1", "hello").into()).await.unwrap();
    assert_eq!(submit(&conversations, id, takeover()).await.unwrap(), Status::Accepted);
}
