//! What a link holds, and how long it works. Fetching is tested end to end, in `tests/agents`.
#![expect(clippy::unwrap_used, reason = "a test's helpers may fail as the test itself would")]

use std::sync::Arc;

use axum::body::Body;
use axum::http::{Request, StatusCode};
use lull_channels::{Channels, Inbox, MediaLinks, Ticket};
use lull_core::{Incoming, Input, Policy, Timestamp, limits};
use lull_runtime::{Clock, Conversations, MemoryStore, Runtime, SystemClock};
use serde_json::{Value, json};
use tower::ServiceExt;

/// With no token, a link that works gets as far as asking for one.
const WORKS: StatusCode = StatusCode::FORBIDDEN;
const CHAT: &str = "whatsapp:100:US.4711";

fn channels(secret: &str) -> Arc<Channels> {
    let config = json!({
        "whatsapp": { "appSecret": secret },
        "telegram": { "secretToken": secret },
        "slack": { "signingSecret": secret },
        "sendblue": { "signingSecret": secret },
        "chatwoot": { "signingSecret": secret },
        "twilio": { "authToken": secret, "publicUrl": "https://lull.example" },
    });
    Arc::new(Channels::parse(&config.to_string()).unwrap())
}

fn link(provider: &str, mut inbox: Inbox, minutes_ago: u64) -> lull_core::Request {
    let now = Timestamp(SystemClock.now().0 - minutes_ago * 60_000);
    MediaLinks::new("").add(provider, channels("s").get(provider).unwrap(), &mut inbox, now);
    inbox.requests.pop().unwrap()
}

/// A WhatsApp message that is a voice note, with some of its fields replaced.
fn whatsapp(fields: Value, minutes_ago: u64) -> lull_core::Request {
    let mut message = json!({
        "id": "m1", "from": "12025550143", "from_user_id": "US.4711", "type": "audio", "audio": { "id": "900100" },
    });
    message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let value = json!({ "metadata": { "phone_number_id": "100" }, "messages": [message] });
    let body = json!({ "entry": [{ "changes": [{ "field": "messages", "value": value }] }] }).to_string();
    link("whatsapp", channels("s").get("whatsapp").unwrap().read(body.as_bytes()), minutes_ago)
}

fn with_attachments(provider: &str, text: &str, attachments: Vec<Value>) -> lull_core::Request {
    let attachments = attachments.into_iter().map(|each| each.try_into().unwrap()).collect();
    let input = Incoming { attachments, ..Incoming::new("m1", text) }.into();
    let request = lull_core::Request { conversation: format!("{provider}:1:2").parse().unwrap(), input };
    link(provider, Inbox { requests: vec![request], ..Inbox::default() }, 0)
}

fn media(request: &lull_core::Request) -> &[lull_core::Media] {
    let Input::Message(message) = &request.input else { panic!("expected a message") };
    &message.media
}

struct Lull(Runtime);

impl Lull {
    fn new() -> Self {
        Self::waiting("1h")
    }

    fn waiting(quiet: &str) -> Self {
        let policy = json!({ "quietMs": quiet, "maxWaitMs": "1h", "reply": { "timeoutMs": "10m" } });
        let policy = Policy::parse(policy.to_string()).unwrap();
        Self(Runtime::builder(MemoryStore::default(), policy).start())
    }

    async fn hear(&self, request: lull_core::Request) -> String {
        let url = media(&request)[0].url.clone();
        self.0.submit(request).await.unwrap();
        url
    }

    async fn tell(&self, id: &str, input: Input) {
        self.0.submit(lull_core::Request { conversation: id.parse().unwrap(), input }).await.unwrap();
    }

    async fn get_under(&self, secret: &str, url: &str) -> StatusCode {
        let router =
            lull_media::router(Arc::new(self.0.clone()), Arc::new(channels(secret)), lull_media::Direct, 1);
        router.oneshot(Request::get(url).body(Body::empty()).unwrap()).await.unwrap().status()
    }

    async fn get(&self, url: &str) -> StatusCode {
        self.get_under("s", url).await
    }
}

#[tokio::test]
async fn a_link_works_for_an_hour_and_then_only_while_its_message_is_unanswered() {
    let lull = Lull::new();
    let fresh = lull.hear(whatsapp(json!({ "id": "m1" }), 50)).await;
    let old = lull.hear(whatsapp(json!({ "id": "m2" }), 61)).await;
    assert_eq!(lull.get(&old).await, WORKS, "it waits");
    lull.tell(CHAT, Input::Takeover(lull_core::Takeover::default())).await;
    assert_eq!((lull.get(&fresh).await, lull.get(&old).await), (WORKS, StatusCode::GONE));

    let lull = Lull::waiting("1ms");
    let old = lull.hear(whatsapp(json!({}), 61)).await;
    while !lull.0.inspect(&CHAT.parse().unwrap()).await.unwrap().view.waiting.is_empty() {
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }
    assert_eq!(lull.get(&old).await, WORKS, "it is being answered");
}

