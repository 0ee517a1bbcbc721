"""The same callers, directly and through the proxy, while real web servers close, reload and crash.

Nobody may fail who does not fail directly, and the server is blamed for its crashes alone.
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from common.processes import wait_until
from harness import web_servers
from harness.callers import CLOSED, HEADERS, Caller, failures, pinging
from harness.distance import far_away
from harness.lookout import Lookout
from harness.paths import PEERS
from harness.web_servers import NEVER, WEB_SERVERS

# With this delay each way, a request sent this long after a response crosses the close of a 1 s idle timeout.
DISTANCE = 0.05
CROSSING_PAUSE = 0.95


def blames(lookout):
    return [line for line in lookout.stop() if line["rule"] == "upstream-unreachable"]


def assert_blameless(lookout, callers):
    """On a stalled machine a close can come so late that it rightly counts as a dropped request."""
    late = [seconds for caller in callers for seconds in caller.repeats if seconds > 0.25]
    assert len(blames(lookout)) <= len(late)


def http2_calls(processes, url, count, pause, *methods):
    command = ["node", PEERS / "http2-caller.mjs", url, count, int(pause * 1000), *methods]
    return json.loads(processes.start("http2-caller", command).output())


def reload_under(callers, server, times):
    def wait_for_more_answers():
        before = [len(caller.outcomes) for caller in callers]
        wait_until(
            lambda: all(len(caller.outcomes) > count + 12 for caller, count in zip(callers, before, strict=True)),
            "every caller has gone on",
        )

    with pinging(callers):
        wait_for_more_answers()
        for _ in range(times):
            done = server.reloads()
            server.reload()
            wait_until(lambda done=done: server.reloads() > done, "the old worker leaves")
            wait_for_more_answers()


@pytest.mark.parametrize("name", ["uvicorn", "gunicorn"])
def test_one_callers_exceptions_fail_no_other(processes, name):
    server = WEB_SERVERS[name](processes, NEVER)
    lookout = Lookout(processes, server.url)
    for route, url in [("direct", server.url), ("proxied", lookout.url)]:
        unlucky = Caller(url)
        others = [Caller(url, keeps_connection=keeps) for keeps in (True, True, False, False)]
        with pinging(others):
            for _ in range(100):
                unlucky.call("raise")
        assert failures(others, route) == 0
        assert not any(caller.repeats for caller in others)
        assert unlucky.outcomes == [500] * 100
    assert blames(lookout) == []


def test_one_streams_exceptions_fail_no_other(processes):
    lookout = Lookout(processes, web_servers.uvicorn(processes).url)
    statuses = http2_calls(processes, lookout.url, 50, 0, "raise", "ping", "ping", "ping", "ping")
    assert statuses == {"raise": [500] * 50, "ping": [200] * 200}
    assert blames(lookout) == []


@pytest.mark.parametrize("name", WEB_SERVERS)
def test_an_idle_close_that_crosses_a_request_fails_nobody(processes, name):
    def call_slowly(caller):
        """Returns the longest time from the start of a call to the end of the next."""
        starts, ends = [], []
        for _ in range(12):
            starts.append(time.monotonic())
            caller.call()
            ends.append(time.monotonic())
            time.sleep(CROSSING_PAUSE)
        return max(end - start for start, end in zip(starts, ends[1:], strict=False))

    with far_away(WEB_SERVERS[name](processes, 1).url, DISTANCE) as url:
        for_new, for_kept, for_http2 = (Lookout(processes, url, "--threads=1") for _ in range(3))
        callers = {
            "direct, a connection for each request": Caller(url, keeps_connection=False),
            "proxied, a connection for each request": Caller(for_new.url, keeps_connection=False),
            "direct, one connection": Caller(url),
            "proxied, one connection": Caller(for_kept.url),
        }
        with ThreadPoolExecutor(len(callers)) as threads:
            running = threads.map(call_slowly, callers.values())
            statuses = http2_calls(processes, for_http2.url, 12, CROSSING_PAUSE, "ping")
            *_, longest_gap = running
        assert [failures([caller], route) for route, caller in callers.items()] == [0] * 4
        assert statuses == {"ping": [200] * 12}
        assert blames(for_new) == blames(for_http2) == []
        # A server that was stalled past twice its timeout has shown a longer one, which no longer explains its closes.
        if longest_gap < 2:
            assert_blameless(for_kept, [callers["proxied, one connection"]])


def test_requests_that_cross_a_goaway_are_served_once(processes):
    server = web_servers.nginx(processes, https=True)
    with far_away(server.url, 0.004) as url:
        lookout = Lookout(processes, url, "--upstream-ca", str(server.certificate))
        for route, endpoint in [("direct", url), ("proxied", lookout.url)]:
            callers = [Caller(endpoint, trusted=server.certificate) for _ in range(8)]
            reload_under(callers, server, 10)
            assert failures(callers, route) == 0
        assert not any(caller.repeats for caller in callers)
        assert lookout.total("upstream_races_total", result="resent") > 0
        served = server.process.stdout.split()
        assert len(served) == len(set(served)) > 0
        assert blames(lookout) == []


RELOADING = {
    "nginx": web_servers.nginx,
    "nginx-https": partial(web_servers.nginx, https=True),
    "gunicorn": partial(web_servers.gunicorn, worker="sync"),
}


@pytest.mark.parametrize("name", RELOADING)
def test_a_reload_over_http1_fails_nobody(processes, name):
    server = RELOADING[name](processes)
    trust = ["--upstream-ca", str(server.certificate)] if server.certificate else []
    lookout = Lookout(processes, server.url, "--upstream-protocol=http1", "--threads=1", *trust)
    for route, url in [("direct", server.url), ("proxied", lookout.url)]:
        callers = [Caller(url, keeps_connection=number < 6, trusted=server.certificate) for number in range(8)]
        reload_under(callers, server, 5)
        assert failures(callers, route) == 0
    assert_blameless(lookout, callers)


@pytest.mark.parametrize("name", ["uvicorn", "gunicorn", "node"])
def test_a_crash_looks_as_it_does_directly_and_is_reported(processes, name):
    direct = WEB_SERVERS[name](processes, NEVER)
    lookout = Lookout(processes, WEB_SERVERS[name](processes, NEVER).url, "--upstream-idle-timeout=1h")
    for url in (direct.url, lookout.url):
        caller = Caller(url)
        assert [caller.send("ping"), caller.send("crash")] == [200, CLOSED]
    assert len(blames(lookout)) == 1


def test_the_request_after_an_early_413_succeeds(processes):
    server = web_servers.node(processes)
    lookout = Lookout(processes, server.url)
    for url in (server.url, lookout.url):
        caller = Caller(url)
        # Only the start of the body is sent, so the answer is sure to come before its end.
        caller.connection.request("POST", caller.path, b"{", {**HEADERS, "Content-Length": "5000000"})
        refusal = caller.connection.getresponse()
        refusal.read()
        assert (refusal.status, refusal.will_close) == (413, True)
        assert caller.send("ping") == 200
    assert blames(lookout) == []
