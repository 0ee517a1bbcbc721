//! `mcp-lookout completions SHELL`

use std::io::Write;
use std::process::ExitCode;

use anyhow::Context;
use clap::CommandFactory;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(mcp-lookout completions bash)")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    // The generator panics when a write fails, so it does not get stdout itself.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "mcp-lookout", &mut script);
    std::io::stdout().write_all(&script).context("cannot write the script")?;
    Ok(ExitCode::SUCCESS)
}
