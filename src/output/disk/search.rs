//! Finds calls in the database. SQL only narrows them down; the filter itself has the last word.

use std::{collections::hash_map::Entry, sync::Arc};

use anyhow::Result;
use foldhash::HashMap;
use rusqlite::{Row, params, params_from_iter, types::Value};

use super::{Reader, micros, time};
use crate::{
    audit::CallNumber,
    output::{
        CallId, CallSummary, Conclusion, Order, Redacted, Subject,
        calls::{Scan, Shelf, Store, StoredCall},
    },
};

const COLUMNS: &str = "position, kind, duration, ended, session, caller, error, request_id, trace_id, parent_span_id, \
    run, exchange, ordinal, request_bytes, response_bytes, captured, shelf, \
    iif(has_detail, (SELECT json FROM details WHERE details.position = calls.position), NULL)";
/// The fewest rows that are asked for at once, since the filter may turn most of them down.
const LEAST_ROWS: usize = 100;

type Kind = (Arc<Subject>, Conclusion);

/// SQL conditions that must all hold, with the values of their parameters.
#[derive(Default)]
struct Conditions {
    sql: Vec<String>,
    values: Vec<Value>,
}

impl Conditions {
    fn add(&mut self, sql: impl Into<String>, values: impl IntoIterator<Item = impl Into<Value>>) {
        self.sql.push(sql.into());
        self.values.extend(values.into_iter().map(Into::into));
    }
}

impl Store for Reader {
    fn latest(&self) -> Result<u64> {
        let latest: i64 =
            self.database.query_row("SELECT ifnull(max(position), 0) FROM calls", [], |row| row.get(0))?;
        Ok(latest as u64)
    }

    fn find(&self, id: CallId) -> Result<Option<Arc<StoredCall>>> {
        let _snapshot = self.database.unchecked_transaction()?;
        let sql = format!("SELECT {COLUMNS} FROM calls WHERE run = ? AND exchange = ? AND ordinal = ?");
        let mut select = self.database.prepare(&sql)?;
        let mut rows = select.query(params![id.run as i64, id.number.exchange as i64, id.number.ordinal])?;
        rows.next()?.map(|row| self.call(row, &mut HashMap::default()).map(Arc::new)).transpose()
    }

    fn scan(&self, scan: &Scan) -> Result<Vec<Arc<StoredCall>>> {
        let _snapshot = self.database.unchecked_transaction()?;
        let Some((access, conditions)) = self.plan(scan)? else { return Ok(Vec::new()) };
        let direction = if scan.order == Order::OldestFirst { "ASC" } else { "DESC" };
        let batch = scan.limit.max(LEAST_ROWS);
        let conditions_sql: String = conditions.sql.iter().map(|sql| format!("{sql} AND ")).collect();
        let mut select = self.database.prepare(&format!(
            "SELECT {COLUMNS} FROM calls WHERE position IN (
                SELECT position FROM calls {access} WHERE {conditions_sql} position >= ? AND position < ?
                ORDER BY position {direction} LIMIT {batch}
            ) ORDER BY position {direction}"
        ))?;
        let mut positions = scan.positions.clone();
        let mut kinds = HashMap::default();
        let mut found = Vec::new();
        loop {
            let bounds = [positions.start, positions.end].map(|bound| Value::from(bound as i64));
            let mut rows = select.query(params_from_iter(conditions.values.iter().chain(&bounds)))?;
            let mut count = 0;
            while let Some(row) = rows.next()? {
                let call = self.call(row, &mut kinds)?;
                count += 1;
                match scan.order {
                    Order::OldestFirst => positions.start = call.position + 1,
                    Order::NewestFirst => positions.end = call.position,
                }
                if scan.admits(&call) {
                    found.push(Arc::new(call));
                }
                if found.len() == scan.limit {
                    return Ok(found);
                }
            }
            if count < batch {
                return Ok(found);
            }
        }
    }
}

