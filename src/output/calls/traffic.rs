//! Calls and failures by the minute, and the starts of the process, for the page's chart.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::CallSummary;
use crate::{audit::Time, output::Redacted};

const KEPT_MINUTES: usize = 24 * 60;
const KEPT_STARTS: usize = 100;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Traffic {
    /// The last is that of this process.
    pub starts: Vec<Time>,
    /// By upstream, the oldest first. A minute without calls is left out.
    pub minutes: BTreeMap<Redacted, Vec<Minute>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Minute {
    pub at: Time,
    pub calls: u64,
    pub failures: u64,
}

impl Traffic {
    pub fn note_start(&mut self, now: Time) {
        self.starts.drain(..self.starts.len().saturating_sub(KEPT_STARTS - 1));
        self.starts.push(now);
    }

    pub fn count(&mut self, call: &CallSummary) {
        let upstream = &call.subject.upstream;
        let minutes = match self.minutes.get_mut(upstream) {
            Some(minutes) => minutes,
            None => self.minutes.entry(upstream.clone()).or_default(),
        };
        let at = Time::default() + Duration::from_secs(call.timestamp.since_epoch().as_secs() / 60 * 60);
        let place = minutes.iter().rposition(|minute| minute.at <= at);
        let index = match place {
            Some(index) if minutes[index].at == at => index,
            _ => {
                let index = place.map_or(0, |index| index + 1);
                minutes.insert(index, Minute { at, calls: 0, failures: 0 });
                index
            }
        };
        minutes[index].calls += 1;
        minutes[index].failures += u64::from(call.conclusion.outcome.is_failure());
        if minutes.len() > KEPT_MINUTES {
            minutes.remove(0);
        }
    }
}
