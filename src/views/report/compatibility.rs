//! The table of compatibility, worded once for all formats.

use itertools::Itertools;

use super::findings::counted;
use crate::audit::profiles::Weight;
use crate::output::{Compatibility, CompatibilityReport, Reason, Report, State};

pub const LEGEND: &str = "by each client's known limits, which `mcp-lookout clients NAME` lists";

/// One client, or several of which there is the same to say.
pub struct Row<'a> {
    pub state: Compatibility,
    pub clients: String,
    /// What was checked, or why nothing can be said.
    pub scope: String,
    /// The scope is a remark, which may quote the traffic.
    pub is_remark: bool,
    pub reasons: &'a [Reason],
}

pub fn rows<'a>(report: &'a Report, upstream: &str) -> Vec<Row<'a>> {
    let mut rows: Vec<Row> = Vec::new();
    let mut in_use = 0;
    for client in report.compatibility.iter().filter(|client| *client.upstream == *upstream) {
        let row = Row {
            state: client.state,
            clients: name(client),
            scope: scope(client),
            is_remark: client.remark.is_some(),
            reasons: &client.reasons,
        };
        let is_alike = |known: &&mut Row| {
            known.reasons.is_empty() && row.reasons.is_empty() && known.state == row.state && known.scope == row.scope
        };
        if client.seen || client.named {
            rows.insert(in_use, row);
            in_use += 1;
        } else if let Some(known) = rows[in_use..].iter_mut().find(is_alike) {
            known.clients += &format!(", {}", row.clients);
        } else {
            rows.push(row);
        }
    }
    rows
}

fn name(client: &CompatibilityReport) -> String {
    let remark = match (client.seen, client.named) {
        (true, true) => " (seen, named)",
        (true, false) => " (seen)",
        (false, true) => " (named)",
        (false, false) => "",
    };
    format!("{}{remark}", client.client)
}

pub fn scope(client: &CompatibilityReport) -> String {
    match &client.remark {
        Some(remark) => remark.to_string(),
        None if client.checked.is_empty() => String::new(),
        None => format!("Checked: {}.", client.checked.iter().join(", ")),
    }
}

/// It quotes the traffic.
pub fn reason(reason: &Reason) -> String {
    let mut text = format!("{}{}", if reason.weight == Weight::Minor { "Minor: " } else { "" }, reason.message);
    if reason.tool_count > 1 {
        let cut = if reason.tool_count > reason.tools.len() { ", …" } else { "" };
        let others = counted(reason.tool_count as u64 - 1, "more tool");
        text += &format!("; likewise {others}: {}{cut}", reason.tools.iter().skip(1).join(", "));
    }
    format!("{text} [{}]", if reason.measured { "measured" } else { "read" })
}

/// Only for emphasis.
pub fn tone(state: Compatibility) -> State {
    match state {
        Compatibility::Works => State::Passed,
        Compatibility::Unknown => State::NotChecked,
        Compatibility::Degraded => State::Risk,
        Compatibility::Breaks => State::Failed,
    }
}
