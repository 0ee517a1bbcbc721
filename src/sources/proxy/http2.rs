//! An HTTP/2 connection to the upstream, which many exchanges share.

use std::cell::{Cell, RefCell};
use std::error::Error;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::task::Poll;
use std::time::{Duration, Instant};

use http::{Request, Response};
use hyper::body::Incoming;
use hyper::client::conn::TrySendError;
use hyper::client::conn::http2::{Builder, Connection, SendRequest};
use hyper_util::rt::TokioIo;
use tokio::sync::Notify;

use super::downstream::Downstream;
use super::race::ConnectTiming;
use super::resend::UpstreamBody;
use super::tuning::{SameThread, UPSTREAM_STREAMS};
use crate::net::connect::RequestError;
use crate::net::socket::{Socket, Watcher};

/// nginx sends GOAWAY at this count and ignores the requests already on their way, so we move on first.
const REQUESTS: u32 = 1000;
/// A server that guards against floods of cancellations ends the connection, with every other client's streams.
/// Clients that would each stay under its limit must not add up to it.
const CANCELLATIONS: u32 = 25;
/// After this long without a stream, the server or a gateway may be closing the connection without a GOAWAY.
/// Only the client that used it last takes that risk, as it would on a connection of its own.
const SHARED_WHILE_IDLE: Duration = Duration::from_millis(500);
/// Under the minute after which many load balancers close.
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);

struct ReadWatcher(Rc<Notify>);

impl Watcher for ReadWatcher {
    /// hyper does not say when the server's settings have come, so each read is a reason to look.
    fn received_bytes(&self) {
        self.0.notify_waiters();
    }

    /// An error here would fail every stream before the GOAWAY is read that says which may be sent again.
    /// The read side finds the same failure after it.
    fn write_was_reset<T>(&self, _error: io::Error, success: T) -> Poll<io::Result<T>> {
        Poll::Ready(Ok(success))
    }
}

type Driver = RefCell<Connection<TokioIo<Socket<ReadWatcher>>, UpstreamBody, SameThread>>;

pub struct Http2Connection {
    pub connect: ConnectTiming,
    sender: SendRequest<UpstreamBody>,
    /// Its task owns it.
    driver: Weak<Driver>,
    requests: Cell<u32>,
    cancellations: Cell<u32>,
    open_streams: Cell<usize>,
    /// When its last stream ended, and whose that was.
    idle_since: Cell<Instant>,
    last_client: RefCell<Weak<Downstream>>,
}

impl Http2Connection {
    /// Returns once the server has said how many streams it allows. It may have said GOAWAY too.
    pub async fn handshake(
        mut builder: Builder<SameThread>,
        socket: Socket,
        connect: ConnectTiming,
    ) -> Result<Rc<Self>, RequestError> {
        let news = Rc::new(Notify::new());
        let io = TokioIo::new(socket.watched_by(ReadWatcher(news.clone())));
        let handshake = builder.initial_max_send_streams(0).handshake(io);
        let (sender, driver) = handshake.await.map_err(|error| RequestError::no_response(&error))?;
        let driver = Rc::new(RefCell::new(driver));
        let running = driver.clone();
        let ended = news.clone();
        let task = tokio::task::spawn_local(async move {
            // After the handshake, its errors reach the responses and their bodies.
            let outcome = poll_fn(|cx| Pin::new(&mut *running.borrow_mut()).poll(cx)).await;
            ended.notify_waiters();
            outcome
        });
        while driver.borrow().current_max_send_streams() == 0 {
            if sender.is_closed() {
                return Err(handshake_failure(task.await.ok().and_then(Result::err)));
            }
            news.notified().await;
        }
        Ok(Rc::new(Self {
            connect,
            sender,
            driver: Rc::downgrade(&driver),
            requests: Cell::new(0),
            cancellations: Cell::new(0),
            open_streams: Cell::new(0),
            idle_since: Cell::new(Instant::now()),
            last_client: RefCell::default(),
        }))
    }

