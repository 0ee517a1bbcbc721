//! One upstream: where its agents connect, how it is reached, how it is audited.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use url::Url;

use super::audit::AuditConfig;
use super::layers::Layers;
use super::options::*;
use super::parse;
use crate::net::connect::{Connector, Protocol};
use crate::net::identity::Identity;
use crate::net::tls;

#[derive(Clone, Copy, PartialEq)]
pub enum HostHeader {
    Preserve,
    Upstream,
}

#[derive(Clone)]
pub struct Upstream {
    pub name: String,
    /// Without user, password and query.
    pub url: Url,
    pub listen: SocketAddr,
    /// Empty: any host that no other upstream of the listener claims.
    pub hosts: Vec<String>,
    pub identity: Option<Identity>,
    pub connector: Connector,
    pub host_header: HostHeader,
    pub forwarded_headers: bool,
    pub idle_timeout: Duration,
    pub watch_logs: Vec<PathBuf>,
    pub audit: AuditConfig,
}

impl Upstream {
    pub(super) fn new(name: Option<String>, written: &Url, layers: Layers, warnings: &mut Vec<String>) -> Result<Self> {
        let url = parse::bare(written);
        let name = name.unwrap_or_else(|| url.authority().to_owned());
        if url != *written {
            warnings.push(format!(
                "upstream {name}: the user, password and query in its URL are not sent; clients must send their own"
            ));
        }

        let protocols = [("auto", Protocol::Auto), ("http1", Protocol::Http1), ("http2", Protocol::Http2)];
        let connector = Connector::new(
            &url,
            layers.load(&UPSTREAM_CA, |path| layers.shared.roots.get_or_make(path, || tls::roots(path)))?,
            layers.value(&UPSTREAM_PROTOCOL, |text| parse::choice(text, &protocols))?,
            layers.value(&CONNECT_TIMEOUT, parse::positive_duration)?,
        );
        let policies = [("preserve", HostHeader::Preserve), ("upstream", HostHeader::Upstream)];
        let usual_policy = if url.scheme() == "https" { HostHeader::Upstream } else { HostHeader::Preserve };

        let identity = identity(layers)?;
        let mut audit = AuditConfig::new(layers)?;
        audit.settings.endpoint = url.path().to_owned();
        audit.settings.upstream_url = Some(url.clone());
        audit.settings.listener_tls = identity.is_some();
        let host_header = layers.get(&HOST_HEADER, |text| parse::choice(text, &policies))?.unwrap_or(usual_policy);
        audit.settings.preserves_host = host_header == HostHeader::Preserve;

        let upstream = Self {
            connector: connector
                .with_context(|| format!("upstream {name}"))?
                .with_small_buffer(layers.value(&SMALL_SOCKET_BUFFERS, parse::boolean)?),
            listen: layers.value(&LISTEN, parse::address)?,
            hosts: layers.all(&HOSTS, parse::host)?,
            host_header,
            forwarded_headers: layers.value(&FORWARDED_HEADERS, parse::boolean)?,
            idle_timeout: layers.value(&UPSTREAM_IDLE_TIMEOUT, parse::duration)?,
            watch_logs: layers.paths(&WATCH_LOG)?,
            name,
            url,
            identity,
            audit,
        };
        ensure!(
            !upstream.is_own_listener(),
            "upstream {} is the proxy's own address {}; choose another with --listen",
            upstream.name,
            upstream.listen
        );
        Ok(upstream)
    }

    fn is_own_listener(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default();
        let port = self.url.port_or_known_default().unwrap_or_default();
        parse::address(&format!("{host}:{port}")).is_ok_and(|target| {
            let covers = self.listen.ip().is_unspecified() && target.ip().is_loopback();
            target == self.listen || (covers && target.port() == self.listen.port())
        })
    }

    /// Every request must belong to exactly one upstream.
    pub(super) fn check_beside(&self, other: &Self) -> Result<()> {
        ensure!(self.name != other.name, "two upstreams are named {}", self.name);
        if self.listen != other.listen {
            return Ok(());
        }
        let both = format!("upstreams {} and {} share {}", other.name, self.name, self.listen);
        ensure!(!self.hosts.is_empty() || !other.hosts.is_empty(), "{both}; tell them apart with `hosts` or `listen`");
        if let Some(host) = self.hosts.iter().find(|host| other.hosts.contains(host)) {
            bail!("{both} and both claim the host {host}");
        }
        ensure!(self.identity.is_some() == other.identity.is_some(), "{both}, but only one has a `tls_cert`");
        Ok(())
    }
}

fn identity(layers: Layers) -> Result<Option<Identity>> {
    let Some(chain) = layers.load(&TLS_CERT, tls::certificates)? else {
        ensure!(layers.paths(&TLS_KEY)?.is_empty(), "--tls-key needs --tls-cert");
        return Ok(None);
    };
    let identity = layers.load(&TLS_KEY, |key| Identity::new(chain.clone(), key))?;
    identity.context("--tls-cert needs --tls-key").map(Some)
}
