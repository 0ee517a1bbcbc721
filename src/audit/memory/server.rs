//! What the server has shown about itself.

use std::{
    ops::Deref,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use arc_swap::ArcSwapOption;
use parking_lot::{Mutex, MutexGuard};

use super::versions::Versions;
use crate::{
    audit::Time,
    protocol::{Implementation, revision::Revision},
};

/// After this long without a modern answer, the server may have been rolled back.
const MODERN_PROOF_LASTS: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Server {
    /// In seconds of the steady clock. Apart from the rest because every modern exchange reads it.
    modern_until: AtomicU64,
    /// It lists its versions, and 2026-07-28 is not among them.
    omits_modern: AtomicBool,
    /// The name and version that it gave last.
    name: ArcSwapOption<Implementation>,
    pub versions: Versions,
    shown: Mutex<Shown>,
}

#[derive(Default)]
pub struct Shown {
    /// It refused `initialize` for its version.
    pub is_modern_only: bool,
    supported_versions: Option<Vec<Box<str>>>,
    /// Its latest answer to `initialize` had a session id, or had none.
    pub issues_sessions: bool,
    pub is_stateless: bool,
    /// The revision of that answer.
    pub agreed: Option<Revision>,
    /// It has refused a request that had no credential.
    pub is_protected: bool,
}

fn steady_seconds(time: Time) -> u64 {
    time.steady_micros() / 1_000_000
}

impl Server {
    pub fn is_modern(&self, now: Time) -> bool {
        steady_seconds(now) < self.modern_until.load(Relaxed)
    }

    pub(in crate::audit) fn proved_modern(&self, now: Time) {
        let until = steady_seconds(now + MODERN_PROOF_LASTS);
        // Written once a second, so that workers share the cache line.
        if self.modern_until.load(Relaxed) < until {
            self.modern_until.store(until, Relaxed);
        }
    }

    pub(in crate::audit) fn proved_legacy(&self) {
        self.modern_until.store(0, Relaxed);
        self.learn().is_modern_only = false;
        self.set_versions(None);
    }

    pub(in crate::audit) fn set_versions(&self, versions: Option<Vec<Box<str>>>) {
        let omits_modern = versions.as_ref().is_some_and(|all| !all.iter().any(|one| Revision::parse(one).is_modern()));
        self.learn().supported_versions = versions;
        self.omits_modern.store(omits_modern, Relaxed);
    }

    /// Whether it has listed its modern versions without this one.
    pub fn omits(&self, version: &str) -> bool {
        if Revision::parse(version).is_modern() {
            return self.omits_modern.load(Relaxed);
        }
        self.shown().supported_versions.as_ref().is_some_and(|all| !all.iter().any(|one| **one == *version))
    }

    /// Whether it has listed this very version.
    pub fn lists(&self, version: &str) -> bool {
        self.shown().supported_versions.iter().flatten().any(|one| **one == *version)
    }

    pub fn name(&self) -> Option<Implementation> {
        self.name.load().as_deref().cloned()
    }

    /// Tells whether it differs from the last.
    pub(in crate::audit) fn set_name(&self, name: &Implementation) -> bool {
        let differs = self.name.load().as_deref() != Some(name);
        if differs {
            self.name.store(Some(name.clone().into()));
        }
        differs
    }

    pub fn shown(&self) -> impl Deref<Target = Shown> {
        self.shown.lock()
    }

    pub(in crate::audit) fn learn(&self) -> MutexGuard<'_, Shown> {
        self.shown.lock()
    }
}
