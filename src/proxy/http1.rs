//! An HTTP/1 connection to the upstream.
//!
//! It has no task of its own: the exchange that holds it polls it. So events that arrive in one
//! read leave in one write, and dropping the exchange closes the socket at once.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use http::{Request, Response};
use http_body::{Body, Frame};
use hyper::body::Incoming;
use hyper::client::conn::TrySendError;
use hyper::client::conn::http1::{Builder, Connection, SendRequest};
use hyper_util::rt::TokioIo;

use super::body::RequestBody;
use super::tunnel::End;
use super::turns;
use crate::net::socket::{Socket, Watcher};

/// A server may answer, say 413, and close while we still write. The read side finds that answer,
/// or else the same failure.
struct ReadSideDecides;

impl Watcher for ReadSideDecides {
    fn poll_may_write(&self, cx: &Context<'_>) -> Poll<()> {
        turns::poll_turn(cx)
    }

    fn wrote<T>(&self, outcome: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        match outcome {
            Poll::Ready(Err(error))
                if matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset) =>
            {
                Poll::Pending
            }
            outcome => outcome,
        }
    }
}

pub struct Http1 {
    sender: SendRequest<RequestBody>,
    connection: Option<Connection<TokioIo<Socket<ReadSideDecides>>, RequestBody>>,
    /// What is left once HTTP is over, which matters after a 101.
    remains: Option<End>,
}

impl Http1 {
    pub async fn handshake(builder: Builder, socket: Socket) -> hyper::Result<Box<Self>> {
        let (sender, connection) = builder.handshake(TokioIo::new(socket.watched_by(ReadSideDecides))).await?;
        Ok(Box::new(Self { sender, connection: Some(connection), remains: None }))
    }

    /// Reads and writes whatever the socket allows.
    pub fn drive(&mut self, cx: &mut Context<'_>) {
        // Its errors reach the response or its body; taking it apart fails whatever still waits.
        if let Some(finished) = self.connection.take_if(|connection| Pin::new(connection).poll(cx).is_ready()) {
            let parts = finished.into_parts();
            self.remains = Some(End { socket: parts.io.into_inner().watched_by(()), unread: parts.read_buf });
        }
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
        request: Request<RequestBody>,
    ) -> impl Future<Output = Result<Response<Incoming>, TrySendError<Request<RequestBody>>>> {
        let response = self.sender.try_send_request(request);
        async move {
            let mut response = pin!(response);
            poll_fn(|cx| {
                self.drive(cx);
                response.as_mut().poll(cx)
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

    pub async fn into_tunnel_end(mut self: Box<Self>) -> Option<End> {
        self.settle().await;
        self.remains
    }
}
