//! The allocator keeps what is freed, which is quick, but under a flood of large bodies adds 100 MB to the peak.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

const INTERVAL: Duration = Duration::from_millis(5);

pub fn return_freed_memory() {
    thread_local!(static LAST: Cell<Option<Instant>> = const { Cell::new(None) });
    if LAST.get().is_none_or(|last| last.elapsed() >= INTERVAL) {
        mimalloc::collect(true);
        LAST.set(Some(Instant::now()));
    }
}
