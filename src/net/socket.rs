//! A TCP connection, in clear text or TLS, with a hook for whoever needs to watch it.

use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

pub trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

pub trait Watcher: Unpin {
    fn received_bytes(&self) {}

    /// Holds a write back until it is ready.
    fn poll_may_write(&self, _cx: &Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }

    fn wrote<T>(&self, outcome: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        outcome
    }
}

impl Watcher for () {}

pub struct Socket<W = ()> {
    transport: Box<dyn Transport>,
    watcher: W,
}

impl Socket {
    pub fn new(transport: impl Transport + 'static) -> Self {
        Self { transport: Box::new(transport), watcher: () }
    }
}

impl<W> Socket<W> {
    pub fn watched_by<V>(self, watcher: V) -> Socket<V> {
        Socket { transport: self.transport, watcher }
    }
}

impl<W: Watcher> AsyncRead for Socket<W> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        match Pin::new(&mut self.transport).poll_read(cx, buffer) {
            // Many peers close without TLS's close_notify. HTTP's own framing still shows a cut.
            Poll::Ready(Err(error)) if error.kind() == ErrorKind::UnexpectedEof => Poll::Ready(Ok(())),
            outcome => {
                if !buffer.filled().is_empty() {
                    self.watcher.received_bytes();
                }
                outcome
            }
        }
    }
}

impl<W: Watcher> AsyncWrite for Socket<W> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let outcome = Pin::new(&mut self.transport).poll_write(cx, bytes);
        self.watcher.wrote(outcome)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        ready!(self.watcher.poll_may_write(cx));
        let outcome = Pin::new(&mut self.transport).poll_write_vectored(cx, slices);
        self.watcher.wrote(outcome)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let outcome = Pin::new(&mut self.transport).poll_flush(cx);
        self.watcher.wrote(outcome)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.transport).poll_shutdown(cx)
    }
}
