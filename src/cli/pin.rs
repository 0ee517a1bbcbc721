//! `mcp-lookout pin URL` and `mcp-lookout pin -- COMMAND...`

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use tracing::level_filters::LevelFilter;

use super::stop::unless_stopped;
use crate::config::AuditFlags;
use crate::sources::probe::{self, TargetFlags};

#[derive(clap::Args)]
#[command(after_help = "\
Commit the snapshot, and give it to --pin of proxy, probe, replay or stdio.
A bearer token is read from MCP_LOOKOUT_TOKEN, unless --token-url gets one.

Example:
  mcp-lookout pin https://mcp.example.com/mcp --output tools.pin.json")]
pub struct Args {
    /// Write to this file, which stays as it was if the list cannot be read [default: stdout]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    target: TargetFlags,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> Result<ExitCode> {
    let (audit, mut process) = AuditFlags::default().load()?;
    process.log_level = LevelFilter::WARN;
    let target = unless_stopped(args.target.in_current_directory().load(Vec::new(), &audit.settings)).await?;
    let text = unless_stopped(probe::snapshot(target, audit, &process)).await?;
    match args.output {
        Some(path) => std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?,
        None => stdout().write_all(text.as_bytes()).context("cannot write the snapshot")?,
    }
    Ok(ExitCode::SUCCESS)
}
