//! Which upstream a request belongs to. A reload replaces the whole table.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use http::HeaderValue;
use http::uri::{Authority, Scheme};
use ipnet::IpNet;
use itertools::Itertools;
use tokio_rustls::TlsAcceptor;

use super::paths;
use super::time_wait::TimeWaitBudget;
use crate::audit::Engine;
use crate::config::{Config, HostHeader, Limits, Upstream};
use crate::net::{self, identity};

pub struct Route {
    pub upstream: Upstream,
    pub engine: Arc<Engine>,
    pub scheme: Scheme,
    /// The upstream's own name as a Host.
    pub authority: HeaderValue,
    pub time_wait: TimeWaitBudget,
}

impl Route {
    /// A server that never sees the client's Host cannot guard against DNS rebinding, so we do.
    pub fn admits(&self, host: &Authority) -> bool {
        let is_guarded =
            self.upstream.host_header == HostHeader::Upstream && self.upstream.listen.ip().to_canonical().is_loopback();
        if !is_guarded {
            return true;
        }
        let name = host.host();
        let public_name = self.upstream.audit.settings.public_url.as_ref().and_then(url::Url::host_str);
        net::is_loopback(name)
            || self.claims(name)
            || public_name.is_some_and(|public| public.eq_ignore_ascii_case(name))
    }

    /// The origin under which the client knows us.
    pub fn client_origin(&self, scheme: &str, host: &Authority) -> String {
        match &self.upstream.audit.settings.public_url {
            Some(public) if *host == *public.authority() => public.origin().ascii_serialization(),
            _ => format!("{scheme}://{host}"),
        }
    }

    fn claims(&self, host: &str) -> bool {
        self.upstream.hosts.iter().any(|claimed| claimed.eq_ignore_ascii_case(host.trim_end_matches('.')))
    }
}

pub struct Routes {
    pub routes: Vec<Arc<Route>>,
    /// One per listener, in the order of `listeners`.
    pub frontends: Vec<Frontend>,
    pub limits: Limits,
    pub trusted_proxies: Vec<IpNet>,
}

pub struct Frontend {
    pub tls: Option<TlsAcceptor>,
    /// Indexes of its routes.
    routes: Vec<usize>,
}

/// Each `Upstream::listener` once, sorted.
pub fn listeners(config: &Config) -> Vec<(SocketAddr, usize)> {
    config.upstreams.iter().map(Upstream::listener).sorted().dedup().collect()
}

/// Why a request has no upstream.
pub enum Unrouted {
    Host,
    Path,
}

impl Routes {
    /// `engines` has one for each upstream.
    pub fn new<'a>(config: &Config, engines: impl Iterator<Item = &'a Arc<Engine>>) -> Result<Self> {
        let upstreams = &config.upstreams;
        let routes = upstreams.iter().zip(engines).map(|(upstream, engine)| {
            Ok(Arc::new(Route {
                upstream: upstream.clone(),
                engine: engine.clone(),
                scheme: upstream.url.scheme().parse()?,
                authority: upstream.url.authority().parse()?,
                time_wait: TimeWaitBudget::new(Instant::now()),
            }))
        });
        let frontends = listeners(config).into_iter().map(|listener| {
            let routes: Vec<_> = upstreams.iter().positions(|upstream| upstream.listener() == listener).collect();
            let identities = routes
                .iter()
                .map(|index| &upstreams[*index])
                .filter_map(|upstream| Some((&upstream.hosts[..], upstream.identity.as_ref()?)));
            Ok(Frontend { tls: identity::acceptor(identities)?, routes })
        });
        Ok(Self {
            routes: routes.collect::<Result<_>>()?,
            frontends: frontends.collect::<Result<_>>()?,
            limits: config.limits,
            trusted_proxies: config.trusted_proxies.clone(),
        })
    }

    /// An upstream that names the host beats one that takes any, and then the longest of the paths wins.
    pub fn choose(&self, listener: usize, host: Option<&Authority>, path: &str) -> Result<usize, Unrouted> {
        let mut best = None;
        let mut failure = Unrouted::Host;
        for &index in &self.frontends[listener].routes {
            let route = &self.routes[index];
            let names_hosts = !route.upstream.hosts.is_empty();
            if names_hosts && !host.is_some_and(|host| route.claims(host.host())) {
                continue;
            }
            failure = Unrouted::Path;
            if let Some(length) = paths::longest_match(&route.upstream.paths, path) {
                best = best.max(Some((names_hosts, length, index)));
            }
        }
        best.map(|(.., index)| index).ok_or(failure)
    }
}
