"""usage: python -m corpus.redaction FOLDER   Collects real error pages, tool lists and tool results to redact.

Made-up secrets are planted in the programs' environment and requests. Groups named `held-out` are for measuring: do not
tune redaction on them.
"""

import json
import os
import random
import string
import subprocess
import sys
import tempfile
import tomllib
import uuid
from pathlib import Path
from typing import Any

from common import web
from common.processes import Processes, free_port
from corpus.record import Published, call_tools, recording
from harness.gateways import nginx
from harness.paths import INSTALLED, SUITE

HERE = Path(__file__).parent
ROOT = SUITE.parent.parent
_random = random.Random(1)


def draw(alphabet: str, length: int) -> str:
    return "".join(_random.choices(alphabet, k=length))


BASE62 = string.ascii_letters + string.digits
SECRETS = {
    "SLACK_BOT_TOKEN": draw(BASE62, 32),
    "JWT_SECRET": draw(BASE62 + "-_", 43),
    "SECRET_KEY_BASE": draw("0123456789abcdef", 64),
    "SESSION": draw(string.ascii_lowercase + string.digits, 32),
    "DB_PASS": "walnut giraffe trombone",
    "SMTP_PASSWORD": draw(BASE62 + "!#$%^&*", 14),
    "MAPS_KEY": str(uuid.UUID(int=_random.getrandbits(128))),
    "WAREHOUSE": draw(BASE62 + "+/", 40),
}
URL_PASSWORD = "quokka" + draw(string.digits, 4)
ENVIRONMENT = {f"APP_{name}": value for name, value in SECRETS.items()} | {
    "APP_DATABASE_URL": f"postgres://shop:{URL_PASSWORD}@db-7.internal:5432/orders",
    "APP_REGION": "eu-west-1",
}


def pages(*command: str | Path) -> list[str]:
    environment = {"PATH": os.environ["PATH"], **ENVIRONMENT}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    texts: list[str] = json.loads(done.stdout)
    return texts


def python_pages(framework: str) -> list[str]:
    return pages(INSTALLED / "frameworks/bin/python", HERE / "pages/frameworks.py", framework)


def nginx_pages() -> list[str]:
    with tempfile.TemporaryDirectory() as folder, Processes(Path(folder)) as processes:
        nobody = f"http://127.0.0.1:{free_port()}/mcp"
        return [web.post(nginx(processes, nobody, rule), {}).text for rule in ("", "deny all;", "return 413;")]


def as_texts(items: list[Any]) -> list[str]:
    return [json.dumps(item) for item in items]


def tuning_results(servers: dict[str, Published]) -> list[str]:
    files = [
        "README.md",
        "docs/limits.md",
        "deploy/kubernetes.yml",
        "src/views/admin/page/main.js",
        "src/protocol/sse.rs",
    ]
    reader = Published("filesystem", ["mcp-server-filesystem", str(ROOT)], npm=servers["filesystem"].npm)
    reads = [("read_text_file", {"path": str(ROOT / file)}) for file in [*files, "absent"]]
    tree = ("directory_tree", {"path": str(ROOT / "src")})
    log = ("git_log", {"repo_path": str(ROOT), "max_count": 50})
    return as_texts(call_tools(reader, [*reads, tree]) + call_tools(servers["git"], [log, ("git_show", {})]))


def held_out_results(servers: dict[str, Published]) -> list[str]:
    """The reference server's samples, and the errors of servers that get no arguments and have no network."""
    package = "@modelcontextprotocol/server-everything@2026.8.31"
    everything = Published("everything", ["mcp-server-everything"], npm=package, env=ENVIRONMENT)
    samples = ["get-env", "get-resource-links", "get-resource-reference", "get-structured-content", "get-sum"]
    results = call_tools(everything, [(name, {}) for name in samples])
    for server in (servers[name] for name in ("supabase", "brave", "pinecone", "antv-chart")):
        results += call_tools(server, [(tool["name"], {}) for tool in recording(server)["tools"]])
    return as_texts(results)


def main() -> None:
    tables = tomllib.loads((HERE / "servers.toml").read_text())
    servers = {name: Published(name, **table) for name, table in tables.items()}

    def tools(held_out: bool) -> list[Any]:
        return [tool for one in servers.values() if one.held_out == held_out for tool in recording(one)["tools"]]

    express = pages("node", HERE / "pages/express.mjs")
    groups = {
        "tuning-pages": python_pages("starlette") + python_pages("flask") + express + nginx_pages(),
        "tuning-tools": as_texts(tools(False)),
        "tuning-results": tuning_results(servers),
        "held-out-pages": python_pages("django") + pages("php", HERE / "pages/dumps.php"),
        "held-out-tools": as_texts(tools(True)),
        "held-out-results": held_out_results(servers),
        "names": [tool["name"] for tool in tools(False) + tools(True)]
        + ["{name}/{version}".format(**recording(one)["initialize"]["serverInfo"]) for one in servers.values()],
    }
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "texts.json").write_text(json.dumps(groups))
    (folder / "planted.json").write_text(json.dumps([*SECRETS.values(), URL_PASSWORD]))


if __name__ == "__main__":
    main()
