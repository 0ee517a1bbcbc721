//! `mcp-lookout report [SOURCE]`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use url::form_urlencoded;

use super::print_note;
use crate::audit::{Time, pin::Pin};
use crate::output::{Reader, Report};
use crate::util::input;
use crate::views::admin::{AdminClient, AdminFlags, Input};
use crate::views::filter;
use crate::views::report::{ReportFlags, saved};

#[derive(clap::Args)]
#[command(after_help = "\
Exits with 0, with 1 when something at or above --fail-on was found or a --require is unmet, or with 2 when it could \
not run.

Examples:
  mcp-lookout report
  mcp-lookout report --since 10m --require tool-health
  mcp-lookout report http://lookout.staging:9464 --format junit > mcp.xml
  mcp-lookout report saved.json --baseline earlier.json --format html > mcp.html")]
pub struct Args {
    /// A proxy's admin URL, a data folder, or a report saved with --format json (- is stdin) [default: http://127.0.0.1:9464]
    #[arg(value_name = "ADMIN_URL|DIR|FILE")]
    source: Option<String>,
    /// Only this upstream of the proxy
    #[arg(long, value_name = "NAME")]
    upstream: Option<String>,
    /// Only what happened from this long ago (15m), or from this time ("2030-01-31 18:00"; UTC unless it has an offset)
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// The pin file, at whose lines SARIF results are to be placed
    #[arg(long, value_name = "FILE")]
    pin: Option<PathBuf>,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    admin: AdminFlags,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> Result<ExitCode> {
    let mut printer = args.report.load()?;
    if let Some(path) = &args.pin {
        let pin = input::read(path).map_err(Into::into).and_then(|text| Pin::of_file(path, &text));
        printer.add_pin(None, Some(&pin.with_context(|| format!("--pin: cannot use {}", path.display()))?.into()));
    }
    let since = args.since.as_deref();
    let moment = since.map(filter::moment).transpose().context("--since")?;
    let mut report = match args.admin.input(args.source.as_deref())? {
        Input::Proxy(client) => of_proxy(&client, since).await?,
        Input::Folder(reader) => of_folder(&reader, moment)?,
        Input::File(_) if since.is_some() => {
            bail!("--since needs a proxy or a data folder; a saved report has only totals")
        }
        Input::File(path) => saved::read(&path)?,
    };
    if let Some(upstream) = &args.upstream {
        narrow(&mut report, upstream)?;
    }
    if let Some(since) = report.since {
        note_reach(&report, since);
    }
    printer.finish(report)
}

/// `since` goes as it was typed, so that a duration counts by the proxy's clock.
async fn of_proxy(client: &AdminClient, since: Option<&str>) -> Result<Report> {
    let mut route = "/api/report".to_owned();
    if let Some(since) = since {
        route += &format!("?since={}", String::from_iter(form_urlencoded::byte_serialize(since.as_bytes())));
    }
    let report = saved::parse(&client.url, &client.document(&route).await?)?;
    ensure!(since.is_none() || report.since.is_some(), "--since: the proxy at {} is of an earlier release", client.url);
    Ok(report)
}

fn of_folder(reader: &Reader, since: Option<Time>) -> Result<Report> {
    let report = reader.report()?;
    print_note(&format!("this is the checklist as it was saved at {}", report.generated));
    match since {
        Some(since) => reader.report_since(&report, since).context("--since"),
        None => Ok(report),
    }
}

/// Says so where the report does not cover the time that was asked for.
fn note_reach(report: &Report, since: Time) {
    let asked = (report.generated - since).as_secs();
    if since > report.generated {
        print_note(&format!("{since} is after the report's own time, {}, so nothing is covered", report.generated));
    } else if let Some(check) = report.checks.iter().find(|check| check.window_seconds + 1 < asked) {
        print_note(&format!("{} remembers only its window of {} s", check.upstream, check.window_seconds));
    }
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
