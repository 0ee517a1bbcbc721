"""Real nginx and HAProxy, to stand behind and in front of the proxy."""

import csv
from collections.abc import Sequence
from urllib.parse import urlsplit

from common import web
from common.processes import Process, Processes, free_port, wait_until
from harness.lookout import Lookout


def start_haproxy(processes: Processes, port: int, sections: str) -> None:
    config = f"""
        global
            maxconn 200
        defaults
            mode http
            timeout connect 30s
            timeout check 30s
            timeout client 5m
            timeout server 5m
        {sections}
    """
    file = processes.file("haproxy.cfg", f"{config}\n")
    processes.start("haproxy", ["haproxy", "-db", "-f", file]).wait_for_port(port)


def start_nginx(processes: Processes, port: int, http: str, main: str = "master_process off;") -> Process:
    """Returns once it listens on the port. `http` and `main` are the directives of those contexts."""
    temporary = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    config = f"""
        daemon off;
        {main}
        pid {processes.path("nginx.pid")};
        events {{}}
        http {{
            access_log off;
            {" ".join(f"{kind}_temp_path {processes.path(kind)};" for kind in temporary)}
            {http}
        }}
    """
    process = processes.start("nginx", ["nginx", "-e", "stderr", "-c", processes.file("nginx.conf", config)])
    process.wait_for_port(port)
    return process


def nginx(processes: Processes, upstream: str, directives: str) -> str:
    """Returns the upstream's endpoint as reached through an nginx with these directives in its location."""
    port, target = free_port(), urlsplit(upstream)
    location = f"location / {{ proxy_pass http://{target.netloc}; {directives} }}"
    start_nginx(processes, port, f"server {{ listen 127.0.0.1:{port}; {location} }}")
    return f"http://127.0.0.1:{port}{target.path}"


def round_robin(processes: Processes, upstreams: Sequence[str], directives: str = "") -> str:
    """Returns the endpoint of an nginx that is set up for streaming, and hands each request to the next upstream."""
    port = free_port()
    servers = " ".join(f"server {urlsplit(upstream).netloc};" for upstream in upstreams)
    http = f"""
        upstream replicas {{ {servers} }}
        server {{
            listen 127.0.0.1:{port};
            location / {{
                proxy_pass http://replicas;
                proxy_http_version 1.1;
                proxy_buffering off;
                proxy_set_header Host $http_host;
                {directives}
            }}
        }}
    """
    start_nginx(processes, port, http)
    return f"http://127.0.0.1:{port}{urlsplit(upstreams[0]).path}"


class Balancer:
    """HAProxy, handing each request to the next replica whose `/readyz` succeeds."""

    def __init__(self, processes: Processes, replicas: Sequence[Lookout]) -> None:
        port, self._stats_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{port}{urlsplit(replicas[0].url).path}"
        servers = "\n".join(f"server {r.port} 127.0.0.1:{r.port} check port {r.admin_port}" for r in replicas)
        sections = f"""
            frontend stats
                bind 127.0.0.1:{self._stats_port}
                stats enable
                stats uri /
            listen replicas
                bind 127.0.0.1:{port}
                balance roundrobin
                option redispatch 1
                option httpchk GET /readyz
                default-server inter 100ms fall 2 rise 1
                {servers}
        """
        start_haproxy(processes, self._stats_port, sections)
        for replica in replicas:
            self.wait_for(replica)

    def _stats(self, replica: Lookout) -> dict[str, str]:
        rows = csv.DictReader(web.get(f"http://127.0.0.1:{self._stats_port}/;csv").splitlines())
        return next(row for row in rows if row["svname"] == str(replica.port))

    def wait_for(self, replica: Lookout) -> None:
        passed = {"status": "UP", "check_status": "L7OK"}
        wait_until(lambda: passed.items() <= self._stats(replica).items(), "HAProxy uses the replica")

    def requests_to(self, replica: Lookout) -> int:
        return int(self._stats(replica)["lbtot"])
