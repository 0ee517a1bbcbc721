//! Judges a tool list that was saved to a file, with no server.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use super::Probed;
use crate::audit::{Ending, Engine, Event, Exchange, RequestHead, Source};
use crate::config::{AuditConfig, ProcessConfig};
use crate::output::{Compatibility, Redacted, Report, State};
use crate::protocol::revision::Revision;
use crate::util::input;
use crate::{live, rules};

/// The checks that a list can pass. Another can still fail, as on a secret in a description.
const CHECKED: [&str; 3] = ["tools", "toolset", "compatibility"];
const NOT_SHOWN: &str = "A saved tool list does not show it. Probe the server itself.";

#[derive(Default)]
struct SavedList {
    pages: Vec<Vec<Value>>,
    goes_on: bool,
}

pub fn probe_saved(path: &Path, mut audit: AuditConfig, process: &ProcessConfig) -> Result<Probed> {
    let text = input::whole_text(input::open(path)?).with_context(|| input::cannot_read(path))?;
    let list = parse(&text).with_context(|| format!("{} holds no tool list", input::name(path)))?;

    audit.settings.source = Source::Stdio;
    audit.settings.client_is_probe = true;
    let output = process.output(std::io::sink(), false, None)?;
    let name = match path.file_name() {
        Some(name) if !input::is_stdin(path) => name.to_string_lossy(),
        _ => "stdin".into(),
    };
    let reporter = output.reporter(&name, audit.policy)?;
    let engine = Engine::new(&rules::CATALOGUE, audit.settings, process.hash_key(&output), process.budget(), reporter);
    let mut exchange = Exchange::open(&engine, RequestHead::default(), live::now());
    for event in conversation(&list) {
        exchange.feed(event, live::now());
    }

    let mut report = Report { lacks_tables: true, ..output.report(live::now()) };
    ensure!(
        report.skipped == 0,
        "the list in {} is too large or too deep to audit; see --audit-limit",
        input::name(path)
    );
    keep_what_the_file_shows(&mut report);
    for row in report.compatibility.iter_mut().filter(|row| list.goes_on && row.state == Compatibility::Works) {
        row.state = Compatibility::Unknown;
        row.remark = Some(Redacted::own("The file has only a part of the list."));
    }
    let gap = "the file's last page has a nextCursor, so more tools follow; append the other pages to it";
    Ok(Probed { report, shortfalls: list.goes_on.then(|| Redacted::own(gap)).into_iter().collect() })
}

/// It takes one JSON value or several in a row, bare or as the events of a stream.
fn parse(text: &str) -> Result<SavedList> {
    let data: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("data:")).collect();
    let json = if data.is_empty() { text.to_owned() } else { data.join("\n") };
    let mut list = SavedList::default();
    let mut single_tools = Vec::new();
    for value in serde_json::Deserializer::from_str(&json).into_iter::<Value>() {
        let value = value.map_err(|error| anyhow!(input::json_mistake(&error)))?;
        let result = value.get("result").unwrap_or(&value);
        if let Some(tools) = result["tools"].as_array().or(value.as_array()) {
            list.pages.push(tools.clone());
            list.goes_on = result["nextCursor"].is_string();
        } else if value["name"].is_string() && value.get("inputSchema").is_some() {
            single_tools.push(value);
        } else if value["error"].is_object() {
            bail!("it is an error response");
        } else if value["log"]["entries"].is_array() {
            bail!("it is a HAR file, which `mcp-lookout replay` reads");
        }
    }
    if !single_tools.is_empty() {
        list.pages.push(single_tools);
    }
    ensure!(
        !list.pages.is_empty(),
        "expected a tools/list response or its result, a pin file, or a JSON list of tools"
    );
    ensure!(list.pages.iter().any(|page| !page.is_empty()), "its list of tools is empty");
    ensure!(list.pages.iter().flatten().any(Value::is_object), "the items of its list are not tools");
    Ok(list)
}

/// The engine judges only traffic, so the list is played to it as a stdio server would send it.
fn conversation(list: &SavedList) -> Vec<Event> {
    let line = |mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        format!("{message}\n").into()
    };
    // The file does not give its revision. This one has outputSchema, and takes a schema in any dialect.
    let version = Revision::V2025_06_18.name();
    let party = json!({"name": "saved-list", "version": "1"});
    let hello = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": party});
    let welcome = json!({"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": party});
    let mut events = vec![
        Event::RequestData(line(json!({"id": 0, "method": "initialize", "params": hello}))),
        Event::ResponseData(line(json!({"id": 0, "result": welcome}))),
        Event::RequestData(line(json!({"method": "notifications/initialized"}))),
    ];
    for (number, tools) in (1..).zip(&list.pages) {
        let params = if number == 1 { json!({}) } else { json!({"cursor": number.to_string()}) };
        let mut result = json!({"tools": tools});
        if number < list.pages.len() {
            result["nextCursor"] = (number + 1).to_string().into();
        }
        events.push(Event::RequestData(line(json!({"id": number, "method": "tools/list", "params": params}))));
        events.push(Event::ResponseData(line(json!({"id": number, "result": result}))));
    }
    events.push(Event::End(Ending::ClientGone));
    events
}

/// The rest of the conversation was made up, so nothing passes by it.
fn keep_what_the_file_shows(report: &mut Report) {
    report.clients.clear();
    report.servers.clear();
    for check in report.checks.iter_mut().filter(|check| !CHECKED.contains(&&*check.check)) {
        for rule in check.rules.iter_mut().filter(|rule| rule.violations + rule.silenced == 0) {
            rule.state = State::NotChecked;
            rule.evaluated = 0;
            rule.reason = Some(Redacted::own(NOT_SHOWN));
        }
        if check.state <= State::Passed {
            check.state = State::NotChecked;
            check.reason = Some(Redacted::own(NOT_SHOWN));
        }
    }
    for example in report.checks.iter_mut().flat_map(|check| &mut check.rules).flat_map(|rule| &mut rule.examples) {
        example.client = None;
        example.revision = None;
        example.request_id = None;
    }
    report.checks.iter_mut().flat_map(|check| &mut check.rules).for_each(|rule| rule.clients.clear());
}
