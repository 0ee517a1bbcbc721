//! One rule's violations at one upstream: their counts, and which of them are repeats.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Filter, Policy, Record, RecordKind, tally::Tally};
use crate::audit::{Time, rule::Severity};

/// So one rule logs at most this many lines in a repeat interval.
const MAX_SUBJECTS: usize = 100;
/// The index of silenced violations in a tally, after the three severities.
pub const SILENCED: usize = 3;

#[derive(Clone, Serialize, Deserialize)]
struct Subject {
    key: u64,
    /// The last line that was logged in full.
    record: Arc<Record>,
    tally: Tally,
    first_seen: Time,
    seen: Time,
    /// These two are not saved, so the first violation after a restart is logged.
    #[serde(skip)]
    logged: Time,
    #[serde(skip)]
    suppressed: u64,
}

/// The violations that a filter admits.
pub struct Selection<'a> {
    pub count: u64,
    /// The first and the last time.
    pub span: Option<(Time, Time)>,
    /// The worst first, then the latest.
    pub examples: Vec<&'a Record>,
    /// Some could not be counted under their own subject.
    pub may_be_more: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Journal {
    tally: Tally,
    /// The first and last time of the current run of violations.
    pub span: Option<(Time, Time)>,
    pub silence_reason: Option<String>,
    subjects: Vec<Subject>,
    /// When a subject last had no room, or lost it.
    overflowed: Option<Time>,
}

impl Journal {
    pub fn count(&mut self, index: usize, now: Time, window: Duration) {
        self.tally.at(now, window, SILENCED + 1)[index] += 1;
        self.span = match self.span {
            Some((first, last)) if now - last < window => Some((first.min(now), last.max(now))),
            _ => Some((now, now)),
        };
    }

    /// By severity, and then those that were silenced.
    pub fn counts(&self, now: Time, window: Duration) -> [u64; SILENCED + 1] {
        let mut counts = [0; SILENCED + 1];
        if !self.is_current(now, window) {
            return counts;
        }
        self.tally.add_to(&mut counts, now, window);
        // A tally's slice may begin before the window does, while the subjects know their times exactly.
        if self.overflowed.is_none_or(|at| !is_within(window, at, now)) {
            for severity in Severity::ALL {
                let is_current =
                    |subject: &Subject| subject.record.severity == severity && is_within(window, subject.seen, now);
                if !self.subjects.iter().any(is_current) {
                    counts[severity as usize] = 0;
                }
            }
        }
        counts
    }

    pub fn is_current(&self, now: Time, window: Duration) -> bool {
        self.span.is_some_and(|(_, last)| is_within(window, last, now))
    }

    /// The line to log, unless this is a repeat. `describe` is given the number of repeats before it.
    pub fn note(
        &mut self,
        key: u64,
        now: Time,
        Policy { repeat_interval, window, .. }: &Policy,
        describe: impl FnOnce(u64) -> Record,
    ) -> Option<Arc<Record>> {
        let mut place = self.subjects.iter().position(|subject| subject.key == key);
        if place.is_none() && self.subjects.len() >= MAX_SUBJECTS {
            // With no room left, the subject logged longest ago gives up its place or takes the count.
            place = (0..self.subjects.len()).min_by_key(|index| self.subjects[*index].logged);
            self.overflowed = Some(now);
        }
        let (mut tally, mut first_seen, mut suppressed) = (Tally::default(), now, 0);
        if let Some(index) = place {
            let subject = &mut self.subjects[index];
            if now - subject.logged < *repeat_interval {
                subject.suppressed += 1;
                subject.seen = subject.seen.max(now);
                subject.tally.at(now, *window, 1)[0] += u64::from(subject.key == key);
                return None;
            }
            let earlier = self.subjects.swap_remove(index);
            suppressed = earlier.suppressed;
            if earlier.key == key && is_within(*window, earlier.seen, now) {
                (tally, first_seen) = (earlier.tally, earlier.first_seen);
            }
        }
        tally.at(now, *window, 1)[0] += 1;
        let record = Arc::new(describe(suppressed));
        self.subjects.push(Subject {
            key,
            record: record.clone(),
            tally,
            first_seen,
            seen: now,
            logged: now,
            suppressed: 0,
        });
        Some(record)
    }

    /// Lines for repeats that no later violation came to count. Without a time, for all of them.
    pub fn take_repeats(&mut self, now: Option<Time>, interval: Duration) -> impl Iterator<Item = Record> {
        // Half an interval late, so that a fault that goes on is told by a line of its own.
        let is_due = move |subject: &&mut Subject| {
            subject.suppressed > 0 && now.is_none_or(|now| now - subject.logged >= interval + interval / 2)
        };
        self.subjects.iter_mut().filter(is_due).map(|subject| Record {
            timestamp: subject.seen,
            event: RecordKind::Suppressed,
            suppressed: std::mem::take(&mut subject.suppressed),
            ..Record::clone(&subject.record)
        })
    }

    /// A subject is judged by its last logged line.
    pub fn select(&self, filter: &Filter, now: Time, window: Duration) -> Selection<'_> {
        let current = self.subjects.iter().filter(|subject| is_within(window, subject.seen, now));
        let mut chosen: Vec<_> = current.filter(|subject| filter.admits(&subject.record)).collect();
        chosen.sort_by_key(|subject| std::cmp::Reverse((subject.record.severity, subject.seen)));
        let mut count = [0];
        for subject in &chosen {
            subject.tally.add_to(&mut count, now, window);
        }
        let first = chosen.iter().map(|subject| subject.first_seen).min();
        Selection {
            count: count[0],
            span: first.zip(chosen.iter().map(|subject| subject.seen).max()),
            examples: chosen.into_iter().map(|subject| &*subject.record).collect(),
            may_be_more: self.overflowed.is_some_and(|at| is_within(window, at, now)),
        }
    }
}

fn is_within(window: Duration, then: Time, now: Time) -> bool {
    now - then < window
}
