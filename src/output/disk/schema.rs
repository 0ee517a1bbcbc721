//! The format of the database, and how an older one is brought up to date.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Result, ensure};
use rusqlite::Connection;

/// Marks the file as ours. It spells `MCPL`.
const APPLICATION_ID: u32 = 0x4d43_504c;
const MAGIC: &[u8] = b"SQLite format 3\0";
/// Where SQLite's header has the two numbers.
const VERSION_OFFSET: usize = 60;
const APPLICATION_OFFSET: usize = 68;

/// Each leads from one format to the next, and a file's format is how many it has had. A released one never changes.
pub const MIGRATIONS: &[&str] = &[include_str!("format-1.sql")];

/// The file is not one that this release may change. Other errors may pass.
#[derive(Debug)]
pub struct Refused(String);

impl std::fmt::Display for Refused {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

fn check(application: u32, format: u32, known: usize) -> Result<()> {
    ensure!(application == APPLICATION_ID, Refused(format!("its {} was made by another program", super::FILE)));
    let advice = "update mcp-lookout, or use another folder";
    ensure!(
        format as usize <= known,
        Refused(format!("it has format {format}, and this release knows {known}; {advice}"))
    );
    Ok(())
}

/// Refuses a file without opening it in SQLite, which would write beside it. Closing a file drops all of the process's
/// locks on it, so this must come before the first connection.
pub fn check_header(file: &Path) -> Result<()> {
    let mut header = Vec::new();
    File::open(file)?.take(100).read_to_end(&mut header)?;
    if header.is_empty() {
        return Ok(());
    }
    ensure!(header.starts_with(MAGIC), Refused(format!("its {} is not an SQLite database", super::FILE)));
    let number =
        |at: usize| header.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u32::from_be_bytes(*bytes));
    match (number(APPLICATION_OFFSET), number(VERSION_OFFSET)) {
        // It may have been killed while it was being made. Its tables will tell.
        (0, 0) => Ok(()),
        (application, format) => check(application, format, MIGRATIONS.len()),
    }
}

/// Zero for a database with nothing in it.
pub fn format(database: &Connection, known: usize) -> Result<usize> {
    let number = |name| database.pragma_query_value(None, name, |row| row.get::<_, i64>(0)).map(|number| number as u32);
    let (application, format) = (number("application_id")?, number("user_version")?);
    if number("schema_version")? > 0 || application != 0 {
        check(application, format, known)?;
    }
    Ok(format as usize)
}

/// All of the missing steps, or none.
pub fn migrate(database: &mut Connection, migrations: &[&str]) -> Result<()> {
    let missing = migrations.get(format(database, migrations.len())?..).unwrap_or_default();
    if missing.is_empty() {
        return Ok(());
    }
    let transaction = database.transaction()?;
    for step in missing {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
    Ok(transaction.commit()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_migration_keeps_the_rows_and_a_failed_one_changes_nothing() {
        let mut database = Connection::open_in_memory().unwrap();
        migrate(&mut database, MIGRATIONS).unwrap();
        database.execute("INSERT INTO lists VALUES ('f', '[]')", []).unwrap();
        let next = [MIGRATIONS, &["ALTER TABLE lists ADD COLUMN note TEXT DEFAULT 'new'"]].concat();

        assert!(migrate(&mut database, &[&next[..], &["no SQL"]].concat()).is_err());
        assert_eq!(format(&database, MIGRATIONS.len()).unwrap(), MIGRATIONS.len());

        migrate(&mut database, &next).unwrap();
        let row: String = database.query_row("SELECT json || note FROM lists", [], |row| row.get(0)).unwrap();
        assert_eq!(row, "[]new");
        assert!(migrate(&mut database, MIGRATIONS).unwrap_err().is::<Refused>());
    }
}
