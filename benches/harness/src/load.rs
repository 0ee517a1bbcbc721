//! Load from wrk and h2load, and what it costs a proxy.

use std::{net::SocketAddr, process::Command};

use anyhow::{Context, Result, ensure};

use crate::{
    client::number_after,
    proxy::Proxy,
    rig::{Rig, run},
    traffic::{CALLER, Request},
};

pub const CONNECTIONS: usize = 64;
/// Each has a token of its own. A session must not have two calls with one id open, so they outnumber the connections.
pub const CALLERS: usize = 1000;
/// Stands for a tool's number in a request.
pub const TOOL: &str = "@@@@";

#[derive(Clone)]
pub struct Load {
    pub request: Request,
    pub connections: usize,
    pub callers: usize,
    /// The callers share out this many values of `TOOL`.
    pub tools: usize,
    /// Between a response and that connection's next request.
    pub pause_ms: usize,
}

impl Load {
    pub fn of(request: Request) -> Self {
        Self { request, connections: CONNECTIONS, callers: CALLERS, tools: 1, pause_ms: 0 }
    }

    /// One connection that stays below 100 MB/s, since a backlog of large messages is rightly left unaudited.
    pub fn paced(request: Request, bytes: usize) -> Self {
        Self { request, connections: 1, callers: 1, tools: 1, pause_ms: bytes.div_ceil(100_000) }
    }

    pub fn wrk(&self, rig: &Rig, address: SocketAddr) -> Result<Command> {
        let Self { request, connections, callers, tools, pause_ms } = self;
        let template = request.template().replace('\\', r"\\").replace("\r\n", r"\r\n").replace('\'', r"\'");
        let delay = if *pause_ms > 0 { format!("function delay() return {pause_ms} end") } else { String::new() };
        let script = format!(
            "local requests, turn = {{}}, 0
            for caller = 1, {callers} do
                requests[caller] = ('{template}'):gsub('{CALLER}', ('%08d'):format(caller - 1))
                    :gsub('{TOOL}', ('%04d'):format(caller % {tools}))
            end
            function request() turn = turn % {callers} + 1 return requests[turn] end
            function done(summary)
                local errors = summary.errors
                print('completed:', summary.requests, 'failed:', errors.connect + errors.read + errors.write + errors.status)
            end
            {delay}"
        );
        let mut command = Command::new("wrk");
        command.args(["-t1", &format!("-c{connections}"), &format!("-d{}s", rig.seconds)]);
        command.args(["-s", &rig.write("load.lua", &script)?, &format!("http://{address}")]);
        Ok(command)
    }

    /// Microseconds of the proxy's CPU for each exchange, and the number of exchanges.
    pub fn cost(&self, rig: &Rig, proxy: &Proxy) -> Result<[f64; 2]> {
        let mut wrk = self.wrk(rig, proxy.address)?;
        cost_of(proxy, || completed_by_wrk(&run(&mut wrk)?))
    }
}

pub fn completed_by_wrk(report: &str) -> Result<usize> {
    ensure!(number_after(report, "failed:") == Some(0), "requests failed: {report}");
    number_after(report, "completed:").filter(|count| *count > 0).context("wrk completed no request")
}

/// 64 streams on 8 connections, from one caller. `extent` is the option that says when to stop.
pub fn h2load(rig: &Rig, address: SocketAddr, request: &Request, extent: &str) -> Result<usize> {
    let mut command = Command::new("h2load");
    command.args(["-c8", "-m8", "--tls13-ciphers=TLS_AES_128_GCM_SHA256", extent]);
    command.args(request.headers.iter().map(|header| format!("-H{}", header.replace(CALLER, "00000000"))));
    let report = run(command.args(["-d", &rig.write("body", &request.body)?, &format!("https://{address}/mcp")]))?;
    ensure!(report.contains("Application protocol: h2") && report.contains(" 0 failed"), "h2load failed: {report}");
    number_after(&report, " done, ").filter(|count| *count > 0).context("h2load completed no request")
}

/// The proxy's CPU for each of the exchanges that `drive` counts, and that count.
pub fn cost_of(proxy: &Proxy, drive: impl FnOnce() -> Result<usize>) -> Result<[f64; 2]> {
    let before = proxy.settled_cpu()?;
    let exchanges = drive()? as f64;
    Ok([(proxy.settled_cpu()? - before) / exchanges, exchanges])
}
