//! The report's table of tools.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc, time::Duration};

use foldhash::HashMap;
use parking_lot::Mutex;
use thread_local::ThreadLocal;

use super::{
    ErrorGroup, ToolReport,
    usage::{Totals, Usage},
};
use crate::{
    audit::{FinishedCall, Key, LazySecrets, Listed, Time, Violation, health::GroupedFailure},
    output::{
        Redacted,
        labels::{Labels, OTHER},
        tally::Tally,
    },
    rules,
};

/// Tools that were listed or have worked have room of their own, so that invented names cannot crowd them out.
const KNOWN_TOOLS: usize = 500;
const DOUBTFUL_TOOLS: usize = 50;
const MAX_GROUPS: usize = 16;
const MAX_CHARS: usize = 300;

/// Its texts are masked already, and are made printable when they are shown.
struct Group {
    key: Key,
    pattern: Arc<str>,
    example: Arc<str>,
    tally: Tally,
    first_seen: Time,
    last_seen: Time,
}

#[derive(Default)]
struct Trouble {
    groups: Vec<Group>,
    /// When each rule fired last.
    rules: BTreeMap<&'static str, Time>,
}

pub struct ToolStats {
    known: Labels,
    doubtful: Labels,
    /// Kept by thread, so that healthy traffic shares no lock.
    usage: ThreadLocal<Mutex<HashMap<Arc<str>, Usage>>>,
    trouble: Mutex<HashMap<Arc<str>, Trouble>>,
}

impl Default for ToolStats {
    fn default() -> Self {
        let (known, doubtful) = (Labels::new(KNOWN_TOOLS), Labels::new(DOUBTFUL_TOOLS));
        Self { known, doubtful, usage: ThreadLocal::new(), trouble: Mutex::default() }
    }
}

impl ToolStats {
    pub fn note(&self, finished: &FinishedCall, secrets: LazySecrets, window: impl Fn() -> Duration) {
        let Some(call) = finished.call else { return };
        let (Some(tool), Some(run)) = (&call.tool, &call.run) else { return };
        let (now, has_failed) = (finished.ended, run.failure.is_some());
        let mut usage = self.usage.get_or_default().lock();
        let mut name = tool.clone();
        if let Some(known) = usage.get_mut(tool) {
            known.add(has_failed, run.took, now, &window);
        } else {
            if !self.admit(tool, !has_failed || matches!(call.listed, Listed::Present(_)), secrets) {
                name = OTHER.into();
            }
            usage.entry(name.clone()).or_default().add(has_failed, run.took, now, &window);
        }
        drop(usage);
        if let Some(failure) = &run.failure {
            self.trouble.lock().entry(name).or_default().add(failure, now, window());
        }
    }

    fn admit(&self, tool: &str, is_real: bool, secrets: LazySecrets) -> bool {
        let labels = if is_real { &self.known } else { &self.doubtful };
        self.has(tool) || labels.admit(tool, secrets)
    }

    fn has(&self, tool: &str) -> bool {
        self.known.has(tool) || self.doubtful.has(tool)
    }

    /// For a violation about a tool's health. Returns the name of the tool's row.
    pub fn note_violation(&self, violation: &Violation, now: Time) -> Option<Arc<str>> {
        let rule = rules::CATALOGUE.rules[violation.rule];
        let tool = violation.tool.as_ref()?;
        let name = if self.has(tool) { tool.clone() } else { OTHER.into() };
        self.trouble.lock().entry(name.clone()).or_default().rules.insert(rule.id, now);
        Some(name)
    }

    pub fn reports(
        &self,
        upstream: &Redacted,
        endpoint: Option<Redacted>,
        now: Time,
        window: Duration,
    ) -> Vec<ToolReport> {
        let mut totals = BTreeMap::<Arc<str>, Totals>::new();
        for of_thread in self.usage.iter() {
            for (tool, usage) in of_thread.lock().iter() {
                usage.add_to(totals.entry(tool.clone()).or_default(), now, window);
            }
        }
        let mut reports = Vec::new();
        for (tool, totals) in totals.into_iter().filter(|(_, totals)| totals.calls > 0) {
            let mut report = ToolReport {
                upstream: upstream.clone(),
                endpoint: endpoint.clone(),
                tool: Redacted::own(&tool),
                calls: totals.calls,
                failures: totals.failures,
                median_ms: totals.quantile(0.5),
                p95_ms: totals.quantile(0.95),
                errors: Vec::new(),
                rules: Vec::new(),
            };
            if let Some(trouble) = self.trouble.lock().get(&tool) {
                report.errors = trouble.errors(now, window);
                let current = trouble.rules.iter().filter(|(_, fired)| now - **fired < window);
                report.rules = current.map(|(rule, _)| Redacted::own(rule)).collect();
            }
            reports.push(report);
        }
        reports
    }
}

