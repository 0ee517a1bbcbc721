//! `mcp-lookout completions SHELL`

use std::process::ExitCode;

use clap::CommandFactory;

use crate::util::print::print;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(mcp-lookout completions bash)")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    // The generator panics when a write fails, so it does not get stdout itself.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "mcp-lookout", &mut script);
    print(std::io::stdout(), script)?;
    Ok(ExitCode::SUCCESS)
}
