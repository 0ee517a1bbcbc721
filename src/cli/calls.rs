//! `mcp-lookout calls [SOURCE]`

use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::print_note;
use super::tail::LATE_RECORDS;
use crate::config::{parse, wants_colour};
use crate::live;
use crate::output::{CallOutcome, Order, RecordedCall, TextStyle};
use crate::util::print::{DayMarks, print, unless_reader_left};
use crate::views::admin::{AdminFlags, FetchError, LARGEST_FULL_PAGE, LARGEST_PAGE};
use crate::views::calls::{CallSource, PageRequest, har};
use crate::views::filter::{self, FilterFlags, Parameters};

const POLL: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Har,
}

#[derive(clap::Args)]
#[command(after_help = "\
Calls are listed in the order in which they ended, with times in UTC. `mcp-lookout show ID` gives one in full.

Examples:
  mcp-lookout calls --failed --client acme
  mcp-lookout calls /var/lib/mcp-lookout --tool search --slower-than 2s --since 12h
  mcp-lookout calls --grep warehouse_id --format har > failures.har")]
pub struct Args {
    /// A proxy's admin URL, or a data folder [default: http://127.0.0.1:9464]
    source: Option<String>,
    /// json is one object per line; har holds the calls whose headers and bodies were kept
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Only the last so many
    #[arg(long, short = 'n', value_name = "N", value_parser = parse::count)]
    limit: Option<usize>,
    /// Wait for more
    #[arg(long, short, overrides_with = "no_follow")]
    follow: bool,
    /// The default, which `tail` needs to be told.
    #[arg(long, hide = true)]
    no_follow: bool,
    #[command(flatten)]
    filter: FilterFlags,
    /// Only calls that left their agent without what it asked for
    #[arg(long)]
    failed: bool,
    /// ok, tool_error, protocol_error, http_error, throttled, unanswered, abandoned, unfinished, unknown or open
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = filter::outcome)]
    outcome: Vec<CallOutcome>,
    /// Only calls that took longer than this, such as 500ms or 2s
    #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
    slower_than: Option<Duration>,
    #[command(flatten)]
    admin: AdminFlags,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> Result<ExitCode> {
    let format = if args.json { Format::Json } else { args.format };
    ensure!(
        !(args.follow && format == Format::Har),
        "--follow cannot be used with --format har, which is one document"
    );
    let mut filters = args.filter.parameters()?;
    filters.extend(args.failed.then(|| ("failed", "true".to_owned())));
    filters.extend(args.outcome.iter().map(|outcome| ("outcome", outcome.name().to_owned())));
    filters.extend(args.slower_than.map(|least| ("slower_than", humantime::format_duration(least).to_string())));
    let mut listing = Listing {
        source: CallSource::new(args.admin.input(args.source.as_deref())?)?,
        filters,
        format,
        cursor: 0,
        count: 0,
        for_har: Vec::new(),
        look: TextStyle { colour: wants_colour(io::stdout().is_terminal()), full: false },
        days: DayMarks::after(&live::now().to_string()),
        out: BufWriter::new(io::stdout()),
    };
    unless_reader_left(listing.run(&args).await)?;
    Ok(ExitCode::SUCCESS)
}

struct Listing {
    source: CallSource,
    filters: Parameters,
    format: Format,
    /// All up to this position have been shown.
    cursor: u64,
    count: usize,
    for_har: Vec<RecordedCall>,
    look: TextStyle,
    days: DayMarks,
    out: BufWriter<io::Stdout>,
}

impl Listing {
    async fn run(&mut self, args: &Args) -> Result<()> {
        match args.limit {
            Some(limit) => self.show_last(limit).await?,
            None => self.show_new().await?,
        }
        let mut is_down = false;
        while args.follow && args.filter.until.is_none_or(|until| live::now().date() < until + LATE_RECORDS) {
            self.out.flush()?;
            tokio::time::sleep(POLL).await;
            match self.show_new().await {
                Ok(()) => is_down = false,
                Err(FetchError::Transient(_)) if is_down => {}
                Err(FetchError::Transient(cause)) => {
                    is_down = true;
                    print_note(&format!("{cause:#}; trying again until it is back"));
                }
                Err(other) => return Err(other.into()),
            }
        }
        self.finish()
    }

    fn request(&self, order: Order, cursor: Option<u64>, wanted: usize) -> PageRequest<'_> {
        let is_full = self.format == Format::Har;
        let limit = wanted.min(if is_full { LARGEST_FULL_PAGE } else { LARGEST_PAGE });
        PageRequest { filters: &self.filters, order, cursor, limit, is_full }
    }

    async fn show_last(&mut self, limit: usize) -> Result<()> {
        let mut page = self.source.page(&self.request(Order::NewestFirst, None, limit)).await?;
        self.cursor = page.latest;
        let mut calls = page.calls;
        while page.next.is_some() && calls.len() < limit {
            page = self.source.page(&self.request(Order::NewestFirst, page.next, limit - calls.len())).await?;
            calls.append(&mut page.calls);
        }
        calls.into_iter().rev().try_for_each(|call| self.show(call))
    }

    /// Those that are there now, however fast more arrive.
    async fn show_new(&mut self) -> Result<(), FetchError> {
        let mut end = None;
        loop {
            let page = self.source.page(&self.request(Order::OldestFirst, Some(self.cursor), usize::MAX)).await?;
            page.calls.into_iter().try_for_each(|call| self.show(call)).map_err(FetchError::Permanent)?;
            self.cursor = page.next.unwrap_or(page.latest.max(self.cursor));
            if page.next.is_none() || self.cursor >= *end.get_or_insert(page.latest) {
                return Ok(());
            }
        }
    }

    fn show(&mut self, call: RecordedCall) -> Result<()> {
        self.count += 1;
        match self.format {
            Format::Har if call.summary.captured => self.for_har.push(call),
            Format::Har => {}
            Format::Json => writeln!(self.out, "{}", serde_json::to_string(&call.summary)?)?,
            Format::Text => {
                let mark = self.days.before(&call.summary.timestamp.to_string(), self.look.colour);
                write!(self.out, "{mark}{}", call.summary.text(self.look))?;
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.out.flush()?;
        if self.format == Format::Har {
            let (har, held) = har::of_all(&self.for_har);
            if held < self.count {
                let missing = self.count - held;
                print_note(&format!(
                    "{missing} of {} calls are left out, as their HTTP exchanges were not kept",
                    self.count
                ));
            }
            print(io::stdout(), har)?;
        }
        if self.count == 0 && self.format != Format::Json {
            print_note(if self.filters.is_empty() { "no call has been recorded" } else { "no recorded call matches" });
        }
        Ok(())
    }
}
