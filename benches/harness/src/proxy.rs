//! Starts the proxies alike, and reads what their processes have used.

use std::{
    fs,
    net::{SocketAddr, TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};

use crate::{client::number_after, rig::Rig};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Nginx,
    Haproxy,
    Lookout,
    /// Only in clear text, with one worker.
    BareHyper,
    /// By its index in `Rig::beside`.
    OtherBuild(usize),
}

impl Kind {
    pub fn name(self, rig: &Rig) -> String {
        match self {
            Self::Nginx => "nginx".into(),
            Self::Haproxy => "HAProxy".into(),
            Self::Lookout => "mcp-lookout".into(),
            Self::BareHyper => "bare hyper".into(),
            Self::OtherBuild(index) => rig.beside[index].display().to_string(),
        }
    }
}

/// The order of the columns in every table.
pub const ALL: [Kind; 3] = [Kind::Nginx, Kind::Haproxy, Kind::Lookout];

/// Where a proxy may run.
#[derive(Clone, Copy)]
pub enum Cores {
    Own,
    Load,
    Both,
}

#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub workers: usize,
    pub cores: Cores,
    /// A PEM file with a certificate and its key.
    pub identity: Option<&'a str>,
    /// mcp-lookout's configuration file.
    pub config: &'a str,
    /// A program that runs the proxy, and its arguments.
    pub launcher: &'a [&'a str],
    /// mcp-lookout's options for an upstream other than the canned one.
    pub upstream: Option<&'a [&'a str]>,
}

pub const PLAIN: Setup =
    Setup { workers: 1, cores: Cores::Own, identity: None, config: "", launcher: &[], upstream: None };

pub struct Proxy {
    pub name: String,
    pub address: SocketAddr,
    /// Only mcp-lookout has one.
    pub admin: Option<SocketAddr>,
    pub startup: Duration,
    process: Child,
}

impl Proxy {
    pub fn start(rig: &Rig, kind: Kind, setup: Setup) -> Result<Self> {
        let [address, admin] = [TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?]
            .map(|free| free.local_addr().expect("it is bound"));
        let cores = match setup.cores {
            Cores::Own => rig.proxy_core.to_string(),
            Cores::Load => rig.load_core.to_string(),
            Cores::Both => format!("{},{}", rig.proxy_core, rig.load_core),
        };
        let canned = format!("--upstream=http://{}/mcp", rig.upstream.address);
        let mut command = Command::new("taskset");
        command.args(["--cpu-list", &cores]).stdout(Stdio::null());
        command.args(setup.launcher);
        let file = |content: String| rig.write(&format!("{}.conf", address.port()), &content);
        match kind {
            Kind::Nginx => command.args(["nginx", "-e", "stderr", "-c", &file(nginx(rig, address, setup))?]),
            Kind::Haproxy => command.args(["haproxy", "-db", "-f", &file(haproxy(rig, address, setup))?]),
            Kind::Lookout | Kind::OtherBuild(_) => command
                .arg(if let Kind::OtherBuild(index) = kind { &rig.beside[index] } else { &rig.binary })
                .args(["proxy", "--log-level", "warn"])
                .args(setup.upstream.unwrap_or(&[&canned]))
                .args(["--listen", &address.to_string(), "--admin", &admin.to_string()])
                .args(["--config", &file(setup.config.into())?])
                .args(["--threads", &setup.workers.to_string()])
                .args(setup.identity.iter().flat_map(|pem| ["--tls-cert", pem, "--tls-key", pem])),
            Kind::BareHyper => command
                .arg(std::env::current_exe()?.with_file_name("bare_hyper"))
                .args([address, rig.upstream.address].map(|address| address.to_string())),
        };
        let (began, admin) = (Instant::now(), matches!(kind, Kind::Lookout | Kind::OtherBuild(_)).then_some(admin));
        let name = kind.name(rig);
        let mut proxy = Self { name, address, admin, startup: Duration::ZERO, process: command.spawn()? };
        while TcpStream::connect(address).is_err() {
            ensure!(proxy.process.try_wait()?.is_none() && began.elapsed().as_secs() < 60, "{kind:?} did not start");
            std::thread::sleep(Duration::from_micros(200));
        }
        proxy.startup = began.elapsed();
        Ok(proxy)
    }

