//! For a terminal: the most urgent first. The headline comes again at the end, which is what stays on the screen.

use anstyle::{AnsiColor, Style};

use super::compatibility;
use super::findings::{self, Line};
use super::outcomes;
use super::summary::ReportSummary;
use super::table::Table;
use super::urgency::{self, Ranked};
use super::verdict::Verdict;
use crate::audit::rule::Severity;
use crate::output::{CheckReport, Report, State, TextStyle, severity_style};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
/// A longer name pushes its own row out of line, and not the whole table off the screen.
const WIDEST_COLUMN: usize = 40;

pub fn render(report: &Report, verdict: &Verdict, colour: bool) -> String {
    let look = TextStyle { colour, full: true };
    let summary = ReportSummary::of(report);
    let headline = look.paint(state_style(summary.state).effects(BOLD.get_effects()), &summary.headline) + "\n";
    let counts = summary.details.iter().map(|detail| format!("  {}\n", labelled(look, detail.label, &detail.text)));
    let mut blocks = vec![headline.clone() + &counts.collect::<String>()];
    for Ranked { check, rule, lines } in urgency::new_first(report, verdict) {
        let title = format!("{} ({}, {})", look.paint(BOLD, &rule.rule), check.check, check.upstream);
        blocks.push(finding(look, rule.severity, verdict.is_new_rule(check, rule), &title, &lines));
    }
    for case in report.cases.iter().filter(|case| !case.passed) {
        let title = format!("{} (case)", look.paint(BOLD, &case.name));
        let is_new = verdict.comparison.as_ref().map(|comparison| comparison.is_new_case(case));
        blocks.push(finding(look, Severity::Error, is_new, &title, &findings::case_lines(case)));
    }

    let revisions = report.revisions.iter();
    let revisions = revisions.map(|row| format!("{:12} {}  {}", findings::acceptance(row), row.revision, row.answer));
    blocks.extend(section(look, "Revisions", revisions));
    let cases = report.cases.iter().map(|case| format!("{} {}", state(look, findings::case_state(case)), case.name));
    blocks.extend(section(look, "Cases", cases));
    for (upstream, checks) in findings::upstreams(report) {
        let server = outcomes::server_lines(report, upstream);
        let server = server.iter().map(|line| labelled(look, line.label, &line.text));
        blocks.extend(section(look, &format!("Server of {upstream}"), server));
        blocks.extend(
            outcomes::tables(report, verdict, upstream).filter_map(|outcomes| table(look, upstream, &outcomes)),
        );
        blocks.extend(compatibility_table(look, report, upstream));
        blocks.extend(checklist(look, upstream, checks));
    }
    blocks.extend(findings::skipped(report).map(|note| note + "\n"));
    if let Some(comparison) = &verdict.comparison {
        let lines = comparison.lines().into_iter().map(|line| labelled(look, line.label, &line.text));
        blocks.extend(section(look, "Against the baseline", lines.chain(comparison.notes.iter().cloned())));
    }
    blocks.push(verdict.remarks(report).iter().fold(headline, |text, remark| text + remark + "\n"));
    blocks.join("\n")
}

/// Only the states, without what was found.
pub fn checklists(report: &Report, colour: bool) -> String {
    let look = TextStyle { colour, full: true };
    let all = findings::upstreams(report).filter_map(|(upstream, checks)| checklist(look, upstream, checks));
    all.collect::<Vec<_>>().join("\n")
}

fn finding(look: TextStyle, severity: Severity, is_new: Option<bool>, title: &str, lines: &[Line]) -> String {
    let lines = lines.iter().map(|line| format!("  {}\n", labelled(look, line.label, &line.text)));
    format!(
        "{}: {title}\n{}",
        look.paint(severity_style(severity), findings::grade(severity, is_new)),
        lines.collect::<String>()
    )
}

fn labelled(look: TextStyle, label: &str, text: &str) -> String {
    format!("{} {text}", look.paint(DIM, format!("{label:10}")))
}

/// Aligned columns, with each row's notes under it.
fn table(look: TextStyle, upstream: &str, table: &Table) -> Option<String> {
    let [titles @ .., _] = table.columns;
    let mut widths = titles.map(str::len);
    for row in &table.rows {
        let texts = [&row.name].into_iter().chain(row.cells.iter().map(|cell| &cell.text));
        for (width, text) in widths.iter_mut().zip(texts) {
            *width = text.chars().count().clamp(*width, WIDEST_COLUMN);
        }
    }
    let aligned = |cells: Vec<(&str, Style)>| {
        let padded = cells.into_iter().zip(widths).map(|((text, style), width)| {
            look.paint(style, text) + &" ".repeat(width.saturating_sub(text.chars().count()) + 2)
        });
        padded.collect::<String>().trim_end().to_owned()
    };
    let mut lines = vec![aligned(titles.iter().map(|title| (*title, DIM)).collect())];
    for row in &table.rows {
        let cells = row.cells.iter().map(|cell| (&*cell.text, cell.tone.map(state_style).unwrap_or_default()));
        lines.push(aligned([(&*row.name, Style::new())].into_iter().chain(cells).collect()));
        for note in &row.notes {
            lines.push(match &note.quote {
                Some(quote) => format!("  {} {quote}", look.paint(DIM, format!("{}:", note.label))),
                None => format!("  {}", look.paint(DIM, &note.label)),
            });
        }
    }
    lines.extend(table.cut.clone());
    let legend = table.legend.map(|legend| format!(" ({legend})")).unwrap_or_default();
    section(look, &format!("{} of {upstream}{legend}", table.title), lines.into_iter())
}

fn compatibility_table(look: TextStyle, report: &Report, upstream: &str) -> Option<String> {
    let mut lines = Vec::new();
    for row in compatibility::rows(report, upstream) {
        let state = look.paint(state_style(compatibility::tone(row.state)), format!("{:9}", row.state.name()));
        let scope = if row.scope.is_empty() { String::new() } else { format!("  {}", look.paint(DIM, &row.scope)) };
        lines.push(format!("{state} {}{scope}", row.clients));
        lines.extend(row.reasons.iter().map(|reason| format!("{:11} {}", "", compatibility::reason(reason))));
    }
    section(look, &format!("Compatibility of {upstream} ({})", compatibility::LEGEND), lines.into_iter())
}

fn checklist(look: TextStyle, upstream: &str, checks: &[CheckReport]) -> Option<String> {
    let width = checks.iter().map(|check| check.check.len()).max()?.min(WIDEST_COLUMN);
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
    look.paint(state_style(state), format!("{:12}", findings::state_label(state)))
}

fn state_style(state: State) -> Style {
    match state {
        State::NotChecked => DIM,
        State::Passed => AnsiColor::Green.on_default(),
        State::Risk => severity_style(Severity::Warning),
        State::Failed => severity_style(Severity::Error),
    }
}
