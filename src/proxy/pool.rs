//! One worker's connections to one upstream.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use http::{Request, Response};
use hyper::body::Incoming;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::body::RequestBody;
use super::http1::Http1;
use super::http2::Http2;
use super::routes::Route;
use super::{headers, tuning};
use crate::audit::Certificate;
use crate::config::Limits;
use crate::live;
use crate::net::connect::Failure;

const MAX_IDLE: usize = 512;
/// Under the minute after which many load balancers close.
const HTTP2_IDLE_TIMEOUT: Duration = Duration::from_secs(50);
/// How long an upload may go on after its response has ended.
const UPLOAD_PATIENCE: Duration = Duration::from_secs(60);
/// How long a request waits for another's new HTTP/2 connection before it opens its own.
const SHARING_PATIENCE: Duration = Duration::from_secs(1);

/// The connection that carries an exchange.
pub enum Lease {
    Http1(Box<Http1>),
    /// The reference count is the number of open streams, plus one for the pool.
    Http2(Rc<Http2>),
}

pub enum SendError {
    Upstream {
        failure: Failure,
        /// The body of a request that was never written.
        unsent: Option<RequestBody>,
    },
    /// The client broke its request's body.
    Client,
}

struct Pooled<C> {
    connection: C,
    expires: Instant,
}

pub struct ConnectionPool {
    pub route: Arc<Route>,
    limits: Limits,
    /// The newest is last and is used first: it is the least likely to be closing.
    http1: RefCell<Vec<Pooled<Box<Http1>>>>,
    http2: RefCell<Vec<Pooled<Rc<Http2>>>>,
    expects_http2: Cell<bool>,
    connecting: Mutex<()>,
}

impl ConnectionPool {
    pub fn new(route: Arc<Route>, limits: Limits) -> Self {
        let expects_http2 = Cell::new(route.upstream.connector.offers_http2());
        Self {
            route,
            limits,
            http1: RefCell::default(),
            http2: RefCell::default(),
            expects_http2,
            connecting: Mutex::new(()),
        }
    }

    /// Tries another connection only when hyper hands the request back unwritten.
    pub async fn send(
        &self,
        mut request: Request<RequestBody>,
        is_upgrade: bool,
    ) -> Result<(Response<Incoming>, Lease), SendError> {
        loop {
            let pooled = self.checkout(is_upgrade);
            let was_pooled = pooled.is_some();
            let mut lease = match pooled {
                Some(lease) => lease,
                // Boxed, or every exchange would carry the room for a TLS handshake.
                None => match Box::pin(self.connect_or_share(is_upgrade)).await {
                    Ok(lease) => lease,
                    Err(failure) => return Err(SendError::Upstream { failure, unsent: Some(request.into_body()) }),
                },
            };
            let outcome = match &mut lease {
                Lease::Http1(connection) => {
                    headers::for_http1(&mut request);
                    connection.send(request).await
                }
                Lease::Http2(connection) => {
                    headers::for_http2(&mut request, &self.route.scheme);
                    connection.send(request).await
                }
            };
            let mut error = match outcome {
                Ok(response) => return Ok((response, lease)),
                Err(error) => error,
            };
            if let Lease::Http2(failed) = &lease
                && error.message().is_some()
            {
                self.http2.borrow_mut().retain(|pooled| !Rc::ptr_eq(&pooled.connection, failed));
            }
            match error.take_message() {
                Some(unsent) if was_pooled => request = unsent,
                None if RequestBody::caused(error.error()) => return Err(SendError::Client),
                unsent => {
                    return Err(SendError::Upstream {
                        failure: Failure::no_response(error.error()),
                        unsent: unsent.map(Request::into_body),
                    });
                }
            }
        }
    }

