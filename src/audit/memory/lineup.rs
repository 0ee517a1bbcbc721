//! The tool lists that callers with the same rights have had lately, and which of them may be in service together.
//!
//! During a rolling deploy a list comes from one replica, and the call that follows it may reach another.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use arc_swap::ArcSwap;

use super::table::Weigh;
use crate::audit::{Time, tools::Toolset};

const MAX_LISTS: usize = 4;
/// A list is taken to be out of service once another is still being served this long after it.
const RETIREMENT: Duration = Duration::from_secs(600);

/// The list that was served last comes first. Every tool call reads it, so reading takes no lock.
#[derive(Default)]
pub struct Lineup(ArcSwap<Vec<Served>>);

#[derive(Clone)]
struct Served {
    toolset: Weak<Toolset>,
    content: u64,
    /// The numbers of the first and the last listing that brought it. Two listings may have the same time.
    first: u64,
    last: u64,
    last_at: Time,
}

impl Weigh for Arc<Lineup> {
    fn heap_bytes(&self) -> usize {
        size_of::<Lineup>() + size_of::<Vec<Served>>() + MAX_LISTS * size_of::<Served>()
    }
}

impl Served {
    /// A list that was never served again after this one appeared has simply been replaced by it.
    fn overlaps(&self, other: &Self) -> bool {
        other.last > self.first && self.last_at - other.last_at < RETIREMENT
    }
}

impl Lineup {
    /// Call it under the table's lock. A change that the server announced is a replacement, even by an earlier list.
    pub(in crate::audit) fn note(&self, toolset: &Arc<Toolset>, is_announced: bool, now: Time) {
        let before = self.0.load();
        let content = toolset.content;
        let last = before.first().map_or(0, |latest| latest.last + 1);
        let first = match before.iter().find(|served| served.content == content) {
            Some(known) if !is_announced => known.first,
            _ => last,
        };
        let latest = Served { toolset: Arc::downgrade(toolset), content, first, last, last_at: now };
        let others = before.iter().filter(|served| served.content != content).cloned();
        self.0.store(Arc::new(std::iter::once(latest).chain(others).take(MAX_LISTS).collect()));
    }

    /// Whether the list that was served last has this tool.
    pub fn latest_has(&self, tool: &str) -> bool {
        let latest = self.0.load().first().and_then(|served| served.toolset.upgrade());
        latest.is_some_and(|toolset| toolset.get(tool).is_some())
    }

    /// The other lists by which a replica may answer someone who holds this one.
    pub(in crate::audit) fn rivals_of(&self, held: &Toolset) -> Vec<Arc<Toolset>> {
        let all = self.0.load();
        let own = all.iter().find(|served| served.content == held.content);
        let mut rivals = Vec::new();
        for other in all.iter() {
            if other.content != held.content && own.is_none_or(|own| own.overlaps(other)) {
                rivals.extend(other.toolset.upgrade());
            }
        }
        rivals
    }
}
