//! Delivers the records of one input as they come. A reader that falls behind holds the input up.

use std::collections::VecDeque;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};
use twox_hash::XxHash3_64;

use super::line::{self, ParsedLine};
use crate::net::client::ClientResponse;
use crate::output::{Reader, Record};
use crate::protocol::headers::Media;
use crate::util::follow::{Follower, Start};
use crate::util::input::{self, lines::Lines};
use crate::views::admin::{AdminClient, FetchError, Input};

const ROUTE: &str = "/api/violations";
const FILE_POLL: Duration = Duration::from_millis(100);
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);
/// More than a proxy sends again on a new connection.
const REMEMBERED_LINES: usize = 2000;
const QUEUED: usize = 256;
/// The damaged lines of this long a time share one note.
const DAMAGE_NOTE_DELAY: Duration = Duration::from_secs(1);

pub enum FeedEvent {
    Record(Box<Record>),
    /// About the input itself.
    Note(String),
}

enum FeedItem {
    FeedEvent(FeedEvent),
    DamagedLine,
}

pub struct Feed {
    items: mpsc::Receiver<Result<FeedItem>>,
    damaged_lines: u64,
    /// Set while some of them have had no note.
    note_due: Option<Instant>,
}

type ItemSender = mpsc::Sender<Result<FeedItem>>;

impl Feed {
    /// Without `follows` it ends after what is there now. A pipe is always read to its end.
    pub fn start(input: Input, follows: bool) -> Result<Self> {
        let (sender, items) = mpsc::channel(QUEUED);
        match input {
            Input::Proxy(client) => {
                tokio::spawn(async move {
                    let read =
                        if follows { follow_proxy(&client, &sender).await } else { recent(&client, &sender).await };
                    if let Err(cause) = read {
                        let _ = sender.send(Err(cause)).await;
                    }
                });
            }
            Input::Folder(reader) => {
                std::thread::Builder::new().spawn(move || {
                    if let Err(cause) = read_folder(&reader, follows, &sender) {
                        let _ = sender.blocking_send(Err(cause));
                    }
                })?;
            }
            Input::File(path) => {
                std::thread::Builder::new().spawn(move || {
                    let log = LogReader { path, sender: &sender, lines: 0, records: 0 };
                    if let Err(cause) = log.read(follows) {
                        let _ = sender.blocking_send(Err(cause));
                    }
                })?;
            }
        }
        Ok(Self { items, damaged_lines: 0, note_due: None })
    }

    pub async fn next(&mut self) -> Result<Option<FeedEvent>> {
        loop {
            let item = match self.note_due {
                None => self.items.recv().await,
                Some(due) => match timeout_at(due, self.items.recv()).await {
                    Ok(item) => item,
                    Err(_) => return Ok(self.take_damage_note().map(FeedEvent::Note)),
                },
            };
            match item.transpose()? {
                Some(FeedItem::FeedEvent(event)) => return Ok(Some(event)),
                Some(FeedItem::DamagedLine) => {
                    self.damaged_lines += 1;
                    self.note_due.get_or_insert_with(|| Instant::now() + DAMAGE_NOTE_DELAY);
                }
                None => return Ok(None),
            }
        }
    }

    /// How many lines were damaged in all, unless that has been said. Whoever stops reading asks for it.
    pub fn take_damage_note(&mut self) -> Option<String> {
        self.note_due.take()?;
        let lines = if self.damaged_lines == 1 { "line" } else { "lines" };
        Some(format!("dropped {} damaged violation {lines} in all", self.damaged_lines))
    }

    pub fn is_idle(&self) -> bool {
        self.items.is_empty()
    }
}

fn read_folder(reader: &Reader, follows: bool, sender: &ItemSender) -> Result<()> {
    let mut last = 0;
    while !sender.is_closed() {
        let lines = reader.violations_after(last, QUEUED as u32)?;
        if lines.is_empty() && !follows {
            break;
        }
        if lines.is_empty() {
            std::thread::sleep(FILE_POLL);
        }
        for (id, record) in lines {
            last = id;
            sender.blocking_send(Ok(FeedItem::FeedEvent(FeedEvent::Record(record.into()))))?;
        }
    }
    Ok(())
}

async fn recent(client: &AdminClient, sender: &ItemSender) -> Result<()> {
    for record in parse_list(&client.document(ROUTE).await?, &format!("{}{ROUTE}", client.url))? {
        sender.send(Ok(FeedItem::FeedEvent(FeedEvent::Record(record.into())))).await?;
    }
    Ok(())
}

fn parse_list(json: &[u8], name: &str) -> Result<Vec<Record>> {
    serde_json::from_slice(json)
        .map_err(|error| anyhow!("{name} is not a list of violations: {}", input::json_mistake(&error)))
}

