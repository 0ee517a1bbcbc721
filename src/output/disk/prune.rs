//! Keeps the database within its age and its size.

use std::time::Duration;

use anyhow::Result;
use rusqlite::{Connection, params};

use super::{documents, micros};
use crate::{audit::Time, output::calls::Shelf};

/// SQLite's journal, and the batch that is about to be written.
const RESERVE_BYTES: u64 = 4 << 20;
/// The violations may have one part in so many of the room, and so may the tool lists.
const SIDE_SHARE: u64 = 8;
/// So much is removed in one transaction, which keeps the journal small.
const STEP_BYTES: u64 = 256 << 10;
const ROWS_AT_ONCE: u32 = 2000;
/// So that new records never wait long behind a backlog of old ones.
const STEPS_AT_ONCE: u32 = 50;
const MAX_HOLDERS: u32 = 10_000;

pub fn used_bytes(database: &Connection) -> Result<u64> {
    let sql = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    number(database, sql)
}

pub fn has_room_for_list(json: &str, max_bytes: u64) -> bool {
    json.len() as u64 <= max_bytes / SIDE_SHARE / 2
}

pub fn expire(database: &mut Connection, now: Time, max_age: Duration) -> Result<()> {
    let oldest = micros(now).saturating_sub(max_age.as_micros().try_into().unwrap_or(i64::MAX));
    let calls = "DELETE FROM calls WHERE position IN (SELECT position FROM calls WHERE position < ? LIMIT ?)";
    let violations = "DELETE FROM violations WHERE at < ? AND id IN (SELECT id FROM violations ORDER BY id LIMIT ?)";
    let mut removed = 0;
    for delete in [calls, violations] {
        for _ in 0..STEPS_AT_ONCE {
            match database.execute(delete, params![oldest, ROWS_AT_ONCE])? {
                0 => break,
                rows => removed += rows,
            }
        }
    }
    let holders =
        "DELETE FROM holders WHERE seen < ? OR seen < (SELECT seen FROM holders ORDER BY seen DESC LIMIT 1 OFFSET ?)";
    removed += database.execute(holders, params![oldest, MAX_HOLDERS])?;
    database.execute("DELETE FROM documents WHERE saved < ? AND name != ?", params![oldest, documents::HASH_KEY])?;
    if removed > 0 {
        tidy(database)?;
    }
    Ok(())
}

/// Returns whether anything was removed.
pub fn make_room(database: &mut Connection, max_bytes: u64) -> Result<bool> {
    let limit = max_bytes.saturating_sub(RESERVE_BYTES);
    if used_bytes(database)? <= limit {
        return Ok(false);
    }
    trim_violations(database, limit / SIDE_SHARE)?;
    trim_lists(database, limit / SIDE_SHARE)?;
    // A little below the limit, so that this is not needed for every batch.
    let target = limit - limit / 50;
    while used_bytes(database)? > target && remove_oldest_calls(database)? {}
    tidy(database)?;
    Ok(true)
}

/// From the shelf that is furthest over its share. Returns false if there are none.
fn remove_oldest_calls(database: &mut Connection) -> Result<bool> {
    let transaction = database.transaction()?;
    let mut weights = [0; 3];
    for shelf in Shelf::ALL {
        weights[shelf as usize] =
            number(&transaction, &format!("SELECT weight FROM shelves WHERE shelf = {}", shelf as u8))?;
    }
    let delete = "DELETE FROM calls WHERE position IN (
        SELECT position FROM (
            SELECT position, sum(weight) OVER (ORDER BY position) - weight AS earlier
            FROM (SELECT position, weight FROM calls WHERE shelf = ? ORDER BY position LIMIT ?)
        ) WHERE earlier < ?)";
    let removed =
        transaction.execute(delete, params![Shelf::fullest(weights) as u8, ROWS_AT_ONCE, STEP_BYTES as i64])?;
    // A flood of invented names weighs more in `kinds` than in `calls`.
    remove_unused_kinds(&transaction, Some(ROWS_AT_ONCE))?;
    transaction.commit()?;
    Ok(removed > 0)
}

fn trim_violations(database: &Connection, max_bytes: u64) -> Result<()> {
    let delete = "DELETE FROM violations WHERE id <= (
        SELECT id FROM (SELECT id, sum(octet_length(json)) OVER (ORDER BY id DESC) AS later FROM violations)
        WHERE later > ? LIMIT 1)";
    database.execute(delete, [max_bytes as i64])?;
    Ok(())
}

/// A holder whose list is gone still shows that it changed, though not how.
fn trim_lists(database: &Connection, max_bytes: u64) -> Result<()> {
    let delete = "DELETE FROM lists WHERE fingerprint NOT IN (
        SELECT fingerprint FROM (
            SELECT fingerprint, sum(octet_length(json)) OVER (ORDER BY seen DESC) AS later
            FROM lists JOIN (SELECT fingerprint, max(seen) AS seen FROM holders GROUP BY fingerprint) USING (fingerprint)
        ) WHERE later <= ?)";
    database.execute(delete, [max_bytes as i64])?;
    Ok(())
}

/// Looks at the oldest so many, or at all.
fn remove_unused_kinds(database: &Connection, oldest: Option<u32>) -> Result<()> {
    let delete = "DELETE FROM kinds WHERE id IN (SELECT id FROM kinds ORDER BY id LIMIT ?)
        AND NOT EXISTS (SELECT 1 FROM calls WHERE kind = kinds.id)";
    database.execute(delete, [oldest.map_or(-1, i64::from)])?;
    Ok(())
}

/// Removes what nothing refers to, and gives the empty pages back to the disk.
fn tidy(database: &Connection) -> Result<()> {
    remove_unused_kinds(database, None)?;
    database.execute("DELETE FROM lists WHERE fingerprint NOT IN (SELECT fingerprint FROM holders)", [])?;
    // A few empty pages will soon be used again.
    if number(database, "PRAGMA freelist_count")? > number(database, "PRAGMA page_count")? / 10 {
        let mut vacuum = database.prepare("PRAGMA incremental_vacuum")?;
        let mut pages = vacuum.query([])?;
        while pages.next()?.is_some() {}
    }
    Ok(())
}

fn number(database: &Connection, sql: &str) -> Result<u64> {
    Ok(database.query_row(sql, [], |row| row.get::<_, i64>(0))?.max(0) as u64)
}