    /// Zero while a stream is open.
    pub fn idle_time(&self, now: Instant) -> Duration {
        if self.open_streams.get() > 0 { Duration::ZERO } else { now - self.idle_since.get() }
    }

    /// Whether any client may yet send on it. Its streams go on regardless.
    pub fn is_usable(&self, now: Instant) -> bool {
        let has_client = self.last_client.borrow().strong_count() > 0;
        let idle_limit = if has_client { IDLE_TIMEOUT } else { SHARED_WHILE_IDLE };
        let is_used_up = self.requests.get() >= REQUESTS || self.cancellations.get() >= CANCELLATIONS;
        !self.sender.is_closed() && !is_used_up && self.idle_time(now) < idle_limit
    }

    pub fn was_last_used_by(&self, client: &Rc<Downstream>) -> bool {
        self.last_client.borrow().as_ptr() == Rc::as_ptr(client)
    }

    pub fn has_room_for(&self, client: &Rc<Downstream>, now: Instant) -> bool {
        let Some(driver) = self.driver.upgrade() else { return false };
        // One more would wait for a stream that may stay open for hours.
        let capacity = driver.borrow().current_max_send_streams().min(UPSTREAM_STREAMS);
        self.is_usable(now)
            && self.open_streams.get() < capacity
            && (self.idle_time(now) < SHARED_WHILE_IDLE || self.was_last_used_by(client))
    }
}

/// One exchange's place on a connection. Dropping it before `complete` counts as a cancellation.
pub struct Http2Stream {
    pub connection: Rc<Http2Connection>,
    client: Weak<Downstream>,
    is_complete: bool,
}

impl Http2Stream {
    pub fn open(connection: Rc<Http2Connection>, client: &Rc<Downstream>) -> Self {
        connection.requests.update(|count| count + 1);
        connection.open_streams.update(|count| count + 1);
        Self { connection, client: Rc::downgrade(client), is_complete: false }
    }

    pub fn complete(mut self) {
        self.is_complete = true;
    }

    pub async fn send(
        &self,
        request: Request<UpstreamBody>,
    ) -> Result<Response<Incoming>, TrySendError<Request<UpstreamBody>>> {
        self.connection.sender.clone().try_send_request(request).await
    }
}

impl Drop for Http2Stream {
    fn drop(&mut self) {
        let connection = &self.connection;
        if !self.is_complete {
            connection.cancellations.update(|count| count + 1);
        }
        connection.open_streams.update(|count| count - 1);
        if connection.open_streams.get() == 0 {
            connection.idle_since.set(Instant::now());
            connection.last_client.replace(self.client.clone());
        }
    }
}

fn cause(error: &hyper::Error) -> Option<&h2::Error> {
    error.source()?.downcast_ref()
}

/// Whether the server said that it did not process the stream. h2 gives a GOAWAY only to those above its last stream id.
pub fn was_refused(error: &hyper::Error) -> bool {
    let Some(error) = cause(error) else { return false };
    error.is_remote() && (error.is_go_away() || error.reason() == Some(h2::Reason::REFUSED_STREAM))
}

/// Whether h2 turned the response's head down. It gives a head past our limit the same reason as a malformed one.
pub fn was_rejected_by_us(error: &hyper::Error) -> bool {
    let Some(error) = cause(error) else { return false };
    error.is_library() && (error.is_reset() || error.reason() == Some(h2::Reason::ENHANCE_YOUR_CALM))
}

/// Whether the whole connection ended, rather than the stream alone.
pub fn was_disconnected(error: &hyper::Error) -> bool {
    cause(error).is_none_or(h2::Error::is_io)
}

/// TLS 1.3 refuses a missing client certificate only after its own handshake, so that alert arrives here.
fn handshake_failure(error: Option<hyper::Error>) -> RequestError {
    match error.map(|error| RequestError::no_response(&error)) {
        Some(alert) if alert.cause().contains("fatal alert") => alert,
        _ => RequestError::Unreachable("the HTTP/2 handshake failed; try --upstream-protocol http1".into()),
    }
}
