//! Knows when hyper has written every chunk of a response.
//!
//! A body that fails makes hyper discard what it still holds. A cut stream must first deliver
//! what the upstream did send, so its failure waits until hyper has dropped the last chunk.

use std::cell::Cell;
use std::rc::{Rc, Weak};
use std::task::{Context, Poll, Waker};

use bytes::{Buf, Bytes};

/// Shared by a response's chunks; the last to go wakes the response.
#[derive(Default)]
struct Receipt(Cell<Option<Waker>>);

impl Drop for Receipt {
    fn drop(&mut self) {
        if let Some(waker) = self.0.take() {
            waker.wake();
        }
    }
}

pub struct Chunk {
    bytes: Bytes,
    _receipt: Option<Rc<Receipt>>,
}

impl From<Bytes> for Chunk {
    fn from(bytes: Bytes) -> Self {
        Self { bytes, _receipt: None }
    }
}

impl Buf for Chunk {
    fn remaining(&self) -> usize {
        self.bytes.len()
    }

    fn chunk(&self) -> &[u8] {
        &self.bytes
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
    }
}

pub struct Delivery(DeliveryState);

enum DeliveryState {
    Open(Rc<Receipt>),
    Closed(Weak<Receipt>),
}

impl Default for Delivery {
    fn default() -> Self {
        Self(DeliveryState::Open(Rc::default()))
    }
}

impl Delivery {
    pub fn chunk(&self, bytes: Bytes) -> Chunk {
        let receipt = match &self.0 {
            DeliveryState::Open(receipt) => Some(receipt.clone()),
            DeliveryState::Closed(_) => None,
        };
        Chunk { bytes, _receipt: receipt }
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.0, DeliveryState::Closed(_))
    }

    /// Pending at least once, which lets the response's head out even when no chunk followed it.
    pub fn poll_close(&mut self, cx: &Context<'_>) -> Poll<()> {
        let receipt = match &self.0 {
            DeliveryState::Open(receipt) => Some(receipt.clone()),
            DeliveryState::Closed(receipt) => receipt.upgrade(),
        };
        let Some(receipt) = receipt else { return Poll::Ready(()) };
        receipt.0.set(Some(cx.waker().clone()));
        self.0 = DeliveryState::Closed(Rc::downgrade(&receipt));
        Poll::Pending
    }
}
