//! What a link holds. It is sealed, since agents hand links to other companies' models.

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::hmac;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use lull_core::{ConversationId, Timestamp};

use crate::config::Secret;

/// Enough for any [`Timestamp`].
const TIME_BYTES: usize = 6;
/// Parts the conversation from the source. No UTF-8 has it.
const SEPARATOR: u8 = 0xFF;

/// The right to one file.
#[derive(PartialEq, Eq)]
pub struct Ticket {
    /// Whose file it is.
    pub conversation: ConversationId,
    /// The provider's name for it.
    pub source: String,
    /// When its message arrived.
    pub issued: Timestamp,
}

/// One of a provider's own secrets, so that links need no setting and outlast a restart.
#[derive(Clone, Copy)]
pub struct MediaSecret<'a>(Option<&'a Secret>);

impl<'a> MediaSecret<'a> {
    pub(crate) fn new(secret: impl Into<Option<&'a Secret>>) -> Self {
        Self(secret.into())
    }

    fn key(self) -> Option<LessSafeKey> {
        let secret = hmac::Key::new(hmac::HMAC_SHA256, self.0?.expose().as_bytes());
        // A provider signs nothing of this form with the same secret.
        let key = hmac::sign(&secret, b"lull media link 1");
        UnboundKey::new(&AES_256_GCM_SIV, key.as_ref()).ok().map(LessSafeKey::new)
    }
}

impl Ticket {
    /// The time, in clear, and then the rest. It opens only under this provider and this name.
    pub(super) fn seal(&self, provider: &str, name: &str, secret: MediaSecret<'_>) -> Option<String> {
        let time = *self.issued.0.to_le_bytes().first_chunk()?;
        let conversation = self.conversation.as_str().strip_prefix(provider)?;
        let mut sealed = [conversation.as_bytes(), &[SEPARATOR], self.source.as_bytes()].concat();
        secret.key()?.seal_in_place_append_tag(nonce(time), path(provider, name), &mut sealed).ok()?;
        Some(BASE64_URL_SAFE_NO_PAD.encode([&time, &*sealed].concat()))
    }

    /// The ticket in a link `/media/<provider>/<name>?t=<token>`, if lull made that link.
    pub fn open(provider: &str, name: &str, token: &str, secret: MediaSecret<'_>) -> Option<Self> {
        let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(token).ok()?;
        let (&mut time, sealed) = bytes.split_first_chunk_mut()?;
        let opened = secret.key()?.open_in_place(nonce(time), path(provider, name), sealed).ok()?;
        let mut fields = opened.split(|byte| *byte == SEPARATOR).map(|field| str::from_utf8(field).ok());
        Some(Self {
            conversation: format!("{provider}{}", fields.next()??).parse().ok()?,
            source: fields.next()??.to_owned(),
            issued: Timestamp(u64::from_le_bytes(padded(time))),
        })
    }
}

/// The files of one webhook share a nonce, which is what GCM-SIV is for.
fn nonce(time: [u8; TIME_BYTES]) -> Nonce {
    Nonce::assume_unique_for_key(padded(time))
}

fn padded<const BYTES: usize>(time: [u8; TIME_BYTES]) -> [u8; BYTES] {
    std::array::from_fn(|index| time.get(index).copied().unwrap_or_default())
}

fn path(provider: &str, name: &str) -> Aad<String> {
    Aad::from(format!("{provider}/{name}"))
}
