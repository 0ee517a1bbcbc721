//! Which of the clients that have a profile were seen in traffic. There is at most one entry for each.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::Profile;
use crate::audit::{Time, tools::Toolset};

const REMEMBERED: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Default)]
pub struct Sighting {
    at: Time,
    /// The one that it gave last.
    pub version: Option<Arc<str>>,
    /// The one that it got last.
    list: Weak<Toolset>,
}

impl Sighting {
    /// Servers may give each client a list of its own, and then another's says nothing about this one.
    pub fn has_other_list_than(&self, list: &Weak<Toolset>) -> bool {
        let (Some(own), Some(list)) = (self.list.upgrade(), list.upgrade()) else { return false };
        own.content != list.content && !own.is_superseded()
    }
}

#[derive(Default)]
pub struct Sightings(Mutex<HashMap<Arc<str>, Sighting>>);

impl Sightings {
    pub fn note(&self, profile: &Profile, version: Option<&str>, list: Option<&Arc<Toolset>>, now: Time) {
        let mut all = self.0.lock();
        let sighting = all.entry(profile.name.clone()).or_default();
        sighting.at = now;
        if sighting.version.as_deref() != version {
            sighting.version = version.map(Arc::from);
        }
        if let Some(list) = list {
            sighting.list = Arc::downgrade(list);
        }
    }

    pub fn of(&self, profile: &Profile, now: Time) -> Option<Sighting> {
        self.0.lock().get(&profile.name).filter(|sighting| now - sighting.at <= REMEMBERED).cloned()
    }
}
