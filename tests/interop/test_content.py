"""Results of the right shape: the proxy reports exactly those that the TypeScript SDK refuses."""

import json

from common.processes import free_port, wait_until
from harness.lookout import Lookout
from harness.paths import PEERS

UUID = "0b1f6c52-77aa-4d0e-8c11-5e9f3a2d4b60"
FORMATS = {
    "date-time": ["2026-01-31T09:30:00Z", "2026-01-31 09:30:00.5+0100", "2026-01-31T09:30:00", "2026-01-31", ""],
    "date": ["2024-02-29", "2026-02-29", "2026-01-31T09:30:00Z"],
    "time": ["09:30:00Z", "09:30:00-05", "09:30:00", "25:00:00Z"],
    "duration": ["P1Y2D", "PT90S", "PT1.5S", "P", "1:30:00"],
    "email": ["a.b+c@mail.example", "a@localhost", "Ann <a@mail.example>"],
    "uuid": [UUID, UUID.upper(), f"urn:uuid:{UUID}", UUID.replace("-", "")],
    "uri": ["https://a.example/b?c#d", "urn:isbn:1", "/b", "https://a.example/b c", "https://a.example/é", ""],
    "hostname": ["a.example.", "a_b.example"],
    "ipv4": ["192.0.2.1", "192.0.2.256"],
    "iri": ["not one"],
    "path": ["anything"],
}
BASE64 = ["QUJD", "QUI", "QU\r\nJD\n", "Q", "QQ=", "QQ==QQ==", "-_-_", "b'QUJD'", "data:audio/wav;base64,QUJD"]
TIMES = ["2026-01-31T09:30:00Z", "2026-01-31T09:30:00.123456+01:00", "2026-01-31T09:30:00", "2026-01-31"]
WORDS = {"type": "text", "text": "Done"}


def typed(field, value, **more):
    schema = {"type": "object", "properties": {"value": field}}
    return {"outputSchema": schema, "result": {"content": [WORDS], "structuredContent": {"value": value}, **more}}


def block(content):
    return {"result": {"content": [content]}}


TOOLS = [
    *(typed({"type": "string", "format": name}, value) for name, values in FORMATS.items() for value in values),
    *(typed({"anyOf": [{"type": "string", "format": "date-time"}, {"type": "null"}]}, at) for at in [*TIMES, None]),
    *(typed({"type": "integer"}, value, isError=True) for value in [1, "none"]),
    *(block({"type": "audio", "mimeType": "audio/wav", "data": data}) for data in BASE64),
    *(block({"type": "resource", "resource": {"uri": "a:b", "blob": data}}) for data in BASE64),
    *(block(WORDS | {"annotations": {"lastModified": time}}) for time in TIMES),
]


def test_reports_exactly_the_results_that_the_sdk_refuses(processes):
    tools = {f"tool_{number}": tool for number, tool in enumerate(TOOLS)}
    file = processes.file("tools.json", json.dumps([{"name": name, **tool} for name, tool in tools.items()]))
    port = free_port()
    processes.start("server", ["node", PEERS / "canned-server.mjs", port, file]).wait_for_port(port)
    lookout = Lookout(processes, f"http://127.0.0.1:{port}/mcp", config="[rules.burst-unthrottled]\nseverity = 'off'")

    client = ["node", PEERS / "call-each-ts1.mjs", lookout.url]
    # A long list is audited beside the traffic, so the first run's earliest calls may find no schema yet.
    processes.start("client", client).output()
    wait_until(lambda: lookout.total("requests_total", method="tools/list"), "the list has been audited")
    refused = set(json.loads(processes.start("client", client).output()))
    reported = {line.get("tool") for line in lookout.stop() if line["severity"] != "info"}
    assert 0 < len(refused) < len(tools)
    assert reported == refused, [tools.get(name) for name in reported ^ refused]


def test_media_resources_and_tasks_of_the_sdk_raise_nothing(processes, server_url):
    lookout = Lookout(processes, server_url("everything"))
    processes.start("client", ["node", PEERS / "features-ts1.mjs", lookout.url]).output()
    checklist = json.loads(lookout.admin("/api/report"))
    assert [line for line in lookout.stop() if line["severity"] != "info"] == []
    states = {rule["rule"]: rule["state"] for check in checklist["checks"] for rule in check["rules"]}
    for rule in ("content-unusable", "resource-unreadable", "task-invalid", "task-request-invalid", "event-id-invalid"):
        assert states[rule] == "passed", rule
    assert states["elicitation-exposes-secret"] == states["structured-content-mismatch"] == "passed"
