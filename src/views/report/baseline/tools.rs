//! How the tools, their failure rates and their times differ between two reports.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::{Side, finding::Finding};
use crate::output::{Redacted, State, ToolReport, ToolSummary, ToolsetReport};
use crate::views::report::outcomes::{self, failure_rate, latency};
use crate::views::report::table::{Cell, Row, Table, cut};

const MOST_ROWS: usize = 50;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Change {
    Added,
    Removed,
    InputSchema,
    Description,
}

#[derive(Serialize)]
pub struct ToolChange {
    pub upstream: Redacted,
    #[serde(skip_serializing_if = "Option::is_none")]
    endpoint: Option<Redacted>,
    tool: Redacted,
    /// Of its definition. Empty too where one of the reports has no list.
    changes: Vec<Change>,
    /// Its calls in the baseline and in this report, where it had any.
    before: Option<ToolReport>,
    after: Option<ToolReport>,
}

/// The latest first. A list that was cut would make tools seem added or removed.
fn whole_lists(side: Side<'_>) -> impl Iterator<Item = &ToolsetReport> {
    let own = side.report.toolsets.iter().filter(move |list| *list.upstream == *side.upstream);
    own.filter(|list| list.tools.len() == list.tool_count)
}

/// Whether the finding is about a tool that the baseline's lists lack.
pub fn is_new_since(before: Side, finding: &Finding) -> bool {
    let Some(name) = &finding.about.tool else { return false };
    let mut tools = whole_lists(before).flat_map(|list| &list.tools).peekable();
    tools.peek().is_some() && tools.all(|tool| tool.name != *name)
}

/// The tools that changed, or were called in either report.
pub fn compare(before: Side, now: Side) -> Vec<ToolChange> {
    let mut all = Changes { upstream: Redacted::own(now.upstream), by_tool: BTreeMap::new() };
    for list in whole_lists(now).unique_by(|list| &list.endpoint) {
        let earlier = whole_lists(before).filter(|earlier| earlier.endpoint == list.endpoint);
        if let Some(earlier) = earlier.min_by_key(|earlier| earlier.era != list.era) {
            all.note_lists(earlier, list);
        }
    }
    for tool in before.report.tools.iter().filter(|tool| *tool.upstream == *before.upstream) {
        all.of(&tool.endpoint, &tool.tool).before = Some(ToolReport { errors: Vec::new(), ..tool.clone() });
    }
    for tool in now.report.tools.iter().filter(|tool| *tool.upstream == *now.upstream) {
        all.of(&tool.endpoint, &tool.tool).after = Some(ToolReport { errors: Vec::new(), ..tool.clone() });
    }
    all.by_tool.into_values().collect()
}

struct Changes {
    upstream: Redacted,
    by_tool: BTreeMap<(Option<Redacted>, Redacted), ToolChange>,
}

impl Changes {
    fn of(&mut self, endpoint: &Option<Redacted>, tool: &Redacted) -> &mut ToolChange {
        self.by_tool.entry((endpoint.clone(), tool.clone())).or_insert_with(|| ToolChange {
            upstream: self.upstream.clone(),
            endpoint: endpoint.clone(),
            tool: tool.clone(),
            changes: Vec::new(),
            before: None,
            after: None,
        })
    }

    fn note_lists(&mut self, old: &ToolsetReport, new: &ToolsetReport) {
        let mut left: BTreeMap<&Redacted, &ToolSummary> = old.tools.iter().map(|tool| (&tool.name, tool)).collect();
        let mut note = |name: &Redacted, change| self.of(&new.endpoint, name).changes.push(change);
        for tool in new.tools.iter().unique_by(|tool| &tool.name) {
            let Some(was) = left.remove(&tool.name) else {
                note(&tool.name, Change::Added);
                continue;
            };
            if was.fingerprint.as_ref().zip(tool.fingerprint.as_ref()).is_some_and(|(was, is)| was != is) {
                note(&tool.name, Change::InputSchema);
            }
            if was.description != tool.description {
                note(&tool.name, Change::Description);
            }
        }
        for name in left.into_keys() {
            note(name, Change::Removed);
        }
    }
}

impl ToolChange {
    /// Without its calls in both reports, a tool shows no rise.
    fn fails_more(&self) -> bool {
        let share = |tool: &ToolReport| tool.failures as f64 / tool.calls as f64;
        self.before.as_ref().zip(self.after.as_ref()).is_some_and(|(before, after)| share(after) > share(before))
    }

    fn row(&self) -> Row {
        let both = |value: fn(&ToolReport) -> String| {
            let [before, after] = [&self.before, &self.after].map(|tool| tool.as_ref().map_or("-".into(), value));
            Cell { text: if before == after { after } else { format!("{before} -> {after}") }, tone: None }
        };
        let word = |change: &Change| match change {
            Change::Added => "added",
            Change::Removed => "removed",
            Change::InputSchema => "new inputSchema",
            Change::Description => "new description",
        };
        let definition = if self.changes.is_empty() { "-".into() } else { self.changes.iter().map(word).join(", ") };
        let cells = [
            Cell { text: definition, tone: None },
            both(|tool| tool.calls.to_string()),
            Cell { tone: self.fails_more().then_some(State::Risk), ..both(failure_rate) },
            both(|tool| latency(tool.median_ms)),
            both(|tool| latency(tool.p95_ms)),
        ];
        Row { name: outcomes::name_at(&self.tool, &self.endpoint), cells, notes: Vec::new() }
    }
}

pub fn table<'a>(tools: impl Iterator<Item = &'a ToolChange>) -> Option<Table> {
    let tools = Vec::from_iter(tools.sorted_by_key(|tool| Reverse((tool.fails_more(), !tool.changes.is_empty()))));
    if tools.is_empty() {
        return None;
    }
    Some(Table {
        title: "Changes to the tools",
        legend: Some("those of the baseline and then of this report, where they differ"),
        columns: ["tool", "definition", "calls", "failures", "median", "p95", ""],
        rows: tools.iter().take(MOST_ROWS).map(|tool| tool.row()).collect(),
        cut: cut(tools.len().saturating_sub(MOST_ROWS), "tool", "the least changed".into()),
    })
}
