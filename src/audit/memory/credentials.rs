//! The credentials seen in traffic. They are kept as keyed hashes, yet can be found again inside any text:
//! the hash of a credential's last bytes leads to its length, and the hash of that many bytes confirms it.

use std::{ops::Range, time::Duration};

use smallvec::SmallVec;

use super::table::{Caps, Table, Weigh};
use crate::{
    audit::{HashKey, Key, Time},
    protocol::secrets,
};

/// Also the shortest credential that is looked for.
const ENDING: usize = 8;
const LENGTHS_PER_ENDING: usize = 4;
/// An ending is renewed this often while its credential is in use.
const RENEWAL: Duration = Duration::from_secs(1);

pub(super) enum Entry {
    Whole { expiry: Option<Time>, renewed: Time },
    Ending(SmallVec<[u32; LENGTHS_PER_ENDING]>),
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

    /// Its hash, and its expiry if it is a JWT that has one.
    pub(in crate::audit) fn note(&self, credential: &[u8], now: Time) -> (Key, Option<Time>) {
        let key = self.key.of(credential);
        let new = || Entry::Whole { expiry: jwt_expiry(credential), renewed: Time::default() };
        let (expiry, is_due) = self.table.upsert_with(key, now, new, |entry| match entry {
            Entry::Whole { expiry, renewed } if now - *renewed >= RENEWAL => {
                *renewed = now;
                (*expiry, true)
            }
            Entry::Whole { expiry, .. } => (*expiry, false),
            Entry::Ending(_) => (None, false),
        });
        if is_due && secrets::is_distinctive(credential) {
            self.note_ending(credential, now);
        }
        (key, expiry)
    }

    fn note_ending(&self, credential: &[u8], now: Time) {
        let (Some(ending), Ok(length)) = (credential.last_chunk::<ENDING>(), credential.len().try_into()) else {
            return;
        };
        self.table.upsert_with(
            self.ending_key(ending),
            now,
            || Entry::Ending(SmallVec::new()),
            |entry| {
                if let Entry::Ending(lengths) = entry
                    && !lengths.contains(&length)
                {
                    lengths.truncate(LENGTHS_PER_ENDING - 1);
                    lengths.insert(0, length);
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
        for (at, ending) in bytes.windows(ENDING).enumerate().take_while(|_| !self.is_empty()) {
            let lengths = self.table.peek(self.ending_key(ending), |entry| match entry {
                Entry::Ending(lengths) => lengths.clone(),
                Entry::Whole { .. } => SmallVec::new(),
            });
            let end = at + ENDING;
            let starts = lengths.into_iter().flatten().filter_map(|length| end.checked_sub(length as usize));
            let is_known = |range: &Range<usize>| self.table.peek(self.key.of(&bytes[range.clone()]), |_| ()).is_some();
            found.extend(starts.map(|start| start..end).filter(is_known));
        }
        found
    }
}

fn jwt_expiry(credential: &[u8]) -> Option<Time> {
    let seconds = secrets::jwt_claims(str::from_utf8(credential).ok()?)?.get("exp")?.as_f64()?;
    // Some issuers write 0 or -1 for "never".
    Some(Time::default() + Duration::try_from_secs_f64(seconds).ok().filter(|span| !span.is_zero())?)
}
