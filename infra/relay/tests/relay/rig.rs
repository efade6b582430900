//! A lull with an agent that the test plays.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
use lull_core::host::Duties;
use lull_core::{EventId, Incoming, Output, Policy, Timestamp};
use lull_http::{CommitKey, Tokens, WithCommitKey};
use lull_relay::{Agent, Background, Relay, Transport};
use lull_runtime::{Cause, MemoryStore, Outlet, Runtime, TokioClock, async_trait};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};
use tower::ServiceExt;

pub struct Rig {
    pub runtime: Runtime,
    pub relay: Relay,
    pub background: Background,
    router: Router,
    calls: mpsc::UnboundedReceiver<Call>,
    published: Published,
    started: Instant,
}

/// A call that waits for the test to answer it.
pub struct Call {
    pub request: Value,
    answer: oneshot::Sender<Result<Vec<u8>, Cause>>,
}

impl Call {
    pub fn answer(self, answer: Value) {
        self.answer.send(Ok(answer.to_string().into())).unwrap();
    }

    pub fn fail(self, error: &str) {
        self.answer.send(Err(error.into())).unwrap();
    }

    pub fn was_hung_up(&self) -> bool {
        self.answer.is_closed()
    }
}

struct Played(mpsc::UnboundedSender<Call>);

#[async_trait]
impl Transport for Played {
    async fn call(&self, _: &EventId, request: Vec<u8>) -> Result<Vec<u8>, Cause> {
        let (answer, answered) = oneshot::channel();
        self.0.send(Call { request: serde_json::from_slice(&request)?, answer })?;
        answered.await?
    }
}

#[derive(Clone, Default)]
struct Published(Arc<Mutex<Vec<Output>>>);

#[async_trait]
impl Outlet for Published {
    async fn publish(&self, outputs: &[Output]) -> Result<(), Cause> {
        self.0.lock().unwrap().extend_from_slice(outputs);
        Ok(())
    }
}

impl Rig {
    pub fn new(policy: Value) -> Self {
        Self::start(policy, true, 1_000)
    }

    /// With a fixed wait of 5 s, unless the policy has its own.
    pub fn start(mut policy: Value, published: bool, calls_at_once: usize) -> Self {
        policy["quietMs"] = policy.get("quietMs").cloned().unwrap_or(json!("5s"));
        let duties = Duties { agent: true, providers: false, published };
        let policy = Policy::parse(policy.to_string()).unwrap().with_relay(duties);
        let key = CommitKey::new("key");
        let (played, calls) = mpsc::unbounded_channel();
        let agent = Agent::new(Played(played), "http://lull/", key.clone());
        let relay = move |runtime| Relay::new(Arc::new(runtime)).with_agent(agent);
        let (background, published) = (Background::new(calls_at_once), Published::default());

        let parts = (background.clone(), relay.clone(), published.clone());
        let runtime = Runtime::builder(MemoryStore::default(), policy)
            .clock(TokioClock::starting_at(Timestamp(0)))
            .outlet(move |runtime| parts.0.outlet(parts.1(runtime), parts.2))
            .start();
        let gate = WithCommitKey(Tokens { control: "control".into(), ingest: None }, key);
        let router = lull_http::router(Arc::new(runtime.clone()), Arc::new(gate));
        Self {
            relay: relay(runtime.clone()),
            runtime,
            background,
            router,
            calls,
            published,
            started: Instant::now(),
        }
    }

    pub async fn say(&self, conversation: &str, text: &str) {
        self.runtime.ingest(conversation, Incoming::new(text, text)).await.unwrap();
    }

    /// The next call of the agent.
    pub async fn call(&mut self) -> Call {
        timeout(Duration::from_secs(600), self.calls.recv()).await.unwrap().unwrap()
    }

    /// Lets time pass, in which the agent must not be called.
    pub async fn idle(&mut self, seconds: u64) {
        sleep(Duration::from_secs(seconds)).await;
        assert_eq!(self.calls.try_recv().ok().map(|call| call.request), None);
    }

    pub fn seconds(&self) -> u64 {
        self.started.elapsed().as_secs()
    }

    /// One field of each output of a type.
    pub fn seen(&self, kind: &str, field: &str) -> Vec<Value> {
        self.outputs(kind).iter().map(|output| json!(output)[field].take()).collect()
    }

    pub fn outputs(&self, kind: &str) -> Vec<Output> {
        let published = self.published.0.lock().unwrap();
        published.iter().filter(|output| output.body.kind().name() == kind).cloned().collect()
    }

    /// Commits as an agent would, with only what its request holds.
    pub async fn commit(&self, request: &Value) -> String {
        let body = json!({ "conversationId": request["conversationId"], "eventId": request["id"] });
        let grant = |field| request["commit"][field].as_str().unwrap();
        self.post(grant("url"), grant("token"), body).await
    }

    /// The `status` of the answer, or the code of its error.
    pub async fn post(&self, url: &str, token: &str, body: Value) -> String {
        let request = Request::post(url).header("authorization", format!("Bearer {token}"));
        let response = self.router.clone().oneshot(request.body(Body::from(body.to_string())).unwrap()).await;
        let answer = to_bytes(response.unwrap().into_body(), usize::MAX).await.unwrap();
        let answer: Value = serde_json::from_slice(&answer).unwrap();
        answer["status"].as_str().or(answer["error"]["code"].as_str()).unwrap().to_owned()
    }
}
