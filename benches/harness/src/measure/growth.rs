//! How the cost grows with bytes, tools and callers.

use anyhow::Result;

use crate::{
    audit::{self, Metrics},
    client::Client,
    load::{self, Load},
    proxy::{Kind, PLAIN, Proxy},
    rig::Rig,
    table::{self, micros, ratio},
    traffic::{self, Era, Request, json_reply},
};

const ERA: Era = Era::Modern;

pub fn bytes(rig: &Rig) -> Result<()> {
    table::head("CPU per KiB of a result, on one connection", &["result", "nginx", "mcp-lookout", "against nginx"]);
    for kibibytes in [64, 256, 1024, 4096, 16384] {
        let proxies = [Proxy::start(rig, Kind::Nginx, PLAIN)?, Proxy::start(rig, Kind::Lookout, PLAIN)?];
        audit::show_tools(rig, &proxies[1], ERA, 50, 1)?;
        let request = Request::call(ERA).answered(rig, json_reply(&traffic::result(kibibytes << 10)));
        let load = Load::paced(request, kibibytes << 10);
        let costs = rig.interleave(&proxies, |proxy| load.cost(rig, proxy))?;
        audit::require_clean(rig, &proxies[1], ERA)?;
        let cells = costs.iter().map(|[cost, _]| format!("{:.0} ns", cost * 1e3 / kibibytes as f64));
        table::row(&format!("{kibibytes} KiB"), cells.chain([ratio(costs[1][0], costs[0][0])]));
    }
    Ok(())
}

pub fn tools(rig: &Rig) -> Result<()> {
    table::head("CPU by size of the tool list", &["tools", "new list, per tool", "unchanged list, per tool", "a call"]);
    for count in [50, 500, 5000] {
        let proxy = Proxy::start(rig, Kind::Lookout, PLAIN)?;
        let list = |edition| Request::list(ERA).answered(rig, json_reply(&traffic::tools(count, edition)));
        audit::show_tools(rig, &proxy, ERA, count, 1)?;
        let lists = rig.interleave(&[Load::paced(list(0), count * 1000)], |load| load.cost(rig, &proxy))?;
        // wrk hangs up in the middle of a list, after which the caller's is unknown.
        audit::show_tools(rig, &proxy, ERA, count, 1)?;
        let call = Load { callers: 1, ..Load::of(traffic::small_call(rig, ERA)) };
        let calls = rig.interleave(&[call], |load| load.cost(rig, &proxy))?;
        audit::require_clean(rig, &proxy, ERA)?;

        let mut edition = 0;
        let new = rig.interleave(&[()], |()| {
            edition += 1;
            let request = list(edition).from(0);
            load::cost_of(&proxy, || Client::connect(proxy.address)?.exchange(&request).map(|_| count))
        })?;
        audit::require_nothing_skipped(&proxy)?;
        let unchanged = format!("{:.2} µs", lists[0][0] / count as f64);
        table::row(&count.to_string(), [micros(new[0][0]), unchanged, micros(calls[0][0])]);
    }
    Ok(())
}

pub fn callers(rig: &Rig) -> Result<()> {
    let mut subjects = Vec::new();
    for callers in [100, 1000, 10_000, 100_000] {
        let proxy = Proxy::start(rig, Kind::Lookout, PLAIN)?;
        audit::show_tools(rig, &proxy, ERA, 50, callers)?;
        subjects.push((proxy, Load { callers, ..Load::of(traffic::small_call(rig, ERA)) }));
    }
    let costs = rig.interleave(&subjects, |(proxy, load)| load.cost(rig, proxy))?;
    table::head(
        "tools/call by number of callers",
        &["callers", "CPU", "against 100", "resident", "tool lists forgotten"],
    );
    for ((proxy, load), [cost, _]) in subjects.iter().zip(&costs) {
        let resident = format!("{:.0} MB", proxy.resident_bytes()? / 1e6);
        let forgotten = Metrics::of(proxy)?.map_or(0.0, |metrics| metrics.sum("evictions_total", "\"views\""));
        audit::require_clean(rig, proxy, ERA)?;
        table::row(
            &load.callers.to_string(),
            [micros(*cost), ratio(*cost, costs[0][0]), resident, forgotten.to_string()],
        );
    }
    Ok(())
}
