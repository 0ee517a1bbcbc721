//! Reads violations from a file or a pipe.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::feed::{FILE_POLL, FeedItem, ItemSender, items, parse_list};
use super::line;
use crate::util::follow::{Follower, Start};
use crate::util::input;

pub fn read(path: PathBuf, follows: bool, sender: &ItemSender) -> Result<()> {
    LogReader { path, sender, lines: 0, records: 0 }.read(follows)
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
            let _ = self.sender.blocking_send(Ok(FeedItem::record(record)));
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
            let _ = self.sender.blocking_send(Ok(FeedItem::note(note)));
        }
    }
}
