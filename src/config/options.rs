//! Every option, declared once. Its flag, variable, file key and help text derive from here.

/// What an option holds, as far as the command line cares.
#[derive(Clone, Copy, PartialEq)]
pub enum Arity {
    One,
    /// `--flag` alone means true.
    Switch,
    /// The flag repeats, and one value may hold several, split at this character.
    List(char),
}

pub struct Opt {
    pub key: &'static str,
    pub value_name: &'static str,
    pub arity: Arity,
    pub default: Option<&'static str>,
    pub help: &'static str,
}

impl Opt {
    pub fn flag(&self) -> String {
        self.key.replace('_', "-")
    }

    pub fn variable(&self) -> String {
        format!("{VARIABLE_PREFIX}{}", self.key.to_uppercase())
    }

    const fn or(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    const fn shaped(self, arity: Arity) -> Self {
        Self { arity, ..self }
    }
}

const fn one(key: &'static str, value_name: &'static str, help: &'static str) -> Opt {
    Opt { key, value_name, arity: Arity::One, default: None, help }
}

const fn list(key: &'static str, value_name: &'static str, help: &'static str) -> Opt {
    one(key, value_name, help).shaped(Arity::List(','))
}

const fn switch(key: &'static str, help: &'static str) -> Opt {
    one(key, "BOOL", help).shaped(Arity::Switch)
}

pub const VARIABLE_PREFIX: &str = "MCP_LOOKOUT_";

pub const CONFIG: Opt = one("config", "FILE", "TOML file with any of these options, rule settings and silences");

pub const UPSTREAM: Opt =
    one("upstream", "URL", "The MCP server. Requests go to its origin; its path names the MCP endpoint");
pub const NAME: Opt = one("name", "NAME", "The upstream's name in metrics and logs [default: its host and port]");
pub const LISTEN: Opt = one("listen", "ADDR", "Where agents connect").or("127.0.0.1:8080");
pub const HOSTS: Opt = list("hosts", "HOST", "Serve only requests for these host names");
pub const PATHS: Opt =
    list("paths", "PATH", "Serve only requests under these paths, and their /.well-known/ documents");
pub const TLS_CERT: Opt = one("tls_cert", "FILE", "PEM certificate chain: serve agents over TLS");
pub const TLS_KEY: Opt = one("tls_key", "FILE", "PEM private key of that certificate");
pub const UPSTREAM_CA: Opt = one("upstream_ca", "FILE", "PEM roots to trust for the upstream instead of the system's");
pub const UPSTREAM_CERT: Opt =
    one("upstream_cert", "FILE", "PEM certificate chain to show to the upstream, for mutual TLS");
pub const UPSTREAM_KEY: Opt = one("upstream_key", "FILE", "PEM private key of that certificate");
pub const UPSTREAM_SOCKET: Opt =
    one("upstream_socket", "FILE", "Reach the upstream at this Unix socket; its URL still gives the scheme and path");
pub const UPSTREAM_PROXY: Opt = one("upstream_proxy", "URL", "Reach the upstream through this forward proxy");
pub const UPSTREAM_PROTOCOL: Opt =
    one("upstream_protocol", "auto|http1|http2", "auto negotiates over TLS and uses HTTP/1.1 in clear text").or("auto");
pub const HOST_HEADER: Opt = one(
    "host_header",
    "preserve|upstream",
    "The Host that the upstream sees [default: preserve for http, upstream for https]",
);
pub const FORWARDED_HEADERS: Opt =
    switch("forwarded_headers", "Add X-Forwarded-For, -Proto and -Host to requests").or("true");
pub const CONNECT_TIMEOUT: Opt =
    one("connect_timeout", "DURATION", "Time to connect to the upstream, TLS included").or("10s");
pub const UPSTREAM_IDLE_TIMEOUT: Opt = one(
    "upstream_idle_timeout",
    "DURATION",
    "How long an idle HTTP/1.1 connection to the upstream is reused; keep it below the server's own",
)
.or("4s");
pub const WATCH_LOG: Opt =
    list("watch_log", "FILE", "A server log to search for credentials seen in traffic").shaped(Arity::List('\n'));

pub const PUBLIC_URL: Opt = one("public_url", "URL", "The endpoint as clients know it");
pub const ALLOW_ORIGIN: Opt = list("allow_origin", "ORIGIN", "An origin that the server is meant to accept");
pub const PIN: Opt = one("pin", "FILE", "The expected tools, as `mcp-lookout pin` prints them");
pub const PIN_POLICY: Opt =
    one("pin_policy", "exact|compatible", "compatible accepts changes that break no caller").or("exact");
pub const CLIENTS: Opt = list(
    "clients",
    "NAME",
    "A client or model API that must work, seen in traffic or not; `mcp-lookout clients` lists them",
);
pub const REPLICATED: Opt = switch("replicated", "Other replicas see part of the traffic").or("false");
pub const CREDENTIAL_HEADERS: Opt =
    list("credential_headers", "HEADER", "A header that carries a credential, besides Authorization and X-API-Key");
pub const CALLER_HEADER: Opt = one("caller_header", "HEADER", "A header that names the caller, such as a gateway sets");
pub const SECRET_PATTERNS: Opt =
    list("secret_patterns", "REGEX", "A pattern of your own secrets, to report and redact").shaped(Arity::List('\n'));
pub const AUDIT_LIMIT: Opt = one("audit_limit", "SIZE", "A larger message is forwarded but not audited").or("16MiB");
pub const WINDOW: Opt = one("window", "DURATION", "How far back the checklist looks").or("1h");
pub const REPEAT_INTERVAL: Opt =
    one("repeat_interval", "DURATION", "Repeats of a violation are logged at most this often").or("60s");

pub const CAPTURE: Opt =
    one("capture", "off|failures|all", "Whose redacted headers and bodies are kept in the record").or("failures");
pub const MASK_FIELDS: Opt =
    list("mask_fields", "NAME", "A JSON member, parameter or header to mask, though it is no secret");
pub const MASK_PATTERNS: Opt =
    list("mask_patterns", "REGEX", "A pattern to mask without reporting it").shaped(Arity::List('\n'));

pub const RECORD_SIZE: Opt = one("record_size", "SIZE", "Memory for the record of calls").or("12MiB");
pub const DATA_DIR: Opt = one("data_dir", "DIR", "Keep calls, violations, counts and tool lists in this folder");
pub const DATA_SIZE: Opt = one("data_size", "SIZE", "The most that this folder may hold").or("1GiB");
pub const DATA_AGE: Opt = one("data_age", "DURATION", "How long this folder keeps a record").or("7d");
pub const LOG_CALLS: Opt = one("log_calls", "off|failures|all", "Which calls are also written to the log").or("off");

pub const AUDIT_BUDGET: Opt = one("audit_budget", "SIZE", "Memory for all bodies held for the audit").or("64MiB");
pub const HASH_KEY: Opt =
    one("hash_key", "SECRET", "Key for session hashes; share it between replicas [default: random]");
pub const LOG_FORMAT: Opt =
    one("log_format", "json|text", "Format of the violation log [default: text on a terminal, else json]");
pub const LOG_LEVEL: Opt =
    one("log_level", "LEVEL", "The program's own diagnostics on stderr: off, error, warn, info, debug or trace")
        .or("info");

pub const ADMIN: Opt =
    one("admin", "ADDR", "Where metrics, health, the status page and the API are served").or("127.0.0.1:9464");
pub const ADMIN_TOKEN: Opt =
    one("admin_token", "SECRET", "Bearer token for the status page and API; needed off loopback");
pub const THREADS: Opt = one("threads", "N", "Worker threads [default: the usable cores]");
pub const TRUSTED_PROXIES: Opt = list("trusted_proxies", "CIDR", "A load balancer whose X-Forwarded-For is believed");
pub const MAX_CONNECTIONS: Opt =
    one("max_connections", "N", "Open client connections; more are answered with 503").or("20000");
pub const MAX_HEADER_SIZE: Opt = one("max_header_size", "SIZE", "Largest head of a request or response").or("64KiB");
pub const HEADER_TIMEOUT: Opt =
    one("header_timeout", "DURATION", "Time for a client to finish its TLS handshake and a request's head").or("30s");
pub const IDLE_TIMEOUT: Opt =
    one("idle_timeout", "DURATION", "How long a client connection with no open request is kept").or("15m");
pub const SMALL_SOCKET_BUFFERS: Opt = switch(
    "small_socket_buffers",
    "Keep the kernel's receive buffers small; false is faster for large bodies from afar",
)
.or("true");
pub const SHUTDOWN_DELAY: Opt =
    one("shutdown_delay", "DURATION", "After SIGTERM, keep serving this long while /readyz fails").or("0s");
pub const SHUTDOWN_DEADLINE: Opt =
    one("shutdown_deadline", "DURATION", "Then wait this long for open exchanges").or("8s");

pub struct Group {
    pub heading: &'static str,
    pub options: &'static [Opt],
    /// An `[upstreams.NAME]` table may set these.
    pub per_upstream: bool,
    /// The commands that audit without proxying take these too.
    pub audit: bool,
}

pub const GROUPS: &[Group] = &[
    Group {
        heading: "Forwarding",
        options: &[
            UPSTREAM,
            NAME,
            LISTEN,
            HOSTS,
            PATHS,
            TLS_CERT,
            TLS_KEY,
            UPSTREAM_CA,
            UPSTREAM_CERT,
            UPSTREAM_KEY,
            UPSTREAM_SOCKET,
            UPSTREAM_PROXY,
            UPSTREAM_PROTOCOL,
            HOST_HEADER,
            FORWARDED_HEADERS,
            CONNECT_TIMEOUT,
            UPSTREAM_IDLE_TIMEOUT,
            WATCH_LOG,
        ],
        per_upstream: true,
        audit: false,
    },
    Group {
        heading: "Audit",
        options: &[
            PUBLIC_URL,
            ALLOW_ORIGIN,
            PIN,
            PIN_POLICY,
            CLIENTS,
            REPLICATED,
            CREDENTIAL_HEADERS,
            CALLER_HEADER,
            SECRET_PATTERNS,
            AUDIT_LIMIT,
            WINDOW,
            REPEAT_INTERVAL,
        ],
        per_upstream: true,
        audit: true,
    },
    Group { heading: "Capture", options: &[CAPTURE, MASK_FIELDS, MASK_PATTERNS], per_upstream: true, audit: true },
    Group {
        heading: "Record",
        options: &[RECORD_SIZE, DATA_DIR, DATA_SIZE, DATA_AGE, LOG_CALLS],
        per_upstream: false,
        audit: true,
    },
    Group {
        heading: "Process",
        options: &[AUDIT_BUDGET, HASH_KEY, LOG_FORMAT, LOG_LEVEL],
        per_upstream: false,
        audit: true,
    },
    Group {
        heading: "Serving",
        options: &[
            ADMIN,
            ADMIN_TOKEN,
            THREADS,
            TRUSTED_PROXIES,
            MAX_CONNECTIONS,
            MAX_HEADER_SIZE,
            HEADER_TIMEOUT,
            IDLE_TIMEOUT,
            SMALL_SOCKET_BUFFERS,
            SHUTDOWN_DELAY,
            SHUTDOWN_DEADLINE,
        ],
        per_upstream: false,
        audit: false,
    },
];

pub fn of_groups(wanted: impl Fn(&Group) -> bool) -> impl Iterator<Item = &'static Opt> {
    GROUPS.iter().filter(move |group| wanted(group)).flat_map(|group| group.options)
}
