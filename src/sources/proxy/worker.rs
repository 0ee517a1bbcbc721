//! A worker: one thread with its own runtime, client connections and upstream pools.
//! An exchange never leaves its worker.

use std::cell::{Cell, RefCell};
use std::net::SocketAddr;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use tokio::net::TcpStream;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::task::{JoinSet, spawn_local};
use tokio::time::{MissedTickBehavior, interval};

use super::accept::Listener;
use super::downstream::Downstream;
use super::forwarded::Peer;
use super::metrics::ProxyMetrics;
use super::pool::ConnectionPool;
use super::routes::Routes;
use super::serve::serve;
use super::turns;
use crate::live::{self, Postponed, Taps};

/// How often connections are checked for timeouts, and so how exact those are.
const SWEEP: Duration = Duration::from_millis(250);

pub struct Accepted {
    pub listener: usize,
    pub address: SocketAddr,
    pub is_surplus: bool,
}

/// The sender in a message is dropped when the worker has done what it asks.
pub enum WorkerMessage {
    Listen(Vec<Listener>),
    StopListening(oneshot::Sender<()>),
    Serve(std::net::TcpStream, Accepted),
    Reload(Arc<Routes>, oneshot::Sender<()>),
    /// Done when the last connection has closed.
    Drain(oneshot::Sender<()>),
    Stop,
}

/// How other threads reach a worker.
#[derive(Clone)]
pub struct WorkerHandle {
    pub inbox: mpsc::UnboundedSender<WorkerMessage>,
    /// Its connections, counting those on their way to it.
    pub load: Arc<AtomicUsize>,
}

/// The routes, with this worker's pool for each.
pub struct RoutingTable {
    pub routes: Arc<Routes>,
    pub pools: Vec<Rc<ConnectionPool>>,
}

impl RoutingTable {
    fn new(routes: Arc<Routes>) -> Rc<Self> {
        let pools =
            routes.routes.iter().map(|route| Rc::new(ConnectionPool::new(route.clone(), routes.limits))).collect();
        Rc::new(Self { routes, pools })
    }
}

pub struct Worker {
    pub taps: Arc<Taps>,
    pub postponed: Postponed,
    pub metrics: ProxyMetrics,
    pub load: Arc<AtomicUsize>,
    /// From here on, an exchange that is dropped was cut by us.
    pub is_stopping: Cell<bool>,
    pub is_draining: Cell<bool>,
    routing: RefCell<Rc<RoutingTable>>,
    /// From before a reload. A call that awaits its response keeps its pool alive, whose idle connections must still expire.
    retired_pools: RefCell<Vec<Weak<ConnectionPool>>>,
    clients: RefCell<HashMap<*const Downstream, Rc<Downstream>>>,
    drained: RefCell<Option<oneshot::Sender<()>>>,
}

pub fn start(
    routes: Arc<Routes>,
    metrics: ProxyMetrics,
    audit_pool: live::Pool,
) -> std::io::Result<(WorkerHandle, std::thread::JoinHandle<()>)> {
    let (inbox, messages) = mpsc::unbounded_channel();
    let handle = WorkerHandle { inbox, load: Arc::default() };
    let load = handle.load.clone();
    let (report, started) = std::sync::mpsc::channel();
    let thread = std::thread::Builder::new().name("worker".into()).stack_size(live::STACK_BYTES).spawn(move || {
        let runtime = match tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(16)
            .build_local(Default::default())
        {
            Ok(runtime) => runtime,
            Err(error) => {
                let _ = report.send(error);
                return;
            }
        };
        drop(report);
        let worker = Worker {
            taps: Taps::new(audit_pool),
            postponed: Postponed::default(),
            metrics,
            load,
            is_stopping: Cell::new(false),
            routing: RefCell::new(RoutingTable::new(routes)),
            retired_pools: RefCell::default(),
            clients: RefCell::default(),
            is_draining: Cell::new(false),
            drained: RefCell::new(None),
        };
        runtime.block_on(Rc::new(worker).run(messages));
        // A name lookup that hangs must not hold up the exit.
        runtime.shutdown_background();
    })?;
    match started.recv() {
        Ok(error) => Err(error),
        // The thread drops its sender once it has a runtime.
        Err(_) => Ok((handle, thread)),
    }
}

