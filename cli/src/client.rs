//! The commands that talk to a running lull, local or deployed.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use lull_core::{ConversationId, Millis, without_bom};
use reqwest::{RequestBuilder, Url};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::serve::random_hex;

type Object = Map<String, Value>;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show a conversation: its phase, session, what waits and the next deadline
    Inspect(Target),
    /// Send a message, as the person
    Message {
        #[command(flatten)]
        target: Target,
        /// What the person wrote
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// The message's id; repeat one to see it deduplicated [default: random]
        #[arg(long)]
        id: Option<String>,
    },
    /// Silence the bot in a conversation
    Takeover {
        #[command(flatten)]
        target: Target,
        /// For how long, such as 2h [default: the policy's takeoverTtlMs]
        #[arg(long, value_name = "DURATION")]
        ttl: Option<Millis>,
        /// What the human said, for the agent to read later
        #[arg(long, allow_hyphen_values = true)]
        text: Option<String>,
    },
    /// End a takeover
    Release(Target),
    /// Say something to the person that answers no turn
    Send {
        #[command(flatten)]
        target: Target,
        /// What to say: Markdown, or a JSON object with text, media, choices or template. Several go in order
        #[arg(required = true, value_name = "PART", value_parser = part)]
        parts: Vec<Value>,
        /// Who speaks. An operator takes the conversation over by speaking
        #[arg(long = "as", value_name = "WHO", default_value = "business", value_parser = ["business", "operator"])]
        speaker: String,
        /// An idempotency key, under which repeating the command sends nothing more
        #[arg(long)]
        key: Option<String>,
    },
    /// Send the person nothing unprompted from now on
    OptOut(Target),
    /// End an opt-out
    OptIn(Target),
    /// Let nothing in or out of a conversation
    Block(Target),
    /// End a block
    Unblock(Target),
    /// End the session, so that the next message starts afresh
    Reset(Target),
    /// Erase a conversation and its history. An opt-out or a block stays
    Forget(Target),
    /// Print a conversation's history as JSON Lines, oldest first
    History(Target),
    /// Print those who wait for a human as JSON Lines, oldest first
    Waiting(Service),
}

#[derive(clap::Args)]
pub struct Target {
    /// The conversation's id
    #[arg(allow_negative_numbers = true)]
    conversation: ConversationId,
    #[command(flatten)]
    service: Service,
}

#[derive(clap::Args)]
pub struct Service {
    /// Where lull listens: `lull serve`, or a stack's ApiUrl
    #[arg(long, env = "LULL_URL", default_value = "http://127.0.0.1:8787")]
    url: Url,
    /// The token. Other users can see arguments, so prefer the variable
    #[arg(long, env = "LULL_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

pub async fn run(command: Command) -> Result<()> {
    let (target, kind, fields) = match command {
        Command::Inspect(Target { conversation, service }) => {
            let view = service.client()?.get("conversation", &[("id", conversation.as_str())]).await?;
            return show(&view, &conversation);
        }
        Command::History(target) => return history(target).await,
        Command::Waiting(service) => {
            let (client, query) = (service.client()?, ("state", "waiting"));
            return client.each("conversations", query, "conversations", |entry| print(&entry)).await;
        }
        Command::Message { target, text, id } => {
            (target, "message", json!({ "messageId": id.map_or_else(random_hex, Ok)?, "text": text }))
        }
        Command::Takeover { target, ttl, text } => {
            (target, "takeover", json!({ "takeoverTtlMs": ttl, "text": text }))
        }
        Command::Send { target, parts, speaker, key } => {
            (target, "send", json!({ "messages": parts, "as": speaker, "idempotencyKey": key }))
        }
        Command::Release(target) => (target, "release", json!({})),
        Command::OptOut(target) => (target, "opt-out", json!({})),
        Command::OptIn(target) => (target, "opt-in", json!({})),
        Command::Block(target) => (target, "block", json!({})),
        Command::Unblock(target) => (target, "unblock", json!({})),
        Command::Reset(target) => (target, "reset", json!({})),
        Command::Forget(target) => (target, "forget", json!({})),
    };
    show(&target.service.client()?.post(kind, &target.conversation, fields).await?, &target.conversation)
}

/// Broken JSON is an error, since it would otherwise reach the person as text.
fn part(argument: &str) -> Result<Value, String> {
    if !argument.trim_start().starts_with('{') {
        return Ok(argument.into());
    }
    serde_json::from_str(argument).map_err(|error| {
        format!(r#"it starts as JSON does, but is not: {error}; to send it as it is, use {{"text": "..."}}"#)
    })
}

/// Each line names its conversation, so that the histories of many can share a file.
async fn history(Target { conversation, service }: Target) -> Result<()> {
    let (client, query, mut is_empty) = (service.client()?, ("id", conversation.as_str()), true);
    let printed = client.each("history", query, "lines", |mut line| {
        line.insert("conversationId".into(), conversation.as_str().into());
        is_empty = false;
        print(&line)
    });
    printed.await?;
    if is_empty {
        let view = client.get("conversation", &[query]).await?;
        warn_if_unknown(&view, &conversation);
        if view["policy"]["history"].is_null() {
            warn(r#"no history is kept; add "history": {} to the policy"#);
        }
    }
    Ok(())
}

fn print(line: &Object) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(line)?)?)
}

