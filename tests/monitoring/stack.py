"""Running proxies, and a real Prometheus with the shipped configuration that scrapes the demo and a second replica."""

import json
import re
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from urllib.error import URLError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import yaml

from project import BINARY, PROMETHEUS_CONFIG, run

PATIENCE = 120


def eventually(find, deadline):
    """The first result of `find` that is not empty, or its last one."""
    while not (found := find()) and time.monotonic() < deadline:
        time.sleep(0.5)
    return found


def fetch(request):
    with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as response:
        return response.read().decode()


class Prometheus:
    def __init__(self, address):
        self.address = address
        self.started = time.time()
        # One deadline for all tests, so that a broken stack fails once, not once for each query.
        self.deadline = time.monotonic() + PATIENCE

    def get(self, path, **parameters):
        return json.loads(fetch(f"http://{self.address}/api/v1/{path}?{urlencode(parameters)}"))["data"]

    def is_ready(self):
        try:
            return self.get("query", query="up")["result"]
        except URLError:
            return False

    def data(self, expr, instant=True):
        """Waits for the series of `expr` that have a number in them."""

        def find():
            if instant:
                return [one for one in self.get("query", query=expr)["result"] if one["value"][1] != "NaN"]
            found = self.get("query_range", query=expr, start=self.started, end=time.time(), step=1)["result"]
            return [one for one in found if any(value != "NaN" for _, value in one["values"])]

        return eventually(find, self.deadline)


def free_addresses(count):
    with ExitStack() as sockets:
        listeners = [sockets.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]


@contextmanager
def process(log, *command):
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT) as child:
        try:
            yield
        finally:
            child.kill()


@contextmanager
def lookout(log, admin, *arguments):
    """Enters once the proxy has said where its admin port is."""
    with process(log, BINARY, *arguments, f"--admin={admin}"):
        assert eventually(lambda: f"http://{admin}/" in log.read_text(), time.monotonic() + PATIENCE), log.read_text()
        yield


@contextmanager
def monitored_demo(folder):
    demo_admin, replica_admin, web = free_addresses(3)
    config = yaml.safe_load((PROMETHEUS_CONFIG / "prometheus.yml").read_text())
    config["global"] |= {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(PROMETHEUS_CONFIG / file) for file in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [demo_admin, replica_admin]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    cert, key, demo_log = folder / "cert.pem", folder / "key.pem", folder / "demo.log"
    self_signed = "req -x509 -newkey rsa:2048 -nodes -days 10 -subj /CN=localhost"
    run("openssl", *self_signed.split(), "-out", cert, "-keyout", key)

    with ExitStack() as running:
        prometheus = Prometheus(web)
        files = [f"--config.file={folder / 'prometheus.yml'}", f"--storage.tsdb.path={folder / 'data'}"]
        running.enter_context(process(folder / "prometheus.log", "prometheus", f"--web.listen-address={web}", *files))
        assert eventually(prometheus.is_ready, prometheus.deadline), (folder / "prometheus.log").read_text()

        running.enter_context(lookout(demo_log, demo_admin, "demo", "--listen=127.0.0.1:0"))
        server = re.search(r"Server +(http://\S+/mcp)", demo_log.read_text())[1]
        # The demo has no TLS. This idle replica brings a certificate, a silence, and no evidence for most checks.
        (folder / "replica.toml").write_text(
            '[[silences]]\nrule = "certificate-expiring"\nreason = "Made for ten days"'
        )
        flags = [
            f"--config={folder / 'replica.toml'}",
            "--name=demo",
            f"--upstream={server}",
            "--listen=127.0.0.1:0",
            f"--tls-cert={cert}",
            f"--tls-key={key}",
        ]
        running.enter_context(lookout(folder / "replica.log", replica_admin, "proxy", *flags))
        yield prometheus
