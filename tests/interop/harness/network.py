"""What stands between the proxy and a server on a real network: mutual TLS, a Unix socket, a forward proxy."""

from pathlib import Path

from common.processes import Process, Processes, free_port
from harness.gateways import start_haproxy, start_nginx

_STREAMING = "proxy_http_version 1.1; proxy_buffering off; proxy_set_header Host $http_host;"


def issue_certificates(processes: Processes) -> None:
    """Writes ca.pem, and server.pem and client.pem with their keys. stranger.pem has another issuer."""

    def issue(name: str, *options: str) -> None:
        command = f"openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 90 -subj /CN={name}"
        processes.start(
            "openssl", [*command.split(), *options, "-out", f"{name}.pem", "-keyout", f"{name}.key"]
        ).output()

    leaf = ["-addext", "basicConstraints=critical,CA:FALSE", "-addext", "subjectAltName=IP:127.0.0.1"]
    issue("ca")
    issue("stranger", *leaf)
    for name in "server", "client":
        issue(name, *leaf, "-CA", "ca.pem", "-CAkey", "ca.key")


def mutual_tls_nginx(processes: Processes, server_port: int) -> int:
    port, folder = free_port(), processes.folder
    server = f"""
        listen 127.0.0.1:{port} ssl http2;
        ssl_certificate {folder}/server.pem;
        ssl_certificate_key {folder}/server.key;
        ssl_client_certificate {folder}/ca.pem;
        ssl_verify_client on;
        location / {{ proxy_pass http://127.0.0.1:{server_port}; {_STREAMING} }}
    """
    start_nginx(processes, port, f"server {{ {server} }}")
    return port


def mutual_tls_haproxy(processes: Processes, server_port: int) -> int:
    port, folder = free_port(), processes.folder
    both = processes.file("both.pem", (folder / "server.pem").read_text() + (folder / "server.key").read_text())
    sections = f"""
        listen gateway
            bind 127.0.0.1:{port} ssl crt {both} ca-file {folder}/ca.pem verify required
            server one 127.0.0.1:{server_port}
    """
    start_haproxy(processes, port, sections)
    return port


def gateway(processes: Processes, locations: dict[str, int], socket: Path | None = None) -> int:
    """An nginx that passes each path to a port. It also listens at the Unix socket."""
    port = free_port()
    listen = f"listen unix:{socket};" if socket else ""
    passes = (f"location {path} {{ proxy_pass http://127.0.0.1:{to}; {_STREAMING} }}" for path, to in locations.items())
    start_nginx(processes, port, f"server {{ {listen} listen 127.0.0.1:{port}; {' '.join(passes)} }}")
    return port


def tinyproxy(processes: Processes, password: str, *allowed_ports: int) -> tuple[int, Process]:
    """A forward proxy for the user `ci`. It logs each CONNECT on stdout."""
    port = free_port()
    lines = [f"Port {port}", "Listen 127.0.0.1", "Timeout 300", "LogLevel Connect", f"BasicAuth ci {password}"]
    lines += [f"ConnectPort {allowed}" for allowed in allowed_ports]
    process = processes.start(
        "tinyproxy", ["tinyproxy", "-d", "-c", processes.file("tinyproxy.conf", "\n".join(lines) + "\n")]
    )
    process.wait_for_port(port)
    return port, process
