//! A tool list is hashed to estimate what its audit will cost, and the audit that follows needs the same digest.

use std::{cell::Cell, ops::Range};

use twox_hash::XxHash3_64;

/// The last digest, with the addresses of the bytes that it is of.
#[derive(Default)]
pub struct ListDigest(Cell<Option<(Range<usize>, u64)>>);

impl ListDigest {
    /// `forget` must be called before these bytes change or are freed.
    pub fn note(&self, bytes: &[u8]) -> u64 {
        let digest = XxHash3_64::oneshot(bytes);
        self.0.set(Some((addresses(bytes), digest)));
        digest
    }

    /// The digest of these bytes, whether it was noted or not.
    pub fn take(&self, bytes: &[u8]) -> u64 {
        match self.0.take() {
            Some((noted, digest)) if noted == addresses(bytes) => digest,
            _ => XxHash3_64::oneshot(bytes),
        }
    }

    pub fn forget(&self) {
        self.0.set(None);
    }
}

fn addresses(bytes: &[u8]) -> Range<usize> {
    let start = bytes.as_ptr().addr();
    start..start + bytes.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_noted_digest_is_never_given_for_other_bytes() {
        let (digest, mut bytes) = (ListDigest::default(), *b"[1][2]");
        let noted = digest.note(&bytes[..3]);
        assert_eq!(digest.take(&bytes[..3]), noted);
        for other in [3..6, 0..6] {
            digest.note(&bytes[..3]);
            assert_eq!(digest.take(&bytes[other.clone()]), XxHash3_64::oneshot(&bytes[other]));
        }
        digest.note(&bytes[..3]);
        digest.forget();
        bytes[1] = b'3';
        assert_eq!(digest.take(&bytes[..3]), XxHash3_64::oneshot(b"[3]"));
    }
}
