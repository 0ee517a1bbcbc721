//! `mcp-lookout report [SOURCE]`

use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use crate::output::{REPORT_VERSION, Report};
use crate::util::input;
use crate::views::admin::{AdminFlags, Input};
use crate::views::report::ReportFlags;

#[derive(clap::Args)]
#[command(after_help = "\
Exits with 0, with 1 when something at or above --fail-on was found, or with 2 when it could not run.

Examples:
  mcp-lookout report
  mcp-lookout report http://lookout.staging:9464 --format junit > mcp.xml
  mcp-lookout report saved.json --format sarif")]
pub struct Args {
    /// A proxy's admin URL, a data folder, or a report saved with --format json (- is stdin) [default: http://127.0.0.1:9464]
    #[arg(value_name = "ADMIN_URL|DIR|FILE")]
    source: Option<String>,
    /// Only this upstream of the proxy
    #[arg(long, value_name = "NAME")]
    upstream: Option<String>,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    admin: AdminFlags,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> Result<ExitCode> {
    let read = |name: &str, json: &[u8]| {
        parse(json).with_context(|| format!("{name} holds no report that this program can read"))
    };
    let mut report = match args.admin.input(args.source.as_deref())? {
        Input::Proxy(client) => read(&client.url, &client.document("/api/report").await?)?,
        Input::Folder(reader) => {
            let report = reader.report()?;
            super::print_note(&format!("this is the checklist as it was saved at {}", report.generated));
            report
        }
        Input::File(path) => {
            let json = input::whole_text(input::open(&path)?).with_context(|| input::cannot_read(&path))?;
            read(&input::name(&path), json.as_bytes())?
        }
    };
    if let Some(upstream) = &args.upstream {
        narrow(&mut report, upstream)?;
    }
    args.report.finish(&report)
}

fn parse(json: &[u8]) -> Result<Report> {
    #[derive(Deserialize)]
    #[serde(expecting = "a JSON object")]
    struct Versioned {
        version: u32,
    }
    let mistake = |error| anyhow!(input::json_mistake(&error));
    let Versioned { version } = serde_json::from_slice(json).map_err(mistake)?;
    ensure!(version == REPORT_VERSION, "its format is version {version}, not {REPORT_VERSION}; update mcp-lookout");
    serde_json::from_slice(json).map_err(mistake)
}

fn narrow(report: &mut Report, upstream: &str) -> Result<()> {
    let mut names: Vec<&str> = report.checks.iter().map(|check| &*check.upstream).collect();
    names.dedup();
    ensure!(names.contains(&upstream), "--upstream: no upstream has this name; there are: {}", names.join(", "));
    report.checks.retain(|check| *check.upstream == *upstream);
    report.clients.retain(|client| *client.upstream == *upstream);
    report.compatibility.retain(|client| *client.upstream == *upstream);
    report.tools.retain(|tool| *tool.upstream == *upstream);
    report.servers.retain(|server| *server.upstream == *upstream);
    report.toolsets.retain(|toolset| *toolset.upstream == *upstream);
    Ok(())
}