    /// nginx, HAProxy and mcp-lookout in clear text, then bare hyper and the other builds.
    pub fn start_all_and_others(rig: &Rig) -> Result<Vec<Self>> {
        let kinds = ALL.into_iter().chain([Kind::BareHyper]).chain((0..rig.beside.len()).map(Kind::OtherBuild));
        kinds.map(|kind| Self::start(rig, kind, PLAIN)).collect()
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Its own folder in /proc, and those of nginx's workers.
    fn processes(&self) -> Result<Vec<String>> {
        let id = self.process.id().to_string();
        let children = fs::read_to_string(format!("/proc/{id}/task/{id}/children"))?;
        Ok(children.split_whitespace().chain([&*id]).map(|id| format!("/proc/{id}")).collect())
    }

    /// User and system time of every thread, in microseconds.
    pub fn cpu(&self) -> Result<f64> {
        self.cpu_of_threads(None)
    }

    /// The same for mcp-lookout's threads that forward, which leaves out its audit threads.
    pub fn forwarding_cpu(&self) -> Result<f64> {
        let cpu = self.cpu_of_threads(Some("worker"))?;
        ensure!(cpu > 0.0, "no thread is named worker");
        Ok(cpu)
    }

    fn cpu_of_threads(&self, name: Option<&str>) -> Result<f64> {
        let mut nanoseconds = 0;
        for process in self.processes()? {
            for thread in fs::read_dir(format!("{process}/task"))? {
                let thread = thread?.path();
                if let Some(name) = name
                    && fs::read_to_string(thread.join("comm"))?.trim() != name
                {
                    continue;
                }
                let times = fs::read_to_string(thread.join("schedstat"))?;
                nanoseconds += number_after(&times, "").context("schedstat has no run time")?;
            }
        }
        Ok(nanoseconds as f64 / 1e3)
    }

    /// The same, once work that outlasts an exchange is done.
    pub fn settled_cpu(&self) -> Result<f64> {
        let mut before = self.cpu()?;
        loop {
            std::thread::sleep(Duration::from_millis(30));
            let now = self.cpu()?;
            if now - std::mem::replace(&mut before, now) < 300.0 {
                return Ok(now);
            }
        }
    }

    pub fn resident_bytes(&self) -> Result<f64> {
        let resident = |process: &String| -> Result<usize> {
            number_after(&fs::read_to_string(format!("{process}/status"))?, "VmRSS:").context("status has no VmRSS")
        };
        Ok(self.processes()?.iter().map(resident).sum::<Result<usize>>()? as f64 * 1024.0)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        // SIGKILL would leave nginx's workers behind.
        if matches!(self.process.try_wait(), Ok(None)) {
            let _ = kill_process(Pid::from_child(&self.process), Signal::TERM);
            let _ = self.process.wait();
        }
    }
}

/// `proxy_buffer_size` is raised because the default of 4 kB makes large bodies several times dearer.
fn nginx(rig: &Rig, address: SocketAddr, Setup { workers, identity, .. }: Setup) -> String {
    let (upstream, connections, own) = (rig.upstream.address, 2 * rig.connection_room + 100, rig.path("nginx"));
    let tls = identity.map_or(String::new(), |pem| {
        format!(" ssl http2; ssl_protocols TLSv1.3; ssl_certificate {pem}; ssl_certificate_key {pem}")
    });
    let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|use_| format!("{use_}_temp_path {own};"));
    format!(
        "daemon off; pid {own}-{port}.pid; worker_processes {workers}; error_log stderr error;
        events {{ worker_connections {connections}; }}
        http {{
            access_log off; keepalive_requests 1000000000; {folders}
            upstream canned {{ server {upstream}; keepalive 128; keepalive_requests 1000000000; }}
            server {{
                listen {address} reuseport{tls};
                location / {{
                    proxy_pass http://canned; proxy_http_version 1.1; proxy_set_header Connection '';
                    proxy_buffering off; proxy_buffer_size 64k; proxy_buffers 4 64k; proxy_read_timeout 1h;
                }}
            }}
        }}",
        port = address.port(),
        folders = folders.join(" "),
    )
}

/// Without `http-no-delay` it holds each event back for 200 ms.
fn haproxy(rig: &Rig, address: SocketAddr, Setup { workers, identity, .. }: Setup) -> String {
    let (upstream, connections) = (rig.upstream.address, rig.connection_room);
    let tls = identity.map_or(String::new(), |pem| format!("ssl crt {pem} alpn h2"));
    format!(
        "global
            nbthread {workers}
            maxconn {connections}
        listen bench
            mode http
            timeout connect 10s
            timeout client 1h
            timeout server 1h
            http-reuse always
            option http-no-delay
            bind {address} {tls}
            server canned {upstream}\n"
    )
}
