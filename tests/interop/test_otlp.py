"""The export, decoded with OpenTelemetry's own definitions, and taken in by a real receiver."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import Request

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from common import web
from common.processes import free_port, wait_until
from harness.lookout import Lookout
from harness.paths import INSTALLED

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "00f067aa0ba902b7"


class Handler(BaseHTTPRequestHandler):
    """A collector under /v1/, and elsewhere an MCP server whose tool `mute` fails without a word."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answer = b""
        if self.path.startswith("/v1/"):
            self.server.exports.append((self.path, self.headers, body))
        else:
            request = json.loads(body)
            name = request["params"]["name"]
            reply = {"result": {"content": [], "isError": name == "mute"}}
            if name == "broken":
                reply = {"error": {"code": -32602, "message": "Unknown tool: broken"}}
            answer = json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(answer)


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as started:
        started.exports, started.url = [], f"http://127.0.0.1:{started.server_port}"
        threading.Thread(target=started.serve_forever, daemon=True).start()
        yield started
        started.shutdown()


def traffic(lookout):
    def call(number, name, meta=None, headers=None):
        params = {"name": name, "arguments": {"query": "private words"}, "_meta": meta or {}}
        web.post(lookout.url, {"id": number, "method": "tools/call", "params": params}, headers)

    call(1, "mute", meta={"traceparent": f"00-{TRACE}-{PARENT}-01"})
    call(2, "search")
    call(3, "broken", headers={"traceparent": f"00-{TRACE}-{PARENT}-01"})
    call(4, "unsampled", headers={"traceparent": f"00-{TRACE}-{PARENT}-00"})
    lookout.assert_total(4, "requests_total")


def attributes(holder):
    return {one.key: getattr(one.value, one.value.WhichOneof("value")) for one in holder.attributes}


def test_spans_and_log_records_follow_the_conventions(processes, server):
    variables = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": server.url,
        "OTEL_EXPORTER_OTLP_HEADERS": "x-team=search",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
        "OTEL_RESOURCE_ATTRIBUTES": "deployment.environment.name=staging",
    }
    lookout = Lookout(processes, f"{server.url}/mcp", env=variables)
    traffic(lookout)
    (violation,) = lookout.stop()

    spans, records = {}, []
    for path, headers, body in server.exports:
        assert (headers["x-team"], headers["Content-Type"]) == ("search", "application/x-protobuf")
        plain = gzip.decompress(body)
        assert b"private words" not in plain
        if path == "/v1/traces":
            (batch,) = ExportTraceServiceRequest.FromString(plain).resource_spans
            spans |= {span.name: span for span in batch.scope_spans[0].spans}
        else:
            (batch,) = ExportLogsServiceRequest.FromString(plain).resource_logs
            records += batch.scope_logs[0].log_records
        resource = {"service.name": "mcp-lookout", "deployment.environment.name": "staging"}
        assert resource.items() <= attributes(batch.resource).items()

    assert set(spans) == {"tools/call mute", "tools/call search", "tools/call broken"}
    mute, search, broken = (spans[f"tools/call {name}"] for name in ("mute", "search", "broken"))
    assert {(span.trace_id.hex(), span.parent_span_id.hex()) for span in (mute, broken)} == {(TRACE, PARENT)}
    assert mute.kind == mute.SPAN_KIND_SERVER and mute.start_time_unix_nano < mute.end_time_unix_nano
    assert {
        "mcp.method.name": "tools/call",
        "gen_ai.tool.name": "mute",
        "gen_ai.operation.name": "execute_tool",
        "jsonrpc.request.id": "1",
        "mcp.protocol.version": "2025-11-25",
        "error.type": "tool_error",
        "mcp_lookout.call": violation["call"],
    }.items() <= attributes(mute).items()
    assert [attributes(event)["mcp_lookout.rule"] for event in mute.events] == ["tool-error-without-message"]
    assert (search.parent_span_id, search.status.code, "error.type" in attributes(search)) == (b"", 0, False)
    assert (attributes(broken)["error.type"], broken.status.message) == ("-32602", "Unknown tool: broken")

    (record,) = records
    assert (record.trace_id, record.span_id, record.severity_text) == (mute.trace_id, mute.span_id, "WARN")
    assert (record.body.string_value, attributes(record)["mcp_lookout.fix"]) == (violation["message"], violation["fix"])


@pytest.mark.exhaustive
def test_phoenix_shows_the_spans_in_the_callers_trace(processes, server, tmp_path):
    port = free_port()
    settings = {
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_PORT": str(port),
        "PHOENIX_GRPC_PORT": str(free_port()),
        "PHOENIX_WORKING_DIR": str(tmp_path / "phoenix"),
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    }
    processes.start("phoenix", [INSTALLED / "phoenix/bin/phoenix", "serve"], settings).wait_for_port(port)
    phoenix = f"http://127.0.0.1:{port}"
    variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": phoenix, "OTEL_LOGS_EXPORTER": "none"}
    traffic(Lookout(processes, f"{server.url}/mcp", env=variables))

    def stored():
        answer = web.send(Request(f"{phoenix}/v1/projects/default/spans"))
        found = json.loads(answer.text)["data"] if answer.status == 200 else []
        return {span["name"]: span for span in found} if len(found) == 3 else {}

    mute = wait_until(stored, "Phoenix has three spans")["tools/call mute"]
    assert (mute["context"]["trace_id"], mute["parent_id"], mute["status_code"]) == (TRACE, PARENT, "ERROR")
    assert mute["attributes"]["mcp.method.name"] == "tools/call"
    assert [event["name"] for event in mute["events"]] == ["mcp_lookout.violation"]
