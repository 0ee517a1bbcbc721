//! A connection, in clear text or TLS, with a hook for whoever needs to watch it.

use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpStream, UnixStream};

pub trait ByteStream: AsyncRead + AsyncWrite + Send + Unpin + 'static {
    /// The system's socket under it.
    fn socket(&self) -> SockRef<'_>;
}

impl ByteStream for TcpStream {
    fn socket(&self) -> SockRef<'_> {
        self.into()
    }
}

impl ByteStream for UnixStream {
    fn socket(&self) -> SockRef<'_> {
        self.into()
    }
}

impl<S: ByteStream> ByteStream for tokio_rustls::client::TlsStream<S> {
    fn socket(&self) -> SockRef<'_> {
        self.get_ref().0.socket()
    }
}

impl ByteStream for tokio_rustls::server::TlsStream<TcpStream> {
    fn socket(&self) -> SockRef<'_> {
        self.get_ref().0.socket()
    }
}

pub trait Watcher: Unpin {
    /// Whether a shutdown is passed on. If not, it only flushes.
    const SHUTS_DOWN: bool = true;

    fn received_bytes(&self) {}

    /// Holds a write back until it is ready.
    fn poll_may_write(&self, _cx: &Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }

    /// The outcome of a write that finds the connection reset. `success` is what it would have returned otherwise.
    fn write_was_reset<T>(&self, error: io::Error, _success: T) -> Poll<io::Result<T>> {
        Poll::Ready(Err(error))
    }
}

/// Whether the peer's TCP has answered with a reset.
pub fn is_reset(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset)
}

impl Watcher for () {}

pub struct Socket<W = ()> {
    transport: Box<dyn ByteStream>,
    watcher: W,
}

impl Socket {
    pub fn new(transport: impl ByteStream) -> Self {
        Self { transport: Box::new(transport), watcher: () }
    }

    /// Closes in good order, as far as that takes no waiting.
    pub fn close(mut self) {
        self.shut_down_at_once();
    }

    /// The same, followed by a reset, which frees the local port at once instead of after TIME_WAIT.
    /// The peer still reads an orderly end, but what has not reached it yet is lost.
    pub fn close_and_reset(mut self) {
        self.shut_down_at_once();
        let _ = self.transport.socket().set_linger(Some(Duration::ZERO));
    }

    fn shut_down_at_once(&mut self) {
        let _ = Pin::new(&mut self.transport).poll_shutdown(&mut Context::from_waker(Waker::noop()));
    }

    /// Whether a reset has come that no read or write has reported.
    pub fn has_pending_reset(&self) -> bool {
        matches!(self.transport.socket().take_error(), Ok(Some(error)) if is_reset(&error))
    }
}

impl<W: Watcher> Socket<W> {
    pub fn watcher(&self) -> &W {
        &self.watcher
    }

    fn after_write<T>(&self, outcome: Poll<io::Result<T>>, success: impl FnOnce() -> T) -> Poll<io::Result<T>> {
        match outcome {
            Poll::Ready(Err(error)) if is_reset(&error) => self.watcher.write_was_reset(error, success()),
            outcome => outcome,
        }
    }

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
        self.after_write(outcome, || bytes.len())
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        ready!(self.watcher.poll_may_write(cx));
        let outcome = Pin::new(&mut self.transport).poll_write_vectored(cx, slices);
        self.after_write(outcome, || slices.iter().map(|slice| slice.len()).sum())
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let outcome = Pin::new(&mut self.transport).poll_flush(cx);
        self.after_write(outcome, || ())
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if W::SHUTS_DOWN { Pin::new(&mut self.transport).poll_shutdown(cx) } else { self.poll_flush(cx) }
    }
}
