//! `mcp-lookout config check FILE`

use std::io::Write;
use std::process::ExitCode;

use crate::config::ProxyFlags;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Validate a configuration and the certificates and pins it names, with no network access
    ///
    /// Flags and MCP_LOOKOUT_* variables apply as they would to `proxy`.
    Check {
        #[arg(value_hint = clap::ValueHint::FilePath)]
        file: String,
        #[command(flatten)]
        flags: ProxyFlags,
    },
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Action::Check { file, flags } = args.action;
    let config = flags.with_file(file.clone()).check()?;
    for warning in &config.warnings {
        writeln!(std::io::stderr(), "warning: {}", super::one_line(warning))?;
    }
    let mut stdout = std::io::stdout();
    writeln!(stdout, "{file} is valid")?;
    if config.upstreams.is_empty() {
        writeln!(
            stdout,
            "  It names no upstream: `probe`, `replay` and `stdio` need none, and `proxy` needs --upstream"
        )?;
    }
    for upstream in &config.upstreams {
        writeln!(stdout, "  {}", crate::sources::proxy::describe(upstream, upstream.listen))?;
    }
    Ok(ExitCode::SUCCESS)
}
