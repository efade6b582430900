//! An output that the bus refuses for good.

use lull_runtime::core::{Millis, Policy};
use serde_json::json;

use crate::rig::Rig;

#[tokio::test]
async fn it_is_set_aside_as_a_failure_and_blocks_nothing() {
    for policy in ["{}", r#"{"reply": {}}"#] {
        let rig = Rig::new("c", Policy::parse(policy).unwrap());
        rig.outside().poison = Some("poison");
        rig.post("message", json!({ "messageId": "a", "text": "hi", "metadata": "poison" })).await;
        rig.wait(Millis::seconds(10)).await;
        let failure = &json!(rig.published("failure"))[0];
        assert_eq!(
            (&failure["reason"], &failure["messages"][0]["text"]),
            (&json!("unpublishable"), &json!("hi"))
        );

        rig.post("message", json!({ "messageId": "b", "text": "hello?" })).await;
        rig.wait(Millis::seconds(10)).await;
        assert_eq!(json!(rig.published("turn"))[0]["text"], "hello?");
    }
}

#[tokio::test]
async fn if_its_failure_is_refused_too_the_person_is_still_listed() {
    let rig = Rig::new("c", Policy::default());
    rig.outside().poison = Some("poison");
    rig.post("message", json!({ "messageId": "a", "text": "poison" })).await;
    rig.wait(Millis::minutes(1)).await;
    assert_eq!(rig.item().await.undelivered().unwrap(), []);
    assert_eq!(rig.waiting().await[0]["reason"], "unpublishable");
}
