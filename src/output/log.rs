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
use tokio::sync::broadcast;

use super::{Record, TextStyle};

const QUEUED_LINES: usize = 4096;
const RECENT_LINES: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LogFormat {
    Json,
    Text,
}

#[derive(Default)]
struct Unwritten {
    lines: Mutex<usize>,
    changed: Condvar,
}

pub struct Log {
    queue: mpsc::SyncSender<Arc<Record>>,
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
        let (queue, records) = mpsc::sync_channel::<Arc<Record>>(QUEUED_LINES);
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
            for record in records {
                let line = match format {
                    LogFormat::Json => serde_json::to_string(&record).unwrap_or_default() + "\n",
                    LogFormat::Text => record.text(TextStyle { colour, full: false }),
                };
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
        let mut unwritten = self.unwritten.lines.lock();
        match self.queue.try_send(record) {
            Ok(()) => *unwritten += 1,
            Err(_) => self.dropped.inc(),
        }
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
