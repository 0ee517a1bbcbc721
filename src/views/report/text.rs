//! For a terminal: the details first, so that the checklist is what stays on the screen.

use anstyle::{AnsiColor, Style};

use super::findings::{self, Line};
use crate::audit::rule::Severity;
use crate::output::{CheckReport, Report, State, TextStyle, severity_style};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

pub fn render(report: &Report, colour: bool) -> String {
    let look = TextStyle { colour, full: true };
    let mut blocks = Vec::new();
    for (upstream, checks) in findings::upstreams(report) {
        for (check, rule) in findings::fired(checks) {
            let title = format!("{} ({}, {upstream})", look.paint(BOLD, &rule.rule), check.check);
            blocks.push(finding(look, rule.severity, &title, &findings::rule_lines(rule, &rule.examples)));
        }
    }
    for case in report.cases.iter().filter(|case| !case.passed) {
        let title = format!("{} (case)", look.paint(BOLD, &case.name));
        blocks.push(finding(look, Severity::Error, &title, &findings::case_lines(case)));
    }

    let revisions = report.revisions.iter();
    let revisions = revisions.map(|row| format!("{:12} {}  {}", findings::acceptance(row), row.revision, row.answer));
    blocks.extend(section(look, "Revisions", revisions));
    let cases = report.cases.iter().map(|case| format!("{} {}", state(look, findings::case_state(case)), case.name));
    blocks.extend(section(look, "Cases", cases));
    blocks.push(checklists(report, colour));
    blocks.extend(findings::skipped(report).map(|note| note + "\n"));
    blocks.join("\n")
}

/// Only the states, without what was found.
pub fn checklists(report: &Report, colour: bool) -> String {
    let look = TextStyle { colour, full: true };
    let all = findings::upstreams(report).filter_map(|(upstream, checks)| checklist(look, upstream, checks));
    all.collect::<Vec<_>>().join("\n")
}

fn finding(look: TextStyle, severity: Severity, title: &str, lines: &[Line]) -> String {
    let lines = lines.iter().map(|line| format!("  {} {}\n", look.paint(DIM, format!("{:10}", line.label)), line.text));
    format!("{}: {title}\n{}", look.paint(severity_style(severity), severity.name()), lines.collect::<String>())
}

fn checklist(look: TextStyle, upstream: &str, checks: &[CheckReport]) -> Option<String> {
    let width = checks.iter().map(|check| check.check.len()).max()?.min(40);
    let rows = checks.iter().map(|check| {
        let style = if check.state > State::Passed { Style::new() } else { DIM };
        format!("{} {:width$}  {}", state(look, check.state), check.check, look.paint(style, findings::verdict(check)))
    });
    let fingerprint = findings::fingerprint(checks).map(|hash| format!("{:12} {hash}", "fingerprint"));
    section(look, &format!("Checklist for {upstream}"), rows.chain(fingerprint))
}

/// Nothing where there are no rows.
fn section(look: TextStyle, title: &str, rows: impl Iterator<Item = String>) -> Option<String> {
    let rows: String = rows.map(|row| format!("  {row}\n")).collect();
    (!rows.is_empty()).then(|| format!("{}\n{rows}", look.paint(BOLD, title)))
}

fn state(look: TextStyle, state: State) -> String {
    let style = match state {
        State::NotChecked => DIM,
        State::Passed => AnsiColor::Green.on_default(),
        State::Risk => severity_style(Severity::Warning),
        State::Failed => severity_style(Severity::Error),
    };
    look.paint(style, format!("{:12}", findings::state_label(state)))
}
