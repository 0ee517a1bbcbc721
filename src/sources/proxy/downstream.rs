//! What a worker knows about one client connection, and when that connection has waited too long.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::forwarded::Peer;
use super::keep_alive::IdleConnections;
use super::refusal::Reason;
use super::worker::Worker;
use super::{tunnel, turns};
use crate::config::Limits;
use crate::net::socket::Watcher;

/// For a connection over the limit, which only hears why.
const SURPLUS_PATIENCE: Duration = Duration::from_secs(2);
/// At shutdown, a connection that was just opened or used may have a request on its way. Closing would lose
/// that request; serving it lets the response say `Connection: close`.
const NEXT_REQUEST_GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Lifecycle {
    Serving,
    /// Finish what is open and take nothing new.
    Draining,
    Closed,
}

pub struct Downstream {
    pub worker: Rc<Worker>,
    pub listener: usize,
    pub peer: Peer,
    pub idle_upstreams: IdleConnections,
    /// Accepted past the connection limit.
    pub is_surplus: bool,
    /// The upstream's side of a tunnel, once it has answered 101.
    pub tunnel: Cell<Option<tunnel::TunnelEnd>>,
    /// The request has not been read to its end. Closing over it resets the connection, which can destroy our response.
    pub left_input_unread: Cell<bool>,
    pub is_http2: Cell<bool>,
    /// After a 101 or a cut, hyper tries only once more to write what it holds.
    pub is_last_write: Cell<bool>,
    open_exchanges: Cell<usize>,
    owes_head: Cell<bool>,
    /// Time with no open exchange, summed by the sweep so that no exchange reads the clock for it.
    waited: Cell<Duration>,
    lifecycle: Cell<Lifecycle>,
    task: OnceCell<Waker>,
}

impl Downstream {
    pub fn new(worker: Rc<Worker>, listener: usize, peer: Peer, is_surplus: bool) -> Self {
        Self {
            worker,
            listener,
            peer,
            idle_upstreams: IdleConnections::default(),
            is_surplus,
            tunnel: Cell::new(None),
            left_input_unread: Cell::new(false),
            is_http2: Cell::new(false),
            is_last_write: Cell::new(false),
            open_exchanges: Cell::new(0),
            owes_head: Cell::new(true),
            waited: Cell::default(),
            lifecycle: Cell::new(Lifecycle::Serving),
            task: OnceCell::new(),
        }
    }

    /// `task` is woken whenever the lifecycle changes.
    pub fn report_to(&self, task: Waker) {
        self.task.get_or_init(|| task);
    }

    pub fn lifecycle(&self) -> Lifecycle {
        self.lifecycle.get()
    }

    fn advance_to(&self, lifecycle: Lifecycle) {
        if lifecycle > self.lifecycle.get() {
            self.lifecycle.set(lifecycle);
            if let Some(task) = self.task.get() {
                task.wake_by_ref();
            }
        }
    }

    pub fn request_arrived(&self) {
        self.owes_head.set(false);
        if self.is_surplus || self.worker.is_draining.get() {
            self.advance_to(Lifecycle::Draining);
        }
        if !self.is_surplus {
            self.waited.take();
        }
    }

    pub fn exchange_opened(&self) {
        self.open_exchanges.update(|count| count + 1);
    }

    pub fn exchange_closed(&self) {
        self.open_exchanges.update(|count| count - 1);
    }

    pub fn is_cut_by_us(&self) -> bool {
        self.worker.is_stopping.get()
    }

    pub fn refused(&self, reason: Reason) {
        // Counted when it was accepted.
        if !self.is_surplus {
            tracing::debug!("refused a client: {}", reason.label());
            self.worker.metrics.refused(reason);
        }
    }

    pub fn sweep(&self, elapsed: Duration, limits: &Limits) {
        let is_draining = self.worker.is_draining.get();
        if self.open_exchanges.get() == 0 {
            // The clock may have started just before this sweep, so this interval counts from the next.
            let waited = self.waited.replace(self.waited.get() + elapsed);
            if self.is_surplus && waited >= SURPLUS_PATIENCE {
                self.advance_to(Lifecycle::Closed);
            } else if self.owes_head.get() && waited >= limits.header_timeout {
                self.refused(Reason::HeaderTimeout);
                self.advance_to(Lifecycle::Closed);
            } else if waited >= limits.idle_timeout + limits.header_timeout {
                self.advance_to(Lifecycle::Closed);
            } else if waited >= limits.idle_timeout && !self.owes_head.get() {
                self.advance_to(Lifecycle::Draining);
            } else if is_draining && waited >= NEXT_REQUEST_GRACE {
                self.advance_to(if self.owes_head.get() { Lifecycle::Closed } else { Lifecycle::Draining });
            }
        }
        // GOAWAY loses no request, so it need not wait.
        if is_draining && self.is_http2.get() {
            self.advance_to(Lifecycle::Draining);
        }
    }
}

/// Watches an HTTP/1 connection, where bytes between exchanges are the start of a request's head.
impl Watcher for Rc<Downstream> {
    fn poll_may_write(&self, cx: &Context<'_>) -> Poll<()> {
        if self.is_last_write.get() { Poll::Ready(()) } else { turns::poll_turn(cx) }
    }

    fn received_bytes(&self) {
        if self.open_exchanges.get() == 0 && !self.owes_head.replace(true) {
            self.waited.take();
        }
    }
}
