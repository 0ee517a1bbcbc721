//! A client that gets in, and does not find the tools that it came for.

use super::CHECK;
use crate::{
    audit::{Listed, Step},
    rules::prelude::*,
};

pub static NOTHING_OFFERED: Rule = Rule {
    id: "nothing-offered",
    also: Some(Info),
    fires: "The server does not know `tools/list`, and declares neither prompts nor resources. Info for an empty list, which may be all that this caller is allowed.",
    symptom: "The agent shows the server as connected, with no tools.",
    expected: "A connected agent has something to use",
    fix: "Register the tools before the server starts to serve, and on the instance that serves. Check any filter by user or scope.",
    needs: "a handshake or a discovery, then a tool list",
    explained_by: &["capability-not-implemented", "toolset-changed", "toolset-differs-from-pin"],
    hooks: &[Hook::Answer(no_list), Hook::Toolset(empty_list)],
    ..Rule::of(&CHECK)
};

fn no_list(_: &Cx, answer: &Answer) -> Verdict {
    let is_unknown = answer.body.is_err_and(|failure| failure.code == jsonrpc::METHOD_NOT_FOUND);
    let Some(declared) = answer.call.server_capabilities else { return NotChecked };
    if answer.call.method != Method::ListTools || !is_unknown || declared.has("prompts") || declared.has("resources") {
        return NotChecked;
    }
    let seen = "The server offers nothing: tools/list got error -32601, and it declares no prompts or resources";
    Finding::new(seen).stops_at(Step::List).into()
}

fn empty_list(_: &Cx, listing: &Listing) -> Verdict {
    require(!listing.toolset.tools.is_empty(), || Finding::new("The tool list is empty").severity(Info))
}

pub static TOOL_GONE: Rule = Rule {
    id: "listed-tool-unknown",
    fires: "A call is refused because its tool is unknown, though the server has listed that tool. Not while replicas serve lists that differ, or when the caller's own list lacks it.",
    symptom: "The model sees a tool, and every call of it fails until the client is restarted.",
    expected: "A tool that was listed can be called",
    fix: "Keep a removed tool for one more release, and send notifications/tools/list_changed. Have the client list again after each new handshake.",
    needs: "a tool list, then a call of one of its tools",
    field: Some("/request/body/params/name"),
    hooks: &[Hook::Answer(tool_gone)],
    ..Rule::of(&CHECK)
};

fn tool_gone(cx: &Cx, answer: &Answer) -> Verdict {
    let call = answer.call;
    let Some(tool) = &call.tool else { return NotChecked };
    let Some(error) = &call.error else { return if call.listed_tool().is_some() { Pass } else { NotChecked } };
    if !refusal::disowns_tool(&error.text, tool) || call.list.is_missing_elsewhere {
        return NotChecked;
    }
    let was_listed = || cx.memory.lineups.peek(cx.facts.lineup_key(call.revision), |lineup| lineup.latest_has(tool));
    let basis = match call.listed {
        Listed::Present(_) => format!("though it is in the client's list {}", call.list.age_note()),
        Listed::Unknown if was_listed() == Some(true) => {
            "though the server listed it earlier: the client still uses that list".into()
        }
        _ => return NotChecked,
    };
    Finding::new(format!("Tool {} was refused as unknown, {basis}", quoted(tool))).evidence(quoted(&error.text)).into()
}
