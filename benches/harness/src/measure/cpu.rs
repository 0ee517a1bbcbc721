//! CPU time per exchange under full load.

use anyhow::Result;

use crate::{
    audit,
    client::Client,
    load::{self, CALLERS, Load},
    proxy::{ALL, Cores, Kind, PLAIN, Proxy, Setup},
    rig::Rig,
    table::{self, micros, ratio},
    traffic::{self, Era, Request, chunk, event, json_reply},
    upstream::Reply,
};

fn print_costs(title: &str, proxies: &[Proxy], costs: &[[f64; 2]]) {
    table::head(title, &["", "CPU", "against nginx"]);
    for (proxy, [cost, _]) in proxies.iter().zip(costs) {
        table::row(&proxy.name, [micros(*cost), ratio(*cost, costs[0][0])]);
    }
}

fn compare(rig: &Rig, title: &str, era: Era, request: Request) -> Result<()> {
    let proxies = Proxy::start_all_and_others(rig)?;
    proxies.iter().try_for_each(|proxy| audit::show_tools(rig, proxy, era, 50, CALLERS))?;
    let load = Load::of(request);
    let costs = rig.interleave(&proxies, |proxy| load.cost(rig, proxy))?;
    print_costs(title, &proxies, &costs);
    proxies.iter().try_for_each(|proxy| audit::require_clean(rig, proxy, era))
}

pub fn call(rig: &Rig) -> Result<()> {
    compare(rig, "tools/call, 400-byte result", Era::Modern, traffic::small_call(rig, Era::Modern))
}

pub fn session(rig: &Rig) -> Result<()> {
    compare(rig, "tools/call in a 2025-11-25 session", Era::Legacy, traffic::small_call(rig, Era::Legacy))
}

pub fn sse(rig: &Rig) -> Result<()> {
    let events = (1..=3).map(traffic::progress).chain([traffic::result(400)]).map(|message| event(&message));
    let apart = traffic::stream_reply(events.chain([chunk("")]));
    let together = Reply { pieces: vec![apart.pieces.concat()], ..Reply::default() };
    [("a write for each", apart), ("all in one write", together)].into_iter().try_for_each(|(how, reply)| {
        let title = format!("SSE: three progress events and a result, {how}");
        compare(rig, &title, Era::Modern, Request::call(Era::Modern).answered(rig, reply))
    })
}

pub fn list(rig: &Rig) -> Result<()> {
    let tools = traffic::tools(50, 0);
    let title = format!("tools/list, 50 tools, {} kB, unchanged", tools.to_string().len() / 1000);
    compare(rig, &title, Era::Modern, Request::list(Era::Modern).answered(rig, json_reply(&tools)))
}

pub fn text(rig: &Rig) -> Result<()> {
    let request = Request::call(Era::Modern).answered(rig, json_reply(&traffic::result(64 << 10)));
    compare(rig, "tools/call, 64 KiB of text", Era::Modern, request)
}

pub fn tls(rig: &Rig) -> Result<()> {
    let identity = rig.identity()?;
    let start = |kind| Proxy::start(rig, kind, Setup { identity: Some(&identity), ..PLAIN });
    let kinds = ALL.into_iter().chain((0..rig.beside.len()).map(Kind::OtherBuild));
    let proxies = kinds.map(start).collect::<Result<Vec<_>>>()?;
    let auditing: Vec<_> = proxies.iter().filter(|proxy| proxy.admin.is_some()).collect();
    let list = Request::list(Era::Modern).answered(rig, json_reply(&traffic::tools(50, 0)));
    for proxy in &auditing {
        load::h2load(rig, proxy.address, &list, "-n8")?;
    }

    let (call, round) = (traffic::small_call(rig, Era::Modern), format!("-D{}", rig.seconds));
    let costs =
        rig.interleave(&proxies, |proxy| load::cost_of(proxy, || load::h2load(rig, proxy.address, &call, &round)))?;
    let invalid = Request::invalid_call(Era::Modern).answered(rig, json_reply(&traffic::result(400)));
    for proxy in &auditing {
        load::h2load(rig, proxy.address, &invalid, "-n8")?;
        audit::require_violations(proxy, "invalid-arguments-accepted", 1.0)?;
        audit::require_nothing_skipped(proxy)?;
    }
    print_costs("tools/call over TLS 1.3 and HTTP/2", &proxies, &costs);
    Ok(())
}

pub fn storm(rig: &Rig) -> Result<()> {
    let (era, healthy) = (Era::Modern, traffic::result(400));
    let mut misshapen = healthy.clone();
    misshapen["result"]["isError"] = "no".into();
    let leak = traffic::text_result(&format!("{} postgres://app:Xq7rT2mVb9@db.internal/app", traffic::prose(240)));
    let storms = [
        ("none", Request::call(era), &healthy),
        ("message-shape-invalid", Request::call(era), &misshapen),
        ("invalid-arguments-accepted", Request::invalid_call(era), &healthy),
        ("secret-in-response", Request::call(era), &leak),
    ]
    .map(|(rule, request, response)| (rule, Load::of(request.answered(rig, json_reply(response)))));

    let proxy = Proxy::start(rig, Kind::Lookout, PLAIN)?;
    audit::show_tools(rig, &proxy, era, 50, CALLERS)?;
    // What a rule compiles when it first fires is not part of a storm.
    for (_, load) in &storms {
        Client::connect(proxy.address)?.exchange(&load.request.from(0))?;
    }
    let costs = rig.interleave(&storms, |(_, load)| load.cost(rig, &proxy))?;
    audit::require_nothing_skipped(&proxy)?;
    table::head("Every exchange violates a rule", &["rule", "CPU", "against none"]);
    for (index, ((rule, _), [cost, exchanges])) in storms.iter().zip(&costs).enumerate() {
        audit::require_violations(&proxy, rule, if index == 0 { 0.0 } else { *exchanges })?;
        table::row(rule, [micros(*cost), ratio(*cost, costs[0][0])]);
    }
    Ok(())
}

pub fn workers(rig: &Rig) -> Result<()> {
    let title = "tools/call with the proxy on both cores, beside the load";
    table::head(title, &["", "one worker", "two workers", "two against one"]);
    for (kind, callers) in [(Kind::Nginx, CALLERS), (Kind::Lookout, CALLERS), (Kind::Lookout, 1)] {
        let start = |workers| Proxy::start(rig, kind, Setup { workers, cores: Cores::Both, ..PLAIN });
        let (proxies, load) =
            ([start(1)?, start(2)?], Load { callers, ..Load::of(traffic::small_call(rig, Era::Modern)) });
        proxies.iter().try_for_each(|proxy| audit::show_tools(rig, proxy, Era::Modern, 50, callers))?;
        let costs = rig.interleave(&proxies, |proxy| load.cost(rig, proxy))?;
        proxies.iter().try_for_each(|proxy| audit::require_clean(rig, proxy, Era::Modern))?;
        let (one, two) = (costs[0][0], costs[1][0]);
        table::row(&format!("{kind:?}, callers: {callers}"), [micros(one), micros(two), ratio(two, one)]);
    }
    Ok(())
}
