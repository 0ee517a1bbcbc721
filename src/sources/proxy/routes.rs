//! Which upstream a request belongs to. A reload replaces the whole table.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use http::HeaderValue;
use http::uri::{Authority, Scheme};
use ipnet::IpNet;
use tokio_rustls::TlsAcceptor;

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
    pub fn admits(&self, host: &str) -> bool {
        let is_guarded =
            self.upstream.host_header == HostHeader::Upstream && self.upstream.listen.ip().to_canonical().is_loopback();
        let public_host = self.upstream.audit.settings.public_url.as_ref().and_then(url::Url::host_str);
        !is_guarded
            || net::is_loopback(host)
            || self.claims(host)
            || public_host.is_some_and(|public| public.eq_ignore_ascii_case(host))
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
    /// One per listener, in the order of `listen_addresses`.
    pub frontends: Vec<Frontend>,
    pub limits: Limits,
    pub trusted_proxies: Vec<IpNet>,
}

pub struct Frontend {
    pub tls: Option<TlsAcceptor>,
    /// Indexes of its routes; one without host names comes last.
    routes: Vec<usize>,
}

pub fn listen_addresses(config: &Config) -> Vec<SocketAddr> {
    let mut addresses: Vec<_> = config.upstreams.iter().map(|upstream| upstream.listen).collect();
    addresses.sort();
    addresses.dedup();
    addresses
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
        let frontends = listen_addresses(config).into_iter().map(|address| {
            let mut routes: Vec<_> = (0..upstreams.len()).filter(|index| upstreams[*index].listen == address).collect();
            routes.sort_by_key(|index| upstreams[*index].hosts.is_empty());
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

    pub fn choose(&self, listener: usize, host: Option<&str>) -> Option<usize> {
        self.frontends[listener].routes.iter().copied().find(|index| {
            let route = &self.routes[*index];
            route.upstream.hosts.is_empty() || host.is_some_and(|host| route.claims(host))
        })
    }
}
