//! The names and versions that the server has given, for the report and the metrics.

use std::{cell::RefCell, time::Duration};

use parking_lot::Mutex;
use prometheus::IntGaugeVec;
use thread_local::ThreadLocal;

use super::ServerReport;
use crate::{
    audit::{FinishedCall, LazySecrets, Time},
    output::Redacted,
    protocol::Implementation,
};

const MAX_SERVERS: usize = 10;
const MAX_CHARS: usize = 128;
/// A modern server names itself in every result. One thread notes the same name no more often than this.
const RENEWAL: Duration = Duration::from_secs(1);
/// An earlier version counts as running beside the latest while it was seen this lately.
const OVERLAP: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Servers {
    /// The one seen last first.
    seen: Mutex<Vec<(Implementation, ServerReport)>>,
    noted: ThreadLocal<RefCell<Option<(Implementation, Time)>>>,
}

impl Servers {
    pub fn note(&self, upstream: &Redacted, finished: &FinishedCall, secrets: LazySecrets) {
        let Some(server) = finished.call.and_then(|call| call.server.as_ref()) else { return };
        let (now, mut noted) = (finished.ended, self.noted.get_or_default().borrow_mut());
        if noted.as_ref().is_some_and(|(known, at)| known == server && now - *at < RENEWAL) {
            return;
        }
        *noted = Some((server.clone(), now));

        let mut seen = self.seen.lock();
        let mut report = match seen.iter().position(|(known, _)| known == server) {
            Some(index) => seen.remove(index).1,
            None => {
                let secrets = secrets();
                let [name, version] =
                    [server.name(), server.version()].map(|text| Redacted::new(text, &secrets, MAX_CHARS));
                // Two versions may differ only in what is redacted.
                let same = seen.iter().position(|(_, known)| known.name == name && known.version == version);
                let first_seen = same.map_or(now, |index| seen.remove(index).1.first_seen);
                let endpoint = finished.facts.endpoint().map(|name| Redacted::own(name));
                ServerReport { upstream: upstream.clone(), endpoint, name, version, first_seen, last_seen: now }
            }
        };
        report.last_seen = report.last_seen.max(now);
        seen.truncate(MAX_SERVERS - 1);
        seen.insert(0, (server.clone(), report));
    }

    /// The latest, and those that were seen or replaced within the window.
    pub fn reports(&self, now: Time, window: Duration) -> Vec<ServerReport> {
        let mut reports: Vec<ServerReport> = Vec::new();
        for (_, report) in self.seen.lock().iter() {
            let replaced = reports.last().map_or(now, |successor| successor.first_seen.max(report.last_seen));
            if now - replaced > window {
                break;
            }
            reports.push(report.clone());
        }
        reports
    }

    pub fn set_gauge(&self, info: &IntGaugeVec, now: Time) {
        for (place, (_, report)) in self.seen.lock().iter().enumerate() {
            if place == 0 || now - report.last_seen < OVERLAP {
                info.with_label_values(&[&*report.name, &*report.version]).set(1);
            }
        }
    }
}