impl Reader {
    /// How to go through the table, and what to ask of a row. `None` if no call can match.
    fn plan(&self, scan: &Scan) -> Result<Option<(&'static str, Conditions)>> {
        let filter = scan.filter;
        let (mut admitted, mut with_text, mut is_narrowed) = (Vec::new(), Vec::new(), false);
        let mut select = self.database.prepare("SELECT id, json FROM kinds")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let id: i64 = row.get(0)?;
            let (subject, conclusion): Kind = serde_json::from_str(row.get_ref(1)?.as_str()?)?;
            if !filter.admits_kind(&subject, &conclusion) {
                is_narrowed = true;
                continue;
            }
            admitted.push(id);
            if filter.is_in_kind(&subject, &conclusion) {
                with_text.push(id);
            }
        }
        if admitted.is_empty() {
            return Ok(None);
        }

        let mut conditions = Conditions::default();
        if let Some(least) = filter.slower_than {
            conditions.add("duration >= ?", [least.as_micros() as i64]);
        }
        if let Some(until) = filter.until {
            conditions.add("ended < ?", [micros(until) + 1000]);
        }
        if let Some(caller) = scan.caller {
            conditions.add("caller = ?", [caller.to_string()]);
        }
        if !filter.sessions.is_empty() {
            let any = vec!["session BETWEEN ? AND ?"; filter.sessions.len()].join(" OR ");
            let bounds = filter.sessions.iter().flat_map(|start| [start.clone(), format!("{start}g")]);
            conditions.add(format!("({any})"), bounds);
        }
        if let Some(text) = &filter.text {
            add_text(&mut conditions, text, &with_text)?;
        }
        // The index finds rare kinds at once, but is the slow way to rows that must be looked at one by one.
        let access = if is_narrowed && conditions.sql.is_empty() { "INDEXED BY calls_by_kind" } else { "NOT INDEXED" };
        if is_narrowed {
            conditions.add("kind IN (SELECT value FROM json_each(?))", [serde_json::to_string(&admitted)?]);
        }
        Ok(Some((access, conditions)))
    }

    fn call(&self, row: &Row, kinds: &mut HashMap<i64, Kind>) -> Result<StoredCall> {
        let kind: i64 = row.get(1)?;
        let (subject, conclusion) = match kinds.entry(kind) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) => {
                let select = "SELECT json FROM kinds WHERE id = ?";
                let json: String = self.database.query_row(select, [kind], |row| row.get(0))?;
                place.insert(serde_json::from_str(&json)?).clone()
            }
        };
        let number = |column: usize| row.get::<_, i64>(column).map(|number| number as u64);
        let text = |column: usize| -> Result<_> { Ok(row.get_ref(column)?.as_str_or_null()?) };
        let summary = CallSummary {
            id: CallId { run: number(10)?, number: CallNumber { exchange: number(11)?, ordinal: row.get(12)? } },
            timestamp: time(row.get(3)?),
            subject,
            conclusion,
            duration_ms: number(2)? as f64 / 1000.0,
            error: text(6)?.map(Redacted::own),
            exchange: number(11)?,
            request_id: text(7)?.map(Redacted::own),
            session: text(4)?.map(str::parse).transpose()?,
            caller: text(5)?.unwrap_or_default().parse()?,
            trace_id: text(8)?.map(Redacted::own),
            parent_span_id: text(9)?.map(Redacted::own),
            request_bytes: number(13)?,
            response_bytes: number(14)?,
            captured: row.get(15)?,
        };
        let shelf = Shelf::ALL.get(number(16)? as usize).copied().unwrap_or(Shelf::Rest);
        Ok(StoredCall { position: number(0)?, shelf, summary, detail: text(17)?.map(Box::from) })
    }
}

/// `kinds` are those that have the text themselves.
fn add_text(conditions: &mut Conditions, text: &str, kinds: &[i64]) -> Result<()> {
    // JSON may spell any other character as an escape, and LIKE knows the case of these alone.
    let word = text.split(|character: char| !character.is_ascii_alphanumeric()).max_by_key(|word| word.len());
    let pattern = format!("%{}%", word.unwrap_or_default());
    let mut sql = "(error IS NOT NULL AND error LIKE ?) \
        OR (has_detail AND (SELECT json FROM details WHERE details.position = calls.position) LIKE ?) \
        OR request_id = ? COLLATE NOCASE OR trace_id = ?"
        .to_owned();
    let mut values = vec![pattern.clone(), pattern, text.to_owned(), text.to_owned()];
    if !kinds.is_empty() {
        sql += " OR kind IN (SELECT value FROM json_each(?))";
        values.push(serde_json::to_string(kinds)?);
    }
    conditions.add(format!("({sql})"), values);
    Ok(())
}
