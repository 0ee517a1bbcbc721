//! Keyed hashes: all that is remembered of credentials and session ids.

use std::{
    fmt,
    hash::{BuildHasher, Hash},
    num::ParseIntError,
    str::FromStr,
};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use sha2::{Digest, Sha256};
use siphasher::sip::SipHasher13;

#[derive(Clone)]
pub struct HashKey(SipHasher13);

impl HashKey {
    pub fn random() -> Self {
        let mut key = [0; 16];
        getrandom::fill(&mut key).expect("the system gives random bytes");
        Self(SipHasher13::new_with_key(&key))
    }

    /// Replicas that share the secret give a session the same hash.
    pub fn from_secret(secret: &str) -> Self {
        let mut key = [0; 16];
        key.copy_from_slice(&Sha256::digest(secret)[..16]);
        Self(SipHasher13::new_with_key(&key))
    }

    pub fn of(&self, bytes: &[u8]) -> Key {
        Key(self.0.hash(bytes))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Key(u64);

impl Key {
    /// The key of something that belongs to this one.
    pub fn with(self, part: impl Hash) -> Self {
        Self(foldhash::quality::FixedState::default().hash_one((self.0, part)))
    }

    /// The key of both, in either order.
    pub fn and(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }

    pub fn shard(self, shards: usize) -> usize {
        (self.0 >> 32) as usize % shards
    }
}

/// As the log shows it.
impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

impl FromStr for Key {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        u64::from_str_radix(text, 16).map(Self)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}
