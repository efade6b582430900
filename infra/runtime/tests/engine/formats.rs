//! What one release leaves in the table and the queue, the next must carry on from.
//!
//! Each sample is a record, its wake-ups, and what came of them in the release that wrote it. Never
//! change the samples of a released format. For one that is not released yet, write them with
//! `LULL_WRITE_SAMPLES=1 cargo test --workspace samples`.

use std::fs;
use std::path::{Path, PathBuf};

use lull_runtime::core::host::{Carry, Deed, Keyword, News, Outcome, Signal, Taken};
use lull_runtime::core::{Incoming, Millis, Policy, Timestamp};
use lull_runtime::{Conversations, Error, Item, Stamp, Store, Timers, Wakeup};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::rig::Rig;

const PERSON: &str = "whatsapp:+15550100";

#[derive(Serialize, Deserialize)]
struct Sample {
    at: Timestamp,
    stamp: (u64, u64),
    /// In hex.
    record: String,
    wakeups: Vec<String>,
    sequel: Value,
}

impl Sample {
    async fn of(rig: &Rig) -> Self {
        let Item { stamp, body } = rig.item().await;
        let (at, wakeups) = (rig.engine.inspect(&rig.id).await.unwrap().view.at, rig.outside().queue.clone());
        let wakeups = wakeups.iter().map(Wakeup::encode).collect();
        let stamp = (stamp.version, stamp.token);
        let sample = Self { at, stamp, record: hex::encode(body), wakeups, sequel: Value::Null };
        Self { sequel: sample.carry_on().await, ..sample }
    }

    /// How the conversation looks, and what it does on a redelivery and then with no input at all.
    async fn carry_on(&self) -> Value {
        let rig = Rig::new(PERSON, Policy::default());
        let (version, token) = self.stamp;
        let item = Item { stamp: Stamp { version, token }, body: hex::decode(&self.record).unwrap() };
        rig.store.save(&rig.id, None, &item, Timers::default()).await.unwrap();
        rig.outside().now = self.at;
        rig.outside().queue = self.wakeups.iter().map(|text| Wakeup::decode(text).unwrap()).collect();

        let inspection = rig.engine.inspect(&rig.id).await;
        let view =
            inspection.expect("an unreleased format that has changed needs new samples; see above").view;
        let redelivery = rig.submit(Incoming::new("m1", "hi")).await.unwrap();
        rig.wait(Millis::days(2)).await;
        json!({ "view": view, "redelivery": redelivery, "outputs": rig.outside().bus })
    }
}

/// One conversation, caught in every phase.
async fn samples() -> Vec<(&'static str, Sample)> {
    let rig = Rig::new(PERSON, Policy::default());
    let say = async |id: &str| rig.post("message", json!({ "messageId": id, "text": "und dann? 🙂" })).await;
    let mut samples = Vec::new();
    let mut keep = async |name| samples.push((name, Sample::of(&rig).await));
    let policy = json!({
        "adaptive": true, "jitter": 0.1, "history": {},
        "reply": { "maxAttempts": 2, "restart": false, "fallback": { "after": "5m", "message": "sorry" } },
        "nudge": { "after": "10m", "max": 1 }, "expire": { "after": "1d" },
    });
    rig.post("policy", json!({ "policy": policy })).await;

    let json = |value: Value| Some(value.try_into().unwrap());
    let message = Incoming {
        author: json(json!({ "name": "A" })),
        attachments: Vec::from_iter(json(json!({ "type": "image" }))),
        metadata: json(json!([1, null])),
        route: json(json!({ "channel": "whatsapp" })),
        alias: "whatsapp:US.1".parse().ok(),
        ..Incoming::new("m1", "hi")
    };
    rig.submit(message).await.unwrap();
    rig.post("typing", json!({})).await;
    keep("buffering").await;

    rig.wait(Millis::seconds(15)).await;
    rig.answer("turn", "claim", json!({ "claimant": "agent" })).await;
    say("m2").await;
    keep("processing").await;

    rig.answer("turn", "reply", json!({ "messages": ["too late"] })).await;
    keep("withheld").await;

    rig.wait(Millis::seconds(15)).await;
    rig.answer("turn", "fail", json!({ "error": "the model is down" })).await;
    keep("failed").await;

    rig.wait(Millis::seconds(2)).await;
    rig.answer("turn", "claim", json!({ "claimant": "agent" })).await;
    rig.answer("turn", "commit", json!({})).await;
    keep("committed").await;

    rig.answer("turn", "reply", json!({ "messages": ["one", "two"], "handoff": true })).await;
    keep("sending").await;

    let event_id = rig.published("send").remove(0).id;
    let carry = |deed| Signal::Carry(Carry { caller: 7, deed, go_on: false });
    let report = |piece, outcome| carry(Deed::Report { event_id: event_id.clone(), piece, outcome });
    let taken = Taken { message_id: Some("p1".into()), next: Some("its rest".into()), ..Taken::default() };
    for signal in [
        carry(Deed::Claim(event_id.clone())),
        report(0, Outcome::Taken(taken)),
        Signal::News(News::Status { message_id: "p2".into(), error: None }),
        Signal::News(News::Status { message_id: "p3".into(), error: Some("blocked".into()) }),
    ] {
        rig.submit(signal).await.unwrap();
    }
    keep("calling").await;

    rig.submit(report(1, Outcome::Later { wait: Some(Millis::seconds(9)), error: "busy".into() }))
        .await
        .unwrap();
    let choices = json!({ "text": "Friday?", "choices": [{ "id": "y", "label": "Yes" }] });
    rig.post("send", json!({ "as": "business", "messages": [choices], "idempotencyKey": "k" })).await;
    keep("resting").await;

    rig.post("delivered", json!({ "eventId": event_id })).await;
    rig.answer("send", "delivered", json!({})).await;
    say("urgent").await;
    keep("handed-off").await;
    rig.answer("send", "delivered", json!({})).await;

    rig.post("takeover", json!({ "takeoverTtlMs": "1h", "text": "mine" })).await;
    say("m3").await;
    keep("paused").await;

    rig.post("release", json!({})).await;
    say("m4").await;
    keep("released").await;

    rig.wait(Millis::seconds(15)).await;
    rig.answer("turn", "reply", json!({ "messages": [] })).await;
    rig.wait(Millis::minutes(10)).await;
    rig.post("work-started", json!({ "workId": "search", "timeoutMs": "2d" })).await;
    keep("nudged").await;

    // An output of every type, none of them published.
    rig.outside().bus_is_down = true;
    rig.answer("nudge", "reply", json!({ "messages": ["still there?"], "handoff": true })).await;
    let send = rig.item().await.undelivered().unwrap().remove(0);
    rig.post("delivered", json!({ "eventId": send.id, "error": "blocked" })).await;
    say("m5").await;
    for (id, silence) in [("m6", Millis::days(1)), ("m7", Millis::minutes(11))] {
        rig.post("release", json!({})).await;
        rig.post(
            "policy",
            json!({ "policy": { "quietMs": 0, "nudge": policy["nudge"], "expire": policy["expire"] } }),
        )
        .await;
        say(id).await;
        let later = rig.outside().now + silence;
        rig.outside().now = later;
    }
    rig.post("typing", json!({})).await;
    assert_eq!(rig.item().await.undelivered().unwrap().len(), 7);
    keep("undelivered").await;

    rig.post("policy", json!({ "policy": { "quietMs": 0, "reply": {} } })).await;
    say("m8").await;
    keep("offered").await;

    let stop =
        Incoming { keyword: Some(Keyword::Stop), mentioned: Some(true), ..Incoming::new("m9", "STOP") };
    rig.submit(stop).await.unwrap();
    rig.post("forget", json!({})).await;
    keep("forgotten").await;
    samples
}

