//! The log counted by rule.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anstyle::Style;
use serde::Serialize;

use super::affected::Affected;
use crate::audit::Time;
use crate::audit::rule::Severity;
use crate::output::{Record, RecordKind, Redacted, TextStyle, severity_style};

/// Names come from the wire, so there may be any number of them.
const NAMES_KEPT: usize = 8;
const WIDEST_RULE: usize = 40;

#[derive(Default)]
pub struct Summary(BTreeMap<Redacted, Row>);

#[derive(Serialize)]
pub struct Row {
    rule: Redacted,
    /// The worst seen.
    severity: Severity,
    /// With the repeats that had no line of their own.
    count: u64,
    first_seen: Time,
    last_seen: Time,
    parties: BTreeSet<&'static str>,
    upstreams: Names,
    tools: Names,
    clients: Names,
    latest: Record,
    #[serde(flatten)]
    affected: Affected,
}

/// The first few, then an ellipsis.
#[derive(Default, Serialize)]
struct Names(Vec<Redacted>);

impl Names {
    fn add(&mut self, name: Option<&Redacted>) {
        let Some(name) = name else { return };
        if self.0.contains(name) {
            return;
        }
        if self.0.len() < NAMES_KEPT {
            self.0.push(name.clone());
        } else if self.0.len() == NAMES_KEPT {
            self.0.push(Redacted::own("…"));
        }
    }
}

impl Summary {
    pub fn add(&mut self, record: Record) {
        let row = self.0.entry(record.rule.clone()).or_insert_with(|| Row {
            rule: record.rule.clone(),
            severity: record.severity,
            count: 0,
            first_seen: record.timestamp,
            last_seen: record.timestamp,
            parties: BTreeSet::new(),
            upstreams: Names::default(),
            tools: Names::default(),
            clients: Names::default(),
            latest: record.clone(),
            affected: Affected::default(),
        });
        let own = u64::from(record.event == RecordKind::Violation);
        let count = record.suppressed.saturating_add(own);
        row.count = row.count.saturating_add(count);
        row.affected.add(&record, count);
        row.severity = row.severity.max(record.severity);
        row.first_seen = row.first_seen.min(record.timestamp);
        row.parties.insert(record.party.name());
        row.upstreams.add(Some(&record.upstream));
        row.tools.add(record.tool.as_ref());
        row.clients.add(record.client.as_ref());
        if record.timestamp >= row.last_seen {
            row.last_seen = record.timestamp;
            row.latest = record;
        }
    }

    /// The worst first. Within a severity, failing clients and tools, and then the most frequent.
    pub fn rows(&self) -> Vec<&Row> {
        let mut rows: Vec<_> = self.0.values().collect();
        rows.sort_by_key(|row| Reverse((row.severity, !row.affected.is_empty(), row.count)));
        rows
    }

    pub fn text(&self, look: TextStyle) -> String {
        let Some(width) = self.0.keys().map(|rule| rule.len().clamp(4, WIDEST_RULE)).max() else {
            return "No violations.\n".into();
        };
        let titles =
            format!("{:>7}  severity  {:6}  {:width$}  {:19}  last (UTC)", "count", "party", "rule", "first (UTC)");
        let mut text = look.paint(Style::new().dimmed(), titles) + "\n";
        for row in self.rows() {
            text += &row.text(look, width);
        }
        text
    }
}

impl Row {
    fn text(&self, look: TextStyle, width: usize) -> String {
        let second = |time: Time| time.to_string()[..19].replace('T', " ");
        let mut text = format!(
            "{:7}  {}  {:6}  {}  {}  {}\n",
            self.count,
            look.paint(severity_style(self.severity), format!("{:8}", self.severity.name())),
            if self.parties.len() > 1 { "both" } else { self.latest.party.name() },
            look.paint(Style::new().bold(), format!("{:width$}", self.rule)),
            second(self.first_seen),
            second(self.last_seen),
        );
        text += &self.affected.text(look);
        if look.full {
            let listed = |names: &Names| Vec::from_iter(names.0.iter().map(|name| &**name)).join(", ");
            let details = [
                ("latest:", self.latest.message.to_string()),
                ("evidence:", self.latest.evidence.as_deref().unwrap_or_default().to_owned()),
                ("fix:", self.latest.fix.to_string()),
                ("upstreams:", listed(&self.upstreams)),
                ("tools:", listed(&self.tools)),
                ("clients:", listed(&self.clients)),
            ];
            for (label, value) in details {
                if !value.is_empty() {
                    text += &format!("{:9}{} {value}\n", "", look.paint(Style::new().dimmed(), label));
                }
            }
        }
        text
    }
}
