//! Keeps closed connections from using up this machine's ports.
//!
//! The side that closes first holds its port for a minute, and Linux has 28,000 for one destination. Clients that
//! each connect for a single request have a machine each, but behind the proxy they all draw on ours.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// So one upstream holds about 6,000 ports.
const CLOSES_A_SECOND: u32 = 100;
/// A reset destroys bytes that are still on their way, so a connection that may have some is the last to get one.
const CLOSES_A_SECOND_WHILE_SENDING: u32 = 200;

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

    /// Says whether a close may hold its port, and counts it if so.
    pub fn admit(&self, now: Instant, may_be_sending: bool) -> bool {
        let mut second = self.0.lock();
        if now - second.began >= Duration::from_secs(1) {
            *second = Second { began: now, closes: 0 };
        }
        let limit = if may_be_sending { CLOSES_A_SECOND_WHILE_SENDING } else { CLOSES_A_SECOND };
        if second.closes >= limit {
            return false;
        }
        second.closes += 1;
        true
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
        assert_eq!(closes.filter(|now| budget.admit(*now, false)).count(), 300);
    }

    #[test]
    fn finished_connections_leave_room_for_those_that_may_be_sending() {
        let now = Instant::now();
        let budget = TimeWaitBudget::new(now);
        assert_eq!((0..1000).filter(|_| budget.admit(now, false)).count(), 100);
        assert_eq!((0..1000).filter(|_| budget.admit(now, true)).count(), 100);
    }
}
