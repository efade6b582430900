//! Outputs on an EventBridge bus.

use std::time::Duration;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_eventbridge::Client;
use aws_sdk_eventbridge::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_eventbridge::operation::put_events::PutEventsError;
use aws_sdk_eventbridge::types::{PutEventsRequestEntry as Entry, PutEventsResultEntry};
use lull_core::{EventId, Output};
use lull_runtime::{Cause, Outlet, Rejected};

use crate::Error;
use crate::client::Lazy;
use crate::detail::detail;

const SOURCE: &str = "lull";
const MAX_ENTRIES: usize = 10;
/// A request takes 1 MB. This leaves room for the envelopes, and for escaping to double the details.
const MAX_DETAIL_BYTES: usize = 480_000;
/// The pauses before failed entries are sent again. Past them, the output waits for a wake-up.
const PAUSES: [Duration; 2] = [Duration::from_millis(25), Duration::from_millis(100)];

/// Fails unless the bus exists. Publishing cannot tell: it succeeds, and the events vanish.
pub async fn find_bus(config: &SdkConfig, name: &str) -> Result<(), Error> {
    let describe = Client::new(config).describe_event_bus().name(name);
    describe.send().await.map(drop).map_err(Error::call("events:DescribeEventBus"))
}

/// Publishes each output as an event, with source `lull` and the output's type as its detail type.
///
/// Fails with [`Rejected`] if the bus took all but some outputs that it never will.
#[derive(Debug)]
pub struct EventBridgeOutlet {
    client: Lazy<Client>,
    bus: String,
    stack_id: String,
}

impl EventBridgeOutlet {
    /// `stack_id` goes in `resources`, where rules tell apart the stacks that share a bus.
    pub fn new(config: &SdkConfig, bus: String, stack_id: String) -> Self {
        Self { client: Lazy::new(config, Client::new), bus, stack_id }
    }

    fn entry(&self, output: &Output, detail: String) -> Entry {
        Entry::builder()
            .event_bus_name(&self.bus)
            .source(SOURCE)
            .resources(&self.stack_id)
            .detail_type(output.body.kind().name())
            .detail(detail)
            .build()
    }

    /// Returns the entries that were refused for good, once the bus has all the others.
    async fn put(&self, mut batch: Vec<(&EventId, Entry)>) -> Result<Vec<Refused>, Error> {
        let mut pauses = PAUSES.into_iter();
        let mut refused = Vec::new();
        loop {
            let entries = batch.iter().map(|(_, entry)| entry.clone()).collect();
            let answer = match (self.client.put_events().set_entries(Some(entries)).send().await, &batch[..])
            {
                (Ok(answer), _) => answer,
                (Err(error), [(id, entry)]) if is_too_large(entry, &error) => {
                    return Ok(vec![((*id).clone(), "TooLarge".into())]);
                }
                (Err(error), _) => return Err(Error::call("events:PutEvents")(error)),
            };

            // Entries can fail inside a 200, where the SDK's retries do not look.
            let mut results = answer.entries().iter();
            let mut codes = Vec::new();
            batch.retain(|(id, _)| match Verdict::of(results.next()) {
                Verdict::Taken => false,
                Verdict::Refused(code) => {
                    refused.push(((*id).clone(), code.to_owned()));
                    false
                }
                Verdict::Failed(code) => {
                    codes.push(code);
                    true
                }
            });
            if batch.is_empty() {
                return Ok(refused);
            }
            let passing = codes.iter().all(|code| matches!(*code, "InternalFailure" | "ThrottlingException"));
            match pauses.next() {
                Some(pause) if passing => tokio::time::sleep(pause).await,
                _ => return Err(Error::EntriesFailed(codes.join(", "))),
            }
        }
    }
}

