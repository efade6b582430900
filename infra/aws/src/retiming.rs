//! Taking a changed policy through the table: a page for each message in the wake-up queue.

use aws_config::SdkConfig;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::client::Lazy;

/// Above a wake-up's. A release that knows only those then keeps the message in its dead-letter queue.
const FORMAT: u64 = 2;

/// Asks for one call of [`Engine::retime`](lull_runtime::Engine::retime). A surplus one is harmless.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retime {
    /// Where the page starts. The first has none.
    pub cursor: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Message {
    format: u64,
    retime: Retime,
}

impl Retime {
    /// Reads a message from the queue, unless it is of another kind.
    pub fn decode(text: &str) -> Option<Self> {
        let Message { format, retime } = serde_json::from_str(text).ok()?;
        (format == FORMAT).then_some(retime)
    }

    fn encode(self) -> String {
        // JSON allows these two characters in the raw, and SQS does not.
        let json = serde_json::json!(Message { format: FORMAT, retime: self });
        json.to_string().replace('\u{fffe}', "\\ufffe").replace('\u{ffff}', "\\uffff")
    }
}

/// The wake-up queue, as the way to the next page.
#[derive(Debug)]
pub struct RetimeQueue {
    sqs: Lazy<aws_sdk_sqs::Client>,
    url: String,
}

impl RetimeQueue {
    /// Names the queue.
    pub fn new(config: &SdkConfig, url: String) -> Self {
        Self { sqs: Lazy::new(config, aws_sdk_sqs::Client::new), url }
    }

    /// Has the tick function take this page.
    pub async fn send(&self, page: Retime) -> Result<(), Error> {
        let send = self.sqs.send_message().queue_url(&self.url).message_body(page.encode());
        send.send().await.map(drop).map_err(Error::call("sqs:SendMessage"))
    }
}

#[cfg(test)]
mod tests {
    use lull_runtime::Wakeup;

    use super::*;

    #[test]
    fn a_page_comes_back_as_it_was_in_characters_that_sqs_takes() {
        for cursor in [None, Some("a\u{ffff}\u{fffe}\"".to_owned())] {
            let text = Retime { cursor: cursor.clone() }.encode();
            assert!(text.is_ascii());
            assert_eq!(Retime::decode(&text), Some(Retime { cursor }));
        }
    }

    #[test]
    fn neither_kind_of_message_passes_for_the_other() {
        let as_wakeup = Wakeup::decode(&Retime::default().encode());
        assert!(matches!(as_wakeup, Err(lull_runtime::Error::NewerFormat { .. })));
        for text in [r#"{"format":1,"conversationId":"retime"}"#, r#"{"format":3,"retime":{}}"#] {
            assert_eq!(Retime::decode(text), None);
        }
    }
}
