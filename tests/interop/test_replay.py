"""A conversation passes a real recorder and the proxy. Replaying the recording must find what the proxy found."""

import json

import pytest

from harness.flawed import FLAWED_CLIENT, FLAWED_SERVER, FLAWS
from harness.lookout import Lookout
from harness.paths import PEERS
from harness.peers import CLIENTS
from harness.recorders import Mitmproxy, chromium
from harness.reports import fired, report, rules
from harness.web_servers import self_signed

PAIRS = [
    ("ts1", "everything"),
    ("ts1", "py1-json"),
    ("ts2-auto", "ts2"),
    ("ts2-auto", "py1"),
    ("py1", "ts1"),
    ("py2-auto", "py2"),
    ("py2-modern", "ts2-modern"),
]


def findings(checklist):
    """How often each rule fired, and the tools' fingerprint."""
    fingerprint = next(check["fingerprint"] for check in checklist["checks"] if check["check"] == "toolset")
    return {name: rules(checklist)[name]["violations"] for name in fired(checklist)}, fingerprint


def live_findings(processes, lookout):
    return findings(report(processes, "report", lookout.admin_url))


def replayed(processes, file):
    return report(processes, "replay", str(file))


@pytest.mark.parametrize(("client", "server"), PAIRS)
def test_sdk_conversation_through_mitmproxy(processes, server_url, client, server):
    lookout = Lookout(processes, server_url(server))
    recorder = Mitmproxy(processes, lookout.url)
    CLIENTS[client].start(processes, recorder.url).output()
    assert findings(replayed(processes, recorder.save())) == live_findings(processes, lookout)


def test_faults_through_mitmproxy(processes):
    lookout = Lookout(processes, FLAWED_SERVER.serve(processes))
    recorder = Mitmproxy(processes, lookout.url)
    FLAWED_CLIENT.start(processes, recorder.url).output()
    checklist, live = replayed(processes, recorder.save()), live_findings(processes, lookout)
    assert live[0].keys() == FLAWS
    assert (findings(checklist), checklist["skipped"]) == (live, 0)


def test_bodies_that_mitmproxy_streamed_are_not_judged(processes, server_url):
    recorder = Mitmproxy(processes, server_url("ts1"), "stream_large_bodies=1")
    CLIENTS["ts1"].start(processes, recorder.url).output()
    checklist = replayed(processes, recorder.save())
    assert checklist["skipped"] > 0
    assert {check["state"] for check in checklist["checks"]} <= {"passed", "not_checked"}


def tls_options(processes):
    certificate, key = self_signed(processes)
    return ["--tls-cert", str(certificate), "--tls-key", str(key)]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_faults_in_chromium(processes, scheme):
    is_http2 = scheme == "https"
    lookout = Lookout(processes, FLAWED_SERVER.serve(processes), *(tls_options(processes) if is_http2 else []))
    with chromium(processes, f"{scheme}://127.0.0.1:{lookout.port}") as browser:
        browser.page.evaluate(f"async () => {{\n{(PEERS / FLAWED_CLIENT.script).read_text()}}}")
    live = live_findings(processes, lookout)
    assert live[0].keys() == FLAWS
    for exporter, file in browser.files.items():
        assert ('":authority"' in file.read_text()) == is_http2
        checklist = replayed(processes, file)
        assert (findings(checklist), checklist["skipped"]) == (live, 0), exporter


# A page as client of the HTTP+SSE transport. Closing the stream aborts it, so Chromium keeps only its events.
OLD_TRANSPORT = """async (requests) => {
    const stream = new EventSource('/sse');
    const next = (name) => new Promise((resolve) => stream.addEventListener(name, resolve, { once: true }));
    const address = (await next('endpoint')).data;
    for (const message of requests) {
        let answered = !('id' in message);
        stream.onmessage = ({ data }) => { answered ||= JSON.parse(data).id === message.id; };
        const body = JSON.stringify({ jsonrpc: '2.0', ...message });
        await (await fetch(address, { method: 'POST', headers: { 'content-type': 'application/json' }, body })).text();
        while (!answered) await next('message');
    }
    stream.close();
}"""


def test_old_transport_in_chromium(processes, server_url):
    handshake = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "page", "version": "1"}}
    slow = {"name": "slow", "arguments": {"ms": 10}, "_meta": {"progressToken": "p"}}
    requests = [
        {"id": 0, "method": "initialize", "params": handshake},
        {"method": "notifications/initialized"},
        {"id": 1, "method": "tools/list"},
        {"id": 2, "method": "tools/call", "params": slow},
        {"id": 3, "method": "tools/call", "params": {"name": "absent", "arguments": {}}},
    ]
    lookout = Lookout(processes, server_url("py1-sse"))
    with chromium(processes, f"http://127.0.0.1:{lookout.port}") as browser:
        browser.page.evaluate(OLD_TRANSPORT, requests)
    live = live_findings(processes, lookout)
    assert live[0].keys() == {"deprecated-transport", "unknown-tool-wrong-channel"}
    assert findings(replayed(processes, browser.files["devtools"])) == live

    for exporter in ("devtools-sanitized", "playwright"):
        checklist = replayed(processes, browser.files[exporter])
        assert checklist["skipped"] > 0 and fired(checklist) <= live[0].keys(), json.dumps(checklist)
