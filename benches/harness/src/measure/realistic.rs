//! What real tools and real settings cost, beside the plain case that each one resembles.

use anyhow::Result;
use serde_json::{Value, json};

use super::latency;
use crate::{
    audit::{self, Metrics},
    client::Client,
    load::{self, CALLERS, Load},
    payloads,
    proxy::{Kind, PLAIN, Proxy, Setup},
    rig::Rig,
    table::{self, micros, ratio},
    traffic::{self, Era, Request, json_reply},
};

const ERA: Era = Era::Modern;
const LARGE: usize = 200_000;
/// Between the large messages. It leaves time to audit each, so none is skipped.
const PAUSE_MS: usize = 30;

pub fn large_messages(rig: &Rig) -> Result<()> {
    let (indented, compact) = (payloads::json_text(LARGE), payloads::compact_json_text(LARGE));
    let small = traffic::result(400);
    let with = |arguments| Request::call_of(ERA, "submit", arguments);
    let workloads = [
        ("200 kB of prose", Request::call(ERA), traffic::result(LARGE)),
        ("200 kB of JSON in a text result", Request::call(ERA), traffic::text_result(&indented)),
        ("200 kB of JSON in an `isError`", Request::call(ERA), tool_error(&indented)),
        ("200 kB of compact JSON with `\\/` in a text result", Request::call(ERA), traffic::text_result(&compact)),
        ("200 kB of compact JSON with `\\/` in an `isError`", Request::call(ERA), tool_error(&compact)),
        ("200 kB of source code as an argument", with(json!({"code": payloads::source_code(LARGE)})), small.clone()),
        ("26 kB against a `oneOf` of 250 constants", with(json!({"regions": payloads::constants(26_000)})), small),
    ]
    .map(|(name, request, response)| {
        let request = request.answered(rig, json_reply(&response));
        (name, Load { connections: 1, callers: 1, pause_ms: PAUSE_MS, ..Load::of(request) })
    });
    let regions = json!({"type": "array", "items": payloads::one_of_constants()});
    let list = tools_with([("submit".into(), json!({"code": {"type": "string"}, "regions": regions}))]);

    for kind in rig.builds() {
        let proxy = Proxy::start(rig, kind, PLAIN)?;
        audit::show_list(rig, &proxy, ERA, &list, 1)?;
        warm_up(&proxy, workloads.iter().map(|(_, load)| load.request.from(0)))?;
        let figures = rig.interleave(&workloads, |(_, load)| {
            let before = proxy.forwarding_cpu()?;
            let [cpu, exchanges] = load.cost(rig, &proxy)?;
            let forwarding = (proxy.forwarding_cpu()? - before) / exchanges;
            let [p99, _] = latency::p99_beside(rig, proxy.address, load)?;
            Ok([cpu, forwarding, p99])
        })?;
        let columns = ["", "CPU", "against prose", "on the forwarding thread", "p99 of small calls beside it"];
        table::head(&format!("Large messages on one connection: {}", proxy.name), &columns);
        for ((name, _), [cpu, forwarding, p99]) in workloads.iter().zip(&figures) {
            table::row(name, [micros(*cpu), ratio(*cpu, figures[0][0]), micros(*forwarding), micros(*p99)]);
        }
        // One call that fails over and over is a loop, and its tool is failing.
        audit::require_clean_but_for(rig, &proxy, ERA, &["retry-loop", "tool-failing"])?;
    }
    Ok(())
}

fn tool_error(text: &str) -> Value {
    let mut response = traffic::text_result(text);
    response["result"]["isError"] = true.into();
    response
}

pub fn settings(rig: &Rig) -> Result<()> {
    let pattern = "secret_patterns = ['acme_[0-9a-f]{32}']";
    // With its default `within`, the rule would fire and then rest. So short a time keeps it counting.
    let burst = "rules.burst-unthrottled = { count = 5000, within = '100ms' }";
    // A window fills only if one caller makes all the calls.
    let workloads =
        [("one `secret_patterns` entry", pattern, CALLERS), ("`burst-unthrottled` with `count = 5000`", burst, 1)];
    for kind in rig.builds() {
        let title = format!("A small call under other settings: {}", kind.name(rig));
        table::head(&title, &["", "defaults", "with it", "against defaults"]);
        for (name, config, callers) in workloads {
            let proxies = [Proxy::start(rig, kind, PLAIN)?, Proxy::start(rig, kind, Setup { config, ..PLAIN })?];
            proxies.iter().try_for_each(|proxy| audit::show_tools(rig, proxy, ERA, 50, callers))?;
            let load = Load { callers, ..Load::of(traffic::small_call(rig, ERA)) };
            let costs = rig.interleave(&proxies, |proxy| load.cost(rig, proxy))?;
            proxies.iter().try_for_each(|proxy| audit::require_clean(rig, proxy, ERA))?;
            table::row(name, [micros(costs[0][0]), micros(costs[1][0]), ratio(costs[1][0], costs[0][0])]);
        }
    }
    Ok(())
}

pub fn patterns(rig: &Rig) -> Result<()> {
    let columns = ["", "one of them", "all in turn", "against one", "compiled schemas dropped"];
    table::head("Calls to 200 tools with four patterns each", &columns);
    rig.builds().into_iter().try_for_each(|kind| patterns_of(rig, kind))
}

fn patterns_of(rig: &Rig, kind: Kind) -> Result<()> {
    const TOOLS: usize = 200;
    let (properties, arguments) = payloads::patterned();
    // No two tools have the same schema.
    let tool = |number: usize| {
        let mut properties = properties.clone();
        properties[format!("option_{number}")] = json!({"type": "boolean"});
        (format!("update_{number:04}"), properties)
    };
    let proxy = Proxy::start(rig, kind, PLAIN)?;
    audit::show_list(rig, &proxy, ERA, &tools_with((0..TOOLS).map(tool)), CALLERS)?;
    let call = Request::call_of(ERA, &format!("update_{}", load::TOOL), arguments);
    let call = call.answered(rig, json_reply(&traffic::result(400)));
    // A schema is compiled at its tool's first call, by a thread that would get no time under full load.
    warm_up(&proxy, (0..TOOLS).map(|number| call.from(0).replace(load::TOOL, &format!("{number:04}"))))?;
    let loads = [1, TOOLS].map(|tools| Load { tools, ..Load::of(call.clone()) });
    let costs = rig.interleave(&loads, |load| load.cost(rig, &proxy))?;
    let dropped = Metrics::of(&proxy)?.map_or(0.0, |metrics| metrics.sum("evictions_total", "\"schemas\""));
    let (one, all) = (costs[0][0], costs[1][0]);
    table::row(&proxy.name, [micros(one), micros(all), ratio(all, one), dropped.to_string()]);
    audit::require_clean(rig, &proxy, ERA)
}

/// The usual first tool, and others by their names and properties.
fn tools_with(others: impl IntoIterator<Item = (String, Value)>) -> Value {
    let mut list = traffic::tools(1, 0);
    let tools = list["result"]["tools"].as_array_mut().expect("it is a list");
    for (name, properties) in others {
        let schema = json!({"type": "object", "properties": properties});
        tools.push(json!({"name": name, "description": "Changes a task.", "inputSchema": schema}));
    }
    list
}

/// What is compiled on first use is not part of a message's cost.
fn warm_up(proxy: &Proxy, requests: impl Iterator<Item = String>) -> Result<()> {
    for request in requests {
        Client::connect(proxy.address)?.exchange(&request)?;
    }
    proxy.settled_cpu()?;
    Ok(())
}