    fn checkout(&self, needs_http1: bool) -> Option<Lease> {
        let has_room = |connection: &Rc<Http2>| Rc::strong_count(connection) <= connection.capacity();
        if !needs_http1
            && let Some(pooled) = self.http2.borrow_mut().iter_mut().find(|pooled| has_room(&pooled.connection))
        {
            pooled.expires = Instant::now() + HTTP2_IDLE_TIMEOUT;
            return Some(Lease::Http2(pooled.connection.clone()));
        }
        let newest = self.http1.borrow_mut().pop()?;
        (newest.expires > Instant::now()).then_some(Lease::Http1(newest.connection))
    }

    /// A burst shares one new HTTP/2 connection, instead of opening one for each request.
    async fn connect_or_share(&self, needs_http1: bool) -> Result<Lease, Failure> {
        if needs_http1 || !self.expects_http2.get() {
            return self.connect(needs_http1).await;
        }
        let turn = timeout(SHARING_PATIENCE, self.connecting.lock()).await.ok();
        let _turn = turn.filter(|_| self.expects_http2.get());
        match self.checkout(false) {
            Some(lease) => Ok(lease),
            None => self.connect(false).await,
        }
    }

    async fn connect(&self, needs_http1: bool) -> Result<Lease, Failure> {
        let lease = self.route.upstream.connector.in_time(self.open(needs_http1)).await;
        if !needs_http1 {
            self.expects_http2.set(matches!(lease, Ok(Lease::Http2(_))));
        }
        lease
    }

    async fn open(&self, needs_http1: bool) -> Result<Lease, Failure> {
        let link = self.route.upstream.connector.connect(needs_http1).await?;
        if let Some(not_after) = link.not_after {
            self.route.engine.certificate(Certificate::Upstream, not_after.into(), live::now());
        }
        if !link.is_http2 {
            let connection = Http1::handshake(tuning::http1_client(&self.limits), link.socket).await;
            return connection.map(Lease::Http1).map_err(|error| Failure::no_response(&error));
        }
        let connection = Http2::handshake(tuning::http2_client(&self.limits), link.socket).await?;
        let pooled = Pooled { connection: connection.clone(), expires: Instant::now() + HTTP2_IDLE_TIMEOUT };
        self.http2.borrow_mut().push(pooled);
        Ok(Lease::Http2(connection))
    }

    /// Takes back a connection whose response has ended. `announced` is the server's own idle timeout.
    pub fn release(self: &Rc<Self>, lease: Lease, announced: Option<Duration>) {
        let Lease::Http1(mut connection) = lease else { return };
        if !connection.is_idle() {
            connection.drive(&mut Context::from_waker(Waker::noop()));
        }
        if connection.is_idle() {
            self.keep(connection, announced);
        } else if connection.is_open() {
            // The response came before the request's end, and the server may want the rest.
            let pool = self.clone();
            tokio::task::spawn_local(async move {
                if timeout(UPLOAD_PATIENCE, connection.settle()).await.is_ok() && connection.is_idle() {
                    pool.keep(connection, announced);
                }
            });
        }
    }

    fn keep(&self, connection: Box<Http1>, announced: Option<Duration>) {
        // A request that meets the server's close on the wire is lost, as it must not be repeated.
        let safe = announced.map_or(Duration::MAX, |timeout| timeout.mul_f32(0.8));
        let mut idle = self.http1.borrow_mut();
        if idle.len() < MAX_IDLE {
            idle.push(Pooled { connection, expires: Instant::now() + self.route.upstream.idle_timeout.min(safe) });
        }
    }

    /// Closes connections that have expired or that the upstream has closed.
    pub fn sweep(&self, now: Instant) {
        self.http1.borrow_mut().retain_mut(|pooled| {
            pooled.connection.drive(&mut Context::from_waker(Waker::noop()));
            pooled.connection.is_idle() && pooled.expires > now
        });
        self.http2.borrow_mut().retain(|pooled| {
            pooled.connection.is_open() && (Rc::strong_count(&pooled.connection) > 1 || pooled.expires > now)
        });
    }
}
