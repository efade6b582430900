//! A claim that was slow to be decided still gets the whole time for its call.

use lull_runtime::core::host::{Carry, Deed, Duties, Signal};
use lull_runtime::core::{Millis, Policy, Status};
use serde_json::json;

use crate::rig::Rig;

fn relayed() -> Rig {
    let duties = Duties { agent: true, providers: true, published: false };
    Rig::new("c", Policy::parse(r#"{"quietMs": 0, "reply": {}}"#).unwrap().with_relay(duties))
}

#[tokio::test]
async fn a_slow_claim_takes_nothing_from_the_providers_time() {
    let rig = relayed();
    rig.post("send", json!({"as": "business", "messages": ["hi"], "route": {}})).await;
    let deed = Deed::Claim(rig.published("send")[0].id.clone());
    rig.outside().stall = Millis::seconds(25);
    let claimed = rig.submit(Signal::Carry(Carry { caller: 1, deed, go_on: true })).await;
    assert_eq!(claimed.unwrap(), Status::Granted);
    rig.wait(Millis::seconds(29)).await;
    assert_eq!(rig.published("failure"), []);
}

#[tokio::test]
async fn a_slow_claim_takes_nothing_from_the_agents_time() {
    let rig = relayed();
    rig.post("message", json!({"messageId": "m1", "text": "hi"})).await;
    rig.outside().stall = Millis::seconds(25);
    assert_eq!(rig.answer("turn", "claim", json!({"claimant": "relay"})).await, Status::Granted);
    rig.wait(Millis::seconds(59)).await;
    assert_eq!(rig.answer("turn", "reply", json!({"messages": []})).await, Status::Accepted);
    assert_eq!(rig.published("turn").len(), 1);
}
