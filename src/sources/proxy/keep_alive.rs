//! HTTP/1 connections to the upstream between requests. Each belongs to one client connection.
//!
//! A server may close a kept connection at any moment, and a request that crosses the close is lost. A client accepts
//! that on a connection that it has kept itself, and knows whether it may repeat the request. It does not expect it on
//! a new connection, or from another caller's doing, so no connection passes from one client to another.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::{StatusCode, Version};
use tokio::time::timeout;

use super::downstream::Downstream;
use super::http1::Http1Connection;
use super::race::Reuse;
use super::routes::Route;

/// How long an upload may go on after its response has ended.
const UPLOAD_PATIENCE: Duration = Duration::from_secs(60);

struct Idle {
    connection: Box<Http1Connection>,
    since: Instant,
    reuse_time: Duration,
}

/// Those of one client connection: one for each upstream that it has used lately.
///
/// When the upstream closes one, the client's stays open, and its next request gets a new connection.
#[derive(Default)]
pub struct IdleConnections(RefCell<Vec<Idle>>);

impl IdleConnections {
    pub fn take(&self, route: &Arc<Route>) -> Option<(Box<Http1Connection>, Reuse)> {
        let mut all = self.0.borrow_mut();
        let position = all.iter().position(|idle| Arc::ptr_eq(&idle.connection.route, route))?;
        let Idle { connection, since, reuse_time } = all.swap_remove(position);
        let now = Instant::now();
        let reuse = Reuse { connect: connection.connect, idle: now - since, sent: now };
        if reuse.idle < reuse_time { Some((connection, reuse)) } else { None }
    }

    fn keep(&self, connection: Box<Http1Connection>, reuse_time: Duration) {
        if !reuse_time.is_zero() {
            self.0.borrow_mut().push(Idle { connection, since: Instant::now(), reuse_time });
        }
    }

    /// Closes connections that have expired or that the upstream has closed.
    pub fn sweep(&self, now: Instant) {
        self.0.borrow_mut().retain_mut(|idle| {
            idle.connection.refresh();
            idle.connection.is_idle() && now - idle.since < idle.reuse_time
        });
    }

    pub fn clear(&self) {
        self.0.borrow_mut().clear();
    }
}

/// How long a connection may wait for another request after this response. `announced` is the server's own idle timeout.
pub fn reuse_time(route: &Route, client: Version, status: StatusCode, announced: Option<Duration>) -> Duration {
    // HTTP/2 has no way to tell one stream that a kept connection closed under it, so each gets a new one.
    if client == Version::HTTP_2 {
        return Duration::ZERO;
    }
    // After an unhandled exception, servers such as uvicorn close without having said so.
    if status == StatusCode::INTERNAL_SERVER_ERROR {
        return Duration::ZERO;
    }
    match announced {
        Some(announced) => route.upstream.idle_timeout.min(announced * 4 / 5),
        None => route.upstream.idle_timeout,
    }
}

/// Takes back a connection whose response has ended.
pub fn release(mut connection: Box<Http1Connection>, client: &Rc<Downstream>, reuse_time: Duration) {
    if !connection.is_idle() {
        connection.refresh();
    }
    if connection.is_idle() {
        client.idle_upstreams.keep(connection, reuse_time);
    } else if connection.is_open() {
        // The response came before the request's end, and the server may want the rest.
        let client = client.clone();
        tokio::task::spawn_local(async move {
            if timeout(UPLOAD_PATIENCE, connection.settle()).await.is_ok() && connection.is_idle() {
                client.idle_upstreams.keep(connection, reuse_time);
            }
        });
    }
}
