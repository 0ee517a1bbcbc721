//! The flags of every command that ends in a report, and the printing of it.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::verdict::{FailOn, Verdict, unmet_requirements};
use super::{Format, baseline, render_judged, saved, summary};
use crate::audit::pin::Pin;
use crate::config::wants_colour;
use crate::output::{Redacted, Report};
use crate::util::print::print;
use crate::views::filter;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Report")]
pub struct ReportFlags {
    /// How to print the report
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
    /// Write it to this file, and print it as text
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Exit with 1 when something of this severity or worse was found
    #[arg(long, value_enum, ignore_case = true, default_value = "error", value_name = "SEVERITY")]
    fail_on: FailOn,
    /// An earlier JSON report: only findings that it lacks count for the exit code
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Exit with 1 when one of these checks is not checked
    #[arg(long, value_name = "CHECK", value_delimiter = ',', value_parser = filter::check)]
    require: Vec<&'static str>,
}

pub struct Printer {
    flags: ReportFlags,
    baseline: Option<Report>,
    pins: Vec<(Option<String>, Arc<Pin>)>,
}

impl ReportFlags {
    /// Comes before the work, so that a wrong path does not waste it.
    pub fn load(self) -> Result<Printer> {
        if let Some(path) = &self.output {
            let has_folder = path.parent().is_some_and(|folder| folder.as_os_str().is_empty() || folder.is_dir());
            ensure!(has_folder && !path.is_dir(), "--output: {} is no file in a folder that exists", path.display());
        }
        let baseline = self.baseline.as_deref().map(saved::read).transpose().context("--baseline")?;
        Ok(Printer { flags: self, baseline, pins: Vec::new() })
    }
}

impl Printer {
    /// Lets SARIF point into the pin, for one upstream or for all.
    pub fn add_pin(&mut self, upstream: Option<&str>, pin: Option<&Arc<Pin>>) {
        self.pins.extend(pin.map(|pin| (upstream.map(str::to_owned), pin.clone())));
    }

    /// Whether a program will read the report there, so that nothing else may be printed to it.
    pub fn needs_stdout(&self) -> bool {
        self.flags.format != Format::Text && self.flags.output.is_none()
    }

    /// Prints the report and gives the exit code, which stands even if nobody reads to the end.
    pub fn finish(&self, mut report: Report) -> Result<ExitCode> {
        let flags = &self.flags;
        if report.failures.is_empty() && flags.require.is_empty() && summary::saw_no_traffic(&report) {
            warn("no MCP traffic was seen, so this report proves nothing; --require CHECK makes that a failure");
        }
        let unmet = unmet_requirements(&report, &flags.require).into_iter().map(|sentence| Redacted::own(&sentence));
        report.failures = report.failures.into_iter().chain(unmet).unique().collect();
        let comparison = self.baseline.as_ref().map(|earlier| baseline::compare(earlier, &report));
        let verdict = Verdict { fail_on: flags.fail_on, comparison, pins: self.pins.clone() };
        verdict.put_new_examples_first(&mut report);

        let mut format = flags.format;
        if let Some(path) = &flags.output {
            let text = render_judged(&report, &verdict, format, false);
            std::fs::write(path, text).with_context(|| format!("--output: cannot write {}", path.display()))?;
            format = Format::Text;
        }
        let stdout = io::stdout();
        let text = render_judged(&report, &verdict, format, wants_colour(stdout.is_terminal()));
        print(stdout, text)?;
        // Where stdout goes to a file, the job's log would not say why it is red.
        for failure in &report.failures {
            let _ = writeln!(io::stderr(), "error: {failure}");
        }
        Ok(ExitCode::from(u8::from(verdict.fails(&report))))
    }
}

fn warn(text: &str) {
    let _ = writeln!(io::stderr(), "warning: {text}");
}
