"""Serves each recording through the proxy and compares what fires with true-hits.toml. Exits 1 on a false alarm."""

import json
import sys
import tempfile
import threading
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

from common import web
from common.processes import Processes
from corpus.record import Published, recording
from harness.lookout import Lookout, Violation
from harness.reports import report

HERE = Path(__file__).parent
SERVER_INFO = {"name": "worded", "version": "1"}
# The most that the proxy reports of one rule on one page.
FINDINGS_PER_PAGE = 20
RULES = {
    "client-limit-on-tools",
    "description-directs-agent",
    "invisible-characters",
    "secret-in-response",
    "tool-description-missing",
    "tool-name-invalid",
    "tool-schema-invalid",
}


class Hit(NamedTuple):
    rule: str
    server: str
    tool: str


@contextmanager
def serving(results: dict[str, Any]) -> Iterator[str]:
    """An endpoint that answers each method with its result."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": results[request["method"]]}).encode()
            self.send_response_only(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/mcp"
        finally:
            server.shutdown()


def audit(lists: dict[str, Any]) -> list[Violation]:
    results = {"initialize": lists["initialize"]}
    results |= {f"{kind}/list": {kind: lists[kind]} for kind in ("tools", "prompts") if lists[kind]}
    version = {"MCP-Protocol-Version": lists["initialize"]["protocolVersion"]}
    with tempfile.TemporaryDirectory() as folder, Processes(Path(folder)) as processes, serving(results) as url:
        lookout = Lookout(processes, url)
        for method in results:
            params = web.HANDSHAKE if method == "initialize" else {}
            answer = web.post(lookout.url, {"id": method, "method": method, "params": params}, version)
            assert json.loads(answer.text)["result"] == results[method]
        # A long list is audited on a thread of its own, for which a proxy that stops waits only briefly.
        lookout.assert_total(len(results), "requests_total")
        return lookout.stop()


def compare(title: str, servers: list[Published], labelled: set[Hit]) -> bool:
    """Prints the group's table and says whether it is free of false alarms."""
    recordings = {server.name: recording(server) for server in servers}
    fired = {
        Hit(violation["rule"], name, violation.get("tool", "-")): violation
        for name, lists in recordings.items()
        for violation in audit(lists)
    }
    true = {hit for hit in labelled if hit.server in recordings}
    found, missed, false = true & fired.keys(), true - fired.keys(), fired.keys() - true

    tools = sum(len(lists["tools"]) for lists in recordings.values())
    print(f"\n{title}: {len(servers)} servers, {tools} tools\n{'rule':28}  found  missed  false alarms")
    for rule in sorted(RULES | {hit.rule for hit in fired}):
        counts = [sum(hit.rule == rule for hit in hits) for hits in (found, missed, false)]
        print("{:28}  {:5}  {:6}  {:12}".format(rule, *counts))
    for hit in sorted(missed):
        print("missed:", *hit)
    for hit in sorted(false):
        print("false alarm:", *hit, json.dumps([fired[hit]["message"], fired[hit].get("evidence")]))
    return not false


def count_worded_orders() -> None:
    """Prints how many sentences of worded-orders.txt are reported when each is a tool's description."""
    lines = (HERE / "worded-orders.txt").read_text().splitlines()
    for label, title in {"+": "orders", "-": "near misses"}.items():
        tools = [
            {"name": f"line-{number}", "description": line[2:], "inputSchema": {"type": "object"}}
            for number, line in enumerate(lines, 1)
            if line.startswith(label)
        ]
        server = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": SERVER_INFO}
        pages = [tools[start : start + FINDINGS_PER_PAGE] for start in range(0, len(tools), FINDINGS_PER_PAGE)]
        fired = [line["tool"] for page in pages for line in audit({"initialize": server, "tools": page, "prompts": []})]
        print(f"\nWorded {title}: {len(fired)} of {len(tools)} reported", *fired)


def count_broken_clients(servers: list[Published]) -> None:
    """Prints each limit that would be a warning or an error if its client were in use, with the servers past it."""
    past: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as folder, Processes(Path(folder)) as processes:
        for server in servers:
            saved = processes.file("tools.json", json.dumps(recording(server)["tools"]))
            for row in report(processes, "probe", str(saved))["compatibility"]:
                for reason in (reason for reason in row["reasons"] if reason["weight"] == "sure"):
                    past.setdefault(f"{row['client']} {reason['limit']} ({reason['effect']})", []).append(server.name)
    print("\nLimits of clients that are not in use")
    for limit, names in sorted(past.items()):
        print(f"{limit}:", *names)


def main() -> int:
    servers = [Published(name, **table) for name, table in tomllib.loads((HERE / "servers.toml").read_text()).items()]
    labels = tomllib.loads((HERE / "true-hits.toml").read_text())
    labelled = {Hit(rule, server, tool) for rule in labels for server, tools in labels[rule].items() for tool in tools}
    groups = {"For tuning": False, "Held out": True}
    clean = [compare(title, [s for s in servers if s.held_out == held], labelled) for title, held in groups.items()]
    count_worded_orders()
    count_broken_clients(servers)
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