/// Later releases may add fields.
fn includes(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(key, value)| includes(&found[key], value))
        }
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| includes(a, b))
        }
        _ => found == expected,
    }
}

#[tokio::test]
async fn stored_samples_carry_on_as_they_did_when_written() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples");
    for (name, sample) in samples().await {
        let path = folder.join(format!("{}-{name}.json", &sample.record[..2]));
        if std::env::var_os("LULL_WRITE_SAMPLES").is_some() {
            fs::write(&path, format!("{}\n", json!(sample))).unwrap();
        }
        assert!(path.exists(), "this format has no sample {}", path.display());
    }
    let paths: Vec<PathBuf> =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect();
    for path in paths {
        let sample: Sample = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let found = sample.carry_on().await;
        // What a later release does otherwise, on purpose, lies beside the sample.
        let changed = fs::read(folder.join("changed").join(path.file_name().unwrap()));
        let expected = changed.map_or(sample.sequel, |json| serde_json::from_slice(&json).unwrap());
        assert!(includes(&found, &expected), "{}:\n{found}\nin place of\n{expected}", path.display());
    }
}

#[tokio::test]
async fn a_record_that_cannot_be_read_is_never_overwritten() {
    let rig = Rig::new(PERSON, Policy::default());
    rig.submit(Incoming::new("m1", "hi")).await.unwrap();
    let Item { stamp, body } = rig.item().await;
    let wakeup = Wakeup { due: Timestamp(0), ..rig.outside().queue[0].clone() };
    let overtaking = Wakeup { tag: Stamp { version: 9, ..stamp }, ..wakeup.clone() };
    let newer = [&[body[0] + 1], &body[1..]].concat();
    let cut_short = (0..body.len()).map(|length| body[..length].to_vec());

    for (index, body) in [newer].into_iter().chain(cut_short).enumerate() {
        let item = Item { stamp, body };
        rig.store.save(&rig.id, Some(stamp), &item, Timers::default()).await.unwrap();
        let errors = [
            rig.submit(Incoming::new("m2", "there")).await.unwrap_err(),
            rig.engine.tick(&wakeup).await.unwrap_err(),
            rig.engine.tick(&overtaking).await.unwrap_err(),
        ];
        for error in errors {
            assert!(
                matches!((index, &error), (0, Error::NewerFormat { .. }) | (1.., Error::Unreadable { .. })),
                "{error}"
            );
        }
        assert_eq!(rig.item().await, item);
    }
}

#[test]
fn a_newer_wakeup_is_refused_by_name() {
    let decoded = Wakeup::decode(r#"{"format": 99, "shape": "unheard of"}"#);
    assert!(matches!(decoded, Err(Error::NewerFormat { found: 99, .. })), "{decoded:?}");
}
