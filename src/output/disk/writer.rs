//! The thread that writes to the database: one transaction for each batch.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use anyhow::Result;
use foldhash::HashMap;
use prometheus::{IntCounter, IntGauge};
use rusqlite::{Connection, OptionalExtension, params};

use super::{Change, Folder, HeldList, micros, prune};
use crate::output::{Conclusion, Subject, calls::StoredCall};

const RETRY_PAUSE: Duration = Duration::from_secs(5);
const EXPIRY_INTERVAL: Duration = Duration::from_secs(10);
const MAX_CACHED_KINDS: usize = 2000;
/// What a call's row and its places in the indexes take besides their text.
const ROW_BYTES: usize = 150;

pub struct Writer {
    folder: Folder,
    kinds: HashMap<(Arc<Subject>, Conclusion), i64>,
    /// When the disk last failed, unless it has worked since.
    failed: Option<Instant>,
    expired: Option<Instant>,
    dropped: IntCounter,
    size: IntGauge,
}

impl Writer {
    pub fn new(folder: Folder, dropped: IntCounter, size: IntGauge) -> Self {
        Self { folder, kinds: HashMap::default(), failed: None, expired: None, dropped, size }
    }

    pub fn take(&mut self, changes: &[Change]) {
        let is_pausing = self.failed.is_some_and(|failed| failed.elapsed() < RETRY_PAUSE);
        if is_pausing || (self.failed.is_some() && changes.is_empty()) {
            return self.count_as_dropped(changes);
        }
        let path = self.folder.options.path.clone();
        match self.write(changes) {
            Ok(()) if self.failed.take().is_some() => tracing::info!("{} can be written again", path.display()),
            Ok(()) => {}
            Err(cause) => {
                self.count_as_dropped(changes);
                self.kinds.clear();
                if self.failed.replace(Instant::now()).is_none() {
                    tracing::warn!("--data-dir: cannot write to {}, so records are dropped: {cause:#}", path.display());
                }
            }
        }
    }

    fn count_as_dropped(&self, changes: &[Change]) {
        self.dropped.inc_by(changes.iter().filter(|change| change.is_record()).count() as u64);
    }

    /// After an error there is no connection, so the next try starts afresh.
    fn write(&mut self, changes: &[Change]) -> Result<()> {
        // A file that someone has deleted would take records for ever.
        if !self.folder.file().exists() {
            self.folder.database = None;
        }
        let mut database = match self.folder.database.take() {
            Some(database) => database,
            None => {
                self.kinds.clear();
                self.folder.connect()?
            }
        };
        if self.expired.is_none_or(|expired| expired.elapsed() >= EXPIRY_INTERVAL) {
            prune::expire(&mut database, SystemTime::now().into(), self.folder.options.max_age)?;
            self.expired = Some(Instant::now());
            self.kinds.clear();
        }
        if prune::make_room(&mut database, self.folder.options.max_bytes)? {
            self.kinds.clear();
        }
        if !changes.is_empty() {
            let transaction = database.transaction()?;
            for change in changes {
                self.apply(&transaction, change)?;
            }
            transaction.commit()?;
        }
        if changes.iter().any(|change| matches!(change, Change::Checkpoint)) {
            // The file alone is then the whole record. A reader may be in the way, which loses nothing.
            let _ = database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        }
        self.size.set(prune::used_bytes(&database)? as i64);
        self.folder.database = Some(database);
        Ok(())
    }

    fn apply(&mut self, database: &Connection, change: &Change) -> Result<()> {
        match change {
            Change::Call(call) => self.add_call(database, call)?,
            Change::Violation(record) => {
                let mut insert = database.prepare_cached("INSERT INTO violations (at, json) VALUES (?, ?)")?;
                insert.execute(params![micros(record.timestamp), serde_json::to_string(record)?])?;
            }
            Change::List(HeldList { upstream, holder, fingerprint, json, seen }) => {
                if prune::has_room_for_list(json, self.folder.options.max_bytes) {
                    database.execute("INSERT OR IGNORE INTO lists VALUES (?, ?)", [fingerprint, &**json])?;
                }
                let row = params![&**upstream, holder.to_string(), fingerprint, micros(*seen)];
                database.execute("INSERT OR REPLACE INTO holders VALUES (?, ?, ?, ?)", row)?;
            }
            Change::Document { name, saved, json } => {
                database.execute(
                    "INSERT OR REPLACE INTO documents VALUES (?, ?, ?)",
                    params![name, micros(*saved), json],
                )?;
            }
            Change::Checkpoint => {}
        }
        Ok(())
    }

    fn add_call(&mut self, database: &Connection, call: &StoredCall) -> Result<()> {
        let summary = &call.summary;
        let (run, exchange, ordinal) = (summary.id.run as i64, summary.exchange as i64, summary.id.number.ordinal);
        let mut delete = database.prepare_cached("DELETE FROM calls WHERE run = ? AND exchange = ? AND ordinal = ?")?;
        delete.execute(params![run, exchange, ordinal])?;

        let position = call.position as i64;
        let texts = [&summary.error, &summary.request_id, &summary.trace_id, &summary.parent_span_id];
        let text_bytes: usize = texts.into_iter().flatten().map(|text| text.len()).sum();
        let weight = ROW_BYTES + text_bytes + call.detail.as_deref().map_or(0, str::len);
        let insert = "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        database.prepare_cached(insert)?.execute(params![
            position,
            self.kind(database, &summary.subject, &summary.conclusion)?,
            (summary.duration_ms * 1000.0).round() as i64,
            micros(summary.timestamp),
            summary.session.map(|session| session.to_string()),
            summary.caller.to_string(),
            summary.error.as_deref(),
            call.detail.is_some(),
            summary.request_id.as_deref(),
            summary.trace_id.as_deref(),
            summary.parent_span_id.as_deref(),
            run,
            exchange,
            ordinal,
            summary.request_bytes as i64,
            summary.response_bytes as i64,
            summary.captured,
            call.shelf as u8,
            weight as i64,
        ])?;
        if let Some(json) = &call.detail {
            database.prepare_cached("INSERT INTO details VALUES (?, ?)")?.execute(params![position, json])?;
        }
        Ok(())
    }

    fn kind(&mut self, database: &Connection, subject: &Arc<Subject>, conclusion: &Conclusion) -> Result<i64> {
        let kind = (subject.clone(), conclusion.clone());
        if let Some(id) = self.kinds.get(&kind) {
            return Ok(*id);
        }
        let json = serde_json::to_string(&kind)?;
        let mut select = database.prepare_cached("SELECT id FROM kinds WHERE json = ?")?;
        let id = match select.query_row([&json], |row| row.get(0)).optional()? {
            Some(id) => id,
            None => database.prepare_cached("INSERT INTO kinds (json) VALUES (?)")?.insert([&json])?,
        };
        if self.kinds.len() >= MAX_CACHED_KINDS {
            self.kinds.clear();
        }
        self.kinds.insert(kind, id);
        Ok(id)
    }
}
