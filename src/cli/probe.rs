//! `mcp-lookout probe URL`, `mcp-lookout probe FILE` and `mcp-lookout probe -- COMMAND...`

use std::io::{Write, stderr};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use tracing::level_filters::LevelFilter;

use super::CANNOT_RUN;
use super::stop::unless_stopped;
use crate::config::{AuditFlags, parse};
use crate::sources::probe::{self, Cases, Plan, Probed, TargetFlags, ToolCall};
use crate::views::report::{Printer, ReportFlags};

#[derive(clap::Args)]
#[command(after_help = "\
It calls no real tool that you do not name, but it calls one that does not exist. A server that prepares for any call may
act on that, and one launched a browser: --skip-invented-tool leaves the call out.
In place of the URL it takes a file with a saved tools/list result or a pin (- is stdin), and then needs no server.
A bearer token is read from MCP_LOOKOUT_TOKEN, unless --token-url gets one.
Exits with 0, with 1 when something at or above --fail-on was found, and with 2 when it could not run or finish.

Examples:
  mcp-lookout probe https://mcp.example.com/mcp --call 'search={\"query\": \"lamp\"}' --pin tools.pin.json
  mcp-lookout probe tools.pin.json --clients claude-code,openai-api
  mcp-lookout probe -- python /srv/shop/server.py")]
pub struct Args {
    /// Run this tool: with these arguments, cancelled, and with invalid ones (repeatable)
    #[arg(long, value_name = "NAME[=JSON]")]
    call: Vec<String>,
    /// TOML table of the expected tool names, and of calls with their expected outcomes
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// Do not call a tool that does not exist, for a server that starts something on any call
    #[arg(long)]
    skip_invented_tool: bool,
    /// End with 30 quick requests, to see whether they are throttled
    #[arg(long, conflicts_with = "command")]
    burst: bool,
    /// Search this log of the server for the tokens that were sent (repeatable)
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    server_log: Vec<PathBuf>,
    /// Read OAuth metadata from this origin too, without credentials (repeatable)
    #[arg(long, value_name = "ORIGIN", conflicts_with = "command")]
    metadata_origin: Vec<String>,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    flags: AuditFlags,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> Result<ExitCode> {
    let (audit, process) = args.flags.load()?;
    let mut printer = args.report.load()?;
    printer.add_pin(None, audit.settings.pin.as_ref());
    // A failing disk or collector is said there.
    let _diagnostics = super::diagnostics::start(process.log_level.min(LevelFilter::WARN))?;
    if let Some(path) = args.target.saved_list()? {
        let asks_more = !args.call.is_empty() || args.cases.is_some() || args.burst || !args.server_log.is_empty();
        ensure!(!asks_more, "--call, --cases, --burst and --server-log need a server, and not a saved list");
        return finish(&printer, probe::probe_saved(&path, audit, &process)?);
    }
    let plan = Plan {
        calls: args.call.iter().map(|text| ToolCall::parse(text)).collect::<Result<_>>().context("--call")?,
        cases: args.cases.as_deref().map(Cases::read).transpose().context("--cases")?,
        burst: args.burst,
        skips_invented_tool: args.skip_invented_tool,
        server_logs: args.server_log,
    };
    let origins = args.metadata_origin.iter().map(|text| parse::url(text)).collect::<Result<_>>();
    let target = unless_stopped(args.target.load(origins.context("--metadata-origin")?, &audit.settings)).await?;

    let probed = unless_stopped(probe::probe(target, &plan, audit, &process)).await?;
    finish(&printer, probed)
}

fn finish(printer: &Printer, probed: Probed) -> Result<ExitCode> {
    let verdict = printer.finish(probed.report)?;
    for shortfall in &probed.shortfalls {
        let _ = writeln!(stderr(), "error: {shortfall}");
    }
    let proves_too_little = verdict == ExitCode::SUCCESS && !probed.shortfalls.is_empty();
    Ok(if proves_too_little { CANNOT_RUN.into() } else { verdict })
}
