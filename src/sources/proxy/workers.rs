//! The worker threads as a whole.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::thread::JoinHandle;

use tokio::sync::oneshot;

use super::accept::{Dispatcher, Listener};
use super::metrics::ProxyMetrics;
use super::routes::Routes;
use super::worker::{self, WorkerHandle, WorkerMessage};
use crate::live;

/// Dropping it cuts what is still open and waits for the threads.
#[derive(Default)]
pub struct Workers {
    handles: Vec<WorkerHandle>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    pub fn start(
        size: usize,
        sockets: Vec<TcpListener>,
        routes: Routes,
        metrics: &ProxyMetrics,
        audit_pool: &live::Pool,
    ) -> io::Result<Self> {
        let mut workers = Self::default();
        let routes = Arc::new(routes);
        for _ in 0..size {
            let (worker, thread) = worker::start(routes.clone(), metrics.clone(), audit_pool.clone())?;
            workers.handles.push(worker);
            workers.threads.push(thread);
        }
        let listeners = sockets.into_iter().enumerate().map(|(listener, socket)| Listener {
            socket,
            dispatcher: Dispatcher { listener, workers: workers.handles.clone() },
        });
        let _ = workers.handles[0].inbox.send(WorkerMessage::Listen(listeners.collect()));
        Ok(workers)
    }

    pub async fn reload(&self, routes: Routes) {
        let routes = Arc::new(routes);
        self.ask(|done| WorkerMessage::Reload(routes.clone(), done)).await;
    }

    /// Stops accepting, and waits until every connection has closed.
    pub async fn drain(&self) {
        // In two steps, so that no worker is handed a connection after it has reported none.
        self.ask(WorkerMessage::StopListening).await;
        self.ask(WorkerMessage::Drain).await;
    }

    async fn ask(&self, message: impl Fn(oneshot::Sender<()>) -> WorkerMessage) {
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
            let _ = worker.inbox.send(WorkerMessage::Stop);
        }
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}
