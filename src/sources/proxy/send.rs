//! Takes a request to the upstream, and decides what follows when no response comes.
//!
//! A request goes out a second time only if the server cannot have processed it: none of it was written, or HTTP/2
//! said so.

use std::rc::Rc;
use std::time::Instant;

use http::{Request, Response};
use hyper::body::Incoming;
use hyper::client::conn::TrySendError;

use super::body::RequestBody;
use super::downstream::Downstream;
use super::headers;
use super::http1::Http1Connection;
use super::http2::{self, Http2Stream};
use super::pool::{ConnectionPool, UpstreamConnection};
use super::race::{RaceOutcome, Reuse};
use super::resend::{RequestCopy, UpstreamBody};
use crate::net::connect::{RequestError, cause};

/// Each resend is the first request of a new connection, so a server that refuses this many refuses everything.
const RESENDS: usize = 3;

pub enum SendError {
    Upstream {
        failure: RequestError,
        /// The body of a request that the server has not taken.
        unsent: Option<UpstreamBody>,
    },
    /// The connection that had served this client's last request ended with no byte of a response.
    ReusedConnection {
        /// None after a keep-alive race.
        failure: Option<RequestError>,
    },
    /// The response's head is past a limit of ours.
    HeadTooLarge(RequestError),
    /// The server did not process the request, but too much of it has gone.
    TooLargeToResend,
    /// The client broke its request's body.
    Client,
}

/// An attempt that brought no response.
enum AttemptError {
    Unprocessed(Box<Request<UpstreamBody>>, hyper::Error),
    Final(SendError),
}

pub async fn send(
    pool: &ConnectionPool,
    client: &Rc<Downstream>,
    mut request: Box<Request<UpstreamBody>>,
    is_upgrade: bool,
) -> Result<(Response<Incoming>, UpstreamConnection), SendError> {
    // Rare and large steps are boxed, or every exchange would carry the room for them.
    let (mut upstream, mut reuse) = match pool.checkout(client, is_upgrade) {
        Some(open) => open,
        None => match Box::pin(pool.connect_or_share(client, is_upgrade)).await {
            Ok(upstream) => (upstream, None),
            Err(failure) => return Err(SendError::Upstream { failure, unsent: Some(request.into_body()) }),
        },
    };
    let mut resends = 0;
    loop {
        let attempt = Attempt { pool, client, reuse };
        let outcome = match &mut upstream {
            UpstreamConnection::Http1(connection) => {
                headers::for_http1(&mut *request);
                match connection.send(*request).await {
                    Ok(response) => Ok(response),
                    Err(error) => Err(Box::pin(attempt.http1_failed(connection, error)).await),
                }
            }
            UpstreamConnection::Http2(stream) => Box::pin(attempt.over_http2(stream, *request)).await,
        };
        let (unprocessed, error) = match outcome {
            Ok(response) => {
                if let Some(reuse) = &reuse {
                    pool.history.answered(reuse);
                }
                return Ok((response, upstream));
            }
            Err(AttemptError::Final(error)) => return Err(error),
            Err(AttemptError::Unprocessed(request, error)) => (request, error),
        };
        if resends == RESENDS {
            let failure =
                RequestError::Unreachable(format!("it refused the request {} times: {}", resends + 1, cause(&error)));
            return Err(SendError::Upstream { failure, unsent: Some(unprocessed.into_body()) });
        }
        resends += 1;
        client.worker.metrics.raced(RaceOutcome::Resent);
        reuse = None;
        upstream = match Box::pin(pool.connect(client, is_upgrade)).await {
            Ok(upstream) => upstream,
            Err(failure) => return Err(SendError::Upstream { failure, unsent: Some(unprocessed.into_body()) }),
        };
        request = unprocessed;
    }
}

struct Attempt<'a> {
    pool: &'a ConnectionPool,
    client: &'a Downstream,
    reuse: Option<Reuse>,
}

impl Attempt<'_> {
    async fn http1_failed(
        &self,
        connection: &mut Http1Connection,
        mut error: TrySendError<Request<UpstreamBody>>,
    ) -> AttemptError {
        let unwritten = error.take_message();
        let error = error.into_error();
        if RequestBody::caused(&error) {
            return AttemptError::Final(SendError::Client);
        }
        if let Some(reuse) = &self.reuse {
            if let Some(request) = unwritten {
                return AttemptError::Unprocessed(Box::new(request), error);
            }
            if connection.ended_silently(&error) {
                return self.reuse_failed(reuse, &error, || connection.went_unread(&error)).await;
            }
        }
        let failure = RequestError::no_response(&error);
        if error.is_parse_too_large() {
            return AttemptError::Final(SendError::HeadTooLarge(failure));
        }
        AttemptError::Final(SendError::Upstream { failure, unsent: unwritten.map(Request::into_body) })
    }

    async fn over_http2(
        &self,
        stream: &Http2Stream,
        mut request: Request<UpstreamBody>,
    ) -> Result<Response<Incoming>, AttemptError> {
        headers::for_http2(&mut request, &self.pool.route.scheme);
        let (request, copy) = RequestCopy::of(request);
        let mut error = match stream.send(request).await {
            Ok(response) => {
                copy.discard();
                return Ok(response);
            }
            Err(error) => error,
        };
        let is_handed_back = error.take_message().is_some();
        let error = error.into_error();
        // hyper cancels a request that was still waiting for its stream to open when the connection ended.
        let is_unwritten = is_handed_back || (error.is_canceled() && copy.is_untouched());
        if is_unwritten || http2::was_refused(&error) {
            self.pool.retire(&stream.connection);
            let Some(request) = copy.rewind() else {
                self.client.worker.metrics.raced(RaceOutcome::TooLarge);
                return Err(AttemptError::Final(SendError::TooLargeToResend));
            };
            return Err(AttemptError::Unprocessed(Box::new(request), error));
        }
        if RequestBody::caused(&error) {
            return Err(AttemptError::Final(SendError::Client));
        }
        if http2::was_rejected_by_us(&error) {
            let why = "a response's head exceeds max_header_size, or is not valid HTTP/2";
            return Err(AttemptError::Final(SendError::HeadTooLarge(RequestError::Unreachable(why.into()))));
        }
        if let Some(reuse) = &self.reuse
            && http2::was_disconnected(&error)
        {
            // A reload says GOAWAY, so here a reset explains nothing.
            return Err(self.reuse_failed(reuse, &error, || false).await);
        }
        Err(AttemptError::Final(SendError::Upstream { failure: RequestError::no_response(&error), unsent: None }))
    }

    async fn reuse_failed(
        &self,
        reuse: &Reuse,
        error: &hyper::Error,
        went_unread: impl FnOnce() -> bool,
    ) -> AttemptError {
        if self.was_race(reuse, went_unread).await {
            self.client.worker.metrics.raced(RaceOutcome::PassedOn);
            return AttemptError::Final(SendError::ReusedConnection { failure: None });
        }
        AttemptError::Final(SendError::ReusedConnection { failure: Some(RequestError::no_response(error)) })
    }

    async fn was_race(&self, reuse: &Reuse, went_unread: impl FnOnce() -> bool) -> bool {
        let now = Instant::now();
        if !reuse.may_have_crossed(now) {
            return false;
        }
        tokio::time::sleep_until(reuse.reset_due(now).into()).await;
        if !self.pool.history.explains_close(reuse, went_unread()) {
            return false;
        }
        // A crash can look the same, but it leaves nobody listening.
        !matches!(self.pool.route.upstream.connector.check().await, Err(RequestError::Unreachable(_)))
    }
}