impl Worker {
    pub fn routing(&self) -> Rc<RoutingTable> {
        self.routing.borrow().clone()
    }

    async fn run(self: Rc<Self>, mut messages: mpsc::UnboundedReceiver<WorkerMessage>) {
        let worker = self.clone();
        spawn_local(turns::alternate(move || worker.postponed.audit()));
        let worker = self.clone();
        spawn_local(async move {
            loop {
                worker.postponed.audit();
                tokio::time::sleep(worker.taps.tick()).await;
            }
        });
        let worker = self.clone();
        every(SWEEP, move || worker.sweep(SWEEP));

        let mut listeners = JoinSet::new();
        let stop_listening = Rc::new(Notify::new());
        while let Some(message) = messages.recv().await {
            match message {
                WorkerMessage::Listen(sockets) => {
                    for listener in sockets {
                        listeners.spawn_local(listener.accept(self.clone(), stop_listening.clone()));
                    }
                }
                WorkerMessage::StopListening(_done) => {
                    while !listeners.is_empty() {
                        stop_listening.notify_one();
                        listeners.join_next().await;
                    }
                }
                WorkerMessage::Serve(stream, accepted) => match TcpStream::from_std(stream) {
                    Ok(stream) => self.adopt(stream, accepted),
                    Err(_) => {
                        self.load.fetch_sub(1, Relaxed);
                    }
                },
                // Open exchanges keep their old pool, and finish on it.
                WorkerMessage::Reload(routes, _done) => {
                    let old = self.routing.replace(RoutingTable::new(routes));
                    self.retired_pools.borrow_mut().extend(old.pools.iter().map(Rc::downgrade));
                }
                WorkerMessage::Drain(done) => {
                    self.is_draining.set(true);
                    self.drained.replace(Some(done));
                    self.sweep(Duration::ZERO);
                }
                WorkerMessage::Stop => break,
            }
        }
        self.postponed.audit();
        self.is_stopping.set(true);
    }

    /// Serves a connection that has been added to `load`.
    pub fn adopt(self: &Rc<Self>, stream: TcpStream, accepted: Accepted) {
        let tls = self.routing().routes.frontends[accepted.listener].tls.clone();
        let peer = Peer::new(accepted.address, tls.is_some());
        let client = Rc::new(Downstream::new(self.clone(), accepted.listener, peer, accepted.is_surplus));
        self.clients.borrow_mut().insert(Rc::as_ptr(&client), client.clone());
        self.metrics.open_connections.inc();
        let registration = Registration(client);
        spawn_local(async move { serve(registration.client(), stream, tls).await });
    }

    fn sweep(&self, elapsed: Duration) {
        let routing = self.routing();
        let now = Instant::now();
        for pool in &routing.pools {
            pool.sweep(now);
        }
        self.retired_pools.borrow_mut().retain(|pool| pool.strong_count() > 0);
        for pool in self.retired_pools.borrow().iter().filter_map(Weak::upgrade) {
            pool.sweep(now);
        }
        for client in self.clients.borrow().values() {
            client.idle_upstreams.sweep(now);
            client.sweep(elapsed, &routing.routes.limits);
        }
        self.report_if_drained();
    }

    fn report_if_drained(&self) {
        if self.clients.borrow().is_empty() {
            self.drained.take();
        }
    }
}

/// A client's place on its worker, given back however its task ends.
struct Registration(Rc<Downstream>);

impl Registration {
    fn client(&self) -> &Rc<Downstream> {
        &self.0
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let worker = &self.0.worker;
        worker.clients.borrow_mut().remove(&Rc::as_ptr(&self.0));
        worker.load.fetch_sub(1, Relaxed);
        worker.metrics.open_connections.dec();
        worker.report_if_drained();
    }
}

fn every(period: Duration, job: impl Fn() + 'static) {
    spawn_local(async move {
        let mut ticks = interval(period);
        // Time in which this process did not run is no client's fault.
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            job();
        }
    });
}
