//! Delay at a steady 1,000 calls or events a second.

use std::{
    io::Write,
    net::SocketAddr,
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::Result;

use crate::{
    audit,
    client::Client,
    load::{self, Load},
    proxy::Proxy,
    rig::{Rig, quantile},
    table::{self, micros, ratio},
    traffic::{self, Era, Request},
    upstream::Reply,
};

const INTERVAL: Duration = Duration::from_millis(1);

/// The median and the 99th percentile of `step`, in microseconds. `prepare` is not timed.
fn paced<T>(rig: &Rig, prepare: impl Fn(usize) -> T, mut step: impl FnMut(T) -> Result<()>) -> Result<[f64; 2]> {
    let (began, mut delays) = (Instant::now(), Vec::new());
    for turn in 1..=rig.seconds * 1000 {
        let input = prepare(turn as usize);
        std::thread::sleep((INTERVAL * turn).saturating_sub(began.elapsed()));
        let sent = Instant::now();
        step(input)?;
        delays.push(sent.elapsed().as_secs_f64() * 1e6);
    }
    Ok([quantile(delays.clone(), 0.5), quantile(delays, 0.99)])
}

fn calls(rig: &Rig, address: SocketAddr) -> Result<[f64; 2]> {
    let (request, mut client) = (traffic::small_call(rig, Era::Modern).from(0), Client::connect(address)?);
    paced(rig, |_| (), |()| client.exchange(&request).map(drop))
}

/// From the server's write to the client's read, on one open stream.
fn events(rig: &Rig, address: SocketAddr) -> Result<[f64; 2]> {
    let mut client = Client::connect(address)?;
    client.open_stream(&traffic::running_call(rig).from(0))?;
    let mut server = rig.upstream.open_stream()?;
    let mut deliver = |event: Vec<u8>| {
        server.write_all(&event)?;
        client.await_event()
    };
    let delays = paced(rig, |step| traffic::event(&traffic::progress(step)), &mut deliver)?;
    deliver([traffic::event(&traffic::result(400)), traffic::chunk("")].concat())?;
    Ok(delays)
}

/// The proxies, and the addresses of the upstream itself and of each of them.
fn start(rig: &Rig) -> Result<(Vec<Proxy>, Vec<SocketAddr>)> {
    let proxies = Proxy::start_all_and_others(rig)?;
    proxies.iter().try_for_each(|proxy| audit::show_tools(rig, proxy, Era::Modern, 50, 1))?;
    let addresses = [rig.upstream.address].into_iter().chain(proxies.iter().map(|proxy| proxy.address)).collect();
    Ok((proxies, addresses))
}

pub fn added(rig: &Rig) -> Result<()> {
    let (proxies, addresses) = start(rig)?;
    for (name, measure) in [("a call", calls as fn(_, _) -> _), ("an event", events)] {
        let delays = rig.interleave(&addresses, |address| measure(rig, *address))?;
        let added = |own: &[f64; 2]| [own[0] - delays[0][0], own[1] - delays[0][1]];
        let columns = ["", "p50", "against nginx", "p99", "against nginx"];
        table::head(&format!("Delay added to {name} at 1,000 a second"), &columns);
        for (proxy, own) in proxies.iter().zip(&delays[1..]) {
            let pairs = added(own).into_iter().zip(added(&delays[1]));
            table::row(&proxy.name, pairs.flat_map(|(own, nginx)| [micros(own), ratio(own, nginx)]));
        }
    }
    audit::require_clean(rig, &proxies[2], Era::Modern)
}

pub fn beside_large_results(rig: &Rig) -> Result<()> {
    let (proxies, addresses) = start(rig)?;
    // About 30 MB/s each. At loopback's own speed, the client and the upstream would stall each other.
    let whole = traffic::json_reply(&traffic::result(10_000_000)).pieces.concat();
    let reply = Reply { pieces: whole.chunks(64 << 10).map(Vec::from).collect(), pause: INTERVAL, stays_open: false };
    let large = Load { connections: 2, callers: 1, ..Load::of(Request::call(Era::Modern).answered(rig, reply)) };
    let delays = rig.interleave(&addresses, |address| {
        let [_, alone] = calls(rig, *address)?;
        let flow = large.wrk(rig, *address)?.stdout(Stdio::piped()).spawn()?;
        let beside = calls(rig, *address);
        let results = load::completed_by_wrk(&String::from_utf8(flow.wait_with_output()?.stdout)?)?;
        Ok([alone, beside?[1], results as f64 / f64::from(rig.seconds)])
    })?;
    audit::require_clean(rig, &proxies[2], Era::Modern)?;
    let columns = ["", "p99 alone", "p99 beside them", "growth", "results a second"];
    table::head("Small calls beside 10 MB results on two connections", &columns);
    let names = ["direct"].into_iter().chain(proxies.iter().map(|proxy| proxy.name.as_str()));
    for (name, [alone, beside, rate]) in names.zip(delays) {
        table::row(name, [micros(alone), micros(beside), ratio(beside, alone), format!("{rate:.0}")]);
    }
    Ok(())
}
