//! One rule's violations at one upstream: their counts, and which of them are repeats.

use std::{sync::Arc, time::Duration};

use super::{Record, RecordKind, tally::Tally};
use crate::audit::Time;

/// So one rule logs at most this many lines in a repeat interval.
const MAX_SUBJECTS: usize = 100;
/// The index of silenced violations in a tally, after the three severities.
pub const SILENCED: usize = 3;

struct Subject {
    key: u64,
    /// The last line that was logged in full.
    record: Arc<Record>,
    logged: Time,
    seen: Time,
    suppressed: u64,
}

#[derive(Default)]
pub struct Journal {
    pub tally: Tally,
    /// The first and last time of the current run of violations.
    pub span: Option<(Time, Time)>,
    pub silence_reason: Option<String>,
    subjects: Vec<Subject>,
}

impl Journal {
    pub fn count(&mut self, index: usize, now: Time, window: Duration) {
        self.tally.at(now, window, SILENCED + 1)[index] += 1;
        self.span = match self.span {
            Some((first, last)) if now - last < window => Some((first.min(now), last.max(now))),
            _ => Some((now, now)),
        };
    }

    /// The line to log, unless this is a repeat. `describe` is given the number of repeats before it.
    pub fn note(
        &mut self,
        key: u64,
        now: Time,
        interval: Duration,
        describe: impl FnOnce(u64) -> Record,
    ) -> Option<Arc<Record>> {
        let mut place = self.subjects.iter().position(|subject| subject.key == key);
        if place.is_none() && self.subjects.len() >= MAX_SUBJECTS {
            // With no room left, the subject logged longest ago gives up its place or takes the count.
            place = (0..self.subjects.len()).min_by_key(|index| self.subjects[*index].logged);
        }
        let mut suppressed = 0;
        if let Some(index) = place {
            let subject = &mut self.subjects[index];
            if now - subject.logged < interval {
                subject.suppressed += 1;
                subject.seen = subject.seen.max(now);
                return None;
            }
            suppressed = self.subjects.swap_remove(index).suppressed;
        }
        let record = Arc::new(describe(suppressed));
        self.subjects.push(Subject { key, record: record.clone(), logged: now, seen: now, suppressed: 0 });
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

    /// The worst first, then the latest.
    pub fn examples(&self, now: Time, window: Duration) -> Vec<&Record> {
        let mut current: Vec<_> =
            self.subjects.iter().filter(|subject| now - subject.seen <= window + window / 60).collect();
        current.sort_by_key(|subject| std::cmp::Reverse((subject.record.severity, subject.seen)));
        current.into_iter().map(|subject| &*subject.record).collect()
    }
}
