"""Can agents do their work: which client is stuck, which tool fails, and under which version of the server?"""

from grafana import Line, graph, mappings, table, timeline
from promql import ERRORS, RANGE, count, per_minute, quantile, series, share

STEPS = {"Reach": "reach", "Sign in": "sign_in", "Version": "version", "List": "list", "Call": "call"}
STEP_STATES = mappings(
    {"4": ("stuck", "red"), "3": ("failing", "orange"), "2": ("waiting", "yellow"), "1": ("passed", "green")}
)
CALLS = series("tool_calls_total")
TOOL_TIME = "tool_call_duration_seconds"
TOOL_FINDINGS = ["upstream", "tool", "rule"]
STOPS = series("client_steps_total", 'result="stopped"')


def worst_state(*matchers: str) -> str:
    return f"max by (upstream, client) ({series('client_step_state', *matchers)})"


CLIENTS = table(
    "Clients and their steps",
    "How far each client gets, over the proxy's window; the worst replica decides. Stuck: requests stopped and none "
    "has got through since. Failing: some have. Waiting: the last one stopped, which may be no fault. "
    "`mcp-lookout report` has the server's own words.",
    ["upstream", "client"],
    {"Overall": worst_state()} | {title: worst_state(f'step="{step}"') for title, step in STEPS.items()},
    words=STEP_STATES,
)

TOOLS = table(
    "Tools in the time range",
    "A result with `isError` counts as an error. `mcp-lookout report` groups the errors by their text.",
    ["upstream", "tool"],
    {
        "Calls": count(CALLS, "upstream, tool"),
        "Errors": share("tool_calls_total", ERRORS, "upstream, tool", RANGE),
        "p50": quantile(0.5, TOOL_TIME, "upstream, tool", RANGE),
        "p95": quantile(0.95, TOOL_TIME, "upstream, tool", RANGE),
    },
    {"Errors": "percentunit", "p50": "s", "p95": "s"},
)

AGENTS = [
    Line(
        8,
        [
            CLIENTS,
            graph(
                "Stops by client and step",
                "Requests that got no further. A first 401 is one, and is healthy.",
                {"{{client}}: {{step}}": f"{per_minute(STOPS, 'client, step')} > 0"},
                "cpm",
                empty="No request stopped",
            ),
            graph(
                "Errors by client",
                "The share of each client's requests that got a tool, protocol or HTTP error, or no answer.",
                {"{{client}}": share("client_outcomes_total", ERRORS, "client")},
                "percentunit",
            ),
        ],
        [12, 6, 6],
    ),
    Line(
        8,
        [
            TOOLS,
            table(
                "Tools that fail or have slowed",
                "Findings in the time range that a tool never works, or fails or slows against its own past.",
                TOOL_FINDINGS,
                {"Violations": f"{count(series('tool_violations_total'), ', '.join(TOOL_FINDINGS))} > 0"},
            ),
            timeline(
                "Server version",
                "As the server names itself. Every graph marks a change in orange.",
                {"{{server}} {{version}}": f"max by (server, version) ({series('server_info')})"},
                mappings({"1": ("running", "blue")}),
            ),
        ],
        [10, 7, 7],
    ),
]
