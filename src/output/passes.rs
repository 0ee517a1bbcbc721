//! How often each rule passed, and when it last did.

use std::{ops::RangeInclusive, time::Duration};

use super::tally::Tally;
use crate::{
    audit::{Time, rule::RuleSet},
    rules,
};

/// Beyond this many, the recent sets are counted at once.
const MAX_RECENT: usize = 16;

/// Its counters go by the rule's index.
pub struct Passes {
    tally: Tally,
    /// A tally's slice may begin before a window does, and a pass before a fix must not count as proof of it.
    latest: Vec<Time>,
    /// Not counted yet. Healthy exchanges pass the same few sets, and counting a set takes a step for each of its rules.
    recent: Vec<Repeated>,
    /// The time of the first of them, and the end of its slice.
    recent_slice: RangeInclusive<Time>,
    window: Duration,
}

struct Repeated {
    rules: RuleSet,
    count: u64,
    latest: Time,
}

impl Default for Passes {
    fn default() -> Self {
        Self::restored(Tally::default(), Duration::ZERO)
    }
}

impl Passes {
    /// From a tally that was kept with this window.
    pub fn restored(tally: Tally, window: Duration) -> Self {
        let latest = (0..rules::CATALOGUE.rules.len()).map(|rule| tally.last_slice_start(rule, window)).collect();
        Self { tally, latest, recent: Vec::new(), recent_slice: Time::default()..=Time::default(), window }
    }

    pub fn note(&mut self, rules: &RuleSet, now: Time, window: Duration) {
        if !self.recent_slice.contains(&now) || window != self.window || self.recent.len() >= MAX_RECENT {
            self.count_recent();
            self.recent_slice = now..=self.tally.slice_end(now, window);
            self.window = window;
        }
        match self.recent.iter_mut().find(|known| known.rules == *rules) {
            Some(known) => {
                known.count += 1;
                known.latest = known.latest.max(now);
            }
            None => self.recent.push(Repeated { rules: rules.clone(), count: 1, latest: now }),
        }
    }

    fn count_recent(&mut self) {
        for Repeated { rules, count, latest } in self.recent.drain(..) {
            let counts = self.tally.at(*self.recent_slice.start(), self.window, self.latest.len());
            rules.for_each(|rule| {
                counts[rule] += count;
                self.latest[rule] = self.latest[rule].max(latest);
            });
        }
    }

    pub fn tally(&mut self) -> &Tally {
        self.count_recent();
        &self.tally
    }

    pub fn add_to(&mut self, totals: &mut [u64], now: Time, window: Duration) {
        let mut own = vec![0; totals.len()];
        self.tally().add_to(&mut own, now, window);
        for ((total, count), latest) in totals.iter_mut().zip(own).zip(&self.latest) {
            if now - *latest < window {
                *total += count;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINDOW: Duration = Duration::from_secs(600);

    fn at(seconds: u64) -> Time {
        Time::default() + Duration::from_secs(seconds)
    }

    fn totals(passes: &mut Passes, seconds: u64) -> [u64; 3] {
        let mut totals = [0; 3];
        passes.add_to(&mut totals, at(seconds), WINDOW);
        totals
    }

    #[test]
    fn every_pass_counts_at_once_however_many_sets_there_are() {
        let mut passes = Passes::default();
        for round in 1..=3 {
            for other in 3..3 + 2 * MAX_RECENT {
                passes.note(&RuleSet::from_iter([0, other]), at(1000), WINDOW);
                passes.note(&RuleSet::from_iter([1]), at(1000), WINDOW);
            }
            let each = round * 2 * MAX_RECENT as u64;
            assert_eq!(totals(&mut passes, 1000), [each, each, 0]);
        }
    }

    #[test]
    fn a_pass_leaves_the_window_by_its_own_time_and_not_by_when_it_was_counted() {
        let mut passes = Passes::default();
        for (rule, seconds) in [(0, 1000), (1, 1001), (1, 1005), (1, 1300), (2, 1300)] {
            passes.note(&RuleSet::from_iter([rule]), at(seconds), WINDOW);
        }
        assert_eq!(totals(&mut passes, 1602), [0, 3, 1]);
        assert_eq!(totals(&mut passes, 1611), [0, 1, 1]);
    }
}
