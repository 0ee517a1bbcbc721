//! The tap: bodies that show each frame to the audit and hand it on unchanged.

use std::error::Error;
use std::fmt;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use hyper::body::Incoming;

use super::delivery::{Chunk, Delivery};
use super::exchange::ProxiedExchange;
use super::keep_alive;
use super::pool::UpstreamConnection;
use crate::audit::{Ending, Event, Time};
use crate::live;
use crate::net::connect::cause;

/// Tells hyper to cut the other side. It has no source, because hyper would pass on an HTTP/2
/// reason such as REFUSED_STREAM, which invites a repeat.
#[derive(Debug)]
pub struct BodyError;

impl fmt::Display for BodyError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the peer broke off the body")
    }
}

impl Error for BodyError {}

pub struct RequestBody {
    incoming: Incoming,
    exchange: Rc<ProxiedExchange>,
    has_ended: bool,
}

impl RequestBody {
    pub fn new(incoming: Incoming, exchange: Rc<ProxiedExchange>) -> Self {
        let mut body = Self { incoming, exchange, has_ended: false };
        if body.incoming.is_end_stream() {
            body.end(live::now());
        } else {
            body.exchange.client.left_input_unread.set(true);
        }
        body
    }

    /// Whether sending failed because the client broke its body.
    pub fn caused(error: &hyper::Error) -> bool {
        error.source().is_some_and(|source| source.is::<BodyError>())
    }

    fn end(&mut self, now: Time) {
        if !std::mem::replace(&mut self.has_ended, true) {
            self.exchange.client.left_input_unread.set(false);
            self.exchange.observe_at(Event::RequestEnd, now);
        }
    }
}

impl Body for RequestBody {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        let frame = ready!(Pin::new(&mut self.incoming).poll_frame(cx));
        let now = live::now();
        match frame.as_ref().map(|frame| frame.as_ref().map(Frame::data_ref)) {
            Some(Ok(Some(data))) => {
                self.exchange.request_data(data, now);
                // hyper never polls a body of known length for its end.
                if self.incoming.is_end_stream() || self.incoming.size_hint().exact() == Some(0) {
                    self.end(now);
                }
            }
            Some(Ok(None)) | None => self.end(now),
            Some(Err(_)) => self.exchange.abandon(),
        }
        Poll::Ready(frame.map(|frame| frame.map_err(|_| BodyError)))
    }

    fn is_end_stream(&self) -> bool {
        self.incoming.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.incoming.size_hint()
    }
}

/// The upstream's response body on its way to the client.
pub struct Relay {
    incoming: Incoming,
    exchange: Rc<ProxiedExchange>,
    /// Until the body ends.
    upstream: Option<UpstreamConnection>,
    /// How long an HTTP/1 connection may then wait for the client's next request.
    reuse_time: Duration,
    delivery: Delivery,
}

impl Relay {
    pub fn new(
        incoming: Incoming,
        exchange: Rc<ProxiedExchange>,
        upstream: UpstreamConnection,
        reuse_time: Duration,
    ) -> Self {
        let mut relay =
            Self { incoming, exchange, upstream: Some(upstream), reuse_time, delivery: Delivery::default() };
        if relay.incoming.is_end_stream() {
            relay.complete(live::now());
        }
        relay
    }

    fn complete(&mut self, now: Time) {
        self.exchange.end_at(Ending::Complete, now);
        match self.upstream.take() {
            Some(UpstreamConnection::Http1(connection)) => {
                keep_alive::release(connection, &self.exchange.client, self.reuse_time);
            }
            Some(UpstreamConnection::Http2(stream)) => stream.complete(),
            None => {}
        }
    }

    fn poll_frame(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Chunk>, BodyError>>> {
        if self.delivery.is_closed() {
            return self.delivery.poll_close(cx).map(|()| Some(Err(BodyError)));
        }
        self.exchange.reading();
        let frame = ready!(match &mut self.upstream {
            Some(UpstreamConnection::Http1(connection)) => connection.poll_frame(&mut self.incoming, cx),
            _ => Pin::new(&mut self.incoming).poll_frame(cx),
        });
        let now = live::now();
        match frame {
            Some(Ok(frame)) => {
                if let Some(data) = frame.data_ref() {
                    self.exchange.observe_at(Event::ResponseData(data.clone()), now);
                }
                // hyper never polls a body of known length for its end.
                if frame.is_trailers() || self.incoming.is_end_stream() || self.incoming.size_hint().exact() == Some(0)
                {
                    self.complete(now);
                }
                Poll::Ready(Some(Ok(frame.map_data(|data| self.delivery.chunk(data)))))
            }
            Some(Err(error)) => {
                self.exchange.end(Ending::Cut(cause(&error)));
                self.exchange.client.is_last_write.set(true);
                self.upstream = None;
                self.delivery.poll_close(cx).map(|()| Some(Err(BodyError)))
            }
            None => {
                self.complete(now);
                Poll::Ready(None)
            }
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        // hyper does not poll an empty body, though HTTP/2 may not have sent its last frame yet.
        if self.incoming.size_hint().exact() == Some(0) {
            self.exchange.end(Ending::Complete);
        }
        self.exchange.abandon();
    }
}

pub enum ResponseBody {
    Relayed(Relay),
    /// The proxy's own words.
    Own(Bytes),
}

impl Body for ResponseBody {
    type Data = Chunk;
    type Error = BodyError;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Chunk>, BodyError>>> {
        match self.get_mut() {
            Self::Relayed(relay) => relay.poll_frame(cx),
            Self::Own(text) if text.is_empty() => Poll::Ready(None),
            Self::Own(text) => Poll::Ready(Some(Ok(Frame::data(std::mem::take(text).into())))),
        }
    }

    fn is_end_stream(&self) -> bool {
        match self {
            Self::Relayed(relay) => relay.incoming.is_end_stream(),
            Self::Own(text) => text.is_empty(),
        }
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Relayed(relay) => relay.incoming.size_hint(),
            Self::Own(text) => SizeHint::with_exact(text.len() as u64),
        }
    }
}
