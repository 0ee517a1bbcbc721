//! The names that clients gave, for their later requests that give none.

use super::table::{Caps, Table, Weigh};
use crate::{
    audit::{Key, Time},
    protocol::Implementation,
};

/// mcp-remote tries each server under this name, and then connects under its user's.
const TRIAL_NAME: &str = "mcp-remote-fallback-test";

pub(super) enum Name {
    One(Implementation),
    /// Clients of different names look alike here, so any of them would be a guess.
    Several,
}

impl Weigh for Name {
    fn heap_bytes(&self) -> usize {
        match self {
            Self::One(name) => name.name_and_version().len(),
            Self::Several => 0,
        }
    }
}

pub struct Names(pub(super) Table<Name>);

impl Names {
    pub(super) fn new(caps: Caps) -> Self {
        Self(Table::new(caps))
    }

    pub(in crate::audit) fn note(&self, key: Key, name: &Implementation, now: Time) {
        self.0.upsert_with(
            key,
            now,
            || Name::One(name.clone()),
            |known| match known {
                _ if name.name() == TRIAL_NAME => {}
                Name::One(earlier) if earlier.name() == TRIAL_NAME => *earlier = name.clone(),
                Name::One(earlier) if earlier.name() != name.name() => *known = Name::Several,
                // With two versions about, only the name is sure.
                Name::One(earlier) if earlier != name => *earlier = Implementation::new(name.name(), ""),
                _ => {}
            },
        );
    }

    pub(in crate::audit) fn recall(&self, key: Key, now: Time) -> Option<Implementation> {
        self.0.update(key, now, |known| match known {
            Name::One(name) => Some(name.clone()),
            Name::Several => None,
        })?
    }
}
