"""Query fragments. Each one adds up replicas before it divides or takes a quantile."""

UPSTREAM = 'upstream=~"$upstream"'
INSTANCE = 'instance=~"$instance"'
ERRORS = 'outcome=~"tool_error|protocol_error|http_error|unanswered"'
RATE = "$__rate_interval"
RANGE = "$__range"
SECONDS = {RATE: "($__rate_interval_ms / 1000)", RANGE: "$__range_s"}


def series(metric: str, *matchers: str, scope: str = UPSTREAM) -> str:
    return f"mcp_lookout_{metric}{{{', '.join([scope, *matchers])}}}"


def total(expression: str, by: str = "") -> str:
    return f"sum by ({by}) ({expression})" if by else f"sum({expression})"


def increase(selector: str, by: str = "", window: str = RATE) -> str:
    """Like `increase()`, which loses all that a series had counted by its first scrape.

    A series is taken whole if it began within the window: its process did, or a scrape of that process lacked it.
    """
    samples, uptime = f"{selector}[{window}]", f"mcp_lookout_uptime_seconds[{window}]"
    is_young = f"last_over_time({uptime}) < bool {SECONDS[window]}"
    scrapes = f"max by (job, instance) (count_over_time({uptime}) + ({is_young}))"
    began = f"count_over_time({samples}) < on (job, instance) group_left () {scrapes}"
    # A series that has ended, with its process, counts only if it was not there before.
    latest = f"{selector} or (last_over_time({samples}) unless {selector} offset {window})"
    return total(f"(({latest}) and ({began}) unless resets({samples}) > 0) or increase({samples})", by)


def rate(selector: str, by: str = "") -> str:
    return f"{increase(selector, by)} / {SECONDS[RATE]}"


def per_minute(selector: str, by: str = "") -> str:
    return f"60 * {rate(selector, by)}"


def count(selector: str, by: str = "") -> str:
    """How often it happened in the dashboard's time range."""
    return f"round({increase(selector, by, RANGE)})"


def share(metric: str, part: str, by: str = "", window: str = RATE) -> str:
    """The part of a counter's traffic that matches; zero, not absent, while none does."""
    none = f"0 * {total(f'count_over_time({series(metric)}[{window}])', by)}"
    return f"({increase(series(metric, part), by, window)} or {none}) / ({increase(series(metric), by, window)} > 0)"


def quantile(q: float, histogram: str, by: str = "", window: str = RATE) -> str:
    buckets = increase(series(f"{histogram}_bucket"), f"le, {by}" if by else "le", window)
    # The comparison drops the NaN of an idle period.
    return f"histogram_quantile({q}, {buckets}) >= 0"


def check_rank(scope: str = UPSTREAM) -> str:
    """3 failed, 2 risk, 1 passed, 0 not checked: the worst replica wins, and one with evidence beats one without."""
    ranked = " or ".join(
        f"""{rank} * {series("check_state", f'state="{state}"', scope=scope)}"""
        for rank, state in [(3, "failed"), (2, "risk"), (1, "passed")]
    )
    return f"max by (upstream, check) ({ranked})"
