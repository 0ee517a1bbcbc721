//! The credentials that must not turn up in text. They are kept as keyed hashes, yet can be found again inside any text:
//! the hash of a credential's last bytes leads to its length, and the hash of that many bytes confirms it.

use std::ops::Range;

use super::table::{Caps, Table, Weigh};
use crate::{
    audit::{HashKey, Key, Time},
    protocol::secrets,
};

/// Also the shortest credential that is looked for.
const ENDING: usize = 8;
const LENGTHS_PER_ENDING: usize = 4;

#[derive(Clone, Copy)]
pub(super) enum Entry {
    Whole,
    /// The lengths of the latest credentials that end so. Zero is a free place.
    Ending([u16; LENGTHS_PER_ENDING]),
}

impl Weigh for Entry {}

pub struct Credentials {
    key: HashKey,
    pub(super) table: Table<Entry>,
}

impl Credentials {
    pub(super) fn new(key: HashKey, caps: Caps) -> Self {
        Self { key, table: Table::new(caps) }
    }

    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    pub(super) fn watch(&self, credential: &[u8], now: Time) {
        let (Some(ending), Ok(length)) = (credential.last_chunk::<ENDING>(), credential.len().try_into()) else {
            return;
        };
        if !secrets::is_distinctive(credential) {
            return;
        }
        self.table.upsert_with(self.key.of(credential), now, || Entry::Whole, |_| ());
        self.table.upsert_with(
            self.ending_key(ending),
            now,
            || Entry::Ending([0; LENGTHS_PER_ENDING]),
            |entry| {
                if let Entry::Ending(lengths) = entry
                    && !lengths.contains(&length)
                {
                    lengths.rotate_right(1);
                    lengths[0] = length;
                }
            },
        );
    }

    fn ending_key(&self, ending: &[u8]) -> Key {
        self.key.of(ending).with("ending")
    }

    /// Where `text` holds a credential that was seen.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let (bytes, mut found) = (text.as_bytes(), Vec::new());
        if self.is_empty() {
            return found;
        }
        for (at, ending) in bytes.windows(ENDING).enumerate() {
            let Some(Entry::Ending(lengths)) = self.table.peek(self.ending_key(ending), |entry| *entry) else {
                continue;
            };
            let end = at + ENDING;
            for length in lengths.into_iter().filter(|length| *length > 0) {
                if let Some(start) = end.checked_sub(length.into())
                    && self.table.peek(self.key.of(&bytes[start..end]), |_| ()).is_some()
                {
                    found.push(start..end);
                }
            }
        }
        found
    }
}
