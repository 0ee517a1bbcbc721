//! The checklist in each of its formats, and the exit code that goes with it.

mod compatibility;
mod findings;
mod junit;
mod markdown;
#[cfg(test)]
mod outcome_tests;
mod outcomes;
mod sarif;
mod summary;
#[cfg(test)]
mod tests;
mod text;
mod urgency;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use summary::ReportSummary;
pub use text::checklists;
pub use urgency::ranked;

use crate::config::wants_colour;
use crate::output::{Report, State};
use crate::util::print::print;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Junit,
    Sarif,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum FailOn {
    Error,
    Warning,
}

impl FailOn {
    fn is_reached_by(self, state: State) -> bool {
        state == State::Failed || (self == Self::Warning && state == State::Risk)
    }
}

/// Flatten this into the arguments of a command that ends in a report.
#[derive(Clone, clap::Args)]
pub struct ReportFlags {
    /// How to print the report
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
    /// Exit with 1 when something of this severity or worse was found
    #[arg(long, value_enum, ignore_case = true, default_value = "error", value_name = "SEVERITY")]
    fail_on: FailOn,
}

impl ReportFlags {
    /// Prints the report and gives the verdict, which stands even if nobody reads to the end.
    pub fn finish(&self, report: &Report) -> anyhow::Result<ExitCode> {
        let stdout = io::stdout();
        let text = match self.format {
            // A CI system's list of failures should agree with the exit code.
            Format::Junit => junit::render(report, self.fail_on),
            format => render(report, format, wants_colour(stdout.is_terminal())),
        };
        print(stdout, text)?;
        Ok(ExitCode::from(u8::from(self.fail_on.is_reached_by(report.worst()))))
    }
}

/// Ends in a line feed. Only text has colour.
pub fn render(report: &Report, format: Format, colour: bool) -> String {
    match format {
        Format::Text => text::render(report, colour),
        Format::Json => json(&document(report)),
        Format::Markdown => markdown::render(report),
        Format::Junit => junit::render(report, FailOn::Error),
        Format::Sarif => json(&sarif::log(report)),
    }
}

/// The report as JSON holds it.
pub fn document(report: &Report) -> impl serde::Serialize {
    #[derive(serde::Serialize)]
    struct Document<'a> {
        #[serde(flatten)]
        report: &'a Report,
        summary: ReportSummary,
    }
    Document { report, summary: ReportSummary::of(report) }
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("a report's keys are all text") + "\n"
}
