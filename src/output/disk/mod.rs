//! The data folder: one SQLite file, written by a thread of its own. A failing disk costs records, never traffic.

mod folder;
mod prune;
mod reader;
mod schema;
mod search;
#[cfg(test)]
mod tests;
mod writer;

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::Result;
pub use folder::{Folder, FolderOptions};
use prometheus::{IntCounter, IntGauge};
pub use reader::Reader;
use writer::Writer;

use super::{Record, Redacted, calls::StoredCall};
use crate::{
    audit::{Key, Time},
    util::worker::{Priority, Worker},
};

pub const FILE: &str = "record.sqlite";
const QUEUE_BYTES: usize = 16 << 20;
const WRITE_INTERVAL: Duration = Duration::from_millis(200);

/// The names in the table of documents.
pub mod documents {
    pub const HASH_KEY: &str = "hash_key";
    pub const REPORT: &str = "report";
    pub const TRAFFIC: &str = "traffic";

    pub fn counts(upstream: &str) -> String {
        format!("counts of {upstream}")
    }
}

pub enum Change {
    /// It takes the place of an earlier one with its id.
    Call(Arc<StoredCall>),
    Violation(Arc<Record>),
    List(HeldList),
    Document {
        name: String,
        saved: Time,
        json: String,
    },
    Checkpoint,
}

pub struct HeldList {
    pub upstream: Redacted,
    pub holder: Key,
    pub fingerprint: String,
    /// Masked.
    pub json: Arc<str>,
    pub seen: Time,
}

impl Change {
    /// Whether it is counted when it is lost. The others are written again.
    fn is_record(&self) -> bool {
        matches!(self, Self::Call(_) | Self::Violation(_))
    }
}

pub struct Disk {
    pub hash_key: String,
    path: PathBuf,
    writer: Worker<Change>,
    dropped: IntCounter,
}

impl Disk {
    pub fn start(folder: Folder, dropped: IntCounter, size: IntGauge) -> Result<Self> {
        let (hash_key, path) = (folder.hash_key.clone(), folder.options.path.clone());
        let mut writer = Writer::new(folder, dropped.clone(), size);
        let writer = Worker::start("disk", QUEUE_BYTES, WRITE_INTERVAL, move |changes| writer.take(changes))?;
        Ok(Self { hash_key, path, writer, dropped })
    }

    pub fn write(&self, change: Change) {
        let (bytes, priority) = match &change {
            Change::Call(call) => (call.bytes(), call.shelf.priority()),
            Change::Violation(record) => (record.bytes(), Priority::High),
            Change::List(list) => (list.json.len(), Priority::Low),
            Change::Document { json, .. } => (json.len(), Priority::Normal),
            Change::Checkpoint => (0, Priority::High),
        };
        let is_record = change.is_record();
        if !self.writer.push(change, bytes, priority) && is_record {
            self.dropped.inc();
        }
    }

    /// Reads from the folder. `None` if that fails, which must not stop the proxy.
    pub fn recall<T>(&self, read: impl FnOnce(&Reader) -> Result<T>) -> Option<T> {
        match Reader::connect(&self.path).and_then(|reader| read(&reader)) {
            Ok(found) => Some(found),
            Err(cause) => {
                tracing::debug!("--data-dir: cannot read {}: {cause:#}", self.path.display());
                None
            }
        }
    }

    pub fn close(&self, patience: Duration) {
        self.write(Change::Checkpoint);
        self.writer.flush(patience);
    }
}

fn micros(time: Time) -> i64 {
    time.since_epoch().as_micros() as i64
}

fn time(micros: i64) -> Time {
    Time::default() + Duration::from_micros(micros.max(0) as u64)
}
