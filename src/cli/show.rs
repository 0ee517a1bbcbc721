//! `mcp-lookout show ID [SOURCE]`

use std::io::{IsTerminal, stdout};
use std::process::ExitCode;

use anyhow::Result;

use crate::config::wants_colour;
use crate::output::{CallId, TextStyle};
use crate::util::print::print;
use crate::util::text::visible_json;
use crate::views::admin::AdminFlags;
use crate::views::calls::{CallSource, curl, har, text};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Curl,
    Har,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mcp-lookout show 3fa85f64c2d1-17
  mcp-lookout show 3fa85f64c2d1-17 /var/lib/mcp-lookout --format curl
  mcp-lookout show 3fa85f64c2d1-17 --format har | mcp-lookout replay -")]
pub struct Args {
    /// As `calls` lists it, or as a violation's `call` gives it
    id: CallId,
    /// A proxy's admin URL, or a data folder [default: http://127.0.0.1:9464]
    source: Option<String>,
    /// curl is a script that sends the request again; har is a file for `replay` or a browser
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[command(flatten)]
    admin: AdminFlags,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> Result<ExitCode> {
    let view = CallSource::new(args.admin.input(args.source.as_deref())?)?.view(args.id).await?;
    let shown = match if args.json { Format::Json } else { args.format } {
        Format::Text => text::render(&view, TextStyle { colour: wants_colour(stdout().is_terminal()), full: false }),
        Format::Json => visible_json(&serde_json::to_string_pretty(&view)?) + "\n",
        Format::Curl => curl::script(&view.call)?,
        Format::Har => har::of_one(&view.call)?,
    };
    print(stdout(), shown)?;
    Ok(ExitCode::SUCCESS)
}
