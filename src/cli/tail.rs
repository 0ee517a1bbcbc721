//! `mcp-lookout tail [SOURCE]`

use std::io::{self, BufWriter, IsTerminal, Write};
use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;

use super::print_note;
use super::stop::Stop;
use crate::config::wants_colour;
use crate::live;
use crate::output::{Filter, Record, TextStyle};
use crate::util::input;
use crate::util::print::{DayMarks, unless_reader_left};
use crate::views::admin::{AdminFlags, Input};
use crate::views::filter::{self, FilterFlags};
use crate::views::tail::{Feed, FeedEvent, Summary};

const REDRAW: Duration = Duration::from_secs(1);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";
/// A record is written a moment after the time that it bears.
pub const LATE_RECORDS: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mcp-lookout tail --severity error --full
  mcp-lookout tail violations.log --since 2h --summary
  kubectl logs -f deploy/mcp-lookout | mcp-lookout tail - --tool search")]
pub struct Args {
    /// A proxy's admin URL, a data folder, a log file, or - for stdin [default: stdin if piped, else http://127.0.0.1:9464]
    source: Option<String>,
    /// Also show the evidence, the specification's link and the identifiers
    #[arg(long, short = 'v', alias = "evidence")]
    full: bool,
    /// json is one object per line
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Count by rule what is there now, instead of showing each violation
    #[arg(long)]
    summary: bool,
    /// Wait for more; the default, except with --summary
    #[arg(long, short, overrides_with = "no_follow")]
    follow: bool,
    /// Exit after what is there now
    #[arg(long)]
    no_follow: bool,
    #[command(flatten)]
    filter: FilterFlags,
    #[command(flatten)]
    admin: AdminFlags,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> Result<ExitCode> {
    let filter = filter::from_parameters(&args.filter.parameters()?)?;
    let source = args.source.as_deref().or_else(|| input::stdin_is_redirected().then_some("-"));
    let remaining = args.filter.until.map(|until| until - live::now().date());
    let follows = (args.follow || !(args.summary || args.no_follow)) && remaining != Some(Duration::ZERO);
    let patience = match remaining {
        Some(remaining) if follows => remaining + LATE_RECORDS,
        _ => Duration::MAX,
    };
    let input = args.admin.input(source)?;
    // Someone who asks about one client or tool will take silence for health.
    let asks_about_calls = !(filter.client_parts.is_empty() && filter.tools.is_empty() && filter.sessions.is_empty());
    if asks_about_calls && !matches!(input, Input::File(_)) && io::stderr().is_terminal() {
        print_note("these are violations only; `mcp-lookout calls --failed` with the same filters lists failed calls");
    }
    let mut tail = Tail {
        feed: Feed::start(input, follows)?,
        filter,
        patience,
        look: TextStyle { colour: wants_colour(io::stdout().is_terminal()), full: args.full },
        is_json: args.json || args.format == Format::Json,
        out: BufWriter::new(io::stdout()),
    };
    let shown = if args.summary { tail.summarise(follows).await } else { tail.list().await };
    if let Some(note) = tail.feed.take_damage_note() {
        print_note(&note);
    }
    unless_reader_left(shown)?;
    Ok(ExitCode::SUCCESS)
}

struct Tail {
    feed: Feed,
    filter: Filter,
    /// Until `--until` has passed.
    patience: Duration,
    look: TextStyle,
    is_json: bool,
    out: BufWriter<io::Stdout>,
}

impl Tail {
    async fn list(&mut self) -> Result<()> {
        let mut over = pin!(tokio::time::sleep(self.patience));
        let mut days = DayMarks::default();
        loop {
            let record = tokio::select! {
                record = self.next() => record?,
                () = &mut over => None,
            };
            let Some(record) = record else { return Ok(self.out.flush()?) };
            if self.is_json {
                self.write_json(&record)?;
                continue;
            }
            let mark = days.before(&record.timestamp.to_string(), self.look.colour);
            write!(self.out, "{mark}{}", record.text(self.look))?;
        }
    }

    async fn summarise(&mut self, follows: bool) -> Result<()> {
        let mut stop = Stop::catch()?;
        let redraws = follows && !self.is_json && io::stdout().is_terminal();
        let clear = if redraws { CLEAR_SCREEN } else { "" };
        let mut over = pin!(tokio::time::sleep(self.patience));
        let mut frames = tokio::time::interval(REDRAW);
        let mut summary = Summary::default();
        let mut is_stale = true;
        loop {
            tokio::select! {
                record = self.next() => {
                    let Some(record) = record? else { break };
                    summary.add(*record);
                    is_stale = true;
                }
                _ = frames.tick(), if redraws && is_stale => {
                    write!(self.out, "{clear}{}", summary.text(self.look))?;
                    frames.reset();
                    is_stale = false;
                }
                _ = stop.signalled() => break,
                () = &mut over => break,
            }
        }
        if self.is_json {
            for row in summary.rows() {
                self.write_json(row)?;
            }
        } else {
            write!(self.out, "{clear}{}", summary.text(self.look))?;
        }
        Ok(self.out.flush()?)
    }

    /// The next record that passes the filter. What was written is flushed before any wait.
    async fn next(&mut self) -> Result<Option<Box<Record>>> {
        loop {
            if self.feed.is_idle() {
                self.out.flush()?;
            }
            match self.feed.next().await? {
                Some(FeedEvent::Record(record)) if self.filter.admits(&record) => return Ok(Some(record)),
                Some(FeedEvent::Record(_)) => {}
                Some(FeedEvent::Note(note)) => {
                    self.out.flush()?;
                    print_note(&note);
                }
                None => return Ok(None),
            }
        }
    }

    fn write_json(&mut self, value: &impl serde::Serialize) -> Result<()> {
        Ok(writeln!(self.out, "{}", serde_json::to_string(value)?)?)
    }
}
