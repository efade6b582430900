//! An output as the JSON that EventBridge takes.

use lull_core::Output;
use serde_json::{Number, Value};

/// EventBridge refuses, for good, a number that no `i64` could hold. Those become strings.
///
/// Its other limits, on size and depth, lie far beyond [`lull_core::limits`].
pub(crate) fn detail(output: &Output) -> serde_json::Result<String> {
    let mut value = serde_json::to_value(output)?;
    quote_huge_numbers(&mut value);
    // SQS takes neither of these as it is, and a rule's target may be a queue.
    Ok(value.to_string().replace('\u{fffe}', r"\ufffe").replace('\u{ffff}', r"\uffff"))
}

fn quote_huge_numbers(value: &mut Value) {
    match value {
        Value::Number(number) if is_huge(number) => *value = number.to_string().into(),
        Value::Array(items) => items.iter_mut().for_each(quote_huge_numbers),
        Value::Object(fields) => fields.values_mut().for_each(quote_huge_numbers),
        _ => {}
    }
}

fn is_huge(number: &Number) -> bool {
    !number.is_i64() && number.as_f64().is_none_or(|number| number.abs() >= i64::MAX as f64)
}

#[cfg(test)]
mod tests {
    use lull_core::{Incoming, Input, Policy, State, Timestamp, reduce};
    use serde_json::json;

    use super::*;

    /// The detail of a turn whose message has this value in every place that takes any JSON.
    fn carrying(value: &str) -> String {
        let carried = format!(r#"{{"deep": [{value}]}}"#);
        let message = format!(
            r#"{{"messageId": "1", "text": "hi", "author": {carried}, "metadata": {carried},
                "attachments": [{carried}]}}"#
        );
        let message: Incoming = serde_json::from_str(&message).unwrap();
        let (mut state, policy) = (State::new("ada".parse().unwrap()), Policy::default());
        reduce(&mut state, message.into(), Timestamp(0), &policy).unwrap();
        detail(&reduce(&mut state, Input::Tick, Timestamp(60_000), &policy).unwrap().outputs[0]).unwrap()
    }

    fn carried(detail: &str) -> [Value; 3] {
        let message = &serde_json::from_str::<Value>(detail).unwrap()["messages"][0];
        [&message["author"], &message["metadata"], &message["attachments"][0]].map(|it| it["deep"][0].clone())
    }

    #[test]
    fn a_number_past_the_limit_becomes_a_string() {
        for number in ["9223372036854775808", "18446744073709551615"] {
            assert_eq!(carried(&carrying(number)), [(); 3].map(|()| json!(number)));
        }
        for number in ["-9223372036854775809", "100000000000000000000000", "-1.5e300"] {
            for value in carried(&carrying(number)) {
                assert_eq!(value.as_str().unwrap().parse::<f64>(), number.parse());
            }
        }
    }

    #[test]
    fn any_other_number_stays() {
        for number in [json!(i64::MAX), json!(i64::MIN), json!(0), json!(-2.5), json!(1e-300)] {
            assert_eq!(carried(&carrying(&number.to_string())), [(); 3].map(|()| number.clone()));
        }
    }

    #[test]
    fn characters_that_a_queue_refuses_are_escaped_and_not_lost() {
        let text = json!("\0\\\u{fffe}\u{ffff}");
        let detail = carrying(&text.to_string());
        assert!(detail.is_ascii() && !detail.contains('\0'));
        assert_eq!(carried(&detail)[0], text);
    }
}
