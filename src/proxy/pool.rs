//! Finds or opens the connection for a request. Each worker has a pool for each upstream.
//!
//! Clients share HTTP/2 connections, on which a server says which requests it did not process. An HTTP/1 connection
//! stays with its client: see `keep_alive`.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;
use tokio::time::timeout;

use super::downstream::Downstream;
use super::http1::Http1;
use super::http2::{Http2, Stream};
use super::race::{Opening, Reuse, ReuseHistory};
use super::routes::Route;
use super::tuning;
use crate::audit::Certificate;
use crate::config::Limits;
use crate::live;
use crate::net::connect::Failure;

/// How long a request waits for another's new HTTP/2 connection before it opens its own.
const SHARING_PATIENCE: Duration = Duration::from_secs(1);

/// The connection that carries an exchange.
pub enum Lease {
    Http1(Box<Http1>),
    Http2(Stream),
}

pub struct ConnectionPool {
    pub route: Arc<Route>,
    pub history: ReuseHistory,
    limits: Limits,
    http2: RefCell<Vec<Rc<Http2>>>,
    expects_http2: Cell<bool>,
    connecting: Mutex<()>,
}

impl ConnectionPool {
    pub fn new(route: Arc<Route>, limits: Limits) -> Self {
        Self {
            expects_http2: Cell::new(route.upstream.connector.offers_http2()),
            route,
            history: ReuseHistory::default(),
            limits,
            http2: RefCell::default(),
            connecting: Mutex::new(()),
        }
    }

    /// An open connection. It comes with a `Reuse` if it has been idle since this client's last request.
    pub fn checkout(&self, client: &Rc<Downstream>, needs_http1: bool) -> Option<(Lease, Option<Reuse>)> {
        if !needs_http1 && let Some(found) = self.checkout_http2(client) {
            return Some(found);
        }
        let (connection, reuse) = client.idle_upstreams.take(&self.route)?;
        Some((Lease::Http1(connection), Some(reuse)))
    }

    fn checkout_http2(&self, client: &Rc<Downstream>) -> Option<(Lease, Option<Reuse>)> {
        let connections = self.http2.borrow();
        if connections.is_empty() {
            return None;
        }
        let now = Instant::now();
        let connection = connections.iter().find(|connection| connection.has_room_for(client, now))?;
        let idle = connection.idle_time(now);
        let mut reuse = None;
        if !idle.is_zero() && connection.was_last_used_by(client) {
            reuse = Some(Reuse { opening: connection.opening, idle, sent: now });
        }
        Some((Lease::Http2(Stream::open(connection.clone(), client)), reuse))
    }

    /// A burst shares one new HTTP/2 connection, instead of opening one for each request.
    pub async fn connect_or_share(&self, client: &Rc<Downstream>, needs_http1: bool) -> Result<Lease, Failure> {
        if needs_http1 || !self.expects_http2.get() {
            return self.connect(client, needs_http1).await;
        }
        let turn = timeout(SHARING_PATIENCE, self.connecting.lock()).await;
        if let Some((lease, _)) = self.checkout_http2(client) {
            return Ok(lease);
        }
        // The server turned out to speak HTTP/1, so nobody gains by waiting for us.
        if !self.expects_http2.get() {
            drop(turn);
        }
        self.connect(client, false).await
    }

    /// A new connection, on which this request is the first.
    pub async fn connect(&self, client: &Rc<Downstream>, needs_http1: bool) -> Result<Lease, Failure> {
        let lease = self.route.upstream.connector.in_time(self.open(client, needs_http1)).await;
        if !needs_http1 {
            self.expects_http2.set(matches!(lease, Ok(Lease::Http2(_))));
        }
        lease
    }

    async fn open(&self, client: &Rc<Downstream>, needs_http1: bool) -> Result<Lease, Failure> {
        let began = Instant::now();
        let link = self.route.upstream.connector.open(needs_http1).await?;
        let opening = Opening { began, took: began.elapsed() };
        if let Some(not_after) = link.not_after {
            self.route.engine.certificate(Certificate::Upstream, not_after.into(), live::now());
        }
        if !link.is_http2 {
            let builder = tuning::http1_client(&self.limits);
            let connection = Http1::handshake(builder, link.socket, self.route.clone(), opening).await;
            return connection.map(Lease::Http1).map_err(|error| Failure::no_response(&error));
        }
        let connection = Http2::handshake(tuning::http2_client(&self.limits), link.socket, opening).await?;
        self.http2.borrow_mut().push(connection.clone());
        Ok(Lease::Http2(Stream::open(connection, client)))
    }

    /// Gives the connection no more requests. Its open streams go on.
    pub fn retire(&self, connection: &Rc<Http2>) {
        self.http2.borrow_mut().retain(|pooled| !Rc::ptr_eq(pooled, connection));
    }

    /// Lets go of connections that have expired or that the upstream has closed.
    pub fn sweep(&self, now: Instant) {
        self.http2.borrow_mut().retain(|connection| connection.is_usable(now));
    }
}
