//! Bodies for requests and responses alike: whole, or fed frame by frame.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::HeaderMap;
use http_body::Frame;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use tokio::sync::mpsc;

use super::within;

pub type Body = http_body_util::combinators::BoxBody<Bytes, io::Error>;

pub fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed()
}

/// A body of unknown length. It ends cleanly when the feed is dropped.
pub fn fed() -> (Feed, Body) {
    let (sender, frames) = mpsc::channel(16);
    (Feed(sender), Fed(frames).boxed())
}

pub struct Feed(mpsc::Sender<io::Result<Frame<Bytes>>>);

impl Feed {
    /// False once the reader has gone.
    pub async fn send(&self, bytes: impl Into<Bytes>) -> bool {
        self.0.send(Ok(Frame::data(bytes.into()))).await.is_ok()
    }

    pub async fn trailers(self, trailers: HeaderMap) {
        self.0.send(Ok(Frame::trailers(trailers))).await.unwrap();
    }

    /// Breaks the connection, or resets the HTTP/2 stream.
    pub async fn cut(self) {
        self.0.send(Err(io::Error::other("cut on purpose"))).await.unwrap();
    }

    pub async fn reader_gone(&self) {
        within("the body's reader to go", self.0.closed()).await;
    }
}

struct Fed(mpsc::Receiver<io::Result<Frame<Bytes>>>);

impl http_body::Body for Fed {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        self.0.poll_recv(cx)
    }
}

/// Asserts that `expected` comes next, without waiting for the body's end.
pub async fn expect_next(body: &mut Incoming, expected: &str) {
    let mut received = Vec::new();
    while received.len() < expected.len() {
        let frame = within(expected, body.frame()).await.expect("the body ended early").unwrap();
        received.extend(frame.into_data().unwrap());
    }
    assert_eq!(String::from_utf8_lossy(&received), expected);
}
