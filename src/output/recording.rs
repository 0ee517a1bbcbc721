//! Takes one upstream's calls and tool lists to the record.

use std::{num::NonZeroUsize, sync::Arc, time::Duration};

use lru::LruCache;
use parking_lot::Mutex;

use super::{Redacted, Reporter, calls::Listing, disk::documents};
use crate::audit::{FinishedCall, Key, LazySecrets, Time, memory::EarlierList, tools::Toolset};

const REMEMBERED_HOLDERS: NonZeroUsize = NonZeroUsize::new(1000).unwrap();
/// A list that has not changed is stored again after this long, so that its age stays true.
const RENEWAL: Duration = Duration::from_secs(60);

/// For each caller, the content of the list that was last sent to the disk, and when.
pub struct StoredLists(Mutex<LruCache<Key, (u64, Time)>>);

impl Default for StoredLists {
    fn default() -> Self {
        Self(LruCache::sparse(REMEMBERED_HOLDERS).into())
    }
}

impl Reporter {
    pub(super) fn record_call(&self, call: &FinishedCall, is_revision: bool, secrets: LazySecrets) {
        let Some(intake) = &self.intake else { return };
        let mut violations = call.violations.clone();
        violations.retain(|violation| self.policy.load().silence(violation, &self.upstream, call.ended).is_none());
        intake.note(call, &violations, is_revision, secrets);
    }

    pub(super) fn record_list(&self, holder: Key, toolset: &Arc<Toolset>, secrets: LazySecrets, now: Time) {
        let Some(record) = self.intake.as_ref().map(|intake| intake.record()) else { return };
        if record.history().is_none() {
            return;
        }
        let stored = self.stored_lists.0.lock().get(&holder).copied();
        if stored.is_some_and(|(content, at)| content == toolset.content && now - at < RENEWAL) {
            return;
        }
        let (upstream, secrets) = (self.upstream.clone(), secrets());
        if record.add_list(Listing { upstream, holder, toolset: toolset.clone(), secrets, seen: now }) {
            self.stored_lists.0.lock().put(holder, (toolset.content, now));
        }
    }

    /// Takes up the counts of the last run, and gives the tool lists that its callers had.
    pub fn resume(&self) -> Vec<(Key, EarlierList)> {
        let Some(disk) = self.intake.as_ref().and_then(|intake| intake.record().history()) else { return Vec::new() };
        if let Some((_, counts)) = disk.recall(|reader| reader.document(&documents::counts(&self.upstream))).flatten() {
            self.restore(counts);
        }
        disk.recall(|reader| reader.lists(&self.upstream)).unwrap_or_default()
    }

    /// Says where agents reach this upstream.
    pub fn set_address(&self, address: &str) {
        *self.address.lock() = Some(Redacted::own(address));
    }
}
