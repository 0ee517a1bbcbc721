//! Flags, variables and the TOML file become validated settings here, once.

mod audit;
mod expectations;
mod file;
mod flags;
mod layers;
mod options;
pub mod parse;
mod profiles;
mod record;
mod shared;
mod silences;
pub mod tunings;
mod upstream;

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;

pub use audit::{AuditConfig, ProcessConfig, wants_colour};
use file::ConfigFile;
use layers::Layers;
use options::*;
use shared::SharedValues;
pub use upstream::{HostHeader, Upstream};

/// Every option: the flags of `proxy`.
pub type ProxyFlags = flags::Flags<true>;
/// `--config` and the audit and process options, for commands that audit without proxying.
pub type AuditFlags = flags::Flags<false>;

impl ProxyFlags {
    /// Reads the files again on every call.
    pub fn load(&self) -> Result<Config> {
        self.load_from(&ConfigFile::read(self.file().as_deref())?)?.with_an_upstream()
    }

    /// The same, but a file that is only for `probe`, `replay` or `stdio` needs no upstream.
    pub fn check(&self) -> Result<Config> {
        let file = ConfigFile::read(self.file().as_deref())?;
        let config = self.load_from(&file)?;
        if file.is_only_about_the_audit() { Ok(config) } else { config.with_an_upstream() }
    }

    fn load_from(&self, file: &ConfigFile) -> Result<Config> {
        Config::new(Layers { flags: &self.given, file, shared: &SharedValues::new(file)?, upstream: None })
    }

    /// For a proxy that serves one command on this machine, whatever the file says about its usual place.
    pub fn load_for_one_run(self) -> Result<Config> {
        let flags = self.with_free_port(&LISTEN).with_free_port(&ADMIN);
        let listen = parse::address(flags.given[LISTEN.key].texts[0].trim()).context("--listen")?;
        let mut config = flags.load()?;
        let places = Vec::from_iter(config.upstreams.iter().map(|upstream| (upstream.listen, upstream.hosts.clone())));
        for (upstream, own) in config.upstreams.iter_mut().zip(&places) {
            // The command connects by address, so a port takes the place of each host name.
            upstream.socket_number = places.iter().position(|place| place == own).unwrap_or_default();
            upstream.hosts.clear();
            upstream.listen = if upstream.socket_number == 0 { listen } else { SocketAddr::new(listen.ip(), 0) };
            upstream.audit.settings.replicated = false;
            upstream.audit.policy.window = parse::LONGEST_DURATION;
        }
        config.shutdown_delay = Duration::ZERO;
        Ok(config)
    }
}

impl AuditFlags {
    /// The file's top level applies; its forwarding keys and `[upstreams]` are left unused.
    pub fn load(&self) -> Result<(AuditConfig, ProcessConfig)> {
        let file = ConfigFile::read(self.file().as_deref())?;
        let layers = Layers { flags: &self.given, file: &file, shared: &SharedValues::new(&file)?, upstream: None };
        Ok((AuditConfig::new(layers)?, ProcessConfig::new(layers)?))
    }
}

/// Where a proxy that was started in this environment has its admin port.
pub fn default_admin() -> Result<SocketAddr> {
    let given = std::env::var(ADMIN.variable()).ok().filter(|text| !text.is_empty());
    let address = parse::address(given.as_deref().or(ADMIN.default).unwrap_or_default().trim());
    address.map(crate::net::tcp::reachable).context(ADMIN.variable())
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub connections: usize,
    pub header_size: usize,
    pub header_timeout: Duration,
    pub idle_timeout: Duration,
}

/// The proxy's whole configuration, with every file it names already read.
#[derive(Clone)]
pub struct Config {
    pub upstreams: Vec<Upstream>,
    pub process: ProcessConfig,
    pub admin: SocketAddr,
    pub admin_token: Option<String>,
    pub threads: usize,
    pub trusted_proxies: Vec<IpNet>,
    pub limits: Limits,
    pub small_socket_buffers: bool,
    pub shutdown_delay: Duration,
    pub shutdown_deadline: Duration,
    /// Legal, but probably not what was meant.
    pub warnings: Vec<String>,
}

impl Config {
    /// From TOML text alone; flags and variables play no part.
    pub fn from_toml(text: &str) -> Result<Self> {
        let file = ConfigFile::parse(text, Path::new("configuration"))?;
        Self::new(Layers {
            flags: &Default::default(),
            file: &file,
            shared: &SharedValues::new(&file)?,
            upstream: None,
        })
    }

