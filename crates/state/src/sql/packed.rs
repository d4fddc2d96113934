//! The records of which there are some for each run, compressed.
//!
//! Most of such a record is the format's own words, so each is a Zstandard frame against a dictionary of them.
//! The dictionary is part of the stored format, and must never change.

use std::cell::RefCell;
use std::sync::LazyLock;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zstd::bulk::{Compressor, Decompressor};
use zstd::dict::{DecoderDictionary, EncoderDictionary};
use zstd::zstd_safe::get_frame_content_size;

use super::value::{Field, Json, Parameter};

const DICTIONARY: &[u8] = include_bytes!("../../../../migrations/dictionary.txt");
const LEVEL: i32 = 1;

/// No record is as large, so a frame that says so is damaged.
const MAX_BYTES: u64 = 1 << 30;

static FOR_PACKING: LazyLock<EncoderDictionary> = LazyLock::new(|| EncoderDictionary::copy(DICTIONARY, LEVEL));
static FOR_UNPACKING: LazyLock<DecoderDictionary> = LazyLock::new(|| DecoderDictionary::copy(DICTIONARY));

// Setting either up costs more than one record does.
thread_local! {
    static PACKER: RefCell<Compressor<'static>> =
        Compressor::with_prepared_dictionary(&FOR_PACKING).expect("there is memory").into();
    static UNPACKER: RefCell<Decompressor<'static>> =
        Decompressor::with_prepared_dictionary(&FOR_UNPACKING).expect("there is memory").into();
}

/// A record that is stored as compressed JSON.
pub(crate) struct Packed<T>(pub T);

pub(crate) fn pack(json: &[u8]) -> Vec<u8> {
    PACKER.with_borrow_mut(|packer| packer.compress(json)).expect("the buffer fits the worst case")
}

/// None if the frame is damaged.
pub(crate) fn unpack(frame: &[u8]) -> Option<Vec<u8>> {
    let size = get_frame_content_size(frame).ok()?.filter(|size| *size <= MAX_BYTES)?.try_into().ok()?;
    UNPACKER.with_borrow_mut(|unpacker| unpacker.decompress(frame, size)).ok()
}

impl<T: Serialize> Parameter for Packed<T> {
    type Kind = Vec<u8>;

    fn encode(self) -> Option<Vec<u8>> {
        Some(pack(&Json(self.0).encode()?))
    }
}

impl<T: DeserializeOwned> Field for Packed<T> {
    type Kind = Vec<u8>;

    fn decode(stored: Option<Vec<u8>>) -> Option<Self> {
        Json::decode(unpack(&stored?)).map(|Json(record)| Self(record))
    }
}

#[cfg(test)]
mod tests {
    use glassbox_dbom::Digest;

    use super::*;

    #[test]
    fn what_was_stored_before_still_opens() {
        let stored = const_hex::decode("28b52ffd20405d0000107b310200448ce2b9cd15").unwrap();
        assert_eq!(unpack(&stored).unwrap(), br#"{"reads":[{"id":"gbx:evidence:1","field":null}],"complete":true}"#);
        assert_eq!(Digest::of(DICTIONARY).short(), "590c3a9704ea");
    }

    #[test]
    fn a_damaged_frame_is_refused_and_spoils_no_other() {
        let frame = pack(DICTIONARY);
        let mut enormous = const_hex::decode("28b52ffde0ffffffffffffff7f").unwrap();
        enormous.extend(&frame);
        for damaged in [&frame[..frame.len() - 1], &frame[1..], &enormous, &[]] {
            assert_eq!(unpack(damaged), None);
        }
        assert_eq!(unpack(&frame).unwrap(), DICTIONARY);
    }
}
