//! Recognising what is delivered again.

use std::collections::VecDeque;

use minicbor::{Decode, Decoder, Encode, Encoder, decode, encode};

use crate::id::fingerprint;

/// The stored size of a fingerprint. Every write is billed by the KB, and with six bytes a full
/// default window still leaves room for a burst in two. A new id is then mistaken for one of 200
/// others once in 1.4 million million messages.
const WIDTH: usize = 6;

/// Fingerprints of the latest message ids or idempotency keys, oldest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Seen(VecDeque<u64>);

impl Seen {
    fn print(name: &str) -> u64 {
        fingerprint(name) & ((1 << (8 * WIDTH)) - 1)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(&Self::print(name))
    }

    pub fn insert(&mut self, name: &str, window: u32) {
        self.0.push_back(Self::print(name));
        self.trim(window);
    }

    /// Takes in those of an alias, as the older.
    pub fn absorb(&mut self, mut older: Self, window: u32) {
        older.0.append(&mut self.0);
        *self = older;
        self.trim(window);
    }

    fn trim(&mut self, window: u32) {
        self.0.drain(..self.0.len().saturating_sub(window as usize));
    }
}

impl<C> Encode<C> for Seen {
    fn encode<W: encode::Write>(&self, e: &mut Encoder<W>, _: &mut C) -> Result<(), encode::Error<W::Error>> {
        let mut bytes = Vec::with_capacity(self.0.len() * WIDTH);
        for print in &self.0 {
            bytes.extend_from_slice(&print.to_le_bytes()[..WIDTH]);
        }
        e.bytes(&bytes)?.ok()
    }
}

impl<C> Decode<'_, C> for Seen {
    fn decode(d: &mut Decoder<'_>, _: &mut C) -> Result<Self, decode::Error> {
        let (prints, []) = d.bytes()?.as_chunks::<WIDTH>() else {
            return Err(decode::Error::message("a message fingerprint is cut short"));
        };
        let widen = |print: &[u8; WIDTH]| {
            let mut bytes = [0; 8];
            bytes[..WIDTH].copy_from_slice(print);
            u64::from_le_bytes(bytes)
        };
        Ok(Self(prints.iter().map(widen).collect()))
    }
}
