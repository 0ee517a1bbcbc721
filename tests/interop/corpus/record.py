"""Installs a published server and records what it lists over stdio. The text belongs to its makers: never commit it."""

import json
import os
import subprocess
import tempfile
import threading
import venv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from common.processes import DEADLINE_SECONDS
from common.web import HANDSHAKE
from harness.paths import INSTALLED


@dataclass(frozen=True)
class Published:
    """One table of servers.toml."""

    name: str
    command: list[str]
    npm: str = ""
    pypi: str = ""
    env: dict[str, str] = field(default_factory=dict)
    held_out: bool = False

    @property
    def package(self) -> str:
        return self.npm or self.pypi


def install(server: Published) -> Path:
    """Returns the folder of the server's commands. No install script or source build of a package is run."""
    prefix = INSTALLED / "corpus" / server.name
    prefix.mkdir(parents=True, exist_ok=True)
    if server.npm:
        quiet = ["--no-audit", "--no-fund", "--loglevel=error"]
        subprocess.run(["npm", "install", "--prefix", prefix, "--ignore-scripts", *quiet, server.npm], check=True)
        return prefix / "node_modules" / ".bin"
    venv.create(prefix, with_pip=True)
    subprocess.run([prefix / "bin" / "pip", "install", "--quiet", "--only-binary=:all:", server.pypi], check=True)
    return prefix / "bin"


Call = Callable[[str, dict[str, Any]], Any]


def shake_hands(process: subprocess.Popen[str]) -> tuple[dict[str, Any], Call]:
    """Returns the result of `initialize`, and a function that makes further requests."""
    stdin, stdout = process.stdin, process.stdout
    assert stdin and stdout

    def send(**message: Any) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=stdin, flush=True)

    def call(method: str, params: dict[str, Any]) -> Any:
        send(id=method, method=method, params=params)
        for line in stdout:
            # Some servers print a banner on stdout.
            if line.startswith("{") and (message := json.loads(line)).get("id") == method:
                return message
        raise RuntimeError(f"{process.args!r} ended before it answered {method}")

    initialized = call("initialize", HANDSHAKE)["result"]
    send(method="notifications/initialized")
    return initialized, call


@contextmanager
def session(server: Published) -> Iterator[tuple[dict[str, Any], Call]]:
    """Runs the server with no network, an empty home and none of the caller's variables but PATH."""
    path = f"{install(server)}{os.pathsep}{os.environ['PATH']}"
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(
            ["unshare", "--net", "--map-root-user", *server.command],
            cwd=home,
            env={"PATH": path, "HOME": home, "DO_NOT_TRACK": "1", **server.env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        ) as process,
    ):
        watchdog = threading.Timer(DEADLINE_SECONDS, process.kill)
        watchdog.start()
        try:
            yield shake_hands(process)
        finally:
            watchdog.cancel()
            process.kill()


def all_pages(call: Call, kind: str) -> list[Any]:
    items: list[Any] = []
    params: dict[str, str] = {}
    while page := call(f"{kind}/list", params).get("result"):
        items += page[kind]
        if "nextCursor" not in page:
            break
        params = {"cursor": page["nextCursor"]}
    return items


def record(server: Published) -> dict[str, Any]:
    with session(server) as (initialized, call):
        prompts = all_pages(call, "prompts") if "prompts" in initialized["capabilities"] else []
        return {"initialize": initialized, "tools": all_pages(call, "tools"), "prompts": prompts}


def call_tools(server: Published, calls: Sequence[tuple[str, Any]]) -> list[Any]:
    """The responses to these names and arguments."""
    with session(server) as (_, call):
        return [call("tools/call", {"name": name, "arguments": arguments}) for name, arguments in calls]


def recording(server: Published) -> dict[str, Any]:
    """The server's `initialize` result, tools and prompts, recorded once per pinned version."""
    cache = INSTALLED / "recordings" / f"{server.package.replace('/', '+')}.json"
    if not cache.exists():
        cache.parent.mkdir(parents=True, exist_ok=True)
        cache.write_text(json.dumps(record(server), indent=1))
    lists: dict[str, Any] = json.loads(cache.read_text())
    return lists
