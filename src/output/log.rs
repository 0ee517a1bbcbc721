//! The violation log. A reader that stops reading costs lines, never traffic.

use std::{
    collections::VecDeque,
    io::Write,
    sync::{Arc, mpsc},
    time::Duration,
};

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use prometheus::{IntCounter, Registry};
use serde::Serialize;
use tokio::sync::broadcast;

use super::{CallSummary, Record, TextStyle};

const QUEUED_LINES: usize = 4096;
pub const RECENT_LINES: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LogFormat {
    Json,
    Text,
}

enum Line {
    Violation(Arc<Record>),
    Call(Box<CallSummary>),
}

#[derive(Serialize)]
#[serde(tag = "event", rename = "call")]
struct CallLine<'a> {
    level: &'static str,
    #[serde(flatten)]
    call: &'a CallSummary,
}

impl Line {
    fn spell(&self, format: LogFormat, colour: bool) -> String {
        let look = TextStyle { colour, full: false };
        let json = match (self, format) {
            (Self::Violation(record), LogFormat::Text) => return record.text(look),
            (Self::Call(call), LogFormat::Text) => return call.text(look),
            (Self::Violation(record), LogFormat::Json) => serde_json::to_string(record),
            (Self::Call(call), LogFormat::Json) => serde_json::to_string(&CallLine { level: "INFO", call }),
        };
        json.unwrap_or_default() + "\n"
    }
}

#[derive(Default)]
struct Unwritten {
    lines: Mutex<usize>,
    changed: Condvar,
}

pub struct Log {
    queue: mpsc::SyncSender<Line>,
    unwritten: Arc<Unwritten>,
    dropped: IntCounter,
    recent: Mutex<VecDeque<Arc<Record>>>,
    live: broadcast::Sender<Arc<Record>>,
}

impl Log {
    pub fn start(
        mut writer: Box<dyn Write + Send>,
        format: LogFormat,
        colour: bool,
        registry: &Registry,
    ) -> Result<Self> {
        let dropped = IntCounter::new(
            "log_lines_dropped_total",
            "Lines that the log's reader was too slow for, or that could not be written",
        )?;
        registry.register(Box::new(dropped.clone()))?;
        let (queue, lines) = mpsc::sync_channel::<Line>(QUEUED_LINES);
        let log = Self {
            queue,
            unwritten: Arc::default(),
            dropped,
            recent: Mutex::default(),
            live: broadcast::Sender::new(RECENT_LINES),
        };
        let unwritten = log.unwritten.clone();
        let dropped = log.dropped.clone();
        std::thread::Builder::new().name("log".into()).spawn(move || {
            // A write that failed may have left half a line.
            let mut start = "";
            for line in lines {
                let line = line.spell(format, colour);
                let outcome = writer.write_all([start, &line].concat().as_bytes()).and_then(|()| writer.flush());
                if outcome.is_ok() {
                    start = "";
                } else {
                    start = "\n";
                    dropped.inc();
                }
                *unwritten.lines.lock() -= 1;
                unwritten.changed.notify_all();
            }
        })?;
        Ok(log)
    }

    pub fn write(&self, record: Arc<Record>) {
        let mut recent = self.recent.lock();
        if recent.len() == RECENT_LINES {
            recent.pop_front();
        }
        recent.push_back(record.clone());
        // Nobody may be listening.
        let _ = self.live.send(record.clone());
        self.enqueue(Line::Violation(record), usize::MAX);
    }

    /// Calls leave half the queue to violations.
    pub fn write_call(&self, call: CallSummary) {
        self.enqueue(Line::Call(call.into()), QUEUED_LINES / 2);
    }

    fn enqueue(&self, line: Line, most_unwritten: usize) {
        let mut unwritten = self.unwritten.lines.lock();
        if *unwritten < most_unwritten && self.queue.try_send(line).is_ok() {
            *unwritten += 1;
        } else {
            self.dropped.inc();
        }
    }

    /// The last lines of an earlier run. They are not written again.
    pub fn restore(&self, records: Vec<Record>) {
        *self.recent.lock() = records.into_iter().map(Arc::new).collect();
    }

    pub fn recent(&self) -> Vec<Arc<Record>> {
        self.recent.lock().iter().cloned().collect()
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Arc<Record>> {
        self.live.subscribe()
    }

    pub fn flush(&self, patience: Duration) {
        self.unwritten.changed.wait_while_for(&mut self.unwritten.lines.lock(), |lines| *lines > 0, patience);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes as many bytes as it has room for.
    #[derive(Clone, Default)]
    struct Disk(Arc<Mutex<(Vec<u8>, usize)>>);

    impl Write for Disk {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            let (content, size) = &mut *self.0.lock();
            content.write(&bytes[..bytes.len().min(*size - content.len())])
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_line_torn_by_a_full_disk_does_not_spoil_the_next() {
        let line = r#"{"timestamp":"2030-01-01T00:00:00.000Z","level":"","event":"violation","rule":"","check":"","severity":"error","party":"client","upstream":"","message":"","fix":"","suppressed":0}"#;
        let disk = Disk::default();
        let log = Log::start(Box::new(disk.clone()), LogFormat::Json, false, &Registry::new()).unwrap();
        for size in [10, 1000] {
            disk.0.lock().1 = size;
            log.write(serde_json::from_str(line).unwrap());
            log.flush(Duration::from_secs(90));
        }
        assert_eq!(String::from_utf8_lossy(&disk.0.lock().0), format!("{}\n{line}\n", &line[..10]));
        assert_eq!(log.dropped.get(), 1);
    }
}
