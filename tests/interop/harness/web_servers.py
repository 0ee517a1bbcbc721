"""Real web servers with a trivial application, for how they treat connections."""

import signal
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from common.processes import Command, Process, Processes, free_port
from harness.gateways import start_nginx
from harness.paths import INSTALLED, PEERS

# Longer than any test, in seconds.
NEVER = 3600


@dataclass(frozen=True)
class WebServer:
    url: str
    process: Process
    # What its log says once for each reload.
    reload_mark: str = ""
    # For an https server, the certificate to trust.
    certificate: Path | None = None

    def reloads(self) -> int:
        return self.process.stderr.count(self.reload_mark)

    def reload(self) -> None:
        self.process.signal(signal.SIGHUP)


def _start(processes: Processes, name: str, port: int, command: Command, reload_mark: str = "") -> WebServer:
    process = processes.start(name, command)
    process.wait_for_port(port)
    return WebServer(f"http://127.0.0.1:{port}/mcp", process, reload_mark)


def uvicorn(processes: Processes, idle_seconds: int = NEVER) -> WebServer:
    port = free_port()
    command: Command = [INSTALLED / "web/bin/uvicorn", "--app-dir", PEERS, "web_apps:asgi", "--no-access-log"]
    return _start(processes, "uvicorn", port, [*command, "--port", port, "--timeout-keep-alive", idle_seconds])


def gunicorn(processes: Processes, idle_seconds: int = NEVER, worker: str = "gthread") -> WebServer:
    port = free_port()
    command: Command = [INSTALLED / "web/bin/gunicorn", "--pythonpath", PEERS, "web_apps:wsgi", "--no-control-socket"]
    options: Command = ["--bind", f"127.0.0.1:{port}", "--keep-alive", idle_seconds, "--worker-class", worker]
    return _start(processes, "gunicorn", port, [*command, *options], "Worker exiting")


def node(processes: Processes, idle_seconds: int = NEVER) -> WebServer:
    port = free_port()
    return _start(processes, "node", port, ["node", PEERS / "web-server.mjs", port, idle_seconds])


def nginx(processes: Processes, idle_seconds: int = NEVER, *, https: bool = False) -> WebServer:
    """It answers by itself, and prints the id of each request that it serves. With https it offers HTTP/2."""
    port = free_port()
    certificate = None
    tls = ""
    if https:
        certificate, key = self_signed(processes)
        tls = f"ssl http2; ssl_certificate {certificate}; ssl_certificate_key {key}"
    server = f"""
        listen 127.0.0.1:{port} {tls};
        access_log /dev/stdout ids;
        keepalive_timeout {idle_seconds}s;
        default_type application/json;
        return 200 '{{"jsonrpc":"2.0","id":$arg_id,"result":{{}}}}';
    """
    http = f"log_format ids $arg_id; server {{ {server} }}"
    process = start_nginx(processes, port, http, "error_log stderr notice;")
    url = f"{'https' if https else 'http'}://127.0.0.1:{port}/mcp"
    return WebServer(url, process, "gracefully shutting down", certificate)


def self_signed(processes: Processes) -> tuple[Path, Path]:
    """A certificate for 127.0.0.1, and its key."""
    certificate, key = processes.path("certificate.pem"), processes.path("key.pem")
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=127.0.0.1 -days 90"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    processes.start("openssl", [*command.split(), *extensions.split(), "-out", certificate, "-keyout", key]).output()
    return certificate, key


WEB_SERVERS: dict[str, Callable[[Processes, int], WebServer]] = {
    "uvicorn": uvicorn,
    "gunicorn": gunicorn,
    "node": node,
    "nginx": nginx,
}
