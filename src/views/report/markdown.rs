//! GitHub-flavoured Markdown, for a job summary or a pull request comment.
//!
//! Whatever quotes the traffic goes into a code span: only there do forges leave links, mentions and emoji alone.

use super::findings::{self, Kind, Line};
use crate::output::{CheckReport, Report, State};

pub fn render(report: &Report) -> String {
    let mut blocks = vec!["# MCP checklist".to_owned()];
    blocks.extend(findings::skipped(report));
    for (upstream, checks) in findings::upstreams(report) {
        blocks.extend([format!("## {}", code(upstream)), checklist(checks)]);
        blocks.extend(findings::fingerprint(checks).map(|hash| format!("Tool fingerprint: {}", code(hash))));
        for (check, rule) in findings::fired(checks) {
            blocks.push(format!("### {}: {} ({})", rule.severity.name(), code(&rule.rule), prose(&check.check)));
            blocks.push(list(&findings::rule_lines(rule, &rule.examples)));
        }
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
