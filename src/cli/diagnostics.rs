//! The program's own messages on stderr. A stderr that nobody reads must not stop the traffic,
//! so lines pass through a bounded queue and are dropped when it is full.

use std::io::{self, Write};
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const QUEUED_LINES: usize = 1024;
const FLUSH_PATIENCE: Duration = Duration::from_millis(500);

enum Entry {
    Line(Vec<u8>),
    /// Dropped once all before it is written.
    Marker(#[expect(dead_code)] mpsc::Sender<()>),
}

#[derive(Clone)]
struct Queue(SyncSender<Entry>);

impl Write for Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let _ = self.0.try_send(Entry::Line(line.to_vec()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Flushes when dropped.
pub struct Diagnostics(Queue);

pub fn start(level: LevelFilter) -> anyhow::Result<Diagnostics> {
    let (sender, entries) = mpsc::sync_channel(QUEUED_LINES);
    std::thread::Builder::new().name("diagnostics".into()).spawn(move || {
        for entry in entries {
            if let Entry::Line(line) = entry {
                let _ = io::stderr().write_all(&line);
            }
        }
    })?;
    let queue = Queue(sender);
    let writer = queue.clone();
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(move || writer.clone());
    // Libraries stay silent at every level: their traces hold headers.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(ours))?;
    Ok(Diagnostics(queue))
}

impl Drop for Diagnostics {
    fn drop(&mut self) {
        let (marker, reached) = mpsc::channel();
        if self.0.0.try_send(Entry::Marker(marker)).is_ok() {
            let _ = reached.recv_timeout(FLUSH_PATIENCE);
        }
    }
}
