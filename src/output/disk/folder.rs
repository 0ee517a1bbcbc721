//! Claims a data folder for this process.

use std::{
    fs::{DirBuilder, File, Permissions, TryLockError},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use rusqlite::{Connection, OpenFlags, OptionalExtension, config::DbConfig};

use super::{
    FILE, documents,
    schema::{self, MIGRATIONS, Refused},
};

const OWNER_ONLY: u32 = 0o600;
const OWNER_ONLY_FOLDER: u32 = 0o700;
const BUSY_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq)]
pub struct FolderOptions {
    pub path: PathBuf,
    pub max_bytes: u64,
    pub max_age: Duration,
}

pub struct Folder {
    pub(super) options: FolderOptions,
    /// Lets callers and sessions be recognised after a restart.
    pub(super) hash_key: String,
    /// `None` if the disk is failing.
    pub(super) database: Option<Connection>,
    /// The system releases it however the process ends.
    _lock: File,
}

impl Folder {
    /// Fails if the folder is not ours to use. A disk that is full or failing only draws a warning.
    pub fn claim(options: &FolderOptions) -> Result<Self> {
        Self::try_claim(options).with_context(|| format!("--data-dir: cannot use {}", options.path.display()))
    }

    fn try_claim(options: &FolderOptions) -> Result<Self> {
        let path = &options.path;
        if path.is_file() {
            bail!("it is a file, and not a folder");
        }
        DirBuilder::new().recursive(true).mode(OWNER_ONLY_FOLDER).create(path)?;
        let lock = File::open(path)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                bail!("it is in use by another mcp-lookout; each needs a folder of its own")
            }
            Err(TryLockError::Error(cause)) => return Err(cause).context("it cannot be locked"),
        }
        // Past the limit of `ulimit -f`, a write would otherwise end the process.
        signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::new(AtomicBool::new(false)))?;
        let file = path.join(FILE);
        create_private(&file)?;
        schema::check_header(&file)?;

        let mut random = [0; 32];
        getrandom::fill(&mut random).expect("the system gives random bytes");
        let hash_key = random.iter().map(|byte| format!("{byte:02x}")).collect();
        let mut folder = Self { options: options.clone(), hash_key, database: None, _lock: lock };
        match folder.connect() {
            Ok(database) => folder.database = Some(database),
            Err(cause) if cause.is::<Refused>() => return Err(cause),
            // The writer tries again, and says so.
            Err(_) => {}
        }
        Ok(folder)
    }

    pub(super) fn file(&self) -> PathBuf {
        self.options.path.join(FILE)
    }

    pub(super) fn connect(&mut self) -> Result<Connection> {
        let file = self.file();
        if !file.exists() {
            create_private(&file)?;
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut database = Connection::open_with_flags(&file, flags)?;
        // A file that is refused stays as it is, and one that is ours stays readable on a read-only disk.
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        database.busy_timeout(BUSY_PATIENCE)?;
        if schema::format(&database, MIGRATIONS.len())? == 0 {
            database.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
        }
        schema::migrate(&mut database, MIGRATIONS)?;
        // A copy may have come with wider rights. SQLite gives its other files those of this one.
        let _ = std::fs::set_permissions(&file, Permissions::from_mode(OWNER_ONLY));
        database.execute_batch(
            "PRAGMA journal_mode = WAL;
             PRAGMA synchronous = NORMAL;
             PRAGMA secure_delete = FAST;
             PRAGMA temp_store = MEMORY;
             PRAGMA wal_autocheckpoint = 250;
             PRAGMA journal_size_limit = 1048576;",
        )?;
        self.share_hash_key(&database)?;
        Ok(database)
    }

    /// Takes the stored key, or else stores ours.
    fn share_hash_key(&mut self, database: &Connection) -> Result<()> {
        let select = "SELECT json FROM documents WHERE name = ?";
        match database.query_row(select, [documents::HASH_KEY], |row| row.get::<_, String>(0)).optional()? {
            Some(json) => self.hash_key = serde_json::from_str(&json)?,
            None => {
                let json = serde_json::to_string(&self.hash_key)?;
                database.execute("INSERT INTO documents VALUES (?, 0, ?)", [documents::HASH_KEY, &json])?;
            }
        }
        Ok(())
    }
}

fn create_private(file: &Path) -> std::io::Result<()> {
    File::options().append(true).create(true).mode(OWNER_ONLY).open(file).map(drop)
}
