//! The tables of clients and tools, and the server's version, worded once for all formats.

use std::cmp::Reverse;

use itertools::Itertools;

use super::findings::{Kind, Line, counted};
use super::summary::total;
use super::table::{Cell, Note, Row, Table, choose, cut};
use super::verdict::Verdict;
use crate::audit::Step;
use crate::output::{
    ClientReport, ErrorGroup, Redacted, Report, ServerReport, State, StepReport, StepState, ToolReport,
};

const TEXTS_OF_A_TOOL: usize = 3;
const SLOWED_RULE: &str = "tool-slowed";

/// In rising order of trouble.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ToolState {
    Unremarkable,
    Slowed,
    Failing,
}

pub fn tool_state(tool: &ToolReport) -> ToolState {
    let state = |rule: &str| if rule == SLOWED_RULE { ToolState::Slowed } else { ToolState::Failing };
    tool.rules.iter().map(|rule| state(rule)).max().unwrap_or(ToolState::Unremarkable)
}

pub fn client_state(client: &ClientReport) -> StepState {
    client.steps.iter().map(|step| step.state).max().unwrap_or(StepState::NotSeen)
}

pub fn step_title(step: Step) -> &'static str {
    ["reach", "sign in", "version", "list", "call"][step as usize]
}

/// Those that have any rows.
pub fn tables(report: &Report, verdict: &Verdict, upstream: &str) -> impl Iterator<Item = Table> {
    let changes = verdict.comparison.as_ref().and_then(|comparison| comparison.tool_table(upstream));
    [clients(report, upstream), tools(report, upstream)]
        .into_iter()
        .chain(changes)
        .filter(|table| !table.rows.is_empty())
}

/// With the other server behind the upstream that it belongs to, if it does.
pub fn name_at(name: &str, endpoint: &Option<Redacted>) -> String {
    endpoint.as_ref().map_or_else(|| name.to_owned(), |endpoint| format!("{name} at {endpoint}"))
}

fn clients(report: &Report, upstream: &str) -> Table {
    let own = report.clients.iter().filter(|client| *client.upstream == *upstream);
    let own = own.sorted_by_key(|client| Reverse(client_state(client)));
    let (shown, hidden) = choose(own, |client| {
        let stops = client.steps.iter().filter(|step| step.state >= StepState::Failing);
        let cause = |note: Note| (note.label, note.quote.map(|quote| gist(&quote, client)));
        stops.filter_map(stop_note).map(cause).collect()
    });
    let troubled = hidden.iter().filter(|client| client_state(client) >= StepState::Failing).count();
    let [reach, sign_in, version, list, call] = Step::ALL.map(step_title);
    Table {
        title: "Clients",
        legend: Some("requests that got through, of those that came to the step"),
        columns: ["client", reach, sign_in, version, list, call, "cause"],
        rows: shown.into_iter().map(client_row).collect(),
        cut: cut(hidden.len(), "client", format!("{troubled} stuck or failing")),
    }
}

fn client_name(client: &ClientReport) -> String {
    match &client.version {
        Some(version) if !version.is_empty() => format!("{} {version}", client.client),
        _ => client.client.to_string(),
    }
}

/// One cause gives messages that differ in the client's name, in counts and in times.
fn gist(message: &str, client: &ClientReport) -> String {
    let nameless = message.replace(&client_name(client), "").replace(&*client.client, "");
    nameless.chars().filter(|character| character.is_alphabetic()).collect()
}

fn client_row(client: &ClientReport) -> Row {
    let cell = |wanted: Step| client.steps.iter().find(|step| step.step == wanted).map_or(Cell::plain("-"), step_cell);
    let stopped = client.steps.iter().filter(|step| step.state >= StepState::Waiting);
    let notes = stopped.sorted_by_key(|step| Reverse(step.state)).filter_map(stop_note).collect();
    Row { name: client_name(client), cells: Step::ALL.map(cell), notes }
}

fn step_cell(step: &StepReport) -> Cell {
    let (word, tone) = match step.state {
        StepState::NotSeen => return Cell::plain("-"),
        StepState::Passed => ("ok", Some(State::Passed)),
        StepState::Waiting => ("waiting", None),
        StepState::Failing => ("failing", Some(State::Risk)),
        StepState::Stuck => ("stuck", Some(State::Failed)),
    };
    Cell { text: format!("{word} {}/{}", step.passed, step.passed.saturating_add(step.stopped)), tone }
}

