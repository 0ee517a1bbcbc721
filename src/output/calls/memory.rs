//! The calls in memory. When it is full, the shelf that is furthest over its share loses its oldest.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::{CallId, CallSummary, Detail, Order, Scan, Store};
use crate::util::worker::Priority;

/// A call's place in the two maps, which are about half full.
const INDEX_BYTES: usize = 128;

/// In rising order of worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shelf {
    Rest,
    Failed,
    /// A line of the violation log names it.
    Cited,
}

impl Shelf {
    pub const ALL: [Self; 3] = [Self::Rest, Self::Failed, Self::Cited];

    /// Of the shelves, with the bytes of each, the one that must give way. Failures have half the room, and the others
    /// a quarter each. Room that one leaves empty is free for the others.
    pub fn fullest(bytes: [u64; 3]) -> Self {
        let load = |shelf: &Self| bytes[*shelf as usize] * if *shelf == Self::Failed { 1 } else { 2 };
        Self::ALL.into_iter().max_by_key(load).unwrap_or(Self::Rest)
    }

    pub fn priority(self) -> Priority {
        match self {
            Self::Rest => Priority::Low,
            Self::Failed => Priority::Normal,
            Self::Cited => Priority::High,
        }
    }
}

pub struct StoredCall {
    /// Its place in the record. It is unique, and never less than its `timestamp` in microseconds.
    pub position: u64,
    pub shelf: Shelf,
    pub summary: CallSummary,
    /// As JSON, which takes less room.
    pub detail: Option<Box<str>>,
}

impl StoredCall {
    pub fn new(position: u64, shelf: Shelf, summary: CallSummary, detail: &Detail) -> Self {
        let is_empty = detail.violations.is_empty() && detail.capture.is_none();
        let detail = if is_empty { None } else { serde_json::to_string(detail).ok().map(String::into_boxed_str) };
        Self { position, shelf, summary, detail }
    }

    pub fn detail(&self) -> Detail {
        self.detail.as_deref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    pub fn bytes(&self) -> usize {
        // The allocator rounds a size up by an eighth on average.
        let detail = self.detail.as_deref().map_or(0, |json| json.len() + json.len() / 8);
        size_of::<Self>() + INDEX_BYTES + self.summary.heap_bytes() + detail
    }
}

pub struct CallMemory {
    capacity: u64,
    /// These two by shelf.
    calls: [BTreeMap<u64, Arc<StoredCall>>; 3],
    bytes: [u64; 3],
    places: HashMap<CallId, (Shelf, u64)>,
    latest: u64,
}

impl CallMemory {
    /// Positions go on from `latest`.
    pub fn new(capacity: usize, latest: u64) -> Self {
        Self { capacity: capacity as u64, calls: Default::default(), bytes: [0; 3], places: HashMap::default(), latest }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes.iter().sum()
    }

    pub fn next_position(&mut self, summary: &CallSummary) -> u64 {
        self.latest = (self.latest + 1).max(summary.timestamp.since_epoch().as_micros() as u64);
        self.latest
    }

    pub fn get(&self, id: CallId) -> Option<&Arc<StoredCall>> {
        let (shelf, position) = self.places.get(&id)?;
        self.calls[*shelf as usize].get(position)
    }

    /// It takes the place of an earlier one with its id.
    pub fn insert(&mut self, call: Arc<StoredCall>) {
        if let Some((shelf, position)) = self.places.insert(call.summary.id, (call.shelf, call.position))
            && let Some(earlier) = self.calls[shelf as usize].remove(&position)
        {
            self.bytes[shelf as usize] -= earlier.bytes() as u64;
        }
        self.bytes[call.shelf as usize] += call.bytes() as u64;
        self.calls[call.shelf as usize].insert(call.position, call);
        while self.bytes() > self.capacity {
            let shelf = Shelf::fullest(self.bytes) as usize;
            let Some((_, oldest)) = self.calls[shelf].pop_first() else { break };
            self.bytes[shelf] -= oldest.bytes() as u64;
            self.places.remove(&oldest.summary.id);
        }
    }
}

/// The lock is held for one step at a time, and so never while a disk is read.
impl Store for Mutex<CallMemory> {
    fn latest(&self) -> anyhow::Result<u64> {
        Ok(self.lock().latest)
    }

    fn find(&self, id: CallId) -> anyhow::Result<Option<Arc<StoredCall>>> {
        Ok(self.lock().get(id).cloned())
    }

    fn scan(&self, scan: &Scan) -> anyhow::Result<Vec<Arc<StoredCall>>> {
        let mut found = Vec::new();
        for shelf in &self.lock().calls {
            let calls = shelf.range(scan.positions.clone()).map(|(_, call)| call).filter(|call| scan.admits(call));
            match scan.order {
                Order::OldestFirst => found.extend(calls.take(scan.limit).cloned()),
                Order::NewestFirst => found.extend(calls.rev().take(scan.limit).cloned()),
            }
        }
        Ok(scan.first_of(found).collect())
    }
}
