//! Delivers the records of one input as they come. A reader that falls behind holds the input up.

use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use super::line::ParsedLine;
use super::{file, proxy};
use crate::output::{Reader, Record};
use crate::util::input;
use crate::views::admin::Input;

pub const FILE_POLL: Duration = Duration::from_millis(100);
const QUEUED: usize = 256;
/// The damaged lines of this long a time share one note.
const DAMAGE_NOTE_DELAY: Duration = Duration::from_secs(1);

pub enum FeedEvent {
    Record(Box<Record>),
    /// About the input itself.
    Note(String),
}

pub enum FeedItem {
    Event(FeedEvent),
    DamagedLine,
}

impl FeedItem {
    pub fn record(record: Record) -> Self {
        Self::Event(FeedEvent::Record(record.into()))
    }

    pub fn note(text: String) -> Self {
        Self::Event(FeedEvent::Note(text))
    }
}

pub struct Feed {
    items: mpsc::Receiver<Result<FeedItem>>,
    damaged_lines: u64,
    /// Set while some of them have had no note.
    note_due: Option<Instant>,
}

pub type ItemSender = mpsc::Sender<Result<FeedItem>>;

impl Feed {
    /// Without `follows` it ends after what is there now. A pipe is always read to its end.
    pub fn start(input: Input, follows: bool) -> Result<Self> {
        let (sender, items) = mpsc::channel(QUEUED);
        match input {
            Input::Proxy(client) => {
                tokio::spawn(async move {
                    let read = if follows {
                        proxy::follow(&client, &sender).await
                    } else {
                        proxy::recent(&client, &sender).await
                    };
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
                    if let Err(cause) = file::read(path, follows, &sender) {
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
                Some(FeedItem::Event(event)) => return Ok(Some(event)),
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
            sender.blocking_send(Ok(FeedItem::record(record)))?;
        }
    }
    Ok(())
}

pub fn parse_list(json: &[u8], name: &str) -> Result<Vec<Record>> {
    serde_json::from_slice(json)
        .map_err(|error| anyhow!("{name} is not a list of violations: {}", input::json_mistake(&error)))
}

pub fn items(line: ParsedLine) -> Vec<FeedItem> {
    let mut items = Vec::new();
    if line.is_damaged {
        items.push(FeedItem::DamagedLine);
    }
    if let Some(record) = line.record {
        items.push(FeedItem::record(record));
    }
    items
}
