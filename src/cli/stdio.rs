//! `mcp-lookout stdio -- COMMAND...`

use std::ffi::OsString;
use std::fs::File;
use std::io::{IsTerminal, stderr, stdout};
use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::{FLUSH_PATIENCE, diagnostics};
use crate::audit::{Engine, RequestHead, Settings, Source};
use crate::config::{AuditFlags, parse};
use crate::live::{self, Pool, Taps};
use crate::output::Output;
use crate::protocol::secrets::{is_distinctive, is_secret_name, looks_like_key};
use crate::sources::stdio::{SharedStderr, end_like, wrap};
use crate::util::periodic::Periodic;
use crate::views::admin::Admin;

#[derive(clap::Args)]
#[command(after_help = "\
Put it in front of the server's command in your client's configuration. Bytes, stderr, signals and the exit
status pass unchanged, and nothing of our own is written to stdout.

Example:
  mcp-lookout stdio --log-file /tmp/lookout.jsonl -- python server.py")]
pub struct Args {
    /// Append violations to this file [default: stderr]
    #[arg(long, value_name = "FILE", env = "MCP_LOOKOUT_LOG_FILE", hide_env = true)]
    log_file: Option<PathBuf>,
    /// The server's name in metrics and logs [default: the program's file name]
    #[arg(long)]
    name: Option<String>,
    /// Serve metrics, the status page and the API here [default: off]
    #[arg(long, value_name = "ADDR", value_parser = parse::address)]
    admin: Option<SocketAddr>,
    /// Bearer token for the status page and API; needed off loopback
    #[arg(long, value_name = "SECRET", env = "MCP_LOOKOUT_ADMIN_TOKEN", hide_env = true)]
    admin_token: Option<String>,
    /// The server's program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    #[command(flatten)]
    flags: AuditFlags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (program, arguments) = args.command.split_first().context("no command")?;
    let (audit, process) = args.flags.load()?;
    let diagnostics = diagnostics::start(process.log_level)?;
    let (server_stderr, log_stderr) = SharedStderr::pair()?;
    // A client may start several copies of one server, and none of them may fail for the record's sake.
    let folder = process.record.claim_folder().unwrap_or_else(|cause| {
        tracing::warn!("{}; this run is not kept on disk", super::one_line(&format!("{cause:#}")));
        None
    });
    if folder.is_some() {
        tracing::info!("{}", process.record.describe(audit.settings.capture));
    }
    let record = Some(process.record.options(folder));
    let output = match &args.log_file {
        Some(path) => {
            let file = open_log(path).with_context(|| format!("--log-file: cannot use {}", path.display()))?;
            process.output(file, false, record)?
        }
        None => process.output(log_stderr, stderr().is_terminal(), record)?,
    };

    let file_name = Path::new(program).file_name().unwrap_or(program).to_string_lossy();
    let reporter = output.reporter(args.name.as_deref().unwrap_or(&file_name), audit.policy)?;
    let mut settings = Settings { source: Source::Stdio, ..audit.settings };
    for key in keys_in_environment() {
        settings.add_secret(&key);
    }
    let key = process.hash_key(&output);
    let engine = Engine::new(&crate::rules::CATALOGUE, settings, key, process.budget(), reporter.clone());
    engine.recall_lists(reporter.resume());
    let _admin = args.admin.map(|address| serve_admin(address, args.admin_token.as_deref(), &output)).transpose()?;
    live::warm_up()?;

    let pool = Pool::start(1)?;
    let taps = Taps::new(pool.clone());
    let tap = taps.open(&engine, RequestHead::default());
    let ticked = output.clone();
    let heartbeat = Periodic::start("heartbeat", live::BEAT, move || {
        taps.tick();
    })?;
    let clock = Periodic::start("tick", live::TICK, move || {
        engine.tick(live::now());
        ticked.tick(live::now());
    })?;

    let mut command = Command::new(program);
    command.args(arguments);
    let status = wrap(command, server_stderr, tap)?;

    pool.drain(FLUSH_PATIENCE);
    drop((heartbeat, clock));
    output.close(live::now(), FLUSH_PATIENCE);
    drop(diagnostics);
    Ok(end_like(status))
}

/// A local server gets its credentials from variables. It inherits many that are not meant for it, so paths and
/// settings do not count: `SSH_KEY` is often a path, and `PROXY_AUTH` a word.
fn keys_in_environment() -> impl Iterator<Item = String> {
    let named = std::env::vars_os().filter(|(name, _)| is_secret_name(&name.to_string_lossy()));
    named.filter_map(|(_, value)| value.into_string().ok()).filter(|value| {
        let is_word_or_number = !value.contains(char::is_numeric) || !value.contains(char::is_alphabetic);
        let is_setting = is_word_or_number || !is_distinctive(value.as_bytes());
        (looks_like_key(value) || !is_setting) && !Path::new(value).exists()
    })
}

fn open_log(path: &Path) -> Result<File> {
    let file = File::options().create(true).append(true).open(path)?;
    let (log, protocol) = (file.metadata()?, File::from(stdout().as_fd().try_clone_to_owned()?).metadata()?);
    let is_stdout = (log.dev(), log.ino()) == (protocol.dev(), protocol.ino());
    ensure!(!is_stdout || log.file_type().is_char_device(), "it is stdout, which belongs to the protocol");
    Ok(file)
}

fn serve_admin(address: SocketAddr, token: Option<&str>, output: &Arc<Output>) -> Result<Admin> {
    let admin = Admin::start(address, token.filter(|token| !token.is_empty()), output.clone())?;
    admin.set_ready(true);
    admin.announce();
    Ok(admin)
}
