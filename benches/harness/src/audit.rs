//! Makes sure that a figure was not bought by looking at less.

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::{
    client::Client,
    proxy::Proxy,
    rig::Rig,
    traffic::{self, Era, Request},
};

/// The upstream never throttles, wrk hangs up on its last requests, and megabytes of text fit no context.
/// The last three are notes that some absent client has a lower limit.
const EXPECTED: [&str; 6] = [
    "burst-unthrottled",
    "client-gave-up",
    "result-oversized",
    "result-unportable",
    "tool-schema-unportable",
    "client-limit-on-time",
];

/// mcp-lookout's metrics at one moment.
pub struct Metrics(String);

impl Metrics {
    /// `None` for a proxy that does not audit.
    pub fn of(proxy: &Proxy) -> Result<Option<Self>> {
        let Some(admin) = proxy.admin else { return Ok(None) };
        let page = Client::connect(admin)?.exchange("GET /metrics HTTP/1.1\r\nhost: localhost\r\n\r\n")?;
        Ok(Some(Self(String::from_utf8(page)?)))
    }

    fn series(&self, name: &str) -> impl Iterator<Item = (&str, f64)> {
        let lines = self.0.lines().filter_map(move |line| line.strip_prefix("mcp_lookout_")?.strip_prefix(name));
        lines.filter_map(|line| line.rsplit_once(' ').and_then(|(labels, value)| Some((labels, value.parse().ok()?))))
    }

    pub fn sum(&self, name: &str, label: &str) -> f64 {
        self.series(name).filter(|(labels, _)| labels.contains(label)).map(|(_, value)| value).sum()
    }
}

/// Has every caller fetch the tool list, so that their arguments are validated from then on.
pub fn show_tools(rig: &Rig, proxy: &Proxy, era: Era, tools: usize, callers: usize) -> Result<()> {
    show_list(rig, proxy, era, &traffic::tools(tools, 0), callers)
}

pub fn show_list(rig: &Rig, proxy: &Proxy, era: Era, list: &Value, callers: usize) -> Result<()> {
    if proxy.admin.is_some() {
        let list = Request::list(era).answered(rig, traffic::json_reply(list));
        let mut client = Client::connect(proxy.address)?;
        (0..callers).try_for_each(|caller| client.exchange(&list.from(caller)).map(drop))?;
    }
    Ok(())
}

pub fn require_nothing_skipped(proxy: &Proxy) -> Result<()> {
    let skipped = Metrics::of(proxy)?.map_or(0.0, |metrics| metrics.sum("audit_skipped_total", ""));
    ensure!(skipped == 0.0, "{skipped} messages were not audited");
    Ok(())
}

/// Nothing was skipped, nothing was found, and invalid arguments would have been.
pub fn require_clean(rig: &Rig, proxy: &Proxy, era: Era) -> Result<()> {
    require_clean_but_for(rig, proxy, era, &[])
}

pub fn require_clean_but_for(rig: &Rig, proxy: &Proxy, era: Era, rules: &[&str]) -> Result<()> {
    require_nothing_skipped(proxy)?;
    let Some(metrics) = Metrics::of(proxy)? else { return Ok(()) };
    let is_expected = |labels: &str| EXPECTED.iter().chain(rules).any(|rule| labels.contains(rule));
    let found = metrics.series("violations_total").find(|(labels, count)| *count > 0.0 && !is_expected(labels));
    ensure!(found.is_none(), "healthy traffic was reported: {found:?}");

    let invalid = Request::invalid_call(era).answered(rig, traffic::json_reply(&traffic::result(400)));
    Client::connect(proxy.address)?.exchange(&invalid.from(0))?;
    proxy.settled_cpu()?;
    require_violations(proxy, "invalid-arguments-accepted", 1.0)
}

pub fn require_violations(proxy: &Proxy, rule: &str, at_least: f64) -> Result<()> {
    let count = Metrics::of(proxy)?.map_or(0.0, |metrics| metrics.sum("violations_total", &format!("\"{rule}\"")));
    ensure!(count >= at_least, "{rule} fired {count} times; expected at least {at_least}");
    Ok(())
}
