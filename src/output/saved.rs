//! What a data folder keeps besides calls and violations, so that the checklist outlives a restart.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::{
    CallRecord, LogFormat, Output, Policy, Reader, Report, Reporter,
    disk::{Change, Disk, documents},
    journal::Journal,
    passes::Passes,
    tally::Tally,
    toolsets::Seen,
};
use crate::{audit::Time, rules};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(500);
/// Larger documents are saved less often.
const BYTES_A_SECOND: f64 = 256.0 * 1024.0;
/// One that has not changed is written again after this long, since a failing disk may have lost it.
const RENEWAL: Duration = Duration::from_secs(60);

/// One upstream's. Rules go by their ids, since another release may have other rules.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    /// Names the counters of `passes`.
    rules: Vec<String>,
    passes: Tally,
    journals: BTreeMap<String, Journal>,
    toolsets: Vec<Seen>,
}

impl Reporter {
    fn counts(&self, now: Time) -> Counts {
        let window = self.policy.load().window;
        let mut counts = Counts { toolsets: self.toolsets.all(), ..Counts::default() };
        for of_thread in self.passes.iter() {
            counts.passes.absorb(of_thread.lock().tally(), now, window);
        }
        for (rule, journal) in rules::CATALOGUE.rules.iter().zip(&self.journals) {
            counts.rules.push(rule.id.into());
            let journal = journal.lock();
            if journal.is_current(now, window) {
                counts.journals.insert(rule.id.into(), journal.clone());
            }
        }
        counts
    }

    pub(super) fn restore(&self, mut counts: Counts) {
        let place = |id: &str| counts.rules.iter().position(|saved| saved == id);
        let places = Vec::from_iter(rules::CATALOGUE.rules.iter().map(|rule| place(rule.id)));
        *self.passes.get_or_default().lock() = Passes::restored(counts.passes.rearranged(&places), self.window());
        for (rule, journal) in rules::CATALOGUE.rules.iter().zip(&self.journals) {
            if let Some(saved) = counts.journals.remove(rule.id) {
                *journal.lock() = saved;
            }
        }
        self.toolsets.restore(counts.toolsets);
    }
}

impl Output {
    pub(super) fn save(&self, now: Time) {
        let Some(record) = self.record().filter(|record| record.history().is_some()) else { return };
        let mut all = vec![document(documents::TRAFFIC, &record.traffic())];
        for reporter in self.reporters() {
            all.push(document(&documents::counts(&reporter.upstream), &reporter.counts(now)));
        }
        self.save_report(self.report(now), all);
    }

    /// For a command that completes its report itself.
    pub fn keep_report(&self, report: &Report) {
        self.save_report(report.clone(), Vec::new());
    }

    fn save_report(&self, report: Report, mut others: Vec<(String, String)>) {
        let Some(disk) = self.record().and_then(CallRecord::disk) else { return };
        // Its time is stored beside it, so that a report with no news is not written again.
        let now = report.generated;
        others.push(document(documents::REPORT, &Report { generated: Time::default(), ..report }));
        self.saver.lock().save(disk, others, now);
    }
}

impl Reader {
    /// The checklist from `since` on, worked out again from the counts behind the `saved` report.
    /// Those of clients and tools are not kept, so it has neither table.
    pub fn report_since(&self, saved: &Report, since: Time) -> Result<Report> {
        let output = Output::new(Box::new(std::io::sink()), LogFormat::Json, false, None)?;
        for check in saved.checks.chunk_by(|a, b| a.upstream == b.upstream).map(|checks| &checks[0]) {
            let counts = self.document(&documents::counts(&check.upstream))?;
            let (_, counts) = counts.context("this folder holds the report of one run, which has only totals")?;
            let window = Duration::from_secs(check.window_seconds);
            let policy =
                Policy { window, repeat_interval: Duration::ZERO, rules: Default::default(), silences: [].into() };
            output.reporter(&check.upstream, policy)?.restore(counts);
        }
        Ok(Report { skipped: saved.skipped, lacks_tables: true, ..output.report_since(Some(since), saved.generated) })
    }
}

fn document(name: &str, value: &impl Serialize) -> (String, String) {
    (name.to_owned(), serde_json::to_string(value).expect("its keys are all text"))
}

/// Writes documents when they have changed.
#[derive(Default)]
pub struct Saver {
    due: Time,
    written: HashMap<String, (u64, Time)>,
}

impl Saver {
    pub fn is_due(&self, now: Time) -> bool {
        now >= self.due
    }

    /// Each is a name and its JSON.
    fn save(&mut self, disk: &Disk, documents: Vec<(String, String)>, now: Time) {
        let bytes: usize = documents.iter().map(|(_, json)| json.len()).sum();
        self.due = now + SHORTEST_INTERVAL.max(Duration::from_secs_f64(bytes as f64 / BYTES_A_SECOND));
        for (name, json) in documents {
            let digest = XxHash3_64::oneshot(json.as_bytes());
            if self.written.get(&name).is_none_or(|(known, at)| *known != digest || now - *at >= RENEWAL) {
                self.written.insert(name.clone(), (digest, now));
                disk.write(Change::Document { name, saved: now, json });
            }
        }
    }
}
