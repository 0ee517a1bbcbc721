//! The last few events of one kind, for rules of the form "N within T".

use std::collections::VecDeque;

use crate::audit::{
    Time,
    memory::{Caps, Weigh},
    rule::Limits,
};

/// The table that the rules of this check share.
pub const WINDOWS: Option<Caps> = Some(Caps::new("windows", 100_000, 12, 10));

#[derive(Default)]
pub struct Window {
    /// Each event's time, and whether the rule counts it as bad. The earliest is first.
    marks: VecDeque<(Time, bool)>,
    bad_marks: usize,
}

impl Weigh for Window {
    fn heap_bytes(&self) -> usize {
        self.marks.capacity() * size_of::<(Time, bool)>()
    }
}

impl Window {
    /// Adds an event, and tells whether the latest `count` of them lie within `within` of each other.
    /// Its cost does not grow with `count`.
    pub fn mark(&mut self, at: Time, is_bad: bool, limits: &Limits) -> bool {
        // Calls end in another order than they began, so an event may belong a little before the end.
        let later = self.marks.iter().rev().take_while(|(other, _)| *other > at).count();
        match later {
            0 => self.marks.push_back((at, is_bad)),
            _ => self.marks.insert(self.marks.len() - later, (at, is_bad)),
        }
        self.bad_marks += usize::from(is_bad);

        let latest = self.marks.back().map_or(at, |(latest, _)| *latest);
        while let Some(&(earliest, was_bad)) = self.marks.front() {
            let is_too_old = !limits.within.is_zero() && latest - earliest > limits.within;
            if self.marks.len() <= limits.count && !is_too_old {
                break;
            }
            self.marks.pop_front();
            self.bad_marks -= usize::from(was_bad);
        }
        self.marks.len() == limits.count
    }

    pub fn bad_marks(&self) -> usize {
        self.bad_marks
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn fullness(seconds: &[u64]) -> (Vec<bool>, usize) {
        let mut window = Window::default();
        let mark = |second: &u64| {
            window.mark(Time::default() + Duration::from_secs(*second), second % 2 == 1, &Limits::count_within(3, 10))
        };
        (seconds.iter().map(mark).collect(), window.bad_marks())
    }

    #[test]
    fn it_is_full_while_the_latest_events_are_close_together() {
        assert_eq!(fullness(&[1, 3, 11, 12, 30]), (vec![false, false, true, true, false], 0));
    }

    #[test]
    fn events_may_come_out_of_order() {
        assert_eq!(fullness(&[20, 22, 1, 21]), (vec![false, false, false, true], 1));
    }
}
