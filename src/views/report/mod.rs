//! The report in each of its formats, and the exit code that goes with it.

pub mod baseline;
mod compatibility;
mod document;
mod findings;
mod flags;
mod html;
mod junit;
mod layout;
mod markdown;
#[cfg(test)]
mod outcome_tests;
mod outcomes;
mod overview;
mod sarif;
pub mod saved;
mod summary;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod urgency;
pub mod verdict;

pub use findings::shown_examples;
pub use flags::{Printer, ReportFlags};
use summary::ReportSummary;
pub use text::checklists;
pub use urgency::ranked;
use verdict::Verdict;

use crate::output::Report;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Html,
    Junit,
    Sarif,
}

/// Ends in a line feed. Only text has colour.
pub fn render(report: &Report, format: Format, colour: bool) -> String {
    render_judged(report, &Verdict::default(), format, colour)
}

pub fn render_judged(report: &Report, verdict: &Verdict, format: Format, colour: bool) -> String {
    match format {
        Format::Text => text::render(report, verdict, colour),
        Format::Json => json(&JsonReport { baseline: verdict.comparison.as_ref(), ..JsonReport::of(report) }),
        Format::Markdown => markdown::render(&layout::blocks(report, verdict)),
        Format::Html => html::render(&layout::blocks(report, verdict)),
        Format::Junit => junit::render(report, verdict),
        Format::Sarif => json(&sarif::log(report, verdict)),
    }
}

#[derive(serde::Serialize)]
pub struct JsonReport<'a> {
    #[serde(flatten)]
    report: &'a Report,
    summary: ReportSummary,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<&'a baseline::Comparison>,
}

impl<'a> JsonReport<'a> {
    pub fn of(report: &'a Report) -> Self {
        Self { report, summary: ReportSummary::of(report), baseline: None }
    }
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("a report's keys are all text") + "\n"
}
