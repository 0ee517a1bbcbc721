//! A map that forgets: capped in entries and bytes, with expiry. Sharded, so workers meet only on the same caller.

use std::{
    sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use foldhash::fast::RandomState;
use lru::LruCache;
use parking_lot::Mutex;

use crate::audit::{Key, Time};

const SHARDS: usize = 32;
/// An entry's key, links and slot in the map.
const OVERHEAD: usize = 56;

pub trait Weigh {
    /// What it holds beyond its own size.
    fn heap_bytes(&self) -> usize {
        0
    }
}

#[derive(Clone, Copy)]
pub struct Caps {
    pub name: &'static str,
    pub entries: usize,
    pub bytes: usize,
    pub idle: Duration,
}

impl Caps {
    pub const fn new(name: &'static str, entries: usize, mebibytes: usize, idle_minutes: u64) -> Self {
        Self { name, entries, bytes: mebibytes << 20, idle: Duration::from_secs(idle_minutes * 60) }
    }
}

/// How full a table is.
pub struct Census {
    pub caps: Caps,
    pub entries: usize,
    pub bytes: usize,
    /// Since the last census.
    pub evicted: u64,
}

struct Entry<V> {
    value: V,
    /// In microseconds of the steady clock.
    used: u64,
    bytes: usize,
}

/// On a cache line of its own.
#[repr(align(64))]
struct Shard<V>(Mutex<LruCache<Key, Entry<V>, RandomState>>);

pub struct Table<V> {
    caps: Caps,
    shards: Box<[Shard<V>]>,
    entries: AtomicUsize,
    bytes: AtomicUsize,
    evicted: AtomicU64,
}

impl<V: Weigh> Table<V> {
    pub fn new(caps: Caps) -> Self {
        let shards = (0..SHARDS).map(|_| Shard(Mutex::new(LruCache::unbounded_with_hasher(RandomState::default()))));
        Self { caps, shards: shards.collect(), entries: 0.into(), bytes: 0.into(), evicted: 0.into() }
    }

    pub fn name(&self) -> &'static str {
        self.caps.name
    }

    pub fn is_empty(&self) -> bool {
        self.entries.load(Relaxed) == 0
    }

    fn shard(&self, key: Key) -> &Mutex<LruCache<Key, Entry<V>, RandomState>> {
        &self.shards[key.shard(SHARDS)].0
    }

    /// Reads an entry without renewing it.
    pub fn peek<R>(&self, key: Key, read: impl FnOnce(&V) -> R) -> Option<R> {
        self.shard(key).lock().peek(&key).map(|entry| read(&entry.value))
    }

    /// Changes an entry that exists.
    pub(in crate::audit) fn update<R>(&self, key: Key, now: Time, change: impl FnOnce(&mut V) -> R) -> Option<R> {
        if self.is_empty() {
            return None;
        }
        let (answer, grown) = self.change(self.shard(key).lock().get_mut(&key)?, now, change);
        if let Some(bytes) = grown {
            self.make_room(key, bytes);
        }
        Some(answer)
    }

    pub(in crate::audit) fn upsert<R>(&self, key: Key, now: Time, change: impl FnOnce(&mut V) -> R) -> R
    where
        V: Default,
    {
        self.upsert_with(key, now, V::default, change)
    }

    pub(in crate::audit) fn upsert_with<R>(
        &self,
        key: Key,
        now: Time,
        new: impl FnOnce() -> V,
        change: impl FnOnce(&mut V) -> R,
    ) -> R {
        let new = || {
            self.entries.fetch_add(1, Relaxed);
            Entry { value: new(), used: now.steady_micros(), bytes: 0 }
        };
        let (answer, grown) = self.change(self.shard(key).lock().get_or_insert_mut(key, new), now, change);
        if let Some(bytes) = grown {
            self.make_room(key, bytes);
        }
        answer
    }

    pub(in crate::audit) fn remove(&self, key: Key) -> Option<V> {
        let entry = self.shard(key).lock().pop(&key)?;
        Some(self.release(entry))
    }

    /// Removes the entries for which `is_due` holds. It looks at every one, so it is for small tables.
    pub(in crate::audit) fn take_where(&self, is_due: impl Fn(&V) -> bool) -> Vec<V> {
        let mut taken = Vec::new();
        if self.is_empty() {
            return taken;
        }
        for Shard(shard) in &self.shards {
            let mut shard = shard.lock();
            let due = shard.iter().rev().filter(|(_, entry)| is_due(&entry.value));
            let keys: Vec<Key> = due.map(|(key, _)| *key).collect();
            for key in keys {
                taken.extend(shard.pop(&key).map(|entry| self.release(entry)));
            }
        }
        taken
    }

    fn drop_idle(&self, now: Time) {
        if self.is_empty() {
            return;
        }
        let idle = |entry: &Entry<V>| Duration::from_micros(now.steady_micros().saturating_sub(entry.used));
        // They are freed once no lock is held.
        let mut dropped = Vec::new();
        for Shard(shard) in &self.shards {
            let mut shard = shard.lock();
            while shard.peek_lru().is_some_and(|(_, entry)| idle(entry) > self.caps.idle) {
                dropped.extend(shard.pop_lru().map(|(_, entry)| self.release(entry)));
            }
        }
    }

    /// Drops idle entries, and counts the rest.
    pub(in crate::audit) fn expire(&self, now: Time) -> Census {
        self.drop_idle(now);
        let evicted = self.evicted.swap(0, Relaxed);
        Census { caps: self.caps, entries: self.entries.load(Relaxed), bytes: self.bytes.load(Relaxed), evicted }
    }

    /// Also the entry's weight, if that grew.
    fn change<R>(&self, entry: &mut Entry<V>, now: Time, change: impl FnOnce(&mut V) -> R) -> (R, Option<usize>) {
        let answer = change(&mut entry.value);
        let before = std::mem::replace(&mut entry.bytes, OVERHEAD + size_of::<Entry<V>>() + entry.value.heap_bytes());
        entry.used = entry.used.max(now.steady_micros());
        if entry.bytes != before {
            self.bytes.fetch_add(entry.bytes.wrapping_sub(before), Relaxed);
        }
        (answer, (entry.bytes > before).then_some(entry.bytes))
    }

    fn release(&self, entry: Entry<V>) -> V {
        self.entries.fetch_sub(1, Relaxed);
        self.bytes.fetch_sub(entry.bytes, Relaxed);
        entry.value
    }

    /// Evicts the older of two shards' oldest entries, which is close to the least recently used of all.
    fn make_room(&self, key: Key, bytes: usize) {
        if bytes > self.caps.bytes && self.remove(key).is_some() {
            self.evicted.fetch_add(1, Relaxed);
        }
        while self.entries.load(Relaxed) > self.caps.entries || self.bytes.load(Relaxed) > self.caps.bytes {
            let start = self.bytes.load(Relaxed) / 8 + self.evicted.load(Relaxed) as usize;
            let candidates = (0..SHARDS).map(|step| &self.shards[(start + step) % SHARDS].0);
            let ages = candidates.filter_map(|shard| Some((shard.lock().peek_lru()?.1.used, shard)));
            let Some((_, oldest)) = ages.take(2).min_by_key(|(used, _)| *used) else { return };
            let evicted = oldest.lock().pop_lru();
            if let Some((_, entry)) = evicted {
                self.release(entry);
                self.evicted.fetch_add(1, Relaxed);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Weigh for Vec<u8> {
        fn heap_bytes(&self) -> usize {
            self.len()
        }
    }

    fn at(seconds: u64) -> Time {
        Time::default() + Duration::from_secs(seconds)
    }

    fn filled(count: u64, bytes_each: usize) -> Table<Vec<u8>> {
        let table = Table::new(Caps { name: "test", entries: 500, bytes: 100_000, idle: Duration::from_secs(5000) });
        for n in 0..count {
            table.upsert(Key::default().with(n), at(n), |value| *value = vec![0; bytes_each]);
        }
        table
    }

    fn census(table: &Table<Vec<u8>>, now: Time) -> (usize, u64) {
        let census = table.expire(now);
        (census.entries, census.evicted)
    }

    #[test]
    fn old_entries_make_room_and_are_counted() {
        let table = filled(2000, 0);
        assert_eq!(census(&table, at(2000)), (500, 1500));
        assert!((1950..2000_u64).all(|n| table.peek(Key::default().with(n), |_| ()).is_some()));
    }

    #[test]
    fn bytes_are_capped_apart_from_entries() {
        assert_eq!(census(&filled(100, 30_000), at(100)), (3, 97));
    }

    #[test]
    fn idle_entries_expire_without_counting_as_evicted() {
        assert_eq!(census(&filled(10, 0), at(5005)), (5, 0));
    }

    #[test]
    fn an_entry_that_can_never_fit_takes_no_other_with_it() {
        let table = filled(10, 0);
        table.upsert(Key::default(), at(10), |value| *value = vec![0; 200_000]);
        assert_eq!(census(&table, at(10)), (10, 1));
    }
}
