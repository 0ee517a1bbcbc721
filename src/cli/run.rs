//! `mcp-lookout run --upstream URL -- COMMAND...`

use std::ffi::OsString;
use std::io::{sink, stderr};
use std::net::SocketAddr;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};
use tracing::level_filters::LevelFilter;
use url::Position;

use super::{FLUSH_PATIENCE, diagnostics};
use crate::config::{ProxyFlags, Upstream};
use crate::live;
use crate::net::tcp::reachable;
use crate::output::Redacted;
use crate::sources::proxy::Proxy;
use crate::sources::stdio::{Signals, shell_code};
use crate::util::shell;
use crate::views::report::ReportFlags;

const NO_TRAFFIC: &str =
    "No MCP traffic passed: the server served no request through the proxy. Does the command connect to `MCP_URL`?";

#[derive(clap::Args)]
#[command(after_help = "\
The command finds the proxy's endpoint in MCP_URL; with several upstreams, each is also in MCP_URL_NAME.
Exits with the command's code if that fails. Otherwise with 1 when something at or above --fail-on was found or no MCP
traffic passed, with 2 when it could not run, and else with 0.

Examples:
  mcp-lookout run --upstream http://127.0.0.1:3000/mcp -- pytest tests/integration
  mcp-lookout run --upstream http://127.0.0.1:3000/mcp --baseline mcp-baseline.json -- npm test")]
pub struct Args {
    /// The test's program and its arguments
    #[arg(required = true, last = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    flags: ProxyFlags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (program, arguments) = args.command.split_first().context("no command")?;
    let config = args.flags.load_for_one_run()?;
    let mut printer = args.report.load()?;
    let _diagnostics = diagnostics::start(config.process.log_level.min(LevelFilter::WARN))?;
    let output = config.process.output(sink(), false, config.process.record.for_one_run()?)?;
    let upstreams = config.upstreams.clone();
    let proxy = Proxy::start(config, &output)?;

    let mut command = Command::new(program);
    command.args(arguments).env("MCP_URL", url_for_clients(&upstreams[0], proxy.addresses()[0]));
    for (upstream, address) in upstreams.iter().zip(proxy.addresses()) {
        command.env(shell::variable(&format!("URL_{}", upstream.name)), url_for_clients(upstream, *address));
        printer.add_pin(Some(&upstream.name), upstream.audit.settings.pin.as_ref());
    }
    if printer.needs_stdout() {
        command.stdout(stderr());
    }
    let status = wait_for(command).with_context(|| format!("cannot run {}", program.to_string_lossy()))?;

    // The command may have its last answer a moment before the audit has seen the exchange end.
    tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(proxy.drain());
    drop(proxy);
    let mut report = output.report(live::now());
    report.failures.extend(failure_of(status).map(|sentence| Redacted::own(&sentence)));
    if !output.has_answered() {
        report.failures.push(Redacted::own(NO_TRAFFIC));
    }
    output.keep_report(&report);
    output.close(live::now(), FLUSH_PATIENCE);
    let verdict = printer.finish(report)?;
    Ok(if status.success() { verdict } else { shell_code(status) })
}

/// A signal for us goes to the command, so that a cancelled job still ends in a report.
fn wait_for(mut command: Command) -> std::io::Result<ExitStatus> {
    let mut child = command.spawn()?;
    // Only now, so that the command inherits the signals that we were told to ignore, as under nohup.
    Signals::catch()?.forward(&mut child)
}

/// The upstream's URL with the proxy's address. The proxy adds no credential, so its user, password and query stay.
fn url_for_clients(upstream: &Upstream, address: SocketAddr) -> String {
    let (url, scheme) = (&upstream.written_url, if upstream.identity.is_some() { "https" } else { "http" });
    let user = &url[Position::BeforeUsername..Position::BeforeHost];
    format!("{scheme}://{user}{}{}", reachable(address), &url[Position::BeforePath..Position::AfterQuery])
}

fn failure_of(status: ExitStatus) -> Option<String> {
    match (status.code(), status.signal()) {
        (Some(0), _) => None,
        (Some(code), _) => Some(format!("The command failed with exit code {code}.")),
        (None, signal) => Some(format!("The command was ended by signal {}.", signal.unwrap_or_default())),
    }
}
