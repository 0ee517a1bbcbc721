//! The clients or tools that one rule's findings are about. Under `client-stuck`, the rule's id alone names no cause.

use std::cmp::Reverse;

use anstyle::Style;
use serde::Serialize;

use crate::audit::Time;
use crate::output::{Record, Redacted, TextStyle};

const MAX_KEPT: usize = 10;

#[derive(Default, Serialize)]
pub struct Affected {
    /// The most frequent first.
    #[serde(rename = "affected", skip_serializing_if = "Vec::is_empty")]
    entries: Vec<Entry>,
    /// Violations about those that gave way to later ones.
    #[serde(skip)]
    others: u64,
}

#[derive(Serialize)]
struct Entry {
    upstream: Redacted,
    name: Redacted,
    count: u64,
    last_seen: Time,
    /// The latest.
    message: Redacted,
}

impl Affected {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn add(&mut self, record: &Record, count: u64) {
        let Some(name) = subject(record) else { return };
        let known = self.entries.iter_mut().find(|entry| entry.name == name && entry.upstream == record.upstream);
        if let Some(entry) = known {
            entry.count = entry.count.saturating_add(count);
            if record.timestamp >= entry.last_seen {
                entry.last_seen = record.timestamp;
                entry.message = record.message.clone();
            }
        } else {
            self.make_room();
            let (upstream, message) = (record.upstream.clone(), record.message.clone());
            self.entries.push(Entry { upstream, name, count, last_seen: record.timestamp, message });
        }
        self.entries.sort_by_key(|entry| Reverse(entry.count));
    }

    fn make_room(&mut self) {
        if self.entries.len() >= MAX_KEPT
            && let Some(oldest) = (0..self.entries.len()).min_by_key(|index| self.entries[*index].last_seen)
        {
            self.others = self.others.saturating_add(self.entries.remove(oldest).count);
        }
    }

    pub fn text(&self, look: TextStyle) -> String {
        let dim = |text: String| look.paint(Style::new().dimmed(), text);
        let mut text = String::new();
        for Entry { upstream, name, count, message, .. } in &self.entries {
            text += &format!("{:9}{} {message}\n", "", dim(format!("{name} on {upstream} ({count}):")));
        }
        if self.others > 0 {
            text += &format!("{:9}{}\n", "", dim(format!("others ({}): choose with --client or --tool", self.others)));
        }
        text
    }
}

fn subject(record: &Record) -> Option<Redacted> {
    match &*record.check {
        "clients" => Some(record.client.clone().unwrap_or_else(|| Redacted::own("unknown"))),
        "tool-health" => record.tool.clone(),
        _ => None,
    }
}
