//! Finds calls, the same way in memory, on disk and in both.

use std::{ops::Range, sync::Arc};

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{CallId, CallSummary, CallView, Detail, RecordedCall, StoredCall};
use crate::{audit::Key, output::Filter};

const CALLS_BEFORE: usize = 20;
const CALLS_AFTER: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    OldestFirst,
    NewestFirst,
}

pub struct Query {
    pub filter: Filter,
    pub order: Order,
    /// The page starts beyond this position.
    pub cursor: Option<u64>,
    pub limit: usize,
    /// With each call's violations and capture.
    pub is_full: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Page {
    pub calls: Vec<RecordedCall>,
    /// The cursor of the next page, if there may be one.
    pub next: Option<u64>,
    /// The cursor after which calls are still to come.
    pub latest: u64,
}

pub struct Scan<'a> {
    pub filter: &'a Filter,
    pub caller: Option<Key>,
    /// It is never empty.
    pub positions: Range<u64>,
    pub order: Order,
    pub limit: usize,
}

pub trait Store {
    /// The highest position so far.
    fn latest(&self) -> Result<u64>;
    fn find(&self, id: CallId) -> Result<Option<Arc<StoredCall>>>;
    fn scan(&self, scan: &Scan) -> Result<Vec<Arc<StoredCall>>>;
}

impl Scan<'_> {
    pub fn admits(&self, call: &StoredCall) -> bool {
        self.caller.is_none_or(|caller| caller == call.summary.caller)
            && self.filter.admits_call(&call.summary, || call.detail())
    }

    /// Of two with one id, the one that comes first in `calls` counts.
    pub fn first_of(&self, calls: Vec<Arc<StoredCall>>) -> impl Iterator<Item = Arc<StoredCall>> {
        let mut calls = calls.into_iter().unique_by(|call| call.summary.id).collect_vec();
        calls.sort_by_key(|call| call.position);
        if self.order == Order::NewestFirst {
            calls.reverse();
        }
        calls.into_iter().take(self.limit)
    }
}

/// Stores that hold overlapping parts of one record, the most up to date first.
pub struct Stores<'a>(pub Vec<&'a dyn Store>);

impl Stores<'_> {
    pub fn page(&self, query: &Query) -> Result<Page> {
        let latest = self.0.first().map_or(Ok(0), |store| store.latest())?;
        let mut positions = 0..latest + 1;
        match (query.cursor, query.order) {
            (Some(cursor), Order::OldestFirst) => positions.start = cursor.saturating_add(1),
            (Some(cursor), Order::NewestFirst) => positions.end = positions.end.min(cursor),
            (None, _) => {}
        }
        if let Some(since) = query.filter.since {
            positions.start = positions.start.max(since.since_epoch().as_micros() as u64);
        }
        let Query { filter, order, limit, .. } = query;
        let found = self.scan(&Scan { filter, caller: None, positions, order: *order, limit: *limit })?;
        let recorded = |call: &Arc<StoredCall>| RecordedCall {
            summary: call.summary.clone(),
            detail: if query.is_full { call.detail() } else { Detail::default() },
        };
        let next = if found.len() == *limit { found.last().map(|call| call.position) } else { None };
        Ok(Page { calls: found.iter().map(recorded).collect(), next, latest })
    }

    pub fn view(&self, id: CallId) -> Result<Option<CallView>> {
        let Some(call) = self.0.iter().find_map(|store| store.find(id).transpose()).transpose()? else {
            return Ok(None);
        };
        let summary = &call.summary;
        let filter = Filter {
            upstreams: vec![summary.subject.upstream.to_string()],
            sessions: summary.session.iter().map(Key::to_string).collect(),
            ..Filter::default()
        };
        let caller = if summary.session.is_none() { Some(summary.caller) } else { None };
        let neighbours = |positions, order, limit| -> Result<Vec<CallSummary>> {
            let found = self.scan(&Scan { filter: &filter, caller, positions, order, limit })?;
            let others = found.iter().filter(|other| other.summary.id != id).sorted_by_key(|other| other.position);
            Ok(others.map(|other| other.summary.clone()).collect())
        };
        Ok(Some(CallView {
            call: RecordedCall { summary: summary.clone(), detail: call.detail() },
            before: neighbours(0..call.position, Order::NewestFirst, CALLS_BEFORE)?,
            after: neighbours(call.position + 1..i64::MAX as u64, Order::OldestFirst, CALLS_AFTER)?,
        }))
    }

    fn scan(&self, scan: &Scan) -> Result<Vec<Arc<StoredCall>>> {
        let mut found = Vec::new();
        if !scan.positions.is_empty() {
            for store in &self.0 {
                found.extend(store.scan(scan)?);
            }
        }
        Ok(scan.first_of(found).collect())
    }
}
