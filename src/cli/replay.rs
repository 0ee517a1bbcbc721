//! `mcp-lookout replay FILE`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::print_note;
use crate::config::{AuditFlags, parse};
use crate::views::report::ReportFlags;
use crate::{sources::replay, util::input};

#[derive(clap::Args)]
#[command(after_help = "\
Nothing is sent anywhere. Exits with 0, with 1 when something at or above --fail-on was found, or with 2 when it \
could not run.

Examples:
  mcp-lookout replay session.har
  mcp-lookout replay session.har --url https://mcp.example.com/mcp --pin tools.json")]
pub struct Args {
    /// A HAR file, as a browser's network panel or mitmproxy saves it; - is stdin
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: PathBuf,
    /// Audit only this endpoint [default: every one that has MCP traffic]
    #[arg(long)]
    url: Option<String>,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    audit: AuditFlags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (audit, process) = args.audit.load()?;
    let mut printer = args.report.load()?;
    printer.add_pin(None, audit.settings.pin.as_ref());
    let url = args.url.as_deref().map(parse::url).transpose().context("--url")?;
    let recording = replay::read(&args.file)?;
    let servers = replay::find(&recording, url.as_ref());
    let servers = servers.with_context(|| format!("cannot audit {}", input::name(&args.file)))?;
    ensure!(
        servers.len() == 1 || (audit.settings.pin.is_none() && audit.settings.public_url.is_none()),
        "--pin and --public-url describe one server, and the file has several; choose one with --url: {}",
        Vec::from_iter(servers.iter().map(|server| server.url.as_str())).join(" ")
    );
    let mut report = replay::play(&servers, &audit, &process)?;
    let lost = replay::losses(&recording, &servers, url.is_some());
    if let Some(first) = lost.first() {
        print_note(&format!("entries that may be MCP and cannot be read: {}; the first is {first}", lost.len()));
        report.skipped += lost.len() as u64;
    }
    printer.finish(report)
}
