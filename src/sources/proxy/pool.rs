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
use super::http1::Http1Connection;
use super::http2::{Http2Connection, Http2Stream};
use super::race::{ConnectTiming, Reuse, ReuseHistory};
use super::routes::Route;
use super::tuning;
use crate::audit::Certificate;
use crate::config::Limits;
use crate::live;
use crate::net::connect::RequestError;

/// How long a request waits for another's new HTTP/2 connection before it opens its own.
const SHARING_PATIENCE: Duration = Duration::from_secs(1);

/// The connection that carries an exchange.
pub enum UpstreamConnection {
    Http1(Box<Http1Connection>),
    Http2(Http2Stream),
}

pub struct ConnectionPool {
    pub route: Arc<Route>,
    pub history: ReuseHistory,
    limits: Limits,
    http2: RefCell<Vec<Rc<Http2Connection>>>,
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
    pub fn checkout(&self, client: &Rc<Downstream>, needs_http1: bool) -> Option<(UpstreamConnection, Option<Reuse>)> {
        if !needs_http1 && let Some(found) = self.checkout_http2(client) {
            return Some(found);
        }
        let (connection, reuse) = client.idle_upstreams.take(&self.route)?;
        Some((UpstreamConnection::Http1(connection), Some(reuse)))
    }

    fn checkout_http2(&self, client: &Rc<Downstream>) -> Option<(UpstreamConnection, Option<Reuse>)> {
        let connections = self.http2.borrow();
        if connections.is_empty() {
            return None;
        }
        let now = Instant::now();
        let connection = connections.iter().find(|connection| connection.has_room_for(client, now))?;
        let idle = connection.idle_time(now);
        let mut reuse = None;
        if !idle.is_zero() && connection.was_last_used_by(client) {
            reuse = Some(Reuse { connect: connection.connect, idle, sent: now });
        }
        Some((UpstreamConnection::Http2(Http2Stream::open(connection.clone(), client)), reuse))
    }

    /// A burst shares one new HTTP/2 connection, instead of opening one for each request.
    pub async fn connect_or_share(
        &self,
        client: &Rc<Downstream>,
        needs_http1: bool,
    ) -> Result<UpstreamConnection, RequestError> {
        if needs_http1 || !self.expects_http2.get() {
            return self.connect(client, needs_http1).await;
        }
        let turn = timeout(SHARING_PATIENCE, self.connecting.lock()).await;
        if let Some((upstream, _)) = self.checkout_http2(client) {
            return Ok(upstream);
        }
        // The server turned out to speak HTTP/1, so nobody gains by waiting for us.
        if !self.expects_http2.get() {
            drop(turn);
        }
        self.connect(client, false).await
    }

    /// A new connection, on which this request is the first.
    pub async fn connect(
        &self,
        client: &Rc<Downstream>,
        needs_http1: bool,
    ) -> Result<UpstreamConnection, RequestError> {
        let upstream = self.route.upstream.connector.in_time(self.open(client, needs_http1)).await;
        if !needs_http1 {
            self.expects_http2.set(matches!(upstream, Ok(UpstreamConnection::Http2(_))));
        }
        upstream
    }

    async fn open(&self, client: &Rc<Downstream>, needs_http1: bool) -> Result<UpstreamConnection, RequestError> {
        let began = Instant::now();
        let connected = self.route.upstream.connector.open(needs_http1).await?;
        let connect = ConnectTiming { began, took: began.elapsed() };
        if let Some(not_after) = connected.not_after {
            self.route.engine.certificate(Certificate::Upstream, not_after.into(), live::now());
        }
        if !connected.is_http2 {
            let builder = tuning::http1_client(&self.limits);
            let connection = Http1Connection::handshake(builder, connected.socket, self.route.clone(), connect).await;
            return connection.map(UpstreamConnection::Http1).map_err(|error| RequestError::no_response(&error));
        }
        let connection =
            Http2Connection::handshake(tuning::http2_client(&self.limits), connected.socket, connect).await?;
        self.http2.borrow_mut().push(connection.clone());
        Ok(UpstreamConnection::Http2(Http2Stream::open(connection, client)))
    }

    /// Gives the connection no more requests. Its open streams go on.
    pub fn retire(&self, connection: &Rc<Http2Connection>) {
        self.http2.borrow_mut().retain(|pooled| !Rc::ptr_eq(pooled, connection));
    }

    /// Lets go of connections that have expired or that the upstream has closed.
    pub fn sweep(&self, now: Instant) {
        self.http2.borrow_mut().retain(|connection| connection.is_usable(now));
    }
}
