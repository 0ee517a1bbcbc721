//! What a proxy takes while nothing happens.

use std::{thread::sleep, time::Duration};

use anyhow::Result;

use crate::{
    audit,
    client::Client,
    proxy::{self, Kind, PLAIN, Proxy},
    rig::Rig,
    table,
    traffic::{self, Era, Request},
    upstream::Reply,
};

const STREAMS: usize = 10_000;

pub fn idle(rig: &Rig) -> Result<()> {
    let medians = rig.interleave(&[()], |()| {
        let proxy = Proxy::start(rig, Kind::Lookout, PLAIN)?;
        let at_rest = || {
            sleep(Duration::from_secs(rig.seconds.into()));
            proxy.resident_bytes()
        };
        let fresh = at_rest()?;
        audit::show_tools(rig, &proxy, Era::Modern, 50, 1)?;
        Client::connect(proxy.address)?.exchange(&traffic::small_call(rig, Era::Modern).from(0))?;
        Ok([proxy.startup.as_secs_f64(), fresh, at_rest()?])
    })?;
    let [startup, fresh, used] = medians[0];
    table::head("An idle process", &["", "listening after", "resident", "after a tool list and a call"]);
    let megabytes = |bytes: f64| format!("{:.1} MB", bytes / 1e6);
    table::row("mcp-lookout", [format!("{:.0} ms", startup * 1e3), megabytes(fresh), megabytes(used)]);
    Ok(())
}

pub fn streams(rig: &Rig) -> Result<()> {
    let count = STREAMS.min(rig.connection_room);
    table::head(&format!("{count} silent streams"), &["", "nginx", "HAProxy", "mcp-lookout"]);
    let greeting = Reply { stays_open: true, ..traffic::stream_reply([traffic::chunk(": open\n\n")]) };
    for (name, request) in
        [("GET", Request::listen().answered(rig, greeting)), ("call", traffic::running_call(rig, Era::Modern))]
    {
        let uses = proxy::ALL.iter().map(|kind| hold(rig, *kind, &request, count)).collect::<Result<Vec<_>>>()?;
        table::row(&format!("{name}: memory for each"), uses.iter().map(|[bytes, _]| format!("{:.1} kB", bytes / 1e3)));
        table::row(&format!("{name}: share of a core"), uses.iter().map(|[_, cpu]| format!("{:.1}%", cpu * 100.0)));
    }
    Ok(())
}

/// Resident bytes for each stream, and the share of a core that all of them take.
fn hold(rig: &Rig, kind: Kind, request: &Request, count: usize) -> Result<[f64; 2]> {
    let proxy = Proxy::start(rig, kind, PLAIN)?;
    sleep(Duration::from_secs(1));
    let empty = proxy.resident_bytes()?;
    let open = |caller| -> Result<_> {
        let mut client = Client::connect(proxy.address)?;
        client.open_stream(&request.from(caller))?;
        Ok((client, rig.upstream.open_stream()?))
    };
    let streams = (0..count).map(open).collect::<Result<Vec<_>>>()?;
    sleep(Duration::from_secs(2));
    let (before, watched) = (proxy.cpu()?, Duration::from_secs(rig.seconds.into()));
    sleep(watched);
    let used = [(proxy.resident_bytes()? - empty) / count as f64, (proxy.cpu()? - before) / watched.as_micros() as f64];
    drop(streams);
    audit::require_nothing_skipped(&proxy)?;
    Ok(used)
}
