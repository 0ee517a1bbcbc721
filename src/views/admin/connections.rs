//! The admin port's open connections. No kind of them can keep a health check or a scrape out.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashMap;
use lru::LruCache;
use parking_lot::Mutex;
use tokio::sync::Notify;

/// Connections that are not streams. A new one closes the one that has gone longest without a request.
const MAX_PLAIN: usize = 256;
/// Streams have room of their own, since they are meant to stay open.
pub const MAX_STREAMS: usize = 256;

pub struct Connections {
    next_id: AtomicU64,
    open: Mutex<OpenConnections>,
}

/// By id, the signal that closes each connection.
struct OpenConnections {
    plain: LruCache<u64, Arc<Notify>>,
    streams: HashMap<u64, Arc<Notify>>,
}

impl Connections {
    pub fn new() -> Arc<Self> {
        let open = OpenConnections { plain: LruCache::unbounded(), streams: HashMap::default() };
        Arc::new(Self { next_id: AtomicU64::new(0), open: Mutex::new(open) })
    }

    pub fn admit(self: &Arc<Self>) -> Slot {
        let slot = Slot { id: self.next_id.fetch_add(1, Relaxed), close: Arc::default(), connections: self.clone() };
        let mut open = self.open.lock();
        if open.plain.len() >= MAX_PLAIN
            && let Some((_, oldest)) = open.plain.pop_lru()
        {
            oldest.notify_one();
        }
        open.plain.put(slot.id, slot.close.clone());
        slot
    }

    pub fn close_streams(&self) {
        for (_, close) in self.open.lock().streams.drain() {
            close.notify_one();
        }
    }
}

/// One connection's place, which is free again once this is dropped.
pub struct Slot {
    id: u64,
    close: Arc<Notify>,
    connections: Arc<Connections>,
}

impl Slot {
    pub fn note_request(&self) {
        self.connections.open.lock().plain.promote(&self.id);
    }

    /// False when there is no room for another stream.
    pub fn become_stream(&self) -> bool {
        let mut open = self.connections.open.lock();
        if open.streams.len() >= MAX_STREAMS {
            return false;
        }
        open.plain.pop(&self.id);
        open.streams.insert(self.id, self.close.clone());
        true
    }

    pub async fn told_to_close(&self) {
        self.close.notified().await;
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut open = self.connections.open.lock();
        open.plain.pop(&self.id);
        open.streams.remove(&self.id);
    }
}
