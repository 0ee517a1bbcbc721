//! GitHub-flavoured Markdown, for a job summary or a pull request comment.
//!
//! Whatever quotes the traffic goes into a code span: only there do forges leave links, mentions and emoji alone.

use super::compatibility;
use super::findings::{self, Kind, Line};
use super::outcomes::{self, Cell, Note, Row, Table};
use super::summary::ReportSummary;
use super::urgency::{self, Ranked};
use crate::output::{CheckReport, Compatibility, Report, State};

pub fn render(report: &Report) -> String {
    let summary = ReportSummary::of(report);
    let counts =
        Vec::from_iter(summary.details.iter().map(|detail| Line::new(detail.label, Kind::Prose, &detail.text)));
    let mut blocks = vec!["# MCP checklist".to_owned(), format!("**{}**", summary.headline), list(&counts)];
    blocks.extend(findings::skipped(report));
    let ranked = urgency::ranked(report);
    if !ranked.is_empty() {
        blocks.push("## Findings".to_owned());
    }
    for Ranked { check, rule, lines } in ranked {
        let place = format!("{}, {}", prose(&check.check), code(&check.upstream));
        blocks.extend([format!("### {}: {} ({place})", rule.severity.name(), code(&rule.rule)), list(&lines)]);
    }
    for (upstream, checks) in findings::upstreams(report) {
        blocks.push(format!("## {}", code(upstream)));
        let server = outcomes::server_lines(report, upstream);
        if !server.is_empty() {
            blocks.push(list(&server));
        }
        blocks.extend(outcomes::tables(report, upstream).flat_map(|table| outcome_table(&table)));
        blocks.extend(compatibility_table(report, upstream));
        blocks.extend(["### Checks".to_owned(), checklist(checks)]);
        blocks.extend(findings::fingerprint(checks).map(|hash| format!("Tool fingerprint: {}", code(hash))));
    }
    if !report.cases.is_empty() {
        let rows = report.cases.iter().map(|case| [code(&case.name), state(findings::case_state(case))]);
        blocks.extend(["## Cases".to_owned(), table(["Case", "State"], rows)]);
        for case in report.cases.iter().filter(|case| !case.passed) {
            blocks.extend([format!("### error: {}", code(&case.name)), list(&findings::case_lines(case))]);
        }
    }
    if !report.revisions.is_empty() {
        let rows = report.revisions.iter();
        let rows = rows.map(|row| [prose(&row.revision), findings::acceptance(row).to_owned(), code(&row.answer)]);
        blocks.extend(["## Revisions".to_owned(), table(["Revision", "Outcome", "Answer"], rows)]);
    }
    blocks.join("\n\n") + "\n"
}

fn outcome_table(outcomes: &Table) -> Vec<String> {
    let mut blocks = vec![format!("### {}", outcomes.title)];
    blocks.extend(outcomes.legend.map(|legend| format!("The counts are {legend}.")));
    blocks.push(table(outcomes.columns, outcomes.rows.iter().map(outcome_row)));
    blocks.extend(outcomes.cut.as_deref().map(prose));
    blocks
}

fn outcome_row(row: &Row) -> [String; 7] {
    let cell = |Cell { text, tone }: &Cell| {
        if *tone > Some(State::Passed) { format!("**{}**", escaped(text)) } else { escaped(text) }
    };
    let note = |Note { label, quote }: &Note| match quote {
        Some(quote) => format!("{}: {}", escaped(label), code(quote)),
        None => escaped(label),
    };
    let [first, second, third, fourth, fifth] = row.cells.each_ref().map(cell);
    [code(&row.name), first, second, third, fourth, fifth, Vec::from_iter(row.notes.iter().map(note)).join("; ")]
}

fn compatibility_table(report: &Report, upstream: &str) -> Vec<String> {
    let rows = compatibility::rows(report, upstream);
    if rows.is_empty() {
        return Vec::new();
    }
    let cells = |row: &compatibility::Row| {
        let state = row.state.name();
        let state = if row.state >= Compatibility::Degraded { format!("**{state}**") } else { state.to_owned() };
        let reasons = Vec::from_iter(row.reasons.iter().map(|reason| code(&compatibility::reason(reason))));
        let scope = if row.is_remark { code(&row.scope) } else { escaped(&row.scope) };
        [escaped(&row.clients), state, reasons.join("; "), scope]
    };
    let legend = prose(&format!("The states go {}.", compatibility::LEGEND));
    vec!["### Compatibility".into(), legend, table(["Client", "State", "Reasons", "Scope"], rows.iter().map(cells))]
}

fn checklist(checks: &[CheckReport]) -> String {
    let rows = checks.iter().map(|check| [prose(&check.check), state(check.state), prose(&findings::verdict(check))]);
    table(["Check", "State", "Detail"], rows)
}

fn state(state: State) -> String {
    let label = findings::state_label(state);
    if state > State::Passed { format!("**{label}**") } else { label }
}

fn table<const COLUMNS: usize>(titles: [&str; COLUMNS], rows: impl Iterator<Item = [String; COLUMNS]>) -> String {
    let head = [titles, ["---"; COLUMNS]].map(|row| row.map(str::to_owned));
    // A bar ends a cell even inside a code span.
    let line = |row: [String; COLUMNS]| format!("| {} |", row.map(|cell| cell.replace('|', "\\|")).join(" | "));
    head.into_iter().chain(rows).map(line).collect::<Vec<_>>().join("\n")
}

fn list(lines: &[Line]) -> String {
    let item = |line: &Line| {
        let text = match line.kind {
            Kind::Prose => prose(&line.text),
            Kind::Link if line.text.starts_with("https://") && !line.text.contains([' ', '<', '>']) => {
                format!("<{}>", line.text)
            }
            Kind::Link | Kind::Verbatim => code(&line.text),
        };
        format!("- **{}:** {text}", line.label)
    };
    lines.iter().map(item).collect::<Vec<_>>().join("\n")
}

fn code(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 || text.starts_with(' ') { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// Our own sentences, in which a pair of backticks marks code and nothing else is markup.
fn prose(text: &str) -> String {
    if text.contains("``") || text.matches('`').count() % 2 == 1 {
        return escaped(text);
    }
    text.split('`').enumerate().map(|(index, part)| if index % 2 == 1 { code(part) } else { escaped(part) }).collect()
}

fn escaped(text: &str) -> String {
    let backslash = |character| "\\`*_[]<>&~$".contains(character).then_some('\\');
    text.chars().flat_map(|character| backslash(character).into_iter().chain([character])).collect()
}
