//! An HTTP/1 connection to the upstream.
//!
//! It has no task of its own: the exchange that holds it polls it. So events that arrive in one
//! read leave in one write, and dropping the exchange closes the socket at once.

use std::cell::Cell;
use std::error::Error;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Instant;

use bytes::Bytes;
use http::{Request, Response};
use http_body::{Body, Frame};
use hyper::body::Incoming;
use hyper::client::conn::TrySendError;
use hyper::client::conn::http1::{Builder, Connection, SendRequest};
use hyper_util::rt::TokioIo;

use super::race::ConnectTiming;
use super::resend::UpstreamBody;
use super::routes::Route;
use super::tunnel::TunnelEnd;
use super::turns;
use crate::net::socket::{self, Socket, Watcher};

#[derive(Clone, Default)]
struct WriteWatcher {
    wrote_since_read: Cell<bool>,
    saw_reset: Cell<bool>,
}

impl Watcher for WriteWatcher {
    /// TLS's farewell would draw a reset from a server that has closed, as if it had left our request unread.
    const SHUTS_DOWN: bool = false;

    fn poll_may_write(&self, cx: &Context<'_>) -> Poll<()> {
        ready!(turns::poll_turn(cx));
        self.wrote_since_read.set(true);
        Poll::Ready(())
    }

    fn received_bytes(&self) {
        self.wrote_since_read.set(false);
    }

    /// A server may answer, say 413, and close while we still write. The read side finds that answer,
    /// or else the same failure.
    fn write_was_reset<T>(&self, _error: io::Error, _success: T) -> Poll<io::Result<T>> {
        self.saw_reset.set(true);
        Poll::Pending
    }
}

pub struct Http1Connection {
    pub route: Arc<Route>,
    pub connect: ConnectTiming,
    sender: SendRequest<UpstreamBody>,
    connection: Option<Connection<TokioIo<Socket<WriteWatcher>>, UpstreamBody>>,
    /// What is left once HTTP is over, which matters after a 101 or a failure.
    remains: Option<TunnelEnd>,
    /// What had been seen of the socket by then.
    writes: WriteWatcher,
}

impl Http1Connection {
    pub async fn handshake(
        builder: Builder,
        socket: Socket,
        route: Arc<Route>,
        connect: ConnectTiming,
    ) -> hyper::Result<Box<Self>> {
        let (sender, connection) = builder.handshake(TokioIo::new(socket.watched_by(WriteWatcher::default()))).await?;
        Ok(Box::new(Self {
            route,
            connect,
            sender,
            connection: Some(connection),
            remains: None,
            writes: WriteWatcher::default(),
        }))
    }

    /// Reads and writes whatever the socket allows.
    pub fn drive(&mut self, cx: &mut Context<'_>) {
        // Its errors reach the response or its body.
        if let Some(connection) = &mut self.connection
            && Pin::new(connection).poll(cx).is_ready()
        {
            self.end_http();
        }
    }

    /// The same, for a connection that no task waits for.
    pub fn refresh(&mut self) {
        self.drive(&mut Context::from_waker(Waker::noop()));
    }

    /// Takes hyper's connection apart, which fails whatever still waits for it.
    fn end_http(&mut self) {
        let Some(connection) = self.connection.take() else { return };
        let parts = connection.into_parts();
        let socket = parts.io.into_inner();
        self.writes = socket.watcher().clone();
        self.remains = Some(TunnelEnd { socket: socket.watched_by(()), unread: parts.read_buf });
    }

    /// After `send` has failed: whether the connection ended with no byte of a response.
    pub fn ended_silently(&mut self, error: &hyper::Error) -> bool {
        self.end_http();
        !error.is_parse() && self.remains.as_ref().is_some_and(|remains| remains.unread.is_empty())
    }

    /// After `send` has failed: whether the request seems to have gone unread. TCP answers unread bytes with a reset.
    pub fn went_unread(&self, error: &hyper::Error) -> bool {
        let read_failure = error.source().and_then(|source| source.downcast_ref());
        !self.writes.wrote_since_read.get()
            || self.writes.saw_reset.get()
            || read_failure.is_some_and(socket::is_reset)
            || self.remains.as_ref().is_some_and(|remains| remains.socket.has_pending_reset())
    }

    pub fn is_open(&self) -> bool {
        self.connection.is_some()
    }

    pub fn is_idle(&self) -> bool {
        self.is_open() && self.sender.is_ready()
    }

    /// Not `async`, which would keep room for the request in every exchange's future.
    pub fn send(
        &mut self,
        request: Request<UpstreamBody>,
    ) -> impl Future<Output = Result<Response<Incoming>, TrySendError<Request<UpstreamBody>>>> {
        let response = self.sender.try_send_request(request);
        async move {
            // A task that has used up its budget must still see the response, since nothing would wake it for that.
            let mut response = pin!(tokio::task::coop::unconstrained(response));
            poll_fn(|cx| {
                self.drive(cx);
                // Only `drive` brings the response, so the socket's wake-up is the only one needed.
                response.as_mut().poll(&mut Context::from_waker(Waker::noop()))
            })
            .await
        }
    }

    pub fn poll_frame(
        &mut self,
        body: &mut Incoming,
        cx: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        // Only `drive` fills the body, so the socket's wake-up is the only one needed.
        let mut take = || Pin::new(&mut *body).poll_frame(&mut Context::from_waker(Waker::noop()));
        if let ready @ Poll::Ready(_) = take() {
            return ready;
        }
        self.drive(cx);
        take()
    }

    /// Waits until the exchange is wholly over, request body included.
    pub async fn settle(&mut self) {
        poll_fn(|cx| {
            self.drive(cx);
            if self.is_open() && !self.is_idle() { Poll::Pending } else { Poll::Ready(()) }
        })
        .await;
    }

    pub async fn into_tunnel_end(mut self: Box<Self>) -> Option<TunnelEnd> {
        self.settle().await;
        self.remains.take()
    }
}

impl Drop for Http1Connection {
    fn drop(&mut self) {
        self.end_http();
        let Some(TunnelEnd { socket, .. }) = self.remains.take() else { return };
        let may_be_sending = self.writes.wrote_since_read.get();
        if self.route.time_wait.admit(Instant::now(), may_be_sending) {
            socket.close();
        } else {
            socket.close_and_reset();
        }
    }
}
