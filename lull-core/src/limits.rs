//! The bounds that keep the worst state inside one DynamoDB item, and the worst output inside one
//! EventBridge request. Sizes are bytes of UTF-8.

use std::io;

use serde::Serialize;

const KIB: usize = 1024;

/// A conversation id or message id.
pub const ID_BYTES: usize = 512;
/// A claimant, work id, idempotency key or file name, or the id or label of a choice.
pub const NAME_BYTES: usize = 256;
/// The text of a message, or all the parts of a request.
pub const TEXT_BYTES: usize = 64 * KIB;
/// A message's author, as JSON.
pub const AUTHOR_BYTES: usize = 2 * KIB;
/// A message's metadata, as JSON.
pub const METADATA_BYTES: usize = 16 * KIB;
/// All the attachments of a message, as JSON.
pub const ATTACHMENTS_BYTES: usize = 16 * KIB;
/// Attachments on one message.
pub const ATTACHMENTS: usize = 64;
/// All the `media` of a message, as JSON.
pub const MEDIA_BYTES: usize = 16 * KIB;
/// Levels of nesting in an author, attachment or metadata.
pub const DEPTH: usize = 32;
/// A provider's route, as JSON.
pub const ROUTE_BYTES: usize = 512;

/// Messages in one turn. A buffer that reaches this flushes early.
pub const TURN_MESSAGES: usize = 100;
/// The messages of one turn, as JSON. A buffer that would pass this flushes early.
pub const TURN_BYTES: usize = 100 * KIB;
/// Lines of context; the oldest go first.
pub const CONTEXT_LINES: usize = 50;
/// One line of context, a quote or an error; the rest is cut off.
pub const LINE_BYTES: usize = 2 * KIB;
/// The text of all context, and again of all interrupted parts.
pub const CONTEXT_BYTES: usize = 8 * KIB;
/// Parts in one request.
pub const REPLY_PARTS: usize = 50;
/// Parts of `send` and `say` that wait to go out. Together they may have [`TEXT_BYTES`].
pub const QUEUED_PARTS: usize = 100;
/// Choices in one part.
pub const CHOICES: usize = 100;
/// The choices of one part, as JSON.
pub const CHOICES_BYTES: usize = 8 * KIB;
/// The address of a part's media.
pub const URL_BYTES: usize = 4 * KIB;
/// Idempotency keys that a conversation remembers.
pub const IDEMPOTENCY_KEYS: u32 = 200;
/// The entries of a conversation's history that are kept, at least; older ones go.
pub const HISTORY_ENTRIES: u64 = 10_000;
/// The largest `history.maxLines`.
pub const HISTORY_LINES: u32 = 1_000;
/// The text of the history in an agent's request; the oldest lines go first.
pub const HISTORY_BYTES: usize = 512 * KIB;
/// The words in `optOut.words`.
pub const OPT_OUT_WORDS: usize = 50;
/// Pieces of background work open at once.
pub const OPEN_WORK: usize = 32;
/// The largest `dedupeWindow`.
pub const DEDUPE_WINDOW: u32 = 5_000;

/// The bytes that a value takes as compact JSON.
pub fn json_len(value: &(impl Serialize + ?Sized)) -> usize {
    struct Count(usize);

    impl io::Write for Count {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut count = Count(0);
    serde_json::to_writer(&mut count, value).map_or(usize::MAX, |()| count.0)
}
