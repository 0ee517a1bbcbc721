//! Reads a data folder, whether or not a proxy is writing to it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use rusqlite::{Connection, OpenFlags, OptionalExtension, params};
use serde::de::DeserializeOwned;

use super::{
    FILE, documents,
    schema::{self, MIGRATIONS},
    time,
};
use crate::{
    audit::{Key, Time, memory::EarlierList, tools::Toolset},
    output::{CallId, CallView, Page, Query, Record, Report, Traffic, calls::Stores},
};

const BUSY_PATIENCE: Duration = Duration::from_secs(5);
/// Of all the lists that one upstream takes back into memory.
const MAX_RECALLED_BYTES: usize = 16 << 20;

pub struct Reader {
    pub folder: PathBuf,
    pub(super) database: Connection,
}

impl Reader {
    /// For a process that does not write to the folder.
    pub fn open(folder: &Path) -> Result<Self> {
        let open = || {
            ensure!(folder.join(FILE).try_exists()?, "it has no {FILE}; give the folder that --data-dir named");
            schema::check_header(&folder.join(FILE))?;
            Self::connect(folder)
        };
        open().with_context(|| format!("cannot read the data folder {}", folder.display()))
    }

    pub(super) fn connect(folder: &Path) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let database = Connection::open_with_flags(folder.join(FILE), flags)?;
        database.busy_timeout(BUSY_PATIENCE)?;
        ensure!(schema::format(&database, MIGRATIONS.len())? > 0, "nothing has been recorded in it");
        Ok(Self { folder: folder.to_owned(), database })
    }

    pub fn page(&self, query: &Query) -> Result<Page> {
        self.explained(Stores(vec![self]).page(query))
    }

    pub fn view(&self, id: CallId) -> Result<Option<CallView>> {
        self.explained(Stores(vec![self]).view(id))
    }

    /// As it stood when it last changed.
    pub fn report(&self) -> Result<Report> {
        let stored = self.document(documents::REPORT).and_then(|found| found.context("it holds no report yet"));
        let (generated, report) = self.explained(stored)?;
        Ok(Report { generated, ..report })
    }

    /// The lines that follow the one with this id, each with its own.
    pub fn violations_after(&self, id: i64, limit: u32) -> Result<Vec<(i64, Record)>> {
        let read = || {
            let mut select =
                self.database.prepare("SELECT id, json FROM violations WHERE id > ? ORDER BY id LIMIT ?")?;
            let mut rows = select.query(params![id, limit])?;
            let mut found = Vec::new();
            while let Some(row) = rows.next()? {
                found.push((row.get(0)?, serde_json::from_str(row.get_ref(1)?.as_str()?)?));
            }
            Ok(found)
        };
        self.explained(read())
    }

    /// The oldest first.
    pub(in crate::output) fn latest_violations(&self, count: u32) -> Result<Vec<Record>> {
        let last: i64 = self.database.query_row("SELECT ifnull(max(id), 0) FROM violations", [], |row| row.get(0))?;
        Ok(self.violations_after(last - i64::from(count), count)?.into_iter().map(|(_, record)| record).collect())
    }

    pub(in crate::output) fn traffic(&self) -> Result<Traffic> {
        Ok(self.document(documents::TRAFFIC)?.map(|(_, traffic)| traffic).unwrap_or_default())
    }

    /// With the time at which it was saved.
    pub(in crate::output) fn document<T: DeserializeOwned>(&self, name: &str) -> Result<Option<(Time, T)>> {
        let select = "SELECT saved, json FROM documents WHERE name = ?";
        let row = self.database.query_row(select, [name], |row| Ok((row.get(0)?, row.get::<_, String>(1)?)));
        let Some((saved, json)) = row.optional()? else { return Ok(None) };
        Ok(Some((time(saved), serde_json::from_str(&json)?)))
    }

    /// The last tool list of each of an upstream's callers.
    pub(in crate::output) fn lists(&self, upstream: &str) -> Result<Vec<(Key, EarlierList)>> {
        let select = "SELECT holder, fingerprint, seen FROM holders WHERE upstream = ? ORDER BY seen DESC";
        let mut select = self.database.prepare(select)?;
        let mut rows = select.query([upstream])?;
        let mut toolsets: HashMap<String, Option<Arc<Toolset>>> = HashMap::default();
        let mut room = MAX_RECALLED_BYTES;
        let mut lists = Vec::new();
        while let Some(row) = rows.next()? {
            let fingerprint: String = row.get(1)?;
            if !toolsets.contains_key(&fingerprint) {
                let select = "SELECT json FROM lists WHERE fingerprint = ? AND octet_length(json) <= ?";
                let json = self.database.query_row(select, params![fingerprint, room as i64], |row| row.get(0));
                let json: String = json.optional()?.unwrap_or_default();
                room -= json.len();
                toolsets.insert(fingerprint.clone(), Toolset::from_json(&json).map(Arc::new));
            }
            let list = EarlierList { toolset: toolsets[&fingerprint].clone(), fingerprint, seen: time(row.get(2)?) };
            lists.push((row.get_ref(0)?.as_str()?.parse()?, list));
        }
        Ok(lists)
    }

    fn explained<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.with_context(|| format!("cannot read the data folder {}", self.folder.display()))
    }
}
