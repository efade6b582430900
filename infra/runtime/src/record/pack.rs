//! Compressing a record, since a write is billed by the KB.
//!
//! A record repeats itself: times share their first bytes, and ids their prefixes.
//! After the format byte comes either the record's CBOR, or a CBOR byte string of that in LZ4.

use std::borrow::Cow;

use lz4_flex::block::{compress_prepend_size, decompress, uncompressed_size};
use minicbor::data::Type;
use minicbor::{Decoder, Encoder};

use crate::{Cause, RECORD_BYTES};

/// With its key, a record this short is most likely billed the least that any can be.
const WORTH_PACKING: usize = 900;

/// Takes a format byte and CBOR. The result is never longer.
pub(crate) fn pack(body: Vec<u8>) -> Vec<u8> {
    if body.len() < WORTH_PACKING {
        return body;
    }
    let mut packed = vec![body[0]];
    let written = Encoder::new(&mut packed).bytes(&compress_prepend_size(&body[1..])).is_ok();
    if written && packed.len() < body.len() { packed } else { body }
}

/// Takes what follows the format byte, and gives the record's CBOR.
pub(crate) fn unpack(stored: &[u8]) -> Result<Cow<'_, [u8]>, Cause> {
    let mut decoder = Decoder::new(stored);
    if decoder.datatype()? != Type::Bytes {
        return Ok(stored.into());
    }
    let (size, block) = uncompressed_size(decoder.bytes()?)?;
    Ok(decompress(block, size.min(RECORD_BYTES))?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body(text: &str) -> Vec<u8> {
        [vec![1], minicbor::to_vec([text]).unwrap()].concat()
    }

    #[test]
    fn a_record_comes_back_as_it_was_and_never_grows() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise: String = (0..RECORD_BYTES - 7).map(|_| random.char(' '..='~')).collect();
        for (text, shrinks) in
            [("a".repeat(800), false), ("a".repeat(RECORD_BYTES - 7), true), (noise, false)]
        {
            let (plain, packed) = (body(&text), pack(body(&text)));
            assert!(if shrinks { packed.len() < plain.len() } else { packed == plain });
            assert_eq!((packed[0], &*unpack(&packed[1..]).unwrap()), (1, &plain[1..]));
        }
    }

    #[test]
    fn a_stored_sample_opens() {
        let stored = b"\x53\x23\0\0\0\x4f\x81\x78\x20a\x01\0\x06\x60aaaaaa";
        assert_eq!(*unpack(stored).unwrap(), body(&"a".repeat(32))[1..]);
    }

    #[test]
    fn a_record_that_is_cut_short_or_unpacks_past_the_limit_is_an_error() {
        let packed = pack(body(&"a".repeat(2_000)));
        assert!((1..packed.len()).all(|end| unpack(&packed[1..end]).is_err()));
        assert!(unpack(&pack(body(&"a".repeat(2 * RECORD_BYTES)))[1..]).is_err());
    }
}
