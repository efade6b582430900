//! `lull demo`: the real service, and a scripted conversation over HTTP.

use std::future::pending;
use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use lull_core::{Body, ConversationId, DropReason, Policy};
use lull_http::Tokens;
use lull_local::SqliteStore;
use lull_runtime::Runtime;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::client::Client;
use crate::serve::{listen, random_hex};

const POLICY: &str = r#"{"quietMs": "1500ms"}"#;
const BETWEEN_MESSAGES: Duration = Duration::from_millis(300);

pub async fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let store = SqliteStore::open(folder.path().join("demo.db"))?;
    let (sender, outputs) = mpsc::unbounded_channel();
    let runtime = Runtime::builder(store, Policy::parse(POLICY)?)
        .on_output(move |_, body| std::future::ready(sender.send(body).map_err(Into::into)))
        .start();

    let token = random_hex()?;
    let (listener, url) = listen::bind(Ipv4Addr::LOCALHOST.into(), 0)?;
    let client = Client::new(&url, &token)?;
    let router =
        lull_http::router(Arc::new(runtime.clone()), Arc::new(Tokens { control: token, ingest: None }));
    tokio::spawn(listen::serve(listener, router, listen::FEW, pending()));

    say(&format!("lull is listening on {url}, with the policy {POLICY}"))?;
    let mut stage = Stage { client, outputs, conversation: "demo".parse()?, started: Instant::now() };
    let played = stage.play().await;
    runtime.stop().await;
    played
}

struct Stage {
    client: Client,
    outputs: mpsc::UnboundedReceiver<Body>,
    conversation: ConversationId,
    started: Instant,
}

impl Stage {
    async fn play(&mut self) -> Result<()> {
        say("\nSomeone types in fragments, and the gateway delivers one of them twice.")?;
        self.message("m1", "hi").await?;
        self.message("m2", "i wanted to ask").await?;
        self.message("m2", "i wanted to ask").await?;
        self.message("m3", "about the flat").await?;
        self.message("m4", "the one downtown").await?;
        self.await_turn().await?;

        say("\nA colleague steps in, and the bot stays out of it.")?;
        self.send("takeover", json!({ "text": "It is free from March." })).await?;
        self.message("m5", "great, thanks").await?;

        say("\nThe colleague hands back, and the agent learns what was said.")?;
        self.send("release", json!({})).await?;
        self.message("m6", "can i see it on friday?").await?;
        self.await_turn().await?;
        say("\nRun your own with `lull serve`.")
    }

    async fn message(&mut self, id: &str, text: &str) -> Result<()> {
        self.send("message", json!({ "messageId": id, "text": text })).await
    }

    async fn send(&mut self, kind: &str, fields: Value) -> Result<()> {
        let text = fields.get("text").map(Value::to_string).unwrap_or_default();
        let answer = self.client.post(kind, &self.conversation, fields).await?;
        self.line(&format!("->  {kind:<9} {text:<27} {}", answer["status"].as_str().unwrap_or_default()))?;
        sleep(BETWEEN_MESSAGES).await;
        while let Ok(body) = self.outputs.try_recv() {
            self.show(&body)?;
        }
        Ok(())
    }

    async fn await_turn(&mut self) -> Result<()> {
        loop {
            let body =
                timeout(Duration::from_secs(20), self.outputs.recv()).await?.context("no turn came")?;
            self.show(&body)?;
            if matches!(body, Body::Turn(_)) {
                return Ok(());
            }
        }
    }

    fn show(&self, body: &Body) -> Result<()> {
        let details = match body {
            Body::Turn(turn) => {
                let texts: Vec<_> = turn.messages.iter().map(|message| &message.text).collect();
                let context: Vec<_> = turn.context.iter().map(|line| &line.text).collect();
                if context.is_empty() {
                    format!("{texts:?}")
                } else {
                    format!("{texts:?}, context {context:?}")
                }
            }
            Body::Drop(dropped) => match dropped.reason {
                DropReason::Duplicate => format!("{}, a duplicate", dropped.message_id),
                _ => format!("{}, paused", dropped.message_id),
            },
            _ => String::new(),
        };
        self.line(&format!("<-  {:<9} {details}", body.kind().name()))
    }

    fn line(&self, text: &str) -> Result<()> {
        say(&format!("{:>5.1}s  {text}", self.started.elapsed().as_secs_f32()))
    }
}

fn say(text: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}
