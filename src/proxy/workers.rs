//! The worker threads as a whole.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::thread::JoinHandle;

use tokio::sync::oneshot;

use super::accept::{Dispatcher, Listener};
use super::meters::Meters;
use super::routes::Routes;
use super::worker::{self, Handle, Message};
use crate::live;

/// Dropping it cuts what is still open and waits for the threads.
#[derive(Default)]
pub struct Workers {
    handles: Vec<Handle>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    pub fn start(
        size: usize,
        sockets: Vec<TcpListener>,
        routes: Routes,
        meters: &Meters,
        audit_pool: &live::Pool,
    ) -> io::Result<Self> {
        let mut workers = Self::default();
        let routes = Arc::new(routes);
        for _ in 0..size {
            let (worker, thread) = worker::start(routes.clone(), meters.clone(), audit_pool.clone())?;
            workers.handles.push(worker);
            workers.threads.push(thread);
        }
        let listeners = sockets.into_iter().enumerate().map(|(listener, socket)| Listener {
            socket,
            dispatcher: Dispatcher { listener, workers: workers.handles.clone() },
        });
        let _ = workers.handles[0].inbox.send(Message::Listen(listeners.collect()));
        Ok(workers)
    }

    pub async fn reload(&self, routes: Routes) {
        let routes = Arc::new(routes);
        self.ask(|done| Message::Reload(routes.clone(), done)).await;
    }

    /// Stops accepting, and waits until every connection has closed.
    pub async fn drain(&self) {
        // In two steps, so that no worker is handed a connection after it has reported none.
        self.ask(Message::StopListening).await;
        self.ask(Message::Drain).await;
    }

    async fn ask(&self, message: impl Fn(oneshot::Sender<()>) -> Message) {
        let mut answers = Vec::new();
        for worker in &self.handles {
            let (done, answer) = oneshot::channel();
            let _ = worker.inbox.send(message(done));
            answers.push(answer);
        }
        for answer in answers {
            let _ = answer.await;
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        for worker in &self.handles {
            let _ = worker.inbox.send(Message::Stop);
        }
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}
