//! Accepts connections and gives each to the worker that has the fewest.
//!
//! It runs on the first worker, so with one worker no connection crosses a thread.

use std::net::SocketAddr;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;

use super::refusal::Reason;
use super::worker::{Accepted, Worker, WorkerHandle, WorkerMessage};
use crate::net::tcp;

/// Connections past the limit that are told why. Any more are closed unanswered.
pub const SURPLUS: usize = 64;
const PAUSE_WHEN_EXHAUSTED: Duration = Duration::from_millis(50);

pub struct Listener {
    pub socket: std::net::TcpListener,
    pub dispatcher: Dispatcher,
}

pub struct Dispatcher {
    pub listener: usize,
    pub workers: Vec<WorkerHandle>,
}

impl Listener {
    pub async fn accept(self, worker: Rc<Worker>, stop: Rc<Notify>) {
        let Self { socket, dispatcher } = self;
        let socket = match TcpListener::from_std(socket) {
            Ok(socket) => socket,
            Err(error) => return tracing::error!("cannot accept connections: {error}"),
        };
        let mut stop = pin!(stop.notified());
        let mut was_exhausted = false;
        loop {
            let outcome = tokio::select! {
                biased;
                () = &mut stop => break,
                outcome = socket.accept() => outcome,
            };
            match outcome {
                Ok((stream, address)) => {
                    was_exhausted = false;
                    dispatcher.dispatch(&worker, stream, address);
                }
                // The connection waits in the backlog; trying again at once would spin.
                Err(error) if tcp::is_out_of_resources(&error) => {
                    if !std::mem::replace(&mut was_exhausted, true) {
                        worker.metrics.refused(Reason::Descriptors);
                        tracing::warn!("cannot accept connections for now: {error}");
                    }
                    tokio::time::sleep(PAUSE_WHEN_EXHAUSTED).await;
                }
                Err(error) => tracing::debug!("a connection was lost before it was accepted: {error}"),
            }
        }
        // Closing would reset the connections that the kernel has already completed.
        let Ok(socket) = socket.into_std() else { return };
        while let Ok((stream, address)) = socket.accept() {
            if let Ok(stream) = stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream)) {
                dispatcher.dispatch(&worker, stream, address);
            }
        }
    }
}

impl Dispatcher {
    fn dispatch(&self, here: &Rc<Worker>, stream: TcpStream, address: SocketAddr) {
        let open: usize = self.workers.iter().map(|worker| worker.load.load(Relaxed)).sum();
        let limit = here.routing().routes.limits.connections;
        let accepted = Accepted { listener: self.listener, address, is_surplus: open >= limit };
        if accepted.is_surplus {
            here.metrics.refused(Reason::ConnectionLimit);
            if open - limit >= SURPLUS {
                return;
            }
        }
        let Some(chosen) = self.workers.iter().min_by_key(|worker| worker.load.load(Relaxed)) else { return };
        if Arc::ptr_eq(&chosen.load, &here.load) {
            chosen.load.fetch_add(1, Relaxed);
            here.adopt(stream, accepted);
        } else if let Ok(stream) = stream.into_std() {
            chosen.load.fetch_add(1, Relaxed);
            // It fails only once that worker has stopped, when the connection is to close anyway.
            let _ = chosen.inbox.send(WorkerMessage::Serve(stream, accepted));
        }
    }
}
