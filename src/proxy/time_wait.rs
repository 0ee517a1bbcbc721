//! Keeps closed connections from using up this machine's ports.
//!
//! The side that closes first holds its port for a minute, and Linux has 28,000 for one destination. Clients that
//! each connect for a single request have a machine each, but behind the proxy they all draw on ours.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// So one upstream holds about 6,000 ports at most.
const CLOSES_A_SECOND: u32 = 100;

/// Shared by all workers.
pub struct TimeWaitBudget(Mutex<Second>);

struct Second {
    began: Instant,
    closes: u32,
}

impl TimeWaitBudget {
    pub fn new(now: Instant) -> Self {
        Self(Mutex::new(Second { began: now, closes: 0 }))
    }

    /// Counts a close, and says whether it may hold its port.
    pub fn has_room(&self, now: Instant) -> bool {
        let mut second = self.0.lock();
        if now - second.began >= Duration::from_secs(1) {
            *second = Second { began: now, closes: 0 };
        }
        second.closes += 1;
        second.closes <= CLOSES_A_SECOND
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_second_has_room_for_so_many_closes() {
        let start = Instant::now();
        let budget = TimeWaitBudget::new(start);
        let closes = (0..3000).map(|millisecond| start + Duration::from_millis(millisecond));
        assert_eq!(closes.filter(|now| budget.has_room(*now)).count(), 300);
    }
}