fn stop_note(step: &StepReport) -> Option<Note> {
    let stop = step.stop.as_ref()?;
    let rule = stop.rule.as_ref().map(|rule| format!(" ({rule})")).unwrap_or_default();
    Some(Note { label: format!("{}{rule}", step_title(step.step)), quote: Some(stop.message.to_string()) })
}

fn tools(report: &Report, upstream: &str) -> Table {
    let own = report.tools.iter().filter(|tool| *tool.upstream == *upstream);
    let own = own.sorted_by_key(|tool| Reverse((tool_state(tool), tool.failures, tool.calls)));
    let (shown, hidden) = choose(own, |tool| {
        let leading = tool.errors.first().map(|group| &group.pattern);
        tool.rules.iter().map(|rule| (rule, leading)).collect()
    });
    let troubled = hidden.iter().filter(|tool| !tool.rules.is_empty()).count();
    let calls = counted(total(hidden.iter().map(|tool| tool.calls)), "call");
    let failures = counted(total(hidden.iter().map(|tool| tool.failures)), "failure");
    Table {
        title: "Tools",
        legend: None,
        columns: ["tool", "calls", "failures", "median", "p95", "finding", "failures by text"],
        rows: shown.into_iter().map(tool_row).collect(),
        cut: cut(hidden.len(), "tool", format!("{troubled} failing or slowed; {calls}, {failures}")),
    }
}

fn tool_row(tool: &ToolReport) -> Row {
    let finding = match tool_state(tool) {
        ToolState::Unremarkable => Cell::plain("-"),
        ToolState::Slowed => Cell { text: tool.rules.iter().join(", "), tone: Some(State::Risk) },
        ToolState::Failing => Cell { text: tool.rules.iter().join(", "), tone: Some(State::Failed) },
    };
    let leading = &tool.errors[..tool.errors.len().min(TEXTS_OF_A_TOOL)];
    let mut notes: Vec<_> = leading.iter().map(failure_note).collect();
    let others = tool.failures.saturating_sub(total(leading.iter().map(|group| group.count)));
    if others > 0 && !notes.is_empty() {
        notes.push(Note { label: format!("{others} with other texts"), quote: None });
    }
    let [median, p95] = [tool.median_ms, tool.p95_ms].map(|time| Cell::plain(latency(time)));
    let cells = [Cell::plain(tool.calls), Cell::plain(failure_rate(tool)), median, p95, finding];
    Row { name: name_at(&tool.tool, &tool.endpoint), cells, notes }
}

fn failure_note(group: &ErrorGroup) -> Note {
    let text = if group.count == 1 { &group.example } else { &group.pattern };
    Note { label: counted(group.count, "time"), quote: Some(text.to_string()) }
}

/// Rounding never turns some failures into none or all.
pub fn failure_rate(tool: &ToolReport) -> String {
    if tool.failures == 0 {
        return "0".into();
    }
    let share = match 100.0 * tool.failures as f64 / tool.calls as f64 {
        _ if tool.failures >= tool.calls => "100".into(),
        ..1.0 => "<1".into(),
        percent => format!("{:.0}", percent.min(99.0).round()),
    };
    format!("{} ({share}%)", tool.failures)
}

pub fn latency(milliseconds: Option<f64>) -> String {
    match milliseconds {
        None => "-".into(),
        Some(..1.0) => "<1 ms".into(),
        Some(time @ ..999.5) => format!("{time:.0} ms"),
        Some(time) => format!("{:.1} s", time / 1000.0),
    }
}

/// For each endpoint the latest name and version, and under it each that it replaced.
pub fn server_lines(report: &Report, upstream: &str) -> Vec<Line> {
    let name = |server: &ServerReport| format!("{} {}", server.name, server.version).trim().to_owned();
    let mut lines = Vec::new();
    let mut endpoint = None;
    for server in report.servers.iter().filter(|server| *server.upstream == *upstream) {
        if endpoint.replace(&server.endpoint) == Some(&server.endpoint) {
            let text = format!("from {}, last seen at {}", name(server), server.last_seen);
            lines.push(Line::new("changed", Kind::Verbatim, text));
        } else {
            lines.push(Line::new("server", Kind::Verbatim, name_at(&name(server), &server.endpoint)));
        }
    }
    lines
}
