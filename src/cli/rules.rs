//! `mcp-lookout rules`: lists the rules, or explains one.

use std::io::stdout;
use std::process::ExitCode;

use crate::audit::rule::{Check, Rule};
use crate::rules;
use crate::util::print::print;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

#[derive(clap::Args)]
pub struct Args {
    /// The rule to explain, such as sse-buffered
    id: Option<String>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let text = match (args.id.as_deref().map(rules::find).transpose()?, args.format) {
        (Some(rule), Format::Json) => format!("{:#}\n", rule.to_json()),
        (Some(rule), _) => explanation(rule),
        (None, Format::Json) => {
            format!("{:#}\n", rules::CATALOGUE.rules.iter().map(|rule| rule.to_json()).collect::<serde_json::Value>())
        }
        (None, Format::Markdown) => rules::docs::markdown(),
        (None, Format::Text) => rules::CHECKS.iter().map(|check| overview(check)).collect::<Vec<_>>().join("\n"),
    };
    print(stdout(), text)?;
    Ok(ExitCode::SUCCESS)
}

fn overview(check: &Check) -> String {
    let line = |rule: &&Rule| {
        format!("  {:32} {:8} {:7} {}\n", rule.id, rule.severity.name(), rule.party_name(), rule.expected)
    };
    format!("{}: {}\n{}", check.name, check.summary, check.rules.iter().map(line).collect::<String>())
}

fn explanation(rule: &Rule) -> String {
    let facts: String =
        rule.facts().iter().map(|(label, text)| format!("{:15}{text}\n", format!("{label}:"))).collect();
    format!("{} (check {}, {}, party {})\n\n{facts}", rule.id, rule.check.name, rule.severity.name(), rule.party_name())
}