fn show(answer: &Value, conversation: &ConversationId) -> Result<()> {
    warn_if_unknown(answer, conversation);
    let printed = writeln!(io::stdout(), "{answer:#}");
    if answer["status"] == "refused" {
        bail!("refused: {}", answer["reason"].as_str().unwrap_or("no reason was given"));
    }
    Ok(printed?)
}

fn warn_if_unknown(answer: &Value, conversation: &ConversationId) {
    if answer["known"] == false {
        warn(&format!("lull held no conversation {:?}; check the id", conversation.as_str()));
    }
}

fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "lull: warning: {message}");
}

impl Service {
    fn client(&self) -> Result<Client> {
        let token = self
            .token
            .as_ref()
            .context("set LULL_TOKEN to the token of lull serve, or to the stack's ControlTokenArn secret")?;
        Client::new(self.url.as_str(), str::from_utf8(without_bom(token.as_bytes()))?)
    }
}

/// lull's HTTP API.
pub struct Client {
    http: reqwest::Client,
    base: String,
    token: String,
}

impl Client {
    pub fn new(url: &str, token: &str) -> Result<Self> {
        let http = reqwest::Client::builder().timeout(Duration::from_secs(30));
        // Plain HTTP is for this machine. A proxy could not reach it, and would see the token.
        let http = if url.starts_with("http://") { http.no_proxy().tls_certs_only([]) } else { http };
        Ok(Self { http: http.build()?, base: url.trim_end_matches('/').into(), token: token.trim().into() })
    }

    /// Sends an input, given as a JSON object with all its fields but the conversation.
    pub async fn post(&self, kind: &str, conversation: &ConversationId, mut fields: Value) -> Result<Value> {
        fields["conversationId"] = conversation.as_str().into();
        self.send(self.http.post(format!("{}/v1/{kind}", self.base)).json(&fields)).await
    }

    async fn get(&self, route: &str, query: &[(&str, &str)]) -> Result<Value> {
        self.send(self.http.get(format!("{}/v1/{route}", self.base)).query(query)).await
    }

    /// Visits the entries under the key `list`, on every page.
    async fn each(
        &self,
        route: &str,
        query: (&str, &str),
        list: &str,
        mut visit: impl FnMut(Object) -> Result<()>,
    ) -> Result<()> {
        let mut page = self.get(route, &[query]).await?;
        loop {
            let entries = Vec::<Object>::deserialize(&page[list]);
            let entries = entries.with_context(|| format!("{} answered without {list}", self.base))?;
            entries.into_iter().try_for_each(&mut visit)?;
            let Some(next) = page["next"].as_str() else { return Ok(()) };
            page = self.get(route, &[query, ("next", next)]).await?;
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Value> {
        let base = &self.base;
        let response = request.bearer_auth(&self.token).send().await.map_err(reqwest::Error::without_url);
        let response =
            response.with_context(|| format!("cannot reach {base}; start lull serve, or set --url"))?;
        let status = response.status();
        let body: Value =
            response.json().await.with_context(|| format!("{base} answered {status}, and is not lull"))?;
        if !status.is_success() {
            bail!(
                "{status}: {}",
                body["error"]["message"].as_str().map_or_else(|| body.to_string(), Into::into)
            );
        }
        Ok(body)
    }
}