#[async_trait]
impl Outlet for EventBridgeOutlet {
    async fn publish(&self, outputs: &[Output]) -> Result<(), Cause> {
        let mut refused = Vec::new();
        let mut batch = Vec::new();
        let mut bytes = 0;
        for output in outputs {
            let detail = detail(output)?;
            if batch.len() == MAX_ENTRIES || (!batch.is_empty() && bytes + detail.len() > MAX_DETAIL_BYTES) {
                refused.extend(self.put(std::mem::take(&mut batch)).await?);
                bytes = 0;
            }
            bytes += detail.len();
            batch.push((&output.id, self.entry(output, detail)));
        }
        if !batch.is_empty() {
            refused.extend(self.put(batch).await?);
        }
        if refused.is_empty() {
            return Ok(());
        }
        let (outputs, codes): (_, Vec<_>) = refused.into_iter().unzip();
        Err(Rejected { outputs, error: format!("events:PutEvents answered {}", codes.join(", ")) }.into())
    }
}

/// An output that the bus will never take, and the error's code. Its message might quote the output.
type Refused = (EventId, String);

/// What became of one entry.
enum Verdict<'a> {
    Taken,
    /// For what the entry holds.
    Refused(&'a str),
    /// For a fault of the bus or of the stack, such as a denied role, which can be mended.
    Failed(&'a str),
}

impl<'a> Verdict<'a> {
    fn of(result: Option<&'a PutEventsResultEntry>) -> Self {
        let Some(result) = result else { return Self::Failed("no event id") };
        // Every other argument is the stack's.
        let names_detail =
            || result.error_message().unwrap_or_default().split(' ').any(|word| word == "Detail");
        match result.error_code() {
            None if result.event_id().is_some() => Self::Taken,
            None => Self::Failed("no event id"),
            Some(code @ ("MalformedDetail" | "RedactionFailure")) => Self::Refused(code),
            Some(code @ "InvalidArgument") if names_detail() => Self::Refused(code),
            Some(code) => Self::Failed(code),
        }
    }
}

/// An entry past the usual size goes alone, and if it is too large the request fails as a whole.
fn is_too_large(entry: &Entry, error: &SdkError<PutEventsError>) -> bool {
    let status = error.raw_response().map(|response| response.status().as_u16());
    entry.detail().is_some_and(|detail| detail.len() > MAX_DETAIL_BYTES)
        && (status == Some(413) || error.code() == Some("ValidationException"))
}

#[cfg(test)]
mod tests {
    use lull_core::{Incoming, Input, Policy, State, Timestamp, reduce};
    use serde_json::{Value, json};

    use super::*;
    use crate::canned::{Answer, Canned, error, ok};

    fn turns(count: u64, text: &str) -> Vec<Output> {
        let mut state = State::new("ada".parse().unwrap());
        let mut step =
            |input, at| reduce(&mut state, input, Timestamp(at), &Policy::default()).unwrap().outputs;
        let turn = |n: u64| {
            step(Incoming::new(n.to_string(), text).into(), n * 10_000);
            step(Input::Tick, n * 10_000 + 5_000)
        };
        (0..count).flat_map(turn).collect()
    }

    /// A 200 in which each entry is taken, or fails with its code.
    fn entries(codes: &[Option<&str>]) -> Answer {
        let result =
            |code: &Option<_>| code.map_or(json!({ "EventId": "e" }), |code| json!({ "ErrorCode": code }));
        ok(json!({ "Entries": codes.iter().map(result).collect::<Value>() }))
    }

    fn invalid(message: &str) -> Answer {
        ok(json!({ "Entries": [{ "ErrorCode": "InvalidArgument", "ErrorMessage": message }] }))
    }

    /// The outputs that an error calls unpublishable.
    fn rejected(error: Cause) -> Option<Vec<EventId>> {
        error.downcast::<Rejected>().ok().map(|rejected| rejected.outputs)
    }

    async fn publish(aws: &Canned, outputs: &[Output]) -> Result<(), Cause> {
        EventBridgeOutlet::new(&aws.config().await, "bus".into(), "stack".into()).publish(outputs).await
    }

    /// The sequence numbers in each request.
    fn sent(aws: &Canned) -> Vec<Vec<u64>> {
        let sequence = |entry: &Value| {
            serde_json::from_str::<Output>(entry["Detail"].as_str().unwrap()).unwrap().sequence
        };
        aws.bodies()
            .iter()
            .map(|body| body["Entries"].as_array().unwrap().iter().map(sequence).collect())
            .collect()
    }

    #[tokio::test]
    async fn a_request_holds_ten_entries_at_most() {
        let aws = Canned::new([entries(&[None; 10]), entries(&[None])]);
        publish(&aws, &turns(11, "hi")).await.unwrap();
        assert_eq!(sent(&aws), [(1..=10).collect(), vec![11]]);
    }

    #[tokio::test]
    async fn a_request_stays_under_a_megabyte() {
        let aws = Canned::new((0..10).map(|_| entries(&[None; 10])));
        publish(&aws, &turns(10, &"\"".repeat(39_000))).await.unwrap();
        assert!(aws.bodies().iter().all(|body| body.to_string().len() < 1_000_000));
        assert_eq!(sent(&aws).concat(), (1..=10).collect::<Vec<_>>());
    }

    #[tokio::test]
    async fn only_the_entries_that_failed_in_passing_are_sent_again() {
        let aws = Canned::new([
            entries(&[Some("ThrottlingException"), None, Some("InternalFailure")]),
            entries(&[None, Some("InternalFailure")]),
            entries(&[None]),
        ]);
        publish(&aws, &turns(3, "hi")).await.unwrap();
        assert_eq!(sent(&aws), [vec![1, 2, 3], vec![1, 3], vec![3]]);
    }

    #[tokio::test]
    async fn entries_that_are_refused_for_good_are_named_once_the_rest_are_out() {
        let mut first = [None; 10];
        (first[1], first[4]) = (Some("MalformedDetail"), Some("InternalFailure"));
        let aws = Canned::new([entries(&first), entries(&[None]), invalid("Parameter Detail is not valid.")]);
        let turns = turns(11, "hi");
        let error = publish(&aws, &turns).await.unwrap_err();
        assert_eq!(rejected(error), Some(vec![turns[1].id.clone(), turns[10].id.clone()]));
        assert_eq!(sent(&aws), [(1..=10).collect(), vec![5], vec![11]]);
    }

    #[tokio::test]
    async fn none_is_named_while_another_is_not_out() {
        let aws = Canned::new([entries(&[Some("MalformedDetail"), Some("AccessDeniedException")])]);
        assert_eq!(rejected(publish(&aws, &turns(2, "hi")).await.unwrap_err()), None);
    }

    #[tokio::test]
    async fn a_request_that_is_refused_is_blamed_on_an_entry_only_for_its_size() {
        let mut turns = turns(2, "hi");
        turns[0].route = Some(json!("x".repeat(1_100_000)).try_into().unwrap());
        for refusal in [|| error(413, ""), || error(400, "ValidationException")] {
            let aws = Canned::new([refusal(), entries(&[None]), refusal()]);
            assert_eq!(rejected(publish(&aws, &turns).await.unwrap_err()), Some(vec![turns[0].id.clone()]));
            assert_eq!(rejected(publish(&aws, &turns[1..]).await.unwrap_err()), None);
        }
        let aws = Canned::new([error(403, "AccessDeniedException")]);
        assert_eq!(rejected(publish(&aws, &turns).await.unwrap_err()), None);
    }

    #[tokio::test]
    async fn an_entry_that_is_not_taken_fails_the_whole() {
        let throttled = || entries(&[Some("ThrottlingException")]);
        for (answers, code) in [
            (vec![throttled(), throttled(), throttled()], "ThrottlingException"),
            (vec![entries(&[Some("AccessDeniedException")])], "AccessDeniedException"),
            (vec![entries(&[Some("NotAuthorizedForSourceException")])], "NotAuthorizedForSourceException"),
            (vec![invalid("Parameter EventBusName is not valid.")], "InvalidArgument"),
            (vec![entries(&[])], "no event id"),
        ] {
            let error = publish(&Canned::new(answers), &turns(1, "hi")).await.unwrap_err();
            assert_eq!(error.to_string(), format!("events:PutEvents did not take every entry: {code}"));
        }
    }
}
