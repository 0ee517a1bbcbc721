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
use crate::net::connect::{ConnectOptions, Connector, Protocol};
use crate::net::forward_proxy::ForwardProxy;
use crate::net::identity::Identity;
use crate::net::link::Link;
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
    /// With them.
    pub written_url: Url,
    pub listen: SocketAddr,
    /// Upstreams that listen on port 0 share a socket only if this is the same too.
    pub(super) socket_number: usize,
    /// Empty: any host that no other upstream of the listener claims.
    pub hosts: Vec<String>,
    /// Empty: any path that no other upstream of the host claims.
    pub paths: Vec<String>,
    pub identity: Option<Identity>,
    /// Shown to the upstream.
    pub client_identity: Option<Identity>,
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
        let mut client_identity = identity(layers, &UPSTREAM_CERT, &UPSTREAM_KEY)?;
        if url.scheme() != "https" && client_identity.take().is_some() {
            warnings.push(format!("upstream {name}: its URL is not https, so `upstream_cert` is not used"));
        }
        let options = ConnectOptions {
            roots: layers.load(&UPSTREAM_CA, |path| layers.shared.roots.get_or_make(path, || tls::roots(path)))?,
            identity: client_identity.clone(),
            link: link(layers)?,
        };
        let connector = Connector::new(
            &url,
            options,
            layers.value(&UPSTREAM_PROTOCOL, |text| parse::choice(text, &protocols))?,
            layers.value(&CONNECT_TIMEOUT, parse::positive_duration)?,
        );
        let policies = [("preserve", HostHeader::Preserve), ("upstream", HostHeader::Upstream)];
        let usual_policy = if url.scheme() == "https" { HostHeader::Upstream } else { HostHeader::Preserve };

        let paths = layers.all(&PATHS, parse::path_prefix)?;
        let is_reachable = paths.is_empty() || paths.iter().any(|prefix| parse::is_under(prefix, url.path()));
        if !is_reachable && url.path() != "/" {
            warnings.push(format!(
                "upstream {name}: the path of its URL is under none of its `paths`, and paths are forwarded as they are"
            ));
        }

        let identity = identity(layers, &TLS_CERT, &TLS_KEY)?;
        let mut audit = AuditConfig::new(layers)?;
        audit.settings.endpoint = if is_reachable { url.path() } else { "/" }.to_owned();
        audit.settings.has_client_certificate = client_identity.is_some();
        audit.settings.upstream_url = Some(url.clone());
        audit.settings.listener_tls = identity.is_some();
        let host_header = layers.get(&HOST_HEADER, |text| parse::choice(text, &policies))?.unwrap_or(usual_policy);
        audit.settings.preserves_host = host_header == HostHeader::Preserve;

        let upstream = Self {
            connector: connector
                .with_context(|| format!("upstream {name}"))?
                .with_small_buffer(layers.value(&SMALL_SOCKET_BUFFERS, parse::boolean)?),
            listen: layers.value(&LISTEN, parse::address)?,
            socket_number: 0,
            hosts: layers.all(&HOSTS, parse::host)?,
            host_header,
            forwarded_headers: layers.value(&FORWARDED_HEADERS, parse::boolean)?,
            idle_timeout: layers.value(&UPSTREAM_IDLE_TIMEOUT, parse::duration)?,
            watch_logs: layers.paths(&WATCH_LOG)?,
            name,
            url,
            written_url: written.clone(),
            paths,
            identity,
            client_identity,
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

    /// The same for upstreams that share a socket.
    pub fn listener(&self) -> (SocketAddr, usize) {
        (self.listen, self.socket_number)
    }

    fn is_own_listener(&self) -> bool {
        if !matches!(self.connector.link, Link::Direct) {
            return false;
        }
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
        let common_host = self.hosts.iter().find(|host| other.hosts.contains(host));
        let serve_one_host = common_host.is_some() || (self.hosts.is_empty() && other.hosts.is_empty());
        if serve_one_host && let Some(path) = self.prefixes().into_iter().find(|path| other.prefixes().contains(path)) {
            match common_host {
                _ if !path.is_empty() => bail!("{both} and both claim the path {path}"),
                Some(host) => bail!("{both} and both claim the host {host}; tell them apart with `paths`"),
                None => bail!("{both}; tell them apart with `hosts`, `paths` or `listen`"),
            }
        }
        ensure!(self.identity.is_some() == other.identity.is_some(), "{both}, but only one has a `tls_cert`");
        Ok(())
    }

    /// With no `paths`, the empty prefix, which covers every path.
    fn prefixes(&self) -> Vec<&str> {
        if self.paths.is_empty() { vec![""] } else { self.paths.iter().map(String::as_str).collect() }
    }
}

fn identity(layers: Layers, certificate: &Opt, key: &Opt) -> Result<Option<Identity>> {
    let [certificate_flag, key_flag] = [certificate, key].map(|option| format!("--{}", option.flag()));
    let Some(chain) = layers.load(certificate, tls::certificates)? else {
        ensure!(layers.paths(key)?.is_empty(), "{key_flag} needs {certificate_flag}");
        return Ok(None);
    };
    let identity = layers.load(key, |key| Identity::new(chain.clone(), key, &certificate_flag))?;
    identity.with_context(|| format!("{certificate_flag} needs {key_flag}")).map(Some)
}

/// A socket is on this machine, so it beats a forward proxy that is set for all upstreams.
fn link(layers: Layers) -> Result<Link> {
    let proxy = layers.get(&UPSTREAM_PROXY, |text| match text {
        "" => Ok(Link::Direct),
        url => ForwardProxy::parse(url).map(Link::Proxy),
    })?;
    Ok(layers.load(&UPSTREAM_SOCKET, Link::socket)?.or(proxy).unwrap_or_default())
}
