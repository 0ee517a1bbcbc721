//! The report as a document, for Markdown and HTML. It opens with the overview.

use super::baseline::Comparison;
use super::document::{Block, Span, Text, code, joined, link, plain, prose, toned};
use super::findings::{self, Kind, Line};
use super::outcomes;
use super::summary::ReportSummary;
use super::table::{Note, Row, Table};
use super::urgency::{self, Ranked};
use super::verdict::Verdict;
use super::{compatibility, overview};
use crate::output::{CheckReport, Report, State};

pub const TITLE: &str = "MCP checklist";

pub fn blocks(report: &Report, verdict: &Verdict) -> Vec<Block> {
    let summary = ReportSummary::of(report);
    let ranked = urgency::new_first(report, verdict);
    let headline = Span::Strong(summary.headline, Some(summary.state));
    let mut blocks = vec![heading(1, TITLE), Block::Paragraph(vec![headline])];
    blocks.extend(overview::blocks(report, verdict, &ranked));

    let counts = summary.details.iter().map(|detail| Line::new(detail.label, Kind::Prose, &detail.text));
    blocks.extend([heading(2, "Counts"), list(&Vec::from_iter(counts))]);
    blocks.extend(findings::skipped(report).map(|note| Block::Paragraph(prose(&note))));
    if let Some(comparison) = &verdict.comparison {
        blocks.extend(baseline(comparison));
    }
    if !ranked.is_empty() {
        blocks.push(heading(2, "Findings"));
    }
    for Ranked { check, rule, lines } in &ranked {
        let lead = plain(format!("{}: ", findings::grade(rule.severity, verdict.is_new_rule(check, rule))));
        let title =
            vec![lead, code(&rule.rule), plain(format!(" ({}, ", check.check)), code(&check.upstream), plain(")")];
        blocks.extend([Block::Heading(3, title), list(lines)]);
    }
    for (name, checks) in findings::upstreams(report) {
        blocks.extend(upstream(report, verdict, name, checks));
    }
    blocks.extend(cases(report));
    blocks.extend(revisions(report));
    blocks
}

fn heading(level: usize, text: &str) -> Block {
    Block::Heading(level, vec![plain(text)])
}

fn baseline(comparison: &Comparison) -> Vec<Block> {
    let mut blocks = vec![heading(2, "Against the baseline")];
    blocks.extend(comparison.notes.iter().map(|note| Block::Paragraph(prose(note))));
    match &comparison.lines()[..] {
        [] => blocks.push(Block::Paragraph(prose("Neither report has a finding."))),
        lines => blocks.push(list(lines)),
    }
    blocks
}

fn upstream(report: &Report, verdict: &Verdict, name: &str, checks: &[CheckReport]) -> Vec<Block> {
    let mut blocks = vec![Block::Heading(2, vec![code(name)])];
    let server = outcomes::server_lines(report, name);
    if !server.is_empty() {
        blocks.push(list(&server));
    }
    blocks.extend(outcomes::tables(report, verdict, name).flat_map(|table| outcome_table(&table)));
    blocks.extend(compatibility_table(report, name));

    let row = |check: &CheckReport| vec![prose(&check.check), state(check.state), prose(&findings::verdict(check))];
    let checklist = Block::Table { titles: vec!["Check", "State", "Detail"], rows: checks.iter().map(row).collect() };
    blocks.extend([heading(3, "Checks"), checklist]);
    if let Some(hash) = findings::fingerprint(checks) {
        blocks.push(Block::Paragraph(vec![plain("Tool fingerprint: "), code(hash)]));
    }
    blocks
}

fn outcome_table(table: &Table) -> Vec<Block> {
    let mut blocks = vec![heading(3, table.title)];
    blocks.extend(table.legend.map(|legend| Block::Paragraph(prose(&format!("The counts are {legend}.")))));
    let titles = Vec::from_iter(table.columns.into_iter().filter(|title| !title.is_empty()));
    let rows = table.rows.iter().map(|row| outcome_row(row).take(titles.len()).collect()).collect();
    blocks.push(Block::Table { titles, rows });
    blocks.extend(table.cut.as_deref().map(|cut| Block::Paragraph(prose(cut))));
    blocks
}

fn outcome_row(row: &Row) -> impl Iterator<Item = Text> {
    let note = |Note { label, quote }: &Note| match quote {
        Some(quote) => vec![plain(format!("{label}: ")), code(quote)],
        None => vec![plain(label)],
    };
    let cells = row.cells.iter().map(|cell| vec![toned(&cell.text, cell.tone)]);
    [vec![code(&row.name)]].into_iter().chain(cells).chain([joined(row.notes.iter().map(note), "; ")])
}

fn compatibility_table(report: &Report, upstream: &str) -> Vec<Block> {
    let rows = compatibility::rows(report, upstream);
    if rows.is_empty() {
        return Vec::new();
    }
    let cells = |row: &compatibility::Row| {
        let state = toned(row.state.name(), Some(compatibility::tone(row.state)));
        let reasons = joined(row.reasons.iter().map(|reason| vec![code(compatibility::reason(reason))]), "; ");
        let scope = if row.is_remark { code(&row.scope) } else { plain(&row.scope) };
        vec![vec![plain(&row.clients)], vec![state], reasons, vec![scope]]
    };
    vec![
        heading(3, "Compatibility"),
        Block::Paragraph(prose(&format!("The states go {}.", compatibility::LEGEND))),
        Block::Table { titles: vec!["Client", "State", "Reasons", "Scope"], rows: rows.iter().map(cells).collect() },
    ]
}

fn cases(report: &Report) -> Vec<Block> {
    if report.cases.is_empty() {
        return Vec::new();
    }
    let rows = report.cases.iter().map(|case| vec![vec![code(&case.name)], state(findings::case_state(case))]);
    let mut blocks = vec![heading(2, "Cases"), Block::Table { titles: vec!["Case", "State"], rows: rows.collect() }];
    for case in report.cases.iter().filter(|case| !case.passed) {
        blocks.extend([Block::Heading(3, vec![plain("error: "), code(&case.name)]), list(&findings::case_lines(case))]);
    }
    blocks
}

fn revisions(report: &Report) -> Vec<Block> {
    if report.revisions.is_empty() {
        return Vec::new();
    }
    let rows = report.revisions.iter();
    let rows = rows.map(|row| vec![prose(&row.revision), prose(findings::acceptance(row)), vec![code(&row.answer)]]);
    vec![heading(2, "Revisions"), Block::Table { titles: vec!["Revision", "Outcome", "Answer"], rows: rows.collect() }]
}

fn state(state: State) -> Text {
    vec![toned(findings::state_label(state), Some(state))]
}

fn list(lines: &[Line]) -> Block {
    let item = |line: &Line| {
        let text = match line.kind {
            Kind::Prose => prose(&line.text),
            Kind::Link => vec![link(&line.text)],
            Kind::Verbatim => vec![code(&line.text)],
        };
        [vec![Span::Strong(format!("{}:", line.label), None), plain(" ")], text].concat()
    };
    Block::List(lines.iter().map(item).collect())
}
