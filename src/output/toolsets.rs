//! The tool lists seen lately, for the report and the fingerprint metric.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Redacted, ToolSummary, ToolsetChange, ToolsetReport, metrics::Meters};
use crate::audit::{
    LazySecrets, Time,
    tools::{Difference, Toolset, fingerprint},
};

const MAX_LISTS: usize = 20;
const MAX_TOOLS: usize = 1000;
const MAX_DIFFERENCES: usize = 100;
const MAX_DIFFERENCE_CHARS: usize = 700;
const MAX_CHARS: usize = 300;
/// Where callers have more lists than are kept, nearly each seems new, and redacting it is slow.
const SUMMARY_INTERVAL_WHEN_FULL: Duration = Duration::from_secs(1);

#[derive(Clone, Serialize, Deserialize)]
pub struct Seen {
    content: u64,
    /// The content of the list that it replaced.
    replaces: Option<u64>,
    is_replaced: bool,
    report: ToolsetReport,
}

/// The latest last.
#[derive(Default)]
pub struct Toolsets {
    seen: Mutex<Vec<Seen>>,
    last_summary: Mutex<Time>,
}

pub struct Sighting<'a> {
    pub toolset: &'a Toolset,
    pub endpoint: Option<&'a Arc<str>>,
    pub era: &'static str,
    pub change: Option<(&'a Toolset, &'a [Difference])>,
    pub secrets: LazySecrets<'a>,
    pub now: Time,
}

impl Toolsets {
    /// Whether it is a change that no other caller has just seen.
    pub fn note(&self, upstream: &Redacted, sighting: &Sighting) -> bool {
        let Sighting { toolset, endpoint, era, change, secrets, now } = *sighting;
        let is_beside =
            |seen: &Seen| *seen.report.era == *era && seen.report.endpoint.as_deref() == endpoint.map(|name| &**name);
        let is_it = |seen: &Seen| seen.content == toolset.content && is_beside(seen);
        // The slow parts come before the lock, which threads that carry traffic take too.
        let (fingerprint, summary) = (toolset.fingerprint(), self.wants_summary(is_it, now).then(|| summary(sighting)));
        let mut all = self.seen.lock();
        let known = all.iter().position(is_it);
        let mut seen = known.map_or_else(|| first_sighting(upstream, fingerprint, sighting), |index| all.remove(index));
        if let Some(summary) = summary {
            seen.report.tools = summary;
        }
        let is_news = change.is_some_and(|(previous, _)| seen.is_replaced || seen.replaces != Some(previous.content));
        if let Some((previous, differences)) = change {
            all.iter_mut()
                .filter(|other| other.content == previous.content && is_beside(other))
                .for_each(|other| other.is_replaced = true);
            if is_news {
                let secrets = secrets();
                seen.replaces = Some(previous.content);
                seen.report.change = Some(ToolsetChange {
                    at: now,
                    breaking: differences.iter().any(|difference| difference.is_breaking),
                    differences: differences
                        .iter()
                        .take(MAX_DIFFERENCES)
                        .map(|one| Redacted::new(&one.text, &secrets, MAX_DIFFERENCE_CHARS))
                        .collect(),
                    omitted: differences.len().saturating_sub(MAX_DIFFERENCES),
                });
            }
        }
        seen.is_replaced = false;
        seen.report.last_seen = seen.report.last_seen.max(now);
        if all.len() >= MAX_LISTS {
            all.remove(0);
        }
        // A long list is judged on another thread, and may be noted after one that came later.
        let place = all.partition_point(|other| other.report.last_seen <= seen.report.last_seen);
        all.insert(place, seen);
        is_news
    }

    fn wants_summary(&self, is_it: impl Fn(&Seen) -> bool, now: Time) -> bool {
        let all = self.seen.lock();
        if all.iter().any(|seen| is_it(seen) && !seen.report.tools.is_empty()) {
            return false;
        }
        let mut last = self.last_summary.lock();
        let is_due = all.len() < MAX_LISTS || now - *last >= SUMMARY_INTERVAL_WHEN_FULL;
        if is_due {
            *last = now;
        }
        is_due
    }

    pub fn all(&self) -> Vec<Seen> {
        self.seen.lock().clone()
    }

    pub fn restore(&self, all: Vec<Seen>) {
        *self.seen.lock() = all;
    }

    /// The latest first.
    pub fn reports(&self) -> Vec<ToolsetReport> {
        self.seen.lock().iter().rev().map(|seen| seen.report.clone()).collect()
    }

    /// The configured server's, if it has been listed.
    pub fn latest_fingerprint(&self) -> Option<Redacted> {
        let all = self.seen.lock();
        let own = all.iter().rfind(|seen| seen.report.endpoint.is_none());
        own.or(all.last()).map(|seen| seen.report.fingerprint.clone())
    }

    /// Current are each era's and endpoint's latest list, and those seen within the window and not replaced since.
    pub fn refresh_gauges(&self, meters: &Meters, now: Time, window: Duration) {
        meters.toolset_info.reset();
        let (mut places, mut tool_counts) = (Vec::new(), BTreeMap::new());
        for Seen { report, is_replaced, .. } in self.seen.lock().iter().rev() {
            let place = (report.era.clone(), report.endpoint.clone());
            let is_latest = !places.contains(&place);
            if is_latest {
                places.push(place);
                *tool_counts.entry(report.era.clone()).or_insert(0) += report.tool_count as i64;
            }
            if is_latest || (!is_replaced && now - report.last_seen < window) {
                meters.toolset_info.with_label_values(&[&*report.era, &*report.fingerprint]).set(1);
            }
        }
        for (era, count) in tool_counts {
            meters.toolset_tools.with_label_values(&[&*era]).set(count);
        }
    }
}

fn summary(Sighting { toolset, secrets, .. }: &Sighting) -> Vec<ToolSummary> {
    let secrets = secrets();
    let text = |value: &serde_json::Value| {
        Redacted::new(
            &crate::util::text::whole_words(value.as_str().unwrap_or_default(), 4 * MAX_CHARS)
                .replace(['\n', '\t'], " "),
            &secrets,
            MAX_CHARS,
        )
    };
    let tools = toolset.definitions().take(MAX_TOOLS).map(|tool| ToolSummary {
        name: text(&tool["name"]),
        description: text(&tool["description"]),
        fingerprint: Some(Redacted::own(&fingerprint([tool].into_iter()))),
    });
    tools.collect()
}

fn first_sighting(
    upstream: &Redacted,
    fingerprint: &str,
    Sighting { toolset, endpoint, era, now, .. }: &Sighting,
) -> Seen {
    let report = ToolsetReport {
        upstream: upstream.clone(),
        endpoint: endpoint.map(|name| Redacted::own(name)),
        era: Redacted::own(era),
        fingerprint: Redacted::own(fingerprint),
        first_seen: *now,
        last_seen: *now,
        tool_count: toolset.tools.len(),
        tools: Vec::new(),
        change: None,
    };
    Seen { content: toolset.content, replaces: None, is_replaced: false, report }
}
