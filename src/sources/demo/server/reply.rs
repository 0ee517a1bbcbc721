//! The server's responses: whole ones, and streams that a task writes.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderName, StatusCode};
use http_body::{Body, Frame};
use http_body_util::{Either, Full};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::protocol::headers;
use crate::protocol::jsonrpc::INVALID_REQUEST;

const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub type Reply = http::Response<Either<Full<Bytes>, Chunks>>;

pub trait WithHeader {
    fn with(self, name: HeaderName, value: &str) -> Self;
}

impl WithHeader for Reply {
    fn with(mut self, name: HeaderName, value: &str) -> Self {
        if let Ok(value) = value.parse() {
            self.headers_mut().insert(name, value);
        }
        self
    }
}

pub fn empty(status: StatusCode) -> Reply {
    let mut reply = Reply::new(Either::Left(Full::default()));
    *reply.status_mut() = status;
    reply
}

pub fn json(status: StatusCode, body: &Value) -> Reply {
    empty(status).map(|_| Either::Left(body.to_string().into())).with(CONTENT_TYPE, headers::JSON)
}

/// An error that belongs to no request.
pub fn refusal(status: StatusCode, message: &str) -> Reply {
    json(status, &json!({"jsonrpc": "2.0", "id": null, "error": {"code": INVALID_REQUEST, "message": message}}))
}

pub fn event(message: &Value) -> String {
    format!("event: message\ndata: {message}\n\n")
}

/// Sends each chunk after its pause. `None` breaks the connection.
pub fn stream(chunks: impl Iterator<Item = (Duration, Option<String>)> + Send + 'static) -> Reply {
    let (sender, receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        for (pause, chunk) in chunks {
            let client_left = tokio::time::timeout(pause, sender.closed()).await.is_ok();
            if client_left || sender.send(chunk).await.is_err() {
                break;
            }
        }
    });
    Reply::new(Either::Right(Chunks(receiver))).with(CONTENT_TYPE, headers::SSE).with(headers::ACCEL_BUFFERING, "no")
}

/// A stream that stays open until the client leaves.
pub fn endless(first: String) -> Reply {
    let keep_alive = std::iter::repeat((KEEP_ALIVE, Some(": keep-alive\n\n".to_owned())));
    stream([(Duration::ZERO, Some(first))].into_iter().chain(keep_alive))
}

pub struct Chunks(mpsc::Receiver<Option<String>>);

impl Body for Chunks {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let frame = |chunk: Option<String>| Ok(Frame::data(chunk.ok_or(io::ErrorKind::ConnectionAborted)?.into()));
        self.0.poll_recv(cx).map(|chunk| chunk.map(frame))
    }
}
