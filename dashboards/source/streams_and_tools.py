"""How do streams and tools behave, and who uses them?"""

from agents import CALLS, TOOL_TIME, TOOLS
from grafana import Line, bad_from, dashboard, graph, stat, table
from promql import ERRORS, RANGE, count, per_minute, quantile, rate, series, share, total

# Revisions are dates, and the last legacy one is 2025-11-25.
LEGACY = 'revision=~"202[45]-.*"'
THROTTLED = 'outcome="throttled"'
BUFFERED = series("violations_total", 'rule="sse-buffered"')
CUT = series("streams_total", 'ending="cut"')
FIRST_EVENT = "stream_first_event_seconds"


def faults_of(check: str) -> dict[str, str]:
    return {"{{rule}}": f"""{per_minute(series("violations_total", f'check="{check}"'), "rule")} > 0"""}


streams = [
    Line(
        4,
        [
            stat("Open streams", "SSE streams that are open now.", total(series("open_streams"))),
            stat(
                "First event p95",
                "95% of the streams in the time range had their first event within this time.",
                quantile(0.95, FIRST_EVENT, window=RANGE),
                "s",
            ),
            stat(
                "Buffered streams",
                "Streams in the time range whose progress arrived together with the result (rule `sse-buffered`).",
                count(BUFFERED),
                steps=bad_from(1, "orange"),
            ),
            stat(
                "Cut streams",
                "Streams in the time range that the upstream broke before their end.",
                count(CUT),
                steps=bad_from(1, "orange"),
            ),
        ],
    ),
    Line(
        8,
        [
            graph(
                "Open streams by kind",
                "A request stream answers one request. A listen stream stays open for notifications.",
                {"{{kind}}": total(series("open_streams"), "kind")},
                stacked=True,
            ),
            graph(
                "Time to first event",
                "When this rises to the tools' own latency, something on the way is buffering.",
                {f"p{round(q * 100)}": quantile(q, FIRST_EVENT) for q in (0.5, 0.95, 0.99)},
                "s",
            ),
            graph(
                "How streams end",
                "Cut: the upstream broke it. Client gone: the client left. Aborted: the proxy ended it.",
                {"{{ending}}": per_minute(series("streams_total"), "ending")},
                "cpm",
                stacked=True,
                colours={"complete": "green", "cut": "red", "client_gone": "blue", "aborted": "gray"},
            ),
            graph(
                "Stream violations",
                "Buffered, cut, silent and stalled streams, by rule.",
                faults_of("streams"),
                "cpm",
                empty="No violations",
            ),
        ],
    ),
]

tools = [
    Line(
        9,
        [
            TOOLS,
            table(
                "Tool lists in use",
                "Each list served within the proxy's window, and how many replicas saw it. "
                "Lists may differ between eras and between credentials.",
                ["upstream", "era", "fingerprint"],
                {"Replicas": f"count by (upstream, era, fingerprint) ({series('toolset_info')})"},
            ),
        ],
        [14, 10],
    ),
    Line(
        8,
        [
            graph("Calls by tool", "Tool calls a second.", {"{{tool}}": rate(CALLS, "tool")}, "reqps", stacked=True),
            graph(
                "Errors by tool",
                "The share that got `isError`, a protocol or HTTP error, or no answer.",
                {"{{tool}}": share("tool_calls_total", ERRORS, "tool")},
                "percentunit",
            ),
            graph(
                "Latency by tool, p50",
                "From the call to its result, as the proxy saw it.",
                {"{{tool}}": quantile(0.5, TOOL_TIME, "tool")},
                "s",
            ),
            graph(
                "Latency by tool, p95",
                "From the call to its result, as the proxy saw it.",
                {"{{tool}}": quantile(0.95, TOOL_TIME, "tool")},
                "s",
            ),
        ],
    ),
]

clients = [
    Line(
        8,
        [
            stat(
                "Legacy share",
                "Requests in the time range in a revision before 2026-07-28.",
                share("client_requests_total", LEGACY, window=RANGE),
                "percentunit",
            ),
            table(
                "Would break without legacy support",
                "Clients that used a revision before 2026-07-28 in the time range.",
                ["upstream", "client", "revision"],
                {"Requests": f"{count(series('client_requests_total', LEGACY), 'upstream, client, revision')} > 0"},
            ),
            graph(
                "Requests by revision",
                "Later: a revision newer than the proxy knows.",
                {"{{revision}}": rate(series("client_requests_total"), "revision")},
                "reqps",
                stacked=True,
            ),
            graph(
                "Requests by client",
                "Clients by the name that they give themselves.",
                {"{{client}}": rate(series("client_requests_total"), "client")},
                "reqps",
                stacked=True,
            ),
        ],
        [3, 9, 6, 6],
    ),
]

throttling = [
    Line(
        8,
        [
            graph(
                "Throttled requests by method",
                "Requests that the server refused for their rate.",
                {"{{method}}": per_minute(series("requests_total", THROTTLED), "method")},
                "cpm",
                stacked=True,
                empty="Nothing was throttled",
            ),
            graph(
                "Throttled share by tool",
                "The share of each tool's calls that the server refused for their rate.",
                {"{{tool}}": share("tool_calls_total", THROTTLED, "tool")},
                "percentunit",
            ),
            graph(
                "Rate-limit violations",
                "Bursts that nothing throttled, ignored `Retry-After` headers and retry loops, by rule.",
                faults_of("rate-limits"),
                "cpm",
                empty="No violations",
            ),
        ],
    ),
]

DASHBOARD = dashboard(
    "streams-and-tools",
    "Streams and tools",
    "SSE streams, tool calls, clients and throttling of the MCP servers behind mcp-lookout.",
    {"Streams": streams, "Tools": tools, "Revisions and clients": clients, "Throttling": throttling},
)
