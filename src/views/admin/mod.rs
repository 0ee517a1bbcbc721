//! The admin port: metrics, health, the status page and its API.
//!
//! It has a thread of its own, so a scrape never delays traffic and a flood never hides health.

mod access;
mod api;
mod client;
mod connections;
mod live_log;
mod page;
mod routes;
mod source;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use prometheus::PullingGauge;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;

use crate::output::Output;
use access::Access;
pub use api::{LARGEST_FULL_PAGE, LARGEST_PAGE};
pub use client::{AdminClient, FetchError};
use connections::{Connections, Slot};
pub use source::{AdminFlags, Input};

const MAX_HEAD: usize = 64 << 10;
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(50);

struct AdminState {
    output: Arc<Output>,
    access: Access,
    connections: Arc<Connections>,
    is_ready: AtomicBool,
}

/// Serves until it is dropped.
pub struct Admin {
    state: Arc<AdminState>,
    address: SocketAddr,
    _stop: oneshot::Sender<()>,
}

impl Admin {
    /// `/readyz` fails until `set_ready(true)`.
    pub fn start(address: SocketAddr, token: Option<&str>, output: Arc<Output>) -> Result<Self> {
        let socket =
            crate::net::tcp::listen(address).with_context(|| format!("--admin: cannot listen on {address}"))?;
        let address = socket.local_addr()?;
        // Queries tell by it whether a counter began within their window. The `process_*` series are only on Linux.
        let opened = Instant::now();
        let seconds = Box::new(move || opened.elapsed().as_secs_f64());
        let uptime = PullingGauge::new("uptime_seconds", "Time since the process began to count", seconds)?;
        output.registry().register(Box::new(uptime))?;
        let state = Arc::new(AdminState {
            output,
            access: Access::new(address, token),
            connections: Connections::new(),
            is_ready: AtomicBool::new(false),
        });
        let (stop, stopped) = oneshot::channel();

        let (report, started) = std::sync::mpsc::channel();
        let served = state.clone();
        std::thread::Builder::new().name("admin".into()).spawn(move || match start_runtime(socket, served) {
            Ok(runtime) => {
                let _ = report.send(Ok(()));
                let _ = runtime.block_on(stopped);
            }
            Err(error) => {
                let _ = report.send(Err(error));
            }
        })?;
        started.recv()?.context("cannot start the admin server")?;
        Ok(Self { state, address, _stop: stop })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn set_ready(&self, is_ready: bool) {
        self.state.is_ready.store(is_ready, Relaxed);
    }

    /// A change closes the open streams, whose readers must then present the new token.
    pub fn set_token(&self, token: Option<&str>) {
        if self.state.access.replace_token(token) {
            self.state.connections.close_streams();
        }
    }

    pub fn announce(&self) {
        tracing::info!("admin on http://{}/", self.address);
        if !self.state.access.can_be_granted() {
            tracing::warn!(
                "the status page and API are off, as --admin is not on loopback and there is no admin_token"
            );
        }
    }
}

fn start_runtime(socket: std::net::TcpListener, state: Arc<AdminState>) -> std::io::Result<Runtime> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(async { TcpListener::from_std(socket) })?;
    runtime.spawn(accept(listener, state));
    Ok(runtime)
}

async fn accept(listener: TcpListener, state: Arc<AdminState>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE_AFTER_ERROR).await;
            continue;
        };
        tokio::spawn(serve(stream, state.connections.admit(), state.clone()));
        // In a flood, a connection is answered before later ones can take its place.
        tokio::task::yield_now().await;
    }
}

async fn serve(stream: TcpStream, slot: Slot, state: Arc<AdminState>) {
    let service = service_fn(|request| {
        slot.note_request();
        let (state, slot) = (&state, &slot);
        async move { Ok::<_, Infallible>(routes::respond(state, slot, &request).await) }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(MAX_HEAD);
    tokio::select! {
        biased;
        () = slot.told_to_close() => {}
        _ = builder.serve_connection(TokioIo::new(stream), service) => {}
    }
}
