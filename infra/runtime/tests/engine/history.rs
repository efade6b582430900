//! History, as the engine files, reads and erases it.

use lull_runtime::core::{ConversationId, Incoming, Input, Millis, Policy, Request, Takeover, limits};
use lull_runtime::{Conversations, Store};
use serde_json::json;

use crate::rig::Rig;

fn rig() -> Rig {
    Rig::new("c", Policy::parse(r#"{"quietMs": 0, "history": {}, "reply": {}}"#).unwrap())
}

async fn exchange(rig: &Rig, number: usize) {
    rig.submit(Incoming::new(number.to_string(), format!("question {number}"))).await.unwrap();
    rig.answer("turn", "reply", json!({ "messages": [format!("answer {number}")] })).await;
    rig.answer("send", "delivered", json!({})).await;
    rig.wait(Millis::minutes(3)).await;
}

async fn pages(rig: &Rig, id: &ConversationId) -> usize {
    rig.store.pages(id, u64::MAX >> 11, usize::MAX).await.unwrap().len()
}

async fn texts(rig: &Rig) -> Vec<String> {
    let lines = rig.engine.history(&rig.id).await.unwrap();
    lines.iter().map(|line| json!(line)["text"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn an_exchange_takes_one_page_and_the_agent_gets_the_latest_lines() {
    let rig = rig();
    for number in 0..100 {
        exchange(&rig, number).await;
    }
    assert_eq!((pages(&rig, &rig.id).await, texts(&rig).await.len()), (100, 200));

    rig.submit(Incoming::new("last", "and now?")).await.unwrap();
    let brief = rig.engine.brief(&mut rig.published("turn").pop().unwrap(), 75).await.unwrap();
    assert_eq!(
        (brief.len(), brief[0].text.as_str(), brief[74].text.as_str()),
        (75, "answer 62", "answer 99")
    );
}

#[tokio::test]
async fn forget_erases_the_pages_under_the_alias_too_and_later_ones_stay() {
    let (rig, phone) = (rig(), "phone".parse::<ConversationId>().unwrap());
    for text in ["a", "b"] {
        let input = Input::Takeover(Takeover { takeover_ttl_ms: Some(Millis(1)), text: Some(text.into()) });
        rig.engine.submit(Request { conversation: phone.clone(), input }).await.unwrap();
        rig.wait(Millis(10)).await;
    }
    rig.submit(Incoming { alias: Some(phone.clone()), ..Incoming::new("m1", "c") }).await.unwrap();
    assert_eq!((texts(&rig).await, pages(&rig, &phone).await), (["a", "b", "c"].map(Into::into).into(), 1));

    rig.post("forget", json!({})).await;
    assert_eq!([pages(&rig, &rig.id).await, pages(&rig, &phone).await], [0, 0]);
    exchange(&rig, 1).await;
    assert_eq!(texts(&rig).await, ["question 1", "answer 1"]);
}

#[tokio::test]
async fn it_is_bounded() {
    let rig = rig();
    for number in 0..limits::HISTORY_ENTRIES + 2_000 {
        rig.post("takeover", json!({ "text": number.to_string() })).await;
    }
    let kept = texts(&rig).await.len() as u64;
    assert!((limits::HISTORY_ENTRIES..=limits::HISTORY_ENTRIES + 1_001).contains(&kept), "{kept}");
}
