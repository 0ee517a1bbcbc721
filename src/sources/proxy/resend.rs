//! Sends a request again when an HTTP/2 server has said that it did not process it (RFC 9113, 8.7).
//!
//! The body is not held back for that. It streams as ever, and a copy of what has gone is kept until the response starts.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, Request};
use http_body::{Body, Frame, SizeHint};

use super::body::{BodyError, RequestBody};

/// A server opens no flow-control window for a stream that it ignores, so little of a large body goes before a refusal.
const COPY_LIMIT: usize = 1 << 20;

/// A request's body as an upstream connection reads it.
pub enum UpstreamBody {
    Once(RequestBody),
    /// Boxed, since every request would otherwise be moved about with room for it.
    Recorded(Box<Playback>),
}

/// The client's body, and what has been taken from it so far.
struct Recording {
    source: RequestBody,
    data: Vec<u8>,
    trailers: Option<HeaderMap>,
    /// False once some of what was taken is missing from `data`.
    is_whole: bool,
    /// Only the latest attempt may read. hyper can hold an earlier one's body for a moment longer.
    attempt: u32,
}

/// One attempt's reader: first what earlier attempts took, then the rest as the client sends it.
pub struct Playback {
    recording: Rc<RefCell<Recording>>,
    attempt: u32,
    data: Bytes,
    trailers: Option<HeaderMap>,
}

/// What it takes to send a request again.
pub struct RequestCopy {
    head: Parts,
    recording: Rc<RefCell<Recording>>,
}

impl RequestCopy {
    /// Returns the request to send, and its copy.
    pub fn of(request: Request<UpstreamBody>) -> (Request<UpstreamBody>, Self) {
        let (head, body) = request.into_parts();
        let playback = match body {
            UpstreamBody::Once(source) => Playback::start(Rc::new(RefCell::new(Recording {
                source,
                data: Vec::new(),
                trailers: None,
                is_whole: true,
                attempt: 0,
            }))),
            UpstreamBody::Recorded(playback) => playback,
        };
        let copy = Self { head: head.clone(), recording: playback.recording.clone() };
        (Request::from_parts(head, UpstreamBody::Recorded(playback)), copy)
    }

    /// Whether none of the body has been taken.
    pub fn is_untouched(&self) -> bool {
        let recording = self.recording.borrow();
        recording.is_whole && recording.data.is_empty()
    }

    /// The request from its start, unless more than `COPY_LIMIT` has gone.
    pub fn rewind(self) -> Option<Request<UpstreamBody>> {
        if !self.recording.borrow().is_whole {
            return None;
        }
        Some(Request::from_parts(self.head, UpstreamBody::Recorded(Playback::start(self.recording))))
    }

    /// Frees the copy, though the upload may go on.
    pub fn discard(self) {
        self.recording.borrow_mut().stop();
    }
}

impl Recording {
    fn stop(&mut self) {
        self.is_whole = false;
        self.data = Vec::new();
    }

    fn keep(&mut self, frame: &Frame<Bytes>) {
        if let Some(trailers) = frame.trailers_ref() {
            self.trailers = Some(trailers.clone());
        }
        let Some(data) = frame.data_ref() else { return };
        if self.is_whole && self.data.len() + data.len() <= COPY_LIMIT {
            self.data.extend_from_slice(data);
        } else {
            self.stop();
        }
    }
}

impl Playback {
    fn start(recording: Rc<RefCell<Recording>>) -> Box<Self> {
        let mut taken = recording.borrow_mut();
        taken.attempt += 1;
        let attempt = taken.attempt;
        let data = Bytes::copy_from_slice(&taken.data);
        let trailers = taken.trailers.clone();
        drop(taken);
        Box::new(Self { recording, attempt, data, trailers })
    }

    fn poll_frame(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        let mut recording = self.recording.borrow_mut();
        if recording.attempt != self.attempt {
            return Poll::Ready(Some(Err(BodyError)));
        }
        if !self.data.is_empty() {
            return Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut self.data)))));
        }
        if let Some(trailers) = self.trailers.take() {
            return Poll::Ready(Some(Ok(Frame::trailers(trailers))));
        }
        let frame = ready!(Pin::new(&mut recording.source).poll_frame(cx));
        match &frame {
            Some(Ok(frame)) => recording.keep(frame),
            // Sent again, the broken body would look complete.
            Some(Err(_)) => recording.stop(),
            None => {}
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.data.is_empty() && self.trailers.is_none() && self.recording.borrow().source.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        match self.recording.borrow().source.size_hint().exact() {
            Some(rest) => SizeHint::with_exact(rest.saturating_add(self.data.len() as u64)),
            None => SizeHint::default(),
        }
    }
}

impl Body for UpstreamBody {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        match self.get_mut() {
            Self::Once(body) => Pin::new(body).poll_frame(cx),
            Self::Recorded(playback) => playback.poll_frame(cx),
        }
    }

    fn is_end_stream(&self) -> bool {
        match self {
            Self::Once(body) => body.is_end_stream(),
            Self::Recorded(playback) => playback.is_end_stream(),
        }
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Once(body) => body.size_hint(),
            Self::Recorded(playback) => playback.size_hint(),
        }
    }
}
