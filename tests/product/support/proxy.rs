//! A running `mcp-lookout proxy`, and what it reports.

use std::net::SocketAddr;

use serde_json::Value;
use tokio::process::Command;

use super::{Finished, Running, eventually, get, lookout, send, until};

pub struct Proxy {
    pub process: Running,
    /// Where each upstream's agents connect: first `--upstream`, then the named ones by name.
    pub addresses: Vec<SocketAddr>,
    pub admin: SocketAddr,
}

impl Proxy {
    pub async fn start(upstream: &str, flags: &[&str]) -> Self {
        Self::spawn(lookout(&["proxy", "--upstream", upstream]).args(flags)).await
    }

    /// Unless its flags say otherwise, the command gets free ports and two threads.
    pub async fn spawn(command: &mut Command) -> Self {
        command.env("MCP_LOOKOUT_LISTEN", "127.0.0.1:0").env("MCP_LOOKOUT_ADMIN", "127.0.0.1:0");
        let process = Running::spawn(command.env("MCP_LOOKOUT_THREADS", "2"));
        let said = eventually("the proxy to listen", async || {
            let said = process.stderr();
            assert!(!said.starts_with("error:"), "the proxy did not start");
            said.contains("admin on").then_some(said)
        })
        .await;
        let announced = |words: &str| -> Vec<SocketAddr> {
            let urls = said.lines().filter_map(|line| line.split_once(words)?.1.split_once("://"));
            urls.map(|(_, rest)| rest.split([' ', '/']).next().unwrap().parse().unwrap()).collect()
        };
        Self { addresses: announced("listening on"), admin: announced("admin on")[0], process }
    }

    pub fn address(&self) -> SocketAddr {
        self.addresses[0]
    }

    /// The MCP endpoint, as agents know it.
    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address())
    }

    pub fn admin_url(&self, path: &str) -> String {
        format!("http://{}{path}", self.admin)
    }

    pub async fn metrics(&self) -> String {
        send(get(&self.admin_url("/metrics"))).await.text().to_owned()
    }

    /// The sum of the series of `mcp_lookout_NAME` that have these labels.
    pub async fn metric(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        let (metrics, name) = (self.metrics().await, format!("mcp_lookout_{name}"));
        let series = metrics.lines().filter(|line| line.split(['{', ' ']).next() == Some(&name));
        let wanted = series.filter(|line| labels.iter().all(|(key, value)| line.contains(&format!("{key}={value:?}"))));
        wanted.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    /// Waits until that sum is `expected`.
    pub async fn metric_becomes(&self, name: &str, labels: &[(&str, &str)], expected: f64) {
        let what = format!("{name}{labels:?} to be {expected}");
        until(&what, async || self.metric(name, labels).await == expected).await;
    }

    /// Waits for the rule's first line in the log.
    pub async fn violation(&self, rule: &str) -> Value {
        eventually(rule, async || self.process.log().into_iter().find(|line| line["rule"] == rule)).await
    }

    pub async fn report(&self) -> Value {
        send(get(&self.admin_url("/api/report"))).await.json()
    }

    /// Stops it as a service manager would. After that the log is complete.
    pub async fn stop(&mut self) -> Finished {
        self.process.signal("TERM");
        self.process.finish().await
    }
}