impl Trouble {
    fn add(&mut self, failure: &GroupedFailure, now: Time, window: Duration) {
        let known = self.groups.iter().position(|group| group.key == failure.group);
        let (tally, first_seen) = match known.map(|index| self.groups.remove(index)) {
            Some(group) if now - group.last_seen < window => (group.tally, group.first_seen),
            _ => (Tally::default(), now),
        };
        let (pattern, example) = (failure.pattern.clone(), failure.text.clone());
        let mut group = Group { key: failure.group, pattern, example, tally, first_seen, last_seen: now };
        group.tally.at(now, window, 1)[0] += 1;
        self.groups.truncate(MAX_GROUPS - 1);
        self.groups.insert(0, group);
    }

    fn errors(&self, now: Time, window: Duration) -> Vec<ErrorGroup> {
        let mut errors = Vec::new();
        for group in &self.groups {
            let mut count = [0];
            group.tally.add_to(&mut count, now, window);
            if count[0] > 0 && now - group.last_seen < window {
                errors.push(ErrorGroup {
                    pattern: Redacted::masked(&group.pattern, MAX_CHARS),
                    example: Redacted::masked(&group.example, MAX_CHARS),
                    count: count[0],
                    first_seen: group.first_seen,
                    last_seen: group.last_seen,
                });
            }
        }
        errors.sort_by_key(|group| Reverse(group.count));
        errors
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::scenario::*;

    fn played(steps: Vec<Step>) -> Player {
        let case = Case::new(Claim::Skips, "tool-failing", "table", steps);
        let mut player = case.player();
        player.play_all(&case.steps);
        player
    }

    #[test]
    fn a_tool_has_its_calls_times_and_grouped_failures() {
        let nth = |n: i64| call_with(json!({"query": n}));
        let player = played(steps![
            times(18, |n| nth(n).gets(reply(found()).after(pause(0.02)))),
            times(2, |n| nth(n).gets(reply(found()).after(pause(0.5)))),
            times(2, |n| nth(n).gets(failed(&format!("No book has the number {n}")))),
            times(6, |n| nth(n).bearer(TOKEN).gets(failed(&format!("KeyError 'warehouse_id' for {TOKEN}")))),
            nth(0).gets(status(401)),
        ]);
        let [tool] = &player.output.report(player.now).tools[..] else { panic!("one tool") };
        assert_eq!((&*tool.tool, tool.calls, tool.failures), ("search", 28, 8));
        assert_eq!((tool.median_ms, tool.p95_ms), (Some(20.0), Some(500.0)));
        let errors: Vec<_> = tool.errors.iter().map(|group| (group.count, &*group.pattern, &*group.example)).collect();
        let crash = (6, "KeyError 'warehouse_id' for <id>", "KeyError 'warehouse_id' for [redacted]");
        assert_eq!(errors, [crash, (2, "No book has the number <n>", "No book has the number 1")]);
        assert_eq!(Vec::from_iter(tool.rules.iter().map(|rule| &**rule)), ["tool-failing"]);
        assert!(player.output.report(player.now + std::time::Duration::from_secs(31 * 86_400)).tools.is_empty());
    }

    #[test]
    fn invented_names_cannot_crowd_out_a_real_tool() {
        let invented = |n| modern("tools/call", json!({"name": format!("t{n}")})).gets(failed("Broken"));
        let player = played(steps![times(80, invented), call().gets(found())]);
        let tools = player.output.report(player.now).tools;
        assert_eq!((tools.len(), &*tools[0].tool, tools[0].calls), (52, "other", 30));
        assert!(tools.iter().any(|tool| &*tool.tool == "search"));
    }

    #[test]
    fn a_change_of_version_is_in_the_report_and_the_metrics() {
        let release = with(welcome(LEGACY), json!({"result": {"serverInfo": {"version": "1.1"}}}));
        let player = played(steps![handshake(), pause(120.0), post(hello(LEGACY)).gets(release)]);
        let servers = player.output.report(player.now).servers;
        let named: Vec<_> = servers.iter().map(|server| (&*server.name, &*server.version)).collect();
        assert_eq!(named, [("library", "1.1"), ("library", "1.0")]);
        let metrics = player.output.metrics(player.now);
        let lines: Vec<_> = metrics.lines().filter(|line| line.starts_with("mcp_lookout_server_")).collect();
        let info = r#"mcp_lookout_server_info{server="library",upstream="library",version="1.1"} 1"#;
        assert_eq!(lines, [r#"mcp_lookout_server_changes_total{upstream="library"} 1"#, info]);
    }
}
