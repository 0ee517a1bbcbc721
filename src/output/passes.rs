//! How often each rule passed, and when it last did.

use std::time::Duration;

use super::tally::Tally;
use crate::{
    audit::{Time, rule::RuleSet},
    rules,
};

/// Its counters go by the rule's index.
pub struct Passes {
    pub tally: Tally,
    /// A tally's slice may begin before a window does, and a pass before a fix must not count as proof of it.
    latest: Vec<Time>,
}

impl Default for Passes {
    fn default() -> Self {
        Self { tally: Tally::default(), latest: vec![Time::default(); rules::CATALOGUE.rules.len()] }
    }
}

impl Passes {
    /// From a tally that was kept with this window.
    pub fn restored(tally: Tally, window: Duration) -> Self {
        let latest = (0..rules::CATALOGUE.rules.len()).map(|rule| tally.last_slice_start(rule, window)).collect();
        Self { tally, latest }
    }

    pub fn note(&mut self, rules: &RuleSet, now: Time, window: Duration) {
        let counts = self.tally.at(now, window, self.latest.len());
        rules.for_each(|rule| {
            counts[rule] += 1;
            self.latest[rule] = now;
        });
    }

    pub fn add_to(&self, totals: &mut [u64], now: Time, window: Duration) {
        let mut own = vec![0; totals.len()];
        self.tally.add_to(&mut own, now, window);
        for ((total, count), latest) in totals.iter_mut().zip(own).zip(&self.latest) {
            if now - *latest < window {
                *total += count;
            }
        }
    }
}
