//! The reverse proxy: listeners, workers, upstream pools and the tap that feeds the audit.
//!
//! A connection goes from `accept` to a `worker`, which `serve`s it. `forward` prepares each request,
//! `send` takes it to the upstream on a connection from the `pool`, and `body` shows every frame to the audit on its way.

mod accept;
mod auditors;
mod body;
mod delivery;
mod downstream;
mod exchange;
mod forward;
mod forwarded;
mod headers;
mod host;
mod http1;
mod http2;
mod keep_alive;
mod metrics;
mod paths;
mod pool;
mod race;
mod refusal;
mod resend;
mod routes;
mod send;
mod serve;
mod time_wait;
mod tuning;
mod tunnel;
mod turns;
mod worker;
mod workers;

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use tracing::{info, warn};

use crate::audit::Capture;
use crate::config::{Config, Upstream};
use crate::net::tcp;
use crate::output::Output;
use crate::protocol::secrets::{MARK, looks_like_key};
use crate::views::admin::Admin;
use auditors::Auditors;
use metrics::ProxyMetrics;
use routes::Routes;
use workers::Workers;

/// A running proxy with its admin server, on threads of its own.
///
/// Dropping it stops it at once; `drain` first lets open exchanges finish. The output stays open.
pub struct Proxy {
    // Dropped in this order: what is cut is still audited, and what is audited is still served.
    workers: Workers,
    auditors: Auditors,
    admin: Admin,
    metrics: ProxyMetrics,
    config: Config,
    addresses: Vec<SocketAddr>,
}

impl Proxy {
    /// Returns once it is listening.
    pub fn start(config: Config, output: &Arc<Output>) -> Result<Self> {
        // Before any port is open, so that no request waits for it.
        crate::rules::warm_up();
        let descriptors = rlimit::increase_nofile_limit(u64::MAX).unwrap_or(u64::MAX);
        let wanted = routes::listeners(&config);
        let listen = |(address, _): &(SocketAddr, usize)| {
            tcp::listen(*address).with_context(|| format!("--listen: cannot listen on {address}"))
        };
        let sockets = wanted.iter().map(listen).collect::<Result<Vec<_>>>()?;
        if config.small_socket_buffers {
            sockets.iter().try_for_each(tcp::limit_receiving).context("cannot limit the sockets' buffers")?;
        }
        let bound =
            |upstream: &Upstream| sockets[wanted.partition_point(|other| *other < upstream.listener())].local_addr();
        let addresses: Vec<_> = config.upstreams.iter().map(bound).collect::<Result<_, _>>()?;

        let metrics = ProxyMetrics::register(output.registry())?;
        let admin = Admin::start(config.admin, config.admin_token.as_deref(), output.clone())?;
        let auditors = Auditors::start(&config, &addresses, output)?;
        let routes = Routes::new(&config, auditors.engines.iter())?;
        let workers = Workers::start(config.threads, sockets, routes, &metrics, &auditors.pool)
            .context("cannot start the workers")?;
        admin.set_ready(true);

        let proxy = Self { workers, auditors, admin, metrics, config, addresses };
        proxy.announce(descriptors);
        Ok(proxy)
    }

    /// Where each upstream's agents connect, in the configuration's order.
    pub fn addresses(&self) -> &[SocketAddr] {
        &self.addresses
    }

    pub fn admin_address(&self) -> SocketAddr {
        self.admin.address()
    }

    /// Applies a freshly loaded configuration, wholly or not at all. No connection is closed.
    pub async fn reload(&mut self, loaded: Result<Config>) -> Result<()> {
        let outcome = async {
            let config = loaded?;
            if let Some(what) = config.needs_restart(&self.config) {
                bail!("{what} changed, which takes a restart");
            }
            let routes = Routes::new(&config, self.auditors.engines.iter())?;
            self.auditors.reconfigure(&config);
            self.admin.set_token(config.admin_token.as_deref());
            self.workers.reload(routes).await;
            for warning in &config.warnings {
                warn!("{warning}");
            }
            self.config = config;
            Ok(())
        }
        .await;
        self.metrics.reloaded(outcome.is_ok());
        outcome
    }

    /// Fails `/readyz`, stops accepting, and waits for open exchanges until the deadline.
    pub async fn drain(&self) {
        self.admin.set_ready(false);
        tokio::time::sleep(self.config.shutdown_delay).await;
        if tokio::time::timeout(self.config.shutdown_deadline, self.workers.drain()).await.is_err() {
            warn!("shutdown_deadline has passed; cutting {} connections", self.metrics.open_connections.get());
        }
    }

    fn announce(&self, descriptors: u64) {
        for (upstream, address) in self.config.upstreams.iter().zip(self.addresses()) {
            info!("listening on {} -> {}", endpoint(upstream, *address), destination(upstream));
        }
        let captures = self.config.upstreams.iter().map(|upstream| upstream.audit.settings.capture);
        info!("{}", self.config.process.record.describe(captures.max().unwrap_or(Capture::Off)));
        self.admin.announce();
        for warning in &self.config.warnings {
            warn!("{warning}");
        }
        // Each client connection may need one to the upstream.
        let room = descriptors / 2;
        if room < self.config.limits.connections as u64 {
            info!(
                "the limit of {descriptors} open files leaves room for about {room} connections, fewer than max_connections"
            );
        }
    }
}

/// Where agents connect and where that leads, for people.
pub fn describe(upstream: &Upstream, address: SocketAddr) -> String {
    format!("{} -> {}", origin(upstream, address), destination(upstream))
}

fn origin(upstream: &Upstream, address: SocketAddr) -> String {
    format!("{}://{address}", if upstream.identity.is_some() { "https" } else { "http" })
}

fn destination(upstream: &Upstream) -> String {
    let mut chosen_by = String::new();
    if !upstream.hosts.is_empty() {
        chosen_by += &format!(", for {}", upstream.hosts.join(" and "));
    }
    if !upstream.paths.is_empty() {
        let mut folders = upstream.paths.iter().map(|path| format!("{}/", without_keys(path)));
        chosen_by += &format!(", under {}", folders.join(" and "));
    }
    let (origin, link) = (upstream.url.origin().ascii_serialization(), upstream.connector.link.describe());
    format!("{origin}{link} (upstream {}{chosen_by})", upstream.name)
}

/// The URL to give to agents.
fn endpoint(upstream: &Upstream, address: SocketAddr) -> String {
    origin(upstream, address) + &without_keys(upstream.url.path())
}

/// Some hosted servers keep an API key in the path, so only words and versions are shown.
fn without_keys(path: &str) -> String {
    let is_plain = |segment: &str| {
        let is_version = segment.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok());
        let is_words = segment.chars().all(|letter| letter.is_ascii_alphabetic() || "-_.".contains(letter));
        is_version || (is_words && !looks_like_key(segment))
    };
    path.split('/').map(|segment| if is_plain(segment) { segment } else { MARK }).join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_shown_without_what_may_be_a_key() {
        assert_eq!(without_keys("/api/v2/tool-server/mcp/"), "/api/v2/tool-server/mcp/");
        assert_eq!(without_keys("/s/hunter2/QzXkWvJpRtYbNmLg/mcp"), "/s/[redacted]/[redacted]/mcp");
    }
}