async fn follow_proxy(client: &AdminClient, sender: &ItemSender) -> Result<()> {
    let mut shown = VecDeque::new();
    let mut is_down = false;
    loop {
        let cause = match client.get(ROUTE, Media::Sse).await {
            Ok(reply) => {
                is_down = false;
                sender.send(Ok(FeedItem::FeedEvent(FeedEvent::Note(format!("following {}", client.url))))).await?;
                let ended = relay(client, reply, &mut shown, sender).await;
                ended.err().unwrap_or_else(|| anyhow!("{} ended the stream", client.url))
            }
            Err(FetchError::Transient(cause)) => cause,
            Err(other) => return Err(other.into()),
        };
        if !is_down {
            is_down = true;
            sender
                .send(Ok(FeedItem::FeedEvent(FeedEvent::Note(format!("{cause:#}; trying again until it is back")))))
                .await?;
        }
        tokio::time::sleep(RECONNECT_PAUSE).await;
    }
}

/// Each connection starts with the proxy's recent records, of which those in `shown` are left out.
async fn relay(
    client: &AdminClient,
    mut reply: ClientResponse,
    shown: &mut VecDeque<u64>,
    sender: &ItemSender,
) -> Result<()> {
    let mut lines = Lines::new();
    let earlier = foldhash::HashSet::from_iter(shown.iter().copied());
    while let Some(chunk) = client.chunk(&mut reply).await? {
        let mut completed = Vec::new();
        lines.push(&chunk, &mut |line| completed.push(line.to_owned()))?;
        for text in completed {
            if let Some(comment) = text.strip_prefix(": ").filter(|comment| comment.contains("skipped")) {
                sender.send(Ok(FeedItem::FeedEvent(FeedEvent::Note(comment.to_owned())))).await?;
            }
            let line = line::read(&text);
            let digest = XxHash3_64::oneshot(text.as_bytes());
            if (line.record.is_none() && !line.is_damaged) || earlier.contains(&digest) {
                continue;
            }
            if shown.len() == REMEMBERED_LINES {
                shown.pop_front();
            }
            shown.push_back(digest);
            for item in items(line) {
                sender.send(Ok(item)).await?;
            }
        }
    }
    Ok(())
}

fn items(line: ParsedLine) -> Vec<FeedItem> {
    let mut items = Vec::new();
    if line.is_damaged {
        items.push(FeedItem::DamagedLine);
    }
    if let Some(record) = line.record {
        items.push(FeedItem::FeedEvent(FeedEvent::Record(record.into())));
    }
    items
}

struct LogReader<'a> {
    path: PathBuf,
    sender: &'a ItemSender,
    lines: u64,
    records: u64,
}

impl LogReader<'_> {
    fn read(mut self, follows: bool) -> Result<()> {
        let path = self.path.clone();
        let mut opened = input::open(&path)?;
        let mut start = Vec::new();
        opened.by_ref().take(2).read_to_end(&mut start).with_context(|| input::cannot_read(&path))?;
        let whole = start.as_slice().chain(opened);
        // A line's prefix may begin with a bracket too, but not like this.
        if matches!(start[..], [b'[', b'{' | b']' | b'\n' | b'\r']) {
            return self.read_list(whole);
        }
        if follows && !input::is_stdin(&path) && path.is_file() && !input::is_gzipped(&path) {
            return self.follow(&path).with_context(|| input::cannot_read(&path));
        }
        input::each_line(whole, |line| self.take(line)).with_context(|| input::cannot_read(&path))?;
        self.note_if_foreign();
        Ok(())
    }

    /// A saved answer of the admin route, which is one JSON array.
    fn read_list(&mut self, opened: impl Read) -> Result<()> {
        let text = input::whole_text(opened).with_context(|| input::cannot_read(&self.path))?;
        for record in parse_list(text.as_bytes(), &input::name(&self.path))? {
            let _ = self.sender.blocking_send(Ok(FeedItem::FeedEvent(FeedEvent::Record(record.into()))));
        }
        Ok(())
    }

    fn follow(&mut self, path: &Path) -> std::io::Result<()> {
        let mut follower = Follower::open(path, Start::Beginning)?;
        follower.read(|line| self.take(line))?;
        self.note_if_foreign();
        while !self.sender.is_closed() {
            std::thread::sleep(FILE_POLL);
            follower.read(|line| self.take(line))?;
        }
        Ok(())
    }

    fn take(&mut self, line: &str) {
        if !line.trim().is_empty() {
            self.lines += 1;
        }
        for item in items(line::read(line)) {
            self.records += 1;
            let _ = self.sender.blocking_send(Ok(item));
        }
    }

    /// A log in the text format must not pass for a clean one.
    fn note_if_foreign(&self) {
        if self.lines > 0 && self.records == 0 {
            let note = format!("no line of {} is a violation (tail reads --log-format json)", input::name(&self.path));
            let _ = self.sender.blocking_send(Ok(FeedItem::FeedEvent(FeedEvent::Note(note))));
        }
    }
}
