//! How far each client gets: a row for each name, from the finished calls.

mod metrics;
mod report;
mod row;
#[cfg(test)]
mod tests;

use std::time::Duration;

use anyhow::Result;
use foldhash::HashMap;
use metrics::ClientMeters;
use parking_lot::Mutex;
use prometheus::Registry;
pub use report::*;
use row::Row;

use super::{
    Redacted,
    labels::{OTHER, UNKNOWN},
};
use crate::{
    audit::{Attempt, FinishedCall, LazySecrets, Step, Time, Violation},
    protocol::Implementation,
};

const MAX_NAME_CHARS: usize = 128;
/// Clients that have got in have room of their own, so that strangers cannot crowd them out.
const MAX_SERVED: usize = 50;
const MAX_TURNED_AWAY: usize = 20;
/// A client that never got in keeps its row for this long after its last request, however full the table is.
const SHORTEST_STAY: Duration = Duration::from_secs(60);

pub struct Clients {
    rows: Mutex<HashMap<Box<str>, Row>>,
    meters: ClientMeters,
}

impl Clients {
    pub fn new(upstream: &str, registry: &Registry) -> Result<Self> {
        Ok(Self { rows: Mutex::default(), meters: ClientMeters::new(upstream, registry)? })
    }

    /// `cause` is the violation that says why it stopped, unless that is silenced.
    pub fn finished(
        &self,
        finished: &FinishedCall,
        attempt: Attempt,
        cause: Option<&Violation>,
        secrets: LazySecrets,
        window: Duration,
    ) {
        let name = finished.client.as_ref().map_or(UNKNOWN, Implementation::name);
        let mut rows = self.rows.lock();
        if let Some(row) = rows.get_mut(name) {
            return row.note(finished, attempt, cause, secrets, window);
        }
        drop(rows);
        // Redaction is slow, so no lock is held for it.
        let is_label = !name.is_empty() && *Redacted::new(name, &secrets(), MAX_NAME_CHARS) == *name;
        let mut rows = self.rows.lock();
        let is_served = attempt.stop.is_none();
        let has_room = is_label && (name == UNKNOWN || self.make_room(&mut rows, is_served, finished.ended, window));
        let row = rows.entry(if has_room { name } else { OTHER }.into()).or_default();
        row.note(finished, attempt, cause, secrets, window);
    }

    /// Whether there is room for one more client of this kind, if need be in place of one that has left.
    fn make_room(&self, rows: &mut HashMap<Box<str>, Row>, is_served: bool, now: Time, window: Duration) -> bool {
        let (capacity, stay) = if is_served { (MAX_SERVED, window) } else { (MAX_TURNED_AWAY, SHORTEST_STAY) };
        let alike =
            || rows.iter().filter(|(name, row)| row.was_served() == is_served && ![UNKNOWN, OTHER].contains(&&***name));
        let has_total_room = rows.len() < MAX_SERVED + MAX_TURNED_AWAY + 2;
        if alike().count() < capacity && has_total_room {
            return true;
        }
        let Some((name, row)) = alike().min_by_key(|(_, row)| row.last_seen()) else { return false };
        if now - row.last_seen() < stay {
            return false;
        }
        let name = name.clone();
        rows.remove(&name);
        self.meters.remove(&name);
        true
    }

    /// A finding that was held until its client had stayed away.
    pub fn stayed_away(&self, violation: &Violation, step: Step, secrets: LazySecrets, now: Time) {
        let mut rows = self.rows.lock();
        // A violation names a client without a name by its User-Agent, which has no row.
        let named = violation.client.as_ref().map(Implementation::name).filter(|name| rows.contains_key(*name));
        if let Some(row) = rows.get_mut(named.unwrap_or(UNKNOWN)) {
            row.stayed_away(violation, step, secrets, now);
        }
    }

    pub fn reports(&self, upstream: &Redacted, now: Time, window: Duration) -> Vec<ClientReport> {
        let rows = self.rows.lock();
        let mut reports: Vec<_> =
            rows.iter().filter_map(|(name, row)| row.report(upstream, name, now, window)).collect();
        reports.sort_by_cached_key(|report| {
            let worst = report.steps.iter().map(|step| step.state).max();
            (std::cmp::Reverse(worst), report.client.clone())
        });
        reports
    }

    /// The series are set at a scrape, which spares each call a look-up and several shared counters.
    pub fn refresh_metrics(&self, upstream: &Redacted, now: Time, window: Duration) {
        for (name, row) in self.rows.lock().iter() {
            self.meters.set(name, row.totals(), row.report(upstream, name, now, window).as_ref());
        }
    }
}
