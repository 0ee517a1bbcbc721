//! Delivers the records of one input as they come. A reader that falls behind holds the input up.

use std::collections::VecDeque;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use tokio::sync::mpsc;
use twox_hash::XxHash3_64;

use super::line::{self, Lines};
use crate::admin::{Input, Remote, Trouble};
use crate::follow::{Follower, Start};
use crate::input;
use crate::net::client::Reply;
use crate::output::Record;
use crate::protocol::headers::Media;

const ROUTE: &str = "/api/violations";
const FILE_POLL: Duration = Duration::from_millis(100);
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);
/// More than a proxy sends again on a new connection.
const REMEMBERED_LINES: usize = 2000;
const QUEUED: usize = 256;

pub enum News {
    Record(Box<Record>),
    /// About the input itself.
    Note(String),
}

pub struct Feed(mpsc::Receiver<Result<News>>);

type Outlet = mpsc::Sender<Result<News>>;

impl Feed {
    /// Without `follows` it ends after what is there now. A pipe is always read to its end.
    pub fn start(input: Input, follows: bool) -> Result<Self> {
        let (outlet, feed) = mpsc::channel(QUEUED);
        match input {
            Input::Proxy(remote) => drop(tokio::spawn(async move {
                let read = if follows { follow_proxy(&remote, &outlet).await } else { recent(&remote, &outlet).await };
                if let Err(cause) = read {
                    let _ = outlet.send(Err(cause)).await;
                }
            })),
            Input::File(path) => drop(std::thread::Builder::new().spawn(move || {
                if let Err(cause) = (Log { path, outlet: &outlet, lines: 0, records: 0 }).read(follows) {
                    let _ = outlet.blocking_send(Err(cause));
                }
            })?),
        }
        Ok(Self(feed))
    }

    pub async fn next(&mut self) -> Result<Option<News>> {
        self.0.recv().await.transpose()
    }

    pub fn is_idle(&self) -> bool {
        self.0.is_empty()
    }
}

async fn recent(remote: &Remote, outlet: &Outlet) -> Result<()> {
    let records: Vec<Box<Record>> = serde_json::from_slice(&remote.document(ROUTE).await?).map_err(|error| {
        anyhow!("{}{ROUTE} is not a list of violations: {}", remote.url, input::json_mistake(&error))
    })?;
    for record in records {
        outlet.send(Ok(News::Record(record))).await?;
    }
    Ok(())
}

async fn follow_proxy(remote: &Remote, outlet: &Outlet) -> Result<()> {
    let (mut shown, mut is_down) = (VecDeque::new(), false);
    loop {
        let cause = match remote.get(ROUTE, Media::Sse).await {
            Ok(reply) => {
                is_down = false;
                outlet.send(Ok(News::Note(format!("following {}", remote.url)))).await?;
                let ended = relay(remote, reply, &mut shown, outlet).await;
                ended.err().unwrap_or_else(|| anyhow!("{} ended the stream", remote.url))
            }
            Err(Trouble::Passing(cause)) => cause,
            Err(Trouble::Lasting(cause)) => return Err(cause),
        };
        if !std::mem::replace(&mut is_down, true) {
            outlet.send(Ok(News::Note(format!("{cause:#}; trying again until it is back")))).await?;
        }
        tokio::time::sleep(RECONNECT_PAUSE).await;
    }
}

/// Each connection starts with the proxy's recent records, of which those in `shown` are left out.
async fn relay(remote: &Remote, mut reply: Reply, shown: &mut VecDeque<u64>, outlet: &Outlet) -> Result<()> {
    let (mut lines, earlier) = (Lines::default(), foldhash::HashSet::from_iter(shown.iter().copied()));
    while let Some(chunk) = remote.chunk(&mut reply).await? {
        for line in lines.push(&chunk) {
            let digest = XxHash3_64::oneshot(line.as_bytes());
            if let Some(comment) = line.strip_prefix(": ").filter(|comment| comment.contains("skipped")) {
                outlet.send(Ok(News::Note(comment.to_owned()))).await?;
            } else if let Some(record) = line::record(&line).filter(|_| !earlier.contains(&digest)) {
                if shown.len() == REMEMBERED_LINES {
                    shown.pop_front();
                }
                shown.push_back(digest);
                outlet.send(Ok(News::Record(record.into()))).await?;
            }
        }
    }
    Ok(())
}

struct Log<'a> {
    path: PathBuf,
    outlet: &'a Outlet,
    lines: u64,
    records: u64,
}

impl Log<'_> {
    fn read(mut self, follows: bool) -> Result<()> {
        let path = self.path.clone();
        if follows && !input::is_stdin(&path) && path.is_file() {
            self.follow(&path).with_context(|| input::cannot_read(&path))
        } else {
            self.read_to_end(input::open(&path)?).with_context(|| input::cannot_read(&path))
        }
    }

    fn follow(&mut self, path: &Path) -> std::io::Result<()> {
        let mut follower = Follower::open(path, Start::Beginning)?;
        follower.read(|line| self.take(line))?;
        self.note_if_foreign();
        while !self.outlet.is_closed() {
            std::thread::sleep(FILE_POLL);
            follower.read(|line| self.take(line))?;
        }
        Ok(())
    }

    fn read_to_end(&mut self, mut text: impl Read) -> std::io::Result<()> {
        let (mut lines, mut block) = (Lines::default(), vec![0; 64 << 10]);
        while let count @ 1.. = text.read(&mut block)? {
            lines.push(&block[..count]).iter().for_each(|line| self.take(line));
        }
        self.take(&lines.rest());
        self.note_if_foreign();
        Ok(())
    }

    fn take(&mut self, line: &str) {
        self.lines += u64::from(!line.trim().is_empty());
        if let Some(record) = line::record(line) {
            self.records += 1;
            let _ = self.outlet.blocking_send(Ok(News::Record(record.into())));
        }
    }

    /// A log in the text format must not pass for a clean one.
    fn note_if_foreign(&self) {
        if self.lines > 0 && self.records == 0 {
            let note = format!("no line of {} is a violation (tail reads --log-format json)", input::name(&self.path));
            let _ = self.outlet.blocking_send(Ok(News::Note(note)));
        }
    }
}
