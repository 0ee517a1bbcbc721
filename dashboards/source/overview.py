"""Is the server healthy, and if not, which rule says so?"""

from agents import AGENTS
from grafana import Line, bad_from, dashboard, graph, mappings, stat, table, tiles, timeline
from promql import ERRORS, RANGE, check_rank, count, per_minute, quantile, rate, series, share

STATES = mappings(
    {"3": ("failed", "red"), "2": ("risk", "orange"), "1": ("passed", "green"), "0": ("not checked", "gray")}
)
SEVERITIES = {"error": "red", "warning": "orange", "info": "blue"}
SEVERITY_WORDS = mappings({severity: (severity, colour) for severity, colour in SEVERITIES.items()})
VIOLATIONS = series("violations_total")
RULE_LABELS = ["upstream", "rule", "check", "severity", "party"]
STATUSES = {"/^2..$/": "green", "/^3..$/": "blue", "/^4..$/": "orange", "/^5..$/": "red", "none": "gray"}
CLEAN = "No violations"

checklist = [
    Line(
        4,
        [
            stat("Failed checks", "Checks with a recent error.", f"sum({check_rank()} == bool 3)", steps=bad_from(1)),
            stat(
                "Checks at risk",
                "Checks with a recent warning and no error.",
                f"sum({check_rank()} == bool 2)",
                steps=bad_from(1, "orange"),
            ),
            stat(
                "Not checked",
                "Checks for which no replica has evidence. `mcp-lookout report` says how to get it.",
                f"sum({check_rank()} == bool 0)",
            ),
            stat("Requests", "JSON-RPC requests a second, now.", rate(series("requests_total")), "reqps"),
            stat(
                "Error share",
                "Requests in the time range that got a tool, protocol or HTTP error, or no answer.",
                share("requests_total", ERRORS, window=RANGE),
                "percentunit",
                [(None, "green"), (0.05, "orange"), (0.25, "red")],
            ),
            stat(
                "Tool call p95",
                "95% of the tool calls in the time range were answered within this time.",
                quantile(0.95, "tool_call_duration_seconds", window=RANGE),
                "s",
            ),
        ],
    ),
    Line(
        6,
        [
            tiles(
                "Checklist of $upstream",
                "Each check over the proxy's window, an hour by default, worst first. The worst replica decides; "
                "a check is not checked only if no replica has evidence.",
                "{{check}}",
                f"sort_desc({check_rank()})",
                STATES,
            )
        ],
    ),
]

violations = [
    Line(
        10,
        [
            table(
                "Violations in the time range",
                "`mcp-lookout rules RULE` explains a rule, and `mcp-lookout tail --rule RULE` shows the evidence.",
                RULE_LABELS,
                {"Violations": f"{count(VIOLATIONS, ', '.join(RULE_LABELS))} > 0"},
                words=SEVERITY_WORDS,
            ),
            timeline(
                "Checklist over time",
                "When each check changed its state. With several upstreams selected, the worst is shown.",
                {"{{check}}": f"max by (check) ({check_rank()})"},
                STATES,
            ),
        ],
    ),
    Line(
        8,
        [
            graph(
                "By rule",
                "Violations a minute, including repeats that the log suppresses.",
                {"{{rule}}": f"{per_minute(VIOLATIONS, 'rule')} > 0"},
                "cpm",
                stacked=True,
                empty=CLEAN,
            ),
            graph(
                "By party",
                "Whose fault it is. The server is everything upstream of the proxy.",
                {"{{party}}": per_minute(VIOLATIONS, "party")},
                "cpm",
                stacked=True,
                colours={"server": "purple", "client": "blue"},
            ),
            graph(
                "By severity",
                "Severity follows harm. Silenced violations are counted apart.",
                {
                    "{{severity}}": per_minute(VIOLATIONS, "severity"),
                    "silenced": f"{per_minute(series('silenced_violations_total'))} or 0 * sum({VIOLATIONS})",
                },
                "cpm",
                stacked=True,
                colours=SEVERITIES | {"silenced": "gray"},
            ),
        ],
        [12, 6, 6],
    ),
]

traffic = [
    Line(
        8,
        [
            graph(
                "Requests by method",
                "JSON-RPC requests a second.",
                {"{{method}}": rate(series("requests_total"), "method")},
                "reqps",
                stacked=True,
            ),
            graph(
                "Errors by method",
                "The share that got a tool, protocol or HTTP error, or no answer. Throttling is not an error. "
                "A legacy server refuses `server/discover`, and that is healthy.",
                {"{{method}}": share("requests_total", ERRORS, "method")},
                "percentunit",
            ),
            graph(
                "Latency by method, p95",
                "From the request to its response, as the proxy saw it.",
                {"{{method}}": quantile(0.95, "request_duration_seconds", "method")},
                "s",
            ),
        ],
    ),
    Line(
        8,
        [
            graph(
                "Requests by outcome",
                "Unfinished: the server asked for input or started a task. Abandoned: the client left first.",
                {"{{outcome}}": rate(series("requests_total"), "outcome")},
                "reqps",
                stacked=True,
                colours={"ok": "green", "tool_error": "orange", "protocol_error": "red", "http_error": "dark-red"},
            ),
            graph(
                "HTTP exchanges by status",
                "Everything that passed through, MCP or not. None: it ended before response headers.",
                {"{{status}}": rate(series("exchanges_total"), "status")},
                "reqps",
                stacked=True,
                colours=STATUSES,
            ),
        ],
    ),
]

DASHBOARD = dashboard(
    "overview",
    "Overview",
    "The checklist, clients, tools, violations and traffic of the MCP servers behind mcp-lookout.",
    {"Checklist": checklist, "Clients and tools": AGENTS, "Violations": violations, "Traffic": traffic},
)
