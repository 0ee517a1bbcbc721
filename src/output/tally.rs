//! Counts over a sliding window, in bounded memory.

use std::{collections::BTreeMap, time::Duration};

use crate::audit::Time;

/// A count may outlive the window by one slice.
const SLICES: u32 = 60;

/// By the time at which each slice ends.
#[derive(Default)]
pub struct Tally(BTreeMap<Time, Box<[u64]>>);

impl Tally {
    /// The counters of the current slice. Their number, `width`, is the same in every call.
    pub fn at(&mut self, now: Time, window: Duration, width: usize) -> &mut [u64] {
        let slice = window / SLICES;
        let current = self.0.range(now..).next().map(|(end, _)| *end).filter(|end| *end - now <= slice);
        if current.is_none() && self.0.len() > 2 * SLICES as usize {
            self.0.pop_first();
        }
        self.0.entry(current.unwrap_or(now + slice)).or_insert_with(|| vec![0; width].into())
    }

    pub fn add_to(&self, totals: &mut [u64], now: Time, window: Duration) {
        for (_, counts) in self.0.iter().filter(|(end, _)| now - **end < window) {
            for (total, count) in totals.iter_mut().zip(counts) {
                *total += count;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_leave_with_the_window_and_memory_stays_flat() {
        let (mut tally, window) = (Tally::default(), Duration::from_secs(600));
        let at = |seconds| Time::default() + Duration::from_secs(seconds);
        (0..100_000).for_each(|second| tally.at(at(second), window, 1)[0] += 1);
        let total = |now| {
            let mut totals = [0];
            tally.add_to(&mut totals, at(now), window);
            totals[0]
        };
        assert!((600..=611).contains(&total(99_999)));
        assert_eq!(total(100_611), 0);
        assert!(tally.0.len() <= 121);
    }
}
