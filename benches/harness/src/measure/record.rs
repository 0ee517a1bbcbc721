//! What the record of calls costs, and how fast a large one is searched.

use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{
    audit::{self, Metrics},
    client::{Client, split_head},
    load::{CALLERS, Load},
    proxy::{Kind, PLAIN, Proxy, Setup},
    rig::Rig,
    table::{self, micros, ratio},
    traffic::{self, Era},
};

const SEARCHED_CALLS: f64 = 1e6;
/// Each but the last matches no more than one call, the oldest, so all of the record must be gone through.
const QUERIES: [&str; 8] = [
    "rule=invalid-arguments-accepted",
    "failed=true&client=nobody",
    "slower_than=1m",
    "session=abc",
    "until=1d",
    "grep=inputSchema",
    "method=tools/call&slower_than=1m",
    "method=tools/call",
];

fn start(rig: &Rig, kind: Kind, config: &str) -> Result<Proxy> {
    let proxy = Proxy::start(rig, kind, Setup { config, ..PLAIN })?;
    audit::show_tools(rig, &proxy, Era::Modern, 50, CALLERS)?;
    Ok(proxy)
}

fn dropped(proxy: &Proxy) -> Result<f64> {
    Ok(Metrics::of(proxy)?.map_or(0.0, |metrics| metrics.sum("records_dropped_total", "")))
}

pub fn cost(rig: &Rig) -> Result<()> {
    let folder = format!("data_dir = {:?}", rig.path("cost"));
    let mut proxies = rig.builds().into_iter().map(|kind| start(rig, kind, "")).collect::<Result<Vec<_>>>()?;
    for (name, config) in [("with `capture = \"off\"`", "capture = 'off'"), ("with `data_dir`", &folder)] {
        let mut proxy = start(rig, Kind::Lookout, config)?;
        proxy.name = name.into();
        proxies.push(proxy);
    }
    let load = Load::of(traffic::small_call(rig, Era::Modern));
    let costs = rig.interleave(&proxies, |proxy| load.cost(rig, proxy))?;
    let columns = ["", "CPU", "against the first", "calls a second", "resident memory", "records dropped"];
    table::head("The record, under a full load of small calls", &columns);
    for (proxy, [cost, calls]) in proxies.iter().zip(&costs) {
        let rate = format!("{:.0}", calls / f64::from(rig.seconds));
        let memory = format!("{:.1} MB", proxy.resident_bytes()? / 1e6);
        table::row(&proxy.name, [micros(*cost), ratio(*cost, costs[0][0]), rate, memory, dropped(proxy)?.to_string()]);
    }
    proxies.iter().try_for_each(|proxy| audit::require_clean(rig, proxy, Era::Modern))
}

pub fn search(rig: &Rig) -> Result<()> {
    let proxy = start(rig, Kind::Lookout, &format!("data_dir = {:?}", rig.path("search")))?;
    // This also makes the one call with a violation.
    audit::require_clean(rig, &proxy, Era::Modern)?;
    let load = Load::of(traffic::small_call(rig, Era::Modern));
    let mut calls = 0.0;
    while calls - dropped(&proxy)? < SEARCHED_CALLS {
        calls += load.cost(rig, &proxy)?[1];
    }

    let mut admin = Client::connect(proxy.admin.context("it has no admin port")?)?;
    let times = rig.interleave(&QUERIES, |query| {
        let began = Instant::now();
        let answer = admin.exchange(&format!("GET /api/calls?{query} HTTP/1.1\r\nhost: localhost\r\n\r\n"))?;
        let took = began.elapsed().as_secs_f64();
        let page: Value = serde_json::from_slice(split_head(&answer).context("the answer has no head")?.1)?;
        Ok([took, page["calls"].as_array().context("the answer is no page")?.len() as f64])
    })?;
    let bytes = Metrics::of(&proxy)?.map_or(0.0, |metrics| metrics.sum("record_bytes", "disk"));
    let title = format!("Searching {calls:.0} calls in {:.0} MB, with {} dropped", bytes / 1e6, dropped(&proxy)?);
    table::head(&title, &["filter", "time", "calls found"]);
    for (query, [took, found]) in QUERIES.iter().zip(times) {
        table::row(&format!("`{query}`"), [format!("{:.0} ms", took * 1e3), found.to_string()]);
    }
    Ok(())
}
