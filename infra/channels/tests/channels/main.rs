//! What each provider's webhooks amount to, from the samples in `events/webhooks` and variations on them.
#![expect(clippy::unwrap_used, reason = "a test's helpers may fail as the test itself would")]

mod addresses;
mod answers;
mod chatwoot;
mod config;
mod consent;
mod facts;
mod limits;
mod parts;
mod sendblue;
mod slack;
mod telegram;
mod twilio;
mod whatsapp;

use lull_channels::{Call, Channels, Inbox, Route};
use lull_core::host::{News, Signal};
use lull_core::{Incoming, Input, Json};
use serde_json::{Value, json};

fn channels() -> Channels {
    let config = json!({
        "whatsapp": { "appSecret": "s", "accessToken": "meta-token", "automaticReplies": ["We are away."] },
        "twilio": { "authToken": "s", "publicUrl": "https://lull.example/webhooks/twilio", "accountSid": "AC1" },
        "telegram": { "secretToken": "s", "botToken": "77:telegram-key" },
        "slack": { "signingSecret": "s", "botToken": "slack-token", "operators": ["UOPS"] },
        "sendblue": { "signingSecret": "s", "apiKey": "blue-id", "apiSecret": "blue-secret", "names": ["Corner Café"] },
        "chatwoot": { "signingSecret": "s", "accessToken": "woot-token", "apiUrl": "https://woot.example/" },
    });
    Channels::parse(&config.to_string()).unwrap()
}

fn file(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../../events/webhooks/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A sample, with `changes` laid over the object at `pointer`. A `null` removes its field.
fn vary(name: &str, pointer: &str, changes: Value) -> Value {
    let mut sample: Value = serde_json::from_str(&file(&format!("{name}.json"))).unwrap();
    let fields = sample.pointer_mut(pointer).unwrap().as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    sample
}

fn sample(name: &str) -> Value {
    vary(name, "", json!({}))
}

fn read(provider: &str, body: impl ToString) -> Inbox {
    channels().get(provider).unwrap().read(body.to_string().as_bytes())
}

/// A line for each input, and one for what could not be used.
fn lines(inbox: Inbox) -> Vec<String> {
    let lines = inbox.requests.iter().map(|request| {
        let input = match &request.input {
            Input::Message(message) => format!("message {}: {}", message.message_id, message.text),
            Input::Edit(edit) => format!("edit {}: {}", edit.message_id, edit.text),
            Input::Delete(delete) => format!("delete {}", delete.message_id),
            Input::Takeover(_) => "takeover".into(),
            Input::Signal(Signal::News(News::Echo { message_id, text })) => {
                format!("echo {message_id}: {text}")
            }
            Input::Signal(Signal::News(News::Status { message_id, error: None })) => {
                format!("out {message_id}")
            }
            Input::Signal(Signal::News(News::Status { message_id, error: Some(error) })) => {
                format!("failed {message_id}: {error}")
            }
            Input::Signal(Signal::News(news)) => format!("{news:?}").to_lowercase(),
            other => format!("{other:?}").to_lowercase(),
        };
        format!("{} {input}", request.conversation)
    });
    lines.chain((inbox.unusable > 0).then(|| format!("{} unusable", inbox.unusable))).collect()
}

const NOTHING: [&str; 0] = [];

fn message(mut inbox: Inbox) -> Incoming {
    let Input::Message(message) = inbox.requests.pop().unwrap().input else { panic!("expected a message") };
    message
}

fn value(json: &Option<Json>) -> Value {
    json!(json)
}

/// The first call for a text.
fn call(route: &Route, text: &str) -> Call {
    lull_channels::messages(channels().get(&route.via).unwrap(), route, &text.into()).unwrap().remove(0).call
}

/// The fields of a call, with the last segment of its URL as `call`.
fn fields(call: &Call) -> Value {
    let form = || form_urlencoded::parse(call.body.as_bytes()).collect();
    let mut body: Value = serde_json::from_str(&call.body).unwrap_or_else(|_| form());
    body["call"] = call.url.rsplit('/').next().into();
    body
}

/// A provider's sample message, with these fields changed.
fn incoming(provider: &str, changes: Value) -> Inbox {
    let pointer = match provider {
        "twilio" => {
            let changes =
                changes.as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap()));
            let mut form = form_urlencoded::Serializer::new(String::new());
            return read(
                provider,
                format!("{}&{}", file("twilio-message.form"), form.extend_pairs(changes).finish()),
            );
        }
        "whatsapp" => "/entry/0/changes/0/value/messages/0",
        "telegram" => "/message",
        "slack" => "/event",
        _ => "",
    };
    read(provider, vary(&format!("{provider}-message"), pointer, changes))
}

/// The fields of the call that answers a message.
fn answer(provider: &str, message: Incoming, text: &str) -> Value {
    let route: Route = message.route.unwrap().parse().unwrap();
    assert_eq!(route.via, provider);
    fields(&call(&route, text))
}
