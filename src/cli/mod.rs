//! The command line: a file per command.

mod calls;
mod clients;
mod completions;
mod config;
mod demo;
mod diagnostics;
mod pin;
mod probe;
mod proxy;
mod replay;
mod report;
mod rules;
mod run;
mod show;
mod stdio;
mod stop;
mod tail;

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{Parser, Subcommand};

use crate::util::text::printable;

/// The command could not run; 1 is for commands that ran and found something.
const CANNOT_RUN: u8 = 2;
/// How long a command that ends waits for its log to be written.
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);

/// A reverse proxy that audits MCP traffic in flight and reports violations as metrics and logs
#[derive(Parser)]
#[command(
    name = "mcp-lookout",
    version,
    max_term_width = 120,
    after_help = "Start with:\n  mcp-lookout demo\n  mcp-lookout proxy --upstream http://127.0.0.1:3000/mcp"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Forward agents' traffic to an MCP server and audit it
    Proxy(proxy::Args),
    /// Run a test through a proxy on a free port, then report
    Run(run::Args),
    /// List the rules, or explain one
    Rules(rules::Args),
    /// List the known clients and model APIs, or show one's limits
    Clients(clients::Args),
    /// Send the checklist's requests to a server and report
    Probe(probe::Args),
    /// Print the snapshot of a server's tools that --pin reads
    Pin(pin::Args),
    /// Follow violations from a running proxy, a data folder, a log file or stdin
    Tail(tail::Args),
    /// List the calls that a proxy has recorded
    Calls(calls::Args),
    /// Print one recorded call, or a curl command or HAR file of it
    Show(show::Args),
    /// Print the checklist of a running proxy, a data folder or a saved report
    Report(report::Args),
    /// Audit a HAR file and print its checklist
    Replay(replay::Args),
    /// See it work: the proxy between a built-in flawed server and built-in agents
    Demo(demo::Args),
    /// Wrap a local server for a real client and audit what they say
    Stdio(stdio::Args),
    /// Work with configuration files
    Config(config::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Proxy(args) => proxy::run(args),
            Self::Run(args) => run::run(args),
            Self::Rules(args) => rules::run(args),
            Self::Clients(args) => clients::run(args),
            Self::Probe(args) => probe::run(args),
            Self::Pin(args) => pin::run(args),
            Self::Tail(args) => tail::run(args),
            Self::Calls(args) => calls::run(args),
            Self::Show(args) => show::run(args),
            Self::Report(args) => report::run(args),
            Self::Replay(args) => replay::run(args),
            Self::Demo(args) => demo::run(args),
            Self::Stdio(args) => stdio::run(args),
            Self::Config(args) => config::run(args),
            Self::Completions(args) => completions::run(args),
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    // A panic's own message may quote the wire, and with it a secret.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        if tracing::dispatcher::has_been_set() {
            tracing::error!("internal error at {place}; please report it");
        } else {
            let _ = writeln!(std::io::stderr(), "internal error at {place}; please report it");
        }
    }));
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() || help.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            help.exit()
        }
        Err(mistake) => return fail(&usage_mistake(&mistake)),
    };
    match cli.command.run() {
        Ok(code) => code,
        Err(error) => fail(&format!("{error:#}")),
    }
}

fn fail(cause: &str) -> ExitCode {
    // With stderr gone, the exit code is all that is left to say it.
    let _ = writeln!(std::io::stderr(), "error: {}", one_line(cause));
    ExitCode::from(CANNOT_RUN)
}

/// clap's cause and tip, without its usage block.
fn usage_mistake(mistake: &clap::Error) -> String {
    let text = mistake.to_string();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n").map(str::trim);
    let said: Vec<_> =
        paragraphs.take_while(|text| !text.starts_with("Usage:") && !text.starts_with("For more")).collect();
    format!("{} (see --help)", said.join("; "))
}

/// One printable line, in which no URL has a user, password or query.
fn one_line(text: &str) -> String {
    let words = text.split_whitespace().map(|word| {
        let Some((scheme, rest)) = word.split_once("://") else { return word.to_owned() };
        let rest = rest.split_once('?').map_or(rest, |(before, _)| before);
        format!("{scheme}://{}", rest.rsplit_once('@').map_or(rest, |(_, host)| host))
    });
    printable(&words.collect::<Vec<_>>().join(" ")).into_owned()
}

/// Tells the user something about a command's input.
fn print_note(note: &str) {
    let _ = writeln!(std::io::stderr(), "note: {}", one_line(note));
}
