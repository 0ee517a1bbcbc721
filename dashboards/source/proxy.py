"""Does the proxy see everything, and what does it cost?"""

from grafana import Line, bad_from, dashboard, graph, label_variable, stat, table
from promql import INSTANCE, RANGE, RATE, UPSTREAM, check_rank, count, increase, per_minute, rate, series, total


def own(metric: str, *matchers: str) -> str:
    """A process's metrics have no upstream label, so they are chosen by instance."""
    return series(metric, *matchers, scope=INSTANCE)


def by_instance(expression: str) -> dict[str, str]:
    return {"{{instance}}": total(expression, "instance")}


def coverage(window: str) -> str:
    exchanges = increase(own("exchanges_total", 'kind="mcp"'), window=window)
    return f"clamp_min(1 - {increase(own('audit_skipped_total'), window=window)} / ({exchanges} > 0), 0)"


DAY = 86400
COVERAGE = "One less the skipped audits per MCP exchange. Skipped traffic is forwarded all the same."
EXPIRY = f"min by (upstream, certificate) ({own('certificate_expiry_timestamp_seconds', UPSTREAM)}) - time()"

audit = [
    Line(
        4,
        [
            stat("Replicas", "Processes that Prometheus scrapes now.", f"count({own('build_info')})"),
            stat(
                "Audit coverage",
                COVERAGE,
                coverage(RANGE),
                "percentunit",
                [(None, "red"), (0.95, "orange"), (0.999, "green")],
            ),
            stat(
                "Checks with evidence",
                "The share of checks that traffic has exercised. `mcp-lookout probe` fills in the rest.",
                f"avg({check_rank(f'{INSTANCE}, {UPSTREAM}')} > bool 0)",
                "percentunit",
            ),
            stat(
                "Dropped log lines",
                "Violation lines lost in the time range because the log's reader was too slow. Metrics count them all.",
                count(own("log_lines_dropped_total")),
                steps=bad_from(1),
            ),
            stat(
                "Failed reloads",
                "Reloads in the time range that kept the old configuration. The proxy's stderr says why.",
                count(own("config_reloads_total", 'result="error"')),
                steps=bad_from(1),
            ),
            stat(
                "Next certificate expiry",
                "Time left on the certificate that expires first. None without TLS.",
                f"min({EXPIRY})",
                "dtdurations",
                [(None, "red"), (3 * DAY, "orange"), (14 * DAY, "green")],
            ),
        ],
    ),
    Line(
        8,
        [
            graph("Audit coverage over time", COVERAGE, {"coverage": coverage(RATE)}, "percentunit"),
            graph(
                "Exchanges by kind",
                "MCP and OAuth metadata are audited. Other traffic only passes through.",
                {"{{kind}}": rate(own("exchanges_total"), "kind")},
                "reqps",
                stacked=True,
            ),
            graph(
                "Skipped audits by reason",
                "docs/limits.md gives the limit behind each reason. A panic is a bug in mcp-lookout.",
                {"{{reason}}": per_minute(own("audit_skipped_total"), "reason")},
                "cpm",
                stacked=True,
            ),
        ],
    ),
    Line(
        8,
        [
            graph(
                "Table entries",
                "What the audit remembers, in the replica that holds the most. Every table is capped.",
                {"{{table}}": f"max by (table) ({own('table_entries', UPSTREAM)})"},
            ),
            graph(
                "Evictions by table",
                "Entries forgotten to stay within a cap. Rules that needed them stay silent.",
                {"{{table}}": per_minute(own("evictions_total", UPSTREAM), "table")},
                "cpm",
                stacked=True,
            ),
            graph(
                "Dropped log lines over time",
                "The proxy drops a line rather than make traffic wait for the log's reader.",
                {"{{instance}}": per_minute(own("log_lines_dropped_total"), "instance")},
                "cpm",
            ),
        ],
    ),
]

process = [
    Line(
        8,
        [
            graph(
                "CPU",
                "100% is one core.",
                by_instance(f"rate({own('process_cpu_seconds_total')}[{RATE}])"),
                "percentunit",
            ),
            graph("Memory", "Resident memory.", by_instance(own("process_resident_memory_bytes")), "bytes"),
            graph(
                "File descriptors in use",
                "As a share of the limit. An open HTTP/1 stream holds two.",
                by_instance(f"{own('process_open_fds')} / {own('process_max_fds')}"),
                "percentunit",
            ),
        ],
    ),
    Line(
        8,
        [
            graph("Open connections", "Connections from clients.", by_instance(own("open_connections"))),
            graph(
                "Refused connections by reason",
                "Clients that the proxy itself turned away. docs/limits.md gives the limits.",
                {"{{reason}}": per_minute(own("connections_refused_total"), "reason")},
                "cpm",
                stacked=True,
            ),
        ],
    ),
    Line(
        7,
        [
            table(
                "Certificates",
                "The upstream's as of the last handshake, and the proxy's own. The earliest among replicas is shown.",
                ["upstream", "certificate"],
                {"Time left": EXPIRY},
                {"Time left": "dtdurations"},
                descending=False,
            ),
            table(
                "Versions and uptime",
                "Each replica, newest first.",
                ["instance", "version"],
                {
                    "Uptime": total(
                        f"(time() - {own('process_start_time_seconds')})"
                        f" * on (job, instance) group_left (version) {own('build_info')}",
                        "instance, version",
                    )
                },
                {"Uptime": "dtdurations"},
                descending=False,
            ),
        ],
    ),
]

DASHBOARD = dashboard(
    "proxy",
    "The proxy itself",
    "What mcp-lookout could not audit, what it costs, and when its certificates expire.",
    {"Audit": audit, "Process": process},
    label_variable("instance", series("check_state")),
)
