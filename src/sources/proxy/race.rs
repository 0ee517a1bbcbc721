//! Tells a keep-alive race from a dropped request, when a reused connection ends with no byte of a response.
//!
//! A server may close an idle connection whenever it likes, so a request that crosses the close is nobody's fault. We
//! take it for that only if the close came at once, and an idle timeout or a reload explains it.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// A close that comes later than a round trip and this was not on its way when the request left.
const SCHEDULING_SLACK: Duration = Duration::from_millis(250);
/// No server's idle timeout is shorter.
const SHORTEST_IDLE_TIMEOUT: Duration = Duration::from_millis(250);
/// Some servers, such as gunicorn, look for idle connections only this often, so their timeout varies by as much.
const TIMER_RESOLUTION: Duration = Duration::from_secs(1);
/// Resets with fewer answers between them are a habit of the server's, not its reloads.
const ANSWERS_BETWEEN_RELOADS: u32 = 10;
/// Time for a reset to follow the close, and for a dying process to let go of its port.
const SETTLING: Duration = Duration::from_millis(20);

/// What became of a request that met a closing connection, for `upstream_races_total`.
#[derive(Clone, Copy)]
pub enum RaceOutcome {
    Resent,
    PassedOn,
    TooLarge,
}

impl RaceOutcome {
    pub const ALL: [Self; 3] = [Self::Resent, Self::PassedOn, Self::TooLarge];

    pub fn label(self) -> &'static str {
        match self {
            Self::Resent => "resent",
            Self::PassedOn => "passed_on",
            Self::TooLarge => "too_large",
        }
    }
}

/// When a connection was opened, and how long that took, which is a round trip or more.
#[derive(Clone, Copy)]
pub struct ConnectTiming {
    pub began: Instant,
    pub took: Duration,
}

/// A request on a connection that its client had used before.
#[derive(Clone, Copy)]
pub struct Reuse {
    pub connect: ConnectTiming,
    /// Before this request.
    pub idle: Duration,
    pub sent: Instant,
}

impl Reuse {
    /// Whether a close that arrives now may have left the server before the request reached it.
    pub fn may_have_crossed(&self, now: Instant) -> bool {
        now - self.sent <= self.connect.took + SCHEDULING_SLACK
    }

    /// By when the server's TCP will have reset a request that came too late.
    pub fn reset_due(&self, now: Instant) -> Instant {
        now.max(self.sent + self.connect.took.min(SCHEDULING_SLACK)) + SETTLING
    }
}

/// What one worker has seen of an upstream's reused connections.
#[derive(Default)]
pub struct ReuseHistory {
    /// The server's idle timeout is about this, or longer.
    longest_idle_survived: Cell<Duration>,
    last_reload: Cell<Option<Instant>>,
    answers_since_reload: Cell<u32>,
}

impl ReuseHistory {
    pub fn answered(&self, reuse: &Reuse) {
        self.longest_idle_survived.update(|longest| longest.max(reuse.idle));
        self.answers_since_reload.update(|count| count.saturating_add(1));
    }

    /// Whether the server had an ordinary reason to close.
    pub fn explains_close(&self, reuse: &Reuse, went_unread: bool) -> bool {
        if reuse.idle < SHORTEST_IDLE_TIMEOUT {
            return went_unread && self.note_reload(reuse);
        }
        // A relay on the way hides the reset, so a close near the server's idle timeout needs none.
        went_unread || reuse.idle + TIMER_RESOLUTION >= self.longest_idle_survived.get()
    }

    /// Says whether one more reload is credible.
    fn note_reload(&self, reuse: &Reuse) -> bool {
        let is_credible = match self.last_reload.get() {
            None => true,
            // One reload closes every connection that was open.
            Some(last) if reuse.connect.began < last => return true,
            Some(_) => self.answers_since_reload.get() >= ANSWERS_BETWEEN_RELOADS,
        };
        self.last_reload.set(Some(reuse.sent));
        self.answers_since_reload.set(0);
        is_credible
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Times are in milliseconds from `start`.
    fn reuse(start: Instant, opened: u64, idle: u64, sent: u64) -> Reuse {
        let at = |time| start + Duration::from_millis(time);
        let connect = ConnectTiming { began: at(opened), took: Duration::from_millis(40) };
        Reuse { connect, idle: Duration::from_millis(idle), sent: at(sent) }
    }

    #[test]
    fn only_a_close_that_comes_at_once_can_have_crossed_the_request() {
        let start = Instant::now();
        let request = reuse(start, 0, 1000, 2000);
        assert!(request.may_have_crossed(start + Duration::from_millis(2280)));
        assert!(!request.may_have_crossed(start + Duration::from_millis(2300)));
    }

    #[test]
    fn an_idle_timeout_explains_a_close_unless_the_server_has_waited_longer() {
        let start = Instant::now();
        let history = ReuseHistory::default();
        assert!(!history.explains_close(&reuse(start, 0, 5, 10), false));
        history.answered(&reuse(start, 0, 1002, 2000));
        assert!(history.explains_close(&reuse(start, 0, 998, 3000), false));
        history.answered(&reuse(start, 4000, 3000, 8000));
        assert!(!history.explains_close(&reuse(start, 4000, 998, 9000), false));
    }

    #[test]
    fn a_coarse_timer_explains_a_close_that_comes_a_little_early() {
        let start = Instant::now();
        let history = ReuseHistory::default();
        history.answered(&reuse(start, 0, 2900, 3000));
        assert!(history.explains_close(&reuse(start, 0, 2050, 6000), false));
    }

    #[test]
    fn a_request_that_went_unread_after_a_pause_is_never_a_dropped_one() {
        let start = Instant::now();
        let history = ReuseHistory::default();
        history.answered(&reuse(start, 0, 3900, 4000));
        for opened in [5000, 7000, 9000] {
            assert!(history.explains_close(&reuse(start, opened, 1000, opened + 1000), true));
        }
    }

    #[test]
    fn a_reload_explains_resets_unless_they_keep_coming() {
        let start = Instant::now();
        let history = ReuseHistory::default();
        for sent in 100..150 {
            assert!(history.explains_close(&reuse(start, 0, 1, sent), true));
        }
        for _ in 0..ANSWERS_BETWEEN_RELOADS {
            history.answered(&reuse(start, 200, 1, 210));
        }
        assert!(history.explains_close(&reuse(start, 200, 1, 300), true));
        assert!(!history.explains_close(&reuse(start, 400, 1, 410), true));
    }
}
