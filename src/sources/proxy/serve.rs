//! Serves one client connection: TLS, the choice of HTTP version, and its end.

use std::error::Error;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::downstream::{Downstream, Lifecycle};
use super::forward::forward;
use super::refusal::Reason;
use super::{tuning, tunnel, turns};
use crate::net::socket::Socket;
use crate::net::tls;

/// How long input is discarded before closing, so that the client can read the response.
const LINGER: Duration = Duration::from_secs(2);

pub async fn serve(client: &Rc<Downstream>, stream: TcpStream, tls: Option<TlsAcceptor>) {
    // Each step is boxed, so that an open stream holds memory for only the one that it is in.
    let mut steps = pin!(async {
        match Box::pin(open(client, stream, tls)).await {
            Some((socket, true)) => Box::pin(http2(client, socket)).await,
            Some((socket, false)) => Box::pin(http1(client, socket)).await,
            None => {}
        }
    });
    client.report_to(poll_fn(|cx| Poll::Ready(cx.waker().clone())).await);
    poll_fn(|cx| if client.lifecycle() == Lifecycle::Closed { Poll::Ready(()) } else { steps.as_mut().poll(cx) }).await;
}

/// The socket, and whether the client speaks HTTP/2.
async fn open(client: &Downstream, stream: TcpStream, tls: Option<TlsAcceptor>) -> Option<(Socket, bool)> {
    let mut start = [0; 3];
    // A health check that connects and leaves is no failed handshake.
    if stream.peek(&mut start).await.ok()? == 0 {
        return None;
    }
    let Some(acceptor) = tls else { return Some((Socket::new(stream), start == *b"PRI")) };
    let Ok(stream) = acceptor.accept(stream).await else {
        client.refused(Reason::TlsHandshake);
        return None;
    };
    let is_http2 = stream.get_ref().1.alpn_protocol() == Some(tls::HTTP2);
    Some((Socket::new(stream), is_http2))
}

/// Polls a hyper connection to its end, asking it to finish when the worker says so.
async fn drive<C: Future>(client: &Downstream, mut connection: Pin<&mut C>, finish: fn(Pin<&mut C>)) -> C::Output {
    let mut was_asked = false;
    poll_fn(|cx| {
        // First, so that a request that has already arrived is served.
        let outcome = connection.as_mut().poll(cx);
        if outcome.is_ready() || was_asked || client.lifecycle() != Lifecycle::Draining {
            return outcome;
        }
        was_asked = true;
        finish(connection.as_mut());
        connection.as_mut().poll(cx)
    })
    .await
}

async fn http1(client: &Rc<Downstream>, socket: Socket) {
    let service = service_fn(|request| forward(client, request));
    let io = TokioIo::new(socket.watched_by(client.clone()));
    let mut connection = tuning::http1_server(&client.worker.routing().routes.limits).serve_connection(io, service);
    let outcome = {
        let serving = pin!(drive(client, Pin::new(&mut connection), |connection| connection.graceful_shutdown()));
        turns::rest_until_turn(serving).await
    };
    client.idle_upstreams.clear();
    let parts = connection.into_parts();
    let mut socket = parts.io.into_inner().watched_by(());

    match (outcome, client.tunnel.take()) {
        (Ok(()), Some(upstream)) => {
            client.exchange_opened();
            let _ = Box::pin(tunnel::join(tunnel::TunnelEnd { socket, unread: parts.read_buf }, upstream)).await;
            return;
        }
        (Err(error), _) if error.is_parse() => {
            client.request_arrived();
            client.refused(if error.is_parse_too_large() { Reason::HeaderSize } else { Reason::Malformed });
            client.left_input_unread.set(true);
        }
        // A cut or missing response: TLS may still hold its last bytes. No close_notify follows them.
        (Err(_), _) => {
            let _ = socket.flush().await;
            return;
        }
        (Ok(()), None) => {}
    }
    if client.left_input_unread.get() {
        let _ = timeout(LINGER, tokio::io::copy(&mut socket, &mut tokio::io::sink())).await;
    }
}

async fn http2(client: &Rc<Downstream>, socket: Socket) {
    client.is_http2.set(true);
    let service = service_fn(|request| forward(client, request));
    let connection =
        tuning::http2_server(&client.worker.routing().routes.limits).serve_connection(TokioIo::new(socket), service);
    if let Err(error) = drive(client, pin!(connection), |connection| connection.graceful_shutdown()).await
        && let Some(error) = error.source().and_then(|source| source.downcast_ref::<h2::Error>())
        && error.is_library()
    {
        client.refused(if error.reason() == Some(h2::Reason::ENHANCE_YOUR_CALM) {
            Reason::Flood
        } else {
            Reason::Malformed
        });
    }
}