    fn new(layers: Layers) -> Result<Self> {
        let mut warnings = flags::misspelt_variables();
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let config = Self {
            process: ProcessConfig::new(layers)?,
            admin: layers.value(&ADMIN, parse::address)?,
            admin_token: layers.get(&ADMIN_TOKEN, parse::secret)?,
            threads: layers.get(&THREADS, thread_count)?.unwrap_or_else(cores),
            trusted_proxies: layers.all(&TRUSTED_PROXIES, parse::network)?,
            limits: Limits {
                connections: layers.value(&MAX_CONNECTIONS, parse::count)?,
                header_size: layers.value(&MAX_HEADER_SIZE, header_size)?,
                header_timeout: layers.value(&HEADER_TIMEOUT, parse::positive_duration)?,
                idle_timeout: layers.value(&IDLE_TIMEOUT, parse::positive_duration)?,
            },
            small_socket_buffers: layers.value(&SMALL_SOCKET_BUFFERS, parse::boolean)?,
            shutdown_delay: layers.value(&SHUTDOWN_DELAY, parse::duration)?,
            shutdown_deadline: layers.value(&SHUTDOWN_DEADLINE, parse::duration)?,
            upstreams: upstreams(layers, &mut warnings)?,
            warnings,
        };
        ensure!(
            config.admin.port() == 0 || config.upstreams.iter().all(|upstream| upstream.listen != config.admin),
            "--admin and --listen are both {}; the admin port never carries traffic",
            config.admin
        );
        Ok(config)
    }

    fn with_an_upstream(self) -> Result<Self> {
        let variable = UPSTREAM.variable();
        ensure!(!self.upstreams.is_empty(), "no upstream: give --upstream URL, {variable} or `upstream` in the file");
        Ok(self)
    }

    /// The first difference from `running` that only a restart can apply.
    pub fn needs_restart(&self, running: &Self) -> Option<&'static str> {
        let same_upstreams = |same: fn(&Upstream, &Upstream) -> bool| {
            self.upstreams.len() == running.upstreams.len()
                && self.upstreams.iter().zip(&running.upstreams).all(|(new, old)| same(new, old))
        };
        let new = &self.process;
        let old = &running.process;
        let unchanged = [
            ("the set of upstream names", same_upstreams(|new, old| new.name == old.name)),
            (LISTEN.key, same_upstreams(|new, old| new.listen == old.listen)),
            (WATCH_LOG.key, same_upstreams(|new, old| new.watch_logs == old.watch_logs)),
            (ADMIN.key, self.admin == running.admin),
            (AUDIT_BUDGET.key, new.audit_budget == old.audit_budget),
            (HASH_KEY.key, new.hash_key == old.hash_key),
            (LOG_FORMAT.key, new.log_format == old.log_format),
            (LOG_LEVEL.key, new.log_level == old.log_level),
            (RECORD_SIZE.key, new.record.memory_bytes == old.record.memory_bytes),
            ("data_dir, data_size or data_age", new.record.folder == old.record.folder),
            (LOG_CALLS.key, new.record.logged_calls == old.record.logged_calls),
            (THREADS.key, self.threads == running.threads),
            (SMALL_SOCKET_BUFFERS.key, self.small_socket_buffers == running.small_socket_buffers),
        ];
        unchanged.into_iter().find(|(_, same)| !same).map(|(key, _)| key)
    }
}

fn upstreams(layers: Layers, warnings: &mut Vec<String>) -> Result<Vec<Upstream>> {
    let mut upstreams = Vec::new();
    if let Some(url) = layers.get(&UPSTREAM, parse::url)? {
        upstreams.push(Upstream::new(layers.get(&NAME, parse::text)?, &url, layers, warnings)?);
    }
    for (name, section) in &layers.file.upstreams {
        let layers = Layers { upstream: Some(section), ..layers };
        let url = layers.get(&UPSTREAM, parse::url)?;
        let url = url.with_context(|| format!("{}{} is missing", section.place, file::URL_KEY))?;
        let upstream = Upstream::new(Some(name.clone()), &url, layers, warnings)?;
        for other in &upstreams {
            upstream.check_beside(other)?;
        }
        upstreams.push(upstream);
    }
    if upstreams.is_empty() {
        // The keys that an upstream would inherit are checked all the same.
        Upstream::new(None, &parse::url("http://upstream.invalid")?, layers, &mut Vec::new())?;
    }

    let names: Vec<_> = upstreams.iter().map(|upstream| upstream.name.as_str()).collect();
    for (section, silence) in layers.file.silences.iter().zip(layers.shared.silences.iter()) {
        if !names.is_empty() {
            silences::check_upstream(section, &names)?;
        }
        if silence.expires.is_some_and(|expiry| expiry <= crate::live::now().date()) {
            warnings.push(format!("{}has expired", section.place));
        }
    }
    Ok(upstreams)
}

fn thread_count(text: &str) -> Result<usize> {
    let count = parse::count(text)?;
    ensure!(count <= 1024, "must be at most 1024");
    Ok(count)
}

/// A larger HTTP/2 head could have more fields than a `HeaderMap` holds.
fn header_size(text: &str) -> Result<usize> {
    let size = parse::size(text)?;
    ensure!((1 << 10..=512 << 10).contains(&size), "must be between 1KiB and 512KiB");
    Ok(size)
}
