//! An HTTP/2 connection to the upstream, which many exchanges share.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::{Rc, Weak};

use http::{Request, Response};
use hyper::body::Incoming;
use hyper::client::conn::TrySendError;
use hyper::client::conn::http2::{Builder, Connection, SendRequest};
use hyper_util::rt::TokioIo;
use tokio::sync::Notify;

use super::body::RequestBody;
use super::tuning::{SameThread, UPSTREAM_STREAMS};
use crate::net::connect::Failure;
use crate::net::socket::{Socket, Watcher};

/// nginx sends GOAWAY at this count and ignores the requests already on their way, so we move on first.
const REQUESTS: u32 = 1000;

/// hyper does not say when the server's settings have come, so each read is a reason to look.
impl Watcher for Rc<Notify> {
    fn received_bytes(&self) {
        self.notify_waiters();
    }
}

type Driver = RefCell<Connection<TokioIo<Socket<Rc<Notify>>>, RequestBody, SameThread>>;

pub struct Http2 {
    sender: SendRequest<RequestBody>,
    /// Its task owns it.
    driver: Weak<Driver>,
    requests: Cell<u32>,
}

impl Http2 {
    /// Returns once the server has said how many streams it allows.
    pub async fn handshake(mut builder: Builder<SameThread>, socket: Socket) -> Result<Rc<Self>, Failure> {
        let news = Rc::new(Notify::new());
        let handshake = builder.initial_max_send_streams(0).handshake(TokioIo::new(socket.watched_by(news.clone())));
        let (sender, driver) = handshake.await.map_err(|error| Failure::no_response(&error))?;
        let (driver, ended) = (Rc::new(RefCell::new(driver)), news.clone());
        let connection = Self { sender, driver: Rc::downgrade(&driver), requests: Cell::new(0) };
        tokio::task::spawn_local(async move {
            // Its errors reach the responses and their bodies.
            let _ = poll_fn(|cx| Pin::new(&mut *driver.borrow_mut()).poll(cx)).await;
            ended.notify_waiters();
        });
        while connection.capacity() == 0 {
            if !connection.is_open() {
                return Err(Failure::Unreachable("the HTTP/2 handshake failed; try --upstream-protocol http1".into()));
            }
            news.notified().await;
        }
        Ok(Rc::new(connection))
    }

    /// To new requests. Its streams go on regardless.
    pub fn is_open(&self) -> bool {
        !self.sender.is_closed() && self.requests.get() < REQUESTS
    }

    /// How many streams it may carry now. One more would wait for a stream that may stay open for hours.
    pub fn capacity(&self) -> usize {
        let driver = self.driver.upgrade().filter(|_| self.is_open());
        driver.map_or(0, |driver| driver.borrow().current_max_send_streams().min(UPSTREAM_STREAMS))
    }

    pub fn send(
        &self,
        request: Request<RequestBody>,
    ) -> impl Future<Output = Result<Response<Incoming>, TrySendError<Request<RequestBody>>>> + use<> {
        self.requests.update(|count| count + 1);
        let mut sender = self.sender.clone();
        async move { sender.try_send_request(request).await }
    }
}
