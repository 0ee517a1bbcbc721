"""Plain HTTP/1.1 callers that count what goes wrong for them."""

import http.client
import itertools
import json
import ssl
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from urllib.parse import urlsplit

from common.processes import DEADLINE_SECONDS

HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
CLOSED = "closed"

_ids = itertools.count(1)


class Caller:
    """As browsers do, it repeats a request whose kept connection closed before any response, and no other."""

    def __init__(self, url: str, *, keeps_connection: bool = True, trusted: Path | None = None) -> None:
        target = urlsplit(url)
        self.path = target.path
        self.connection: http.client.HTTPConnection
        if target.scheme == "https":
            context = ssl.create_default_context(cafile=trusted)
            self.connection = http.client.HTTPSConnection(target.netloc, timeout=DEADLINE_SECONDS, context=context)
        else:
            self.connection = http.client.HTTPConnection(target.netloc, timeout=DEADLINE_SECONDS)
        self._keeps_connection = keeps_connection
        self.outcomes: list[int | str] = []
        # For each request that it repeated, the seconds until the connection closed.
        self.repeats: list[float] = []

    def send(self, method: str) -> int | str:
        """One attempt. Returns the status, or CLOSED."""
        number = next(_ids)
        body = json.dumps({"jsonrpc": "2.0", "id": number, "method": method}).encode()
        try:
            self.connection.request("POST", f"{self.path}?id={number}", body, HEADERS)
            response = self.connection.getresponse()
            response.read()
        except (ConnectionError, ssl.SSLEOFError, ssl.SSLZeroReturnError):
            self.connection.close()
            return CLOSED
        if not self._keeps_connection:
            self.connection.close()
        return response.status

    def call(self, method: str = "ping") -> None:
        is_reused = self.connection.sock is not None
        began = time.monotonic()
        outcome = self.send(method)
        if outcome == CLOSED and is_reused:
            self.repeats.append(time.monotonic() - began)
            outcome = self.send(method)
        self.outcomes.append(outcome)


def failures(callers: Iterable[Caller], route: str) -> int:
    """How many calls did not get a 200. It prints the figures, which `pytest -s` shows."""
    callers = list(callers)
    outcomes = Counter(outcome for caller in callers for outcome in caller.outcomes)
    failed = outcomes.total() - outcomes[200]
    repeated = sum(len(caller.repeats) for caller in callers)
    print(f"\n{route}: {failed} of {outcomes.total()} failed, {repeated} repeated by the caller: {dict(outcomes)}")
    return failed


@contextmanager
def pinging(callers: list[Caller]) -> Iterator[None]:
    """The callers ping without a pause until the block ends, or the deadline."""
    done = Event()
    deadline = time.monotonic() + DEADLINE_SECONDS

    def ping(caller: Caller) -> None:
        while not done.is_set() and time.monotonic() < deadline:
            caller.call()
        caller.connection.close()

    with ThreadPoolExecutor(len(callers)) as threads:
        running = [threads.submit(ping, caller) for caller in callers]
        try:
            yield
        finally:
            done.set()
        for thread in running:
            thread.result()
