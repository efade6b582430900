//! JSON logs. Every byte is billed, so an invocation that goes well writes one short line, which
//! carries its metrics in CloudWatch's embedded format.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{env, fmt, io, mem};

use lull_core::{OutputKind, Timestamp};
use lull_runtime::{Clock, Meter, Metric, SystemClock};
use serde_json::{Value, json};
use tracing::field::Field;
use tracing::{Event, Level, Subscriber, span};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

/// Lambda gives a process one invocation at a time.
static CURRENT: LazyLock<Mutex<Summary>> = LazyLock::new(Mutex::default);

/// Sends events to standard output, at the level that Lambda's logging configuration asks for.
pub fn init() {
    let level = env::var("AWS_LAMBDA_LOG_LEVEL").ok().and_then(|level| level.parse().ok());
    // Other crates stay quiet at any level: their debug lines hold requests, and so text and tokens.
    let filter = Targets::new()
        .with_default(Level::WARN)
        .with_target("lambda_runtime::layers::trace", Level::INFO) // The span with the request id.
        .with_target("lull", level.unwrap_or(Level::INFO));
    let json = tracing_subscriber::fmt::layer().json().flatten_event(true).with_current_span(false);
    tracing_subscriber::registry().with(filter).with(Tally).with(json).init();
}

/// Writes the line that ends an invocation, with the HTTP status if that is not 200.
pub fn summarize(invocation: &lambda_runtime::Context, status: Option<u16>) {
    static STACK: LazyLock<String> = LazyLock::new(|| env::var("LULL_STACK_NAME").unwrap_or_default());

    let mut line = mem::take(&mut *current()).into_json(&STACK, SystemClock.now());
    line["requestId"] = json!(invocation.request_id);
    if let Some(status) = status.filter(|status| *status != 200) {
        line["status"] = json!(status);
    }
    // The work is done, and a lost log line must not undo it.
    let _ = io::stdout().write_all(format!("{line}\n").as_bytes());
}

fn current() -> MutexGuard<'static, Summary> {
    CURRENT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Adds to the invocation's line: the engine's metrics, the conversations it names, and any errors.
pub(crate) struct Tally;

impl Meter for Tally {
    fn record(&self, metric: Metric) {
        current().record(metric);
    }
}

impl<S: Subscriber> Layer<S> for Tally {
    fn on_new_span(&self, span: &span::Attributes<'_>, _: &span::Id, _: Context<'_, S>) {
        span.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            if field.name() == "conversation" {
                current().conversations.insert(format!("{value:?}"));
            }
        });
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if *event.metadata().level() == Level::ERROR {
            current().count("Errors");
        }
        if event.metadata().fields().field("unusable").is_some() {
            current().count("Unusable");
        }
    }
}

#[derive(Default)]
struct Summary {
    conversations: BTreeSet<String>,
    counts: BTreeMap<&'static str, u64>,
    lateness: Vec<u64>,
}

impl Summary {
    fn record(&mut self, metric: Metric) {
        match metric {
            Metric::Message => self.count("Messages"),
            Metric::Output(OutputKind::Turn) => self.count("Turns"),
            Metric::Output(OutputKind::Drop) => self.count("Drops"),
            Metric::AgentFault => self.count("AgentFaults"),
            Metric::RepeatedAgentFault => self.count("RepeatedAgentFaults"),
            Metric::Conflict => self.count("Conflicts"),
            Metric::Late(by) => self.lateness.push(by.0),
            _ => {}
        }
    }

    fn count(&mut self, name: &'static str) {
        *self.counts.entry(name).or_default() += 1;
    }

    fn into_json(self, stack: &str, now: Timestamp) -> Value {
        let mut line = json!(self.counts);
        let mut metrics: Vec<_> = self.counts.keys().map(|name| json!({ "Name": name })).collect();
        if !self.lateness.is_empty() {
            line["Lateness"] = json!(self.lateness);
            metrics.push(json!({ "Name": "Lateness" }));
        }
        if !metrics.is_empty() {
            let directive = json!({ "Namespace": "lull", "Dimensions": [["Stack"]], "Metrics": metrics });
            line["_aws"] = json!({ "Timestamp": now, "CloudWatchMetrics": [directive] });
            line["Stack"] = json!(stack);
        }
        if !self.conversations.is_empty() {
            line["conversations"] = json!(self.conversations);
        }
        line
    }
}

#[cfg(test)]
mod tests {
    use lull_core::Millis;

    use super::*;

    #[test]
    fn a_line_declares_just_the_metrics_that_it_holds() {
        let mut summary = Summary::default();
        for late in [3, 40] {
            summary.record(Metric::Output(OutputKind::Turn));
            summary.record(Metric::Late(Millis(late)));
        }
        let metrics = json!([{ "Name": "Turns" }, { "Name": "Lateness" }]);
        let expected = json!({
            "Stack": "shop",
            "Turns": 2,
            "Lateness": [3, 40],
            "_aws": {
                "Timestamp": 7,
                "CloudWatchMetrics": [{ "Namespace": "lull", "Dimensions": [["Stack"]], "Metrics": metrics }],
            },
        });
        assert_eq!(summary.into_json("shop", Timestamp(7)), expected);
    }

    #[test]
    fn a_line_without_metrics_pays_for_no_declaration() {
        assert_eq!(Summary::default().into_json("shop", Timestamp(7)), json!({}));
    }
}
