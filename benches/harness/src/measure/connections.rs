//! What a client costs that connects for each call. Over HTTP/1.1, the proxy then connects for each call too.

use anyhow::Result;

use crate::{
    audit,
    load::{CALLERS, Load},
    proxy::{Cores, Kind, PLAIN, Proxy, Setup},
    rig::Rig,
    table::{self, micros, ratio},
    traffic::{self, Era},
};

pub fn one_for_each_call(rig: &Rig) -> Result<()> {
    let identity = rig.identity()?;
    // The canned upstream speaks no TLS, so an nginx stands before it.
    let gateway = Proxy::start(rig, Kind::Nginx, Setup { cores: Cores::Load, identity: Some(&identity), ..PLAIN })?;
    let url = format!("--upstream=https://{}/mcp", gateway.address);
    let https = |protocol| [url.as_str(), "--upstream-ca", &identity, "--upstream-protocol", protocol];

    let columns = ["upstream", "", "one connection", "a connection for each call", "against one connection"];
    table::head("CPU for a small tools/call, by how the client connects", &columns);
    compare(rig, "HTTP/1.1", PLAIN)?;
    compare(rig, "HTTP/1.1 over TLS", Setup { upstream: Some(&https("http1")), ..PLAIN })?;
    compare(rig, "HTTP/2 over TLS", Setup { upstream: Some(&https("http2")), ..PLAIN })
}

fn compare(rig: &Rig, upstream: &str, setup: Setup) -> Result<()> {
    let keeping = Load::of(traffic::small_call(rig, Era::Modern));
    let mut closing = keeping.clone();
    closing.request.headers.push("connection: close".into());

    let proxies = rig.builds().into_iter().map(|kind| Proxy::start(rig, kind, setup)).collect::<Result<Vec<_>>>()?;
    for proxy in &proxies {
        audit::show_tools(rig, proxy, Era::Modern, 50, CALLERS)?;
    }
    let costs = rig.interleave(&proxies, |proxy| Ok([keeping.cost(rig, proxy)?[0], closing.cost(rig, proxy)?[0]]))?;
    for (proxy, [kept, new]) in proxies.iter().zip(costs) {
        audit::require_clean(rig, proxy, Era::Modern)?;
        table::row(upstream, [proxy.name.clone(), micros(kept), micros(new), ratio(new, kept)]);
    }
    Ok(())
}
