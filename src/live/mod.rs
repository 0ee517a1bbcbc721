//! Feeds the engine from live traffic: supplies the time, and keeps heavy work off the threads that forward.

mod allocator;
mod backlog;
mod clock;
mod heartbeat;
mod pool;
mod postponed;
mod tap;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use clock::now;
pub use heartbeat::{BEAT, Heartbeat};
pub use pool::Pool;
pub use postponed::Postponed;
pub use tap::{Tap, Taps};

/// How often open exchanges are told that time has passed.
pub const TICK: Duration = Duration::from_millis(100);

/// For every thread that audits: as deep as the main thread's, for recursion over nested JSON and schemas.
pub const STACK_BYTES: usize = 8 << 20;

/// Prepares the rules in the background, so that listening does not wait for them.
pub fn warm_up() -> std::io::Result<()> {
    std::thread::Builder::new().name("warm-up".into()).spawn(crate::rules::warm_up).map(drop)
}
