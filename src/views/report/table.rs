//! A table of a report, before any format has laid it out.

use std::{collections::HashSet, hash::Hash};

use super::findings::counted;
use crate::output::State;

/// Past this many rows, a table shows only those with a cause that it has not shown yet.
const USUAL_ROWS: usize = 20;
const MOST_ROWS: usize = 75;

pub struct Table {
    pub title: &'static str,
    /// How to read the cells.
    pub legend: Option<&'static str>,
    /// The titles of the name, the five cells and the notes. The last is empty where there are none.
    pub columns: [&'static str; 7],
    pub rows: Vec<Row>,
    /// Says what was left out.
    pub cut: Option<String>,
}

pub struct Row {
    /// From the wire.
    pub name: String,
    pub cells: [Cell; 5],
    pub notes: Vec<Note>,
}

pub struct Cell {
    pub text: String,
    /// Only for emphasis, since the text says the same.
    pub tone: Option<State>,
}

pub struct Note {
    pub label: String,
    /// From the wire.
    pub quote: Option<String>,
}

impl Cell {
    pub fn plain(text: impl ToString) -> Self {
        Self { text: text.to_string(), tone: None }
    }
}

/// Splits rows, which come in order of trouble, into those to show and the rest.
pub fn choose<'a, T, Cause: Eq + Hash>(
    rows: impl Iterator<Item = &'a T>,
    causes: impl Fn(&'a T) -> Vec<Cause>,
) -> (Vec<&'a T>, Vec<&'a T>) {
    let (mut shown, mut hidden, mut named) = (Vec::new(), Vec::new(), HashSet::new());
    for row in rows {
        let known = named.len();
        named.extend(causes(row));
        let limit = if named.len() > known { MOST_ROWS } else { USUAL_ROWS };
        if shown.len() < limit { shown.push(row) } else { hidden.push(row) }
    }
    (shown, hidden)
}

pub fn cut(hidden: usize, noun: &str, about: String) -> Option<String> {
    if hidden == 0 {
        return None;
    }
    Some(format!("Not shown: {} ({about}). `--format json` has all.", counted(hidden as u64, noun)))
}