#[tokio::test]
async fn forget_ends_a_link_for_good_under_either_of_a_persons_ids() {
    for (user_id, forgotten) in [(json!("US.4711"), CHAT), (Value::Null, "whatsapp:100:12025550143")] {
        let lull = Lull::new();
        let before = lull.hear(whatsapp(json!({ "from_user_id": user_id }), 1)).await;
        lull.tell(forgotten, Input::Forget).await;
        assert_eq!(lull.get(&before).await, StatusCode::GONE);
        let after = lull.hear(whatsapp(json!({ "id": "m2" }), 0)).await;
        assert_eq!(
            (lull.get(&before).await, lull.get(&after).await),
            (StatusCode::GONE, WORKS),
            "{forgotten}"
        );
    }
}

#[tokio::test]
async fn no_altered_link_works() {
    let lull = Lull::new();
    let url = lull.hear(whatsapp(json!({}), 0)).await;
    assert_eq!(lull.get(&url).await, WORKS);
    assert_eq!(lull.get_under("another", &url).await, StatusCode::NOT_FOUND);
    assert_eq!(lull.get(&url.replace("whatsapp", "slack")).await, StatusCode::NOT_FOUND);
    for at in 1..url.len() {
        let other = if &url[at..=at] == "A" { "B" } else { "A" };
        for altered in [format!("{}{other}{}", &url[..at], &url[at + 1..]), url[..at].to_owned()] {
            assert_eq!(lull.get(&altered).await, StatusCode::NOT_FOUND, "{altered}");
        }
    }
}

#[test]
fn a_link_is_short_and_sealed() {
    let url = media(&whatsapp(json!({}), 0))[0].url.clone();
    let token = url.strip_prefix("/media/whatsapp/file.bin?t=").unwrap();
    assert!(token.len() < 60, "{token}");
    let bytes = base64::Engine::decode(&base64::prelude::BASE64_URL_SAFE_NO_PAD, token).unwrap();
    assert!(!["4711", "900100"].iter().any(|plain| String::from_utf8_lossy(&bytes).contains(plain)));
    let ticket =
        Ticket::open("whatsapp", "file.bin", token, channels("s").get("whatsapp").unwrap().media_secret());
    assert!(ticket.is_some_and(|ticket| ticket.conversation.as_str() == CHAT && ticket.source == "900100"));
}

#[test]
fn every_providers_files_come_in_one_shape() {
    let cases = json!([
        ["whatsapp", { "type": "audio", "id": "1", "mime_type": "audio/ogg; codecs=opus", "voice": true }, "Audio voice file.ogg"],
        ["whatsapp", { "type": "document", "id": "1", "mime_type": "image/png" }, "Image file.png"],
        ["whatsapp", { "type": "location", "id": "1" }, ""],
        ["telegram", { "type": "photo", "file_id": "1" }, "Image file.jpg"],
        ["telegram", { "type": "voice", "file_id": "1" }, "Audio voice file.ogg"],
        ["telegram", { "type": "sticker", "file_id": "1", "is_animated": true }, "File file.bin"],
        ["telegram", { "type": "document", "file_id": "1", "file_name": "a.XLSX" }, "File file.xlsx"],
        ["twilio", { "type": "media", "url": "u", "contentType": "audio/amr" }, "Audio voice file.amr"],
        ["twilio", { "type": "media", "url": "u", "contentType": "text/x-vcard" }, "File file.vcf"],
        ["slack", { "type": "file", "id": "F1", "subtype": "slack_audio", "mimetype": "video/mp4" }, "Audio voice file.m4a"],
        ["slack", { "type": "file", "id": "F1", "url_private": "u", "is_external": true }, ""],
        ["slack", { "type": "attachment", "id": "1" }, ""],
        ["sendblue", { "type": "media", "url": "u/a.caf" }, "Audio voice file.caf"],
        ["sendblue", { "type": "media", "url": "u/a.pluginPayloadAttachment" }, ""],
        ["chatwoot", { "type": "image", "data_url": "u/cdn?asset=1" }, "Image file.bin"],
        ["chatwoot", { "type": "location", "data_url": "u" }, ""],
    ]);
    let cases: Vec<(String, Value, String)> = serde_json::from_value(cases).unwrap();
    for (provider, attachment, expected) in cases {
        let request = with_attachments(&provider, "", vec![attachment.clone()]);
        let shape = media(&request).first().map(|file| {
            let name = file.url.split(['/', '?']).nth(3).unwrap();
            format!("{:?}{} {name}", file.kind, if file.voice { " voice" } else { "" })
        });
        assert_eq!(shape.unwrap_or_default(), expected, "{attachment}");
    }
}

#[tokio::test]
async fn no_message_is_refused_for_its_media() {
    let file = json!({ "type": "document", "file_id": "f".repeat(80), "file_name": "é".repeat(50) });
    let request =
        with_attachments("telegram", &"a".repeat(limits::TEXT_BYTES), vec![file; limits::ATTACHMENTS]);
    assert!((10..limits::ATTACHMENTS).contains(&media(&request).len()));
    Lull::new().hear(request).await;
}
