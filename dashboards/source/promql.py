"""Query fragments. Each one adds up replicas before it divides or takes a quantile."""

UPSTREAM = 'upstream=~"$upstream"'
INSTANCE = 'instance=~"$instance"'
ERRORS = 'outcome=~"tool_error|protocol_error|http_error|unanswered"'
RATE = "$__rate_interval"
RANGE = "$__range"


def series(metric: str, *matchers: str, scope: str = UPSTREAM) -> str:
    return f"mcp_lookout_{metric}{{{', '.join([scope, *matchers])}}}"


def total(expression: str, by: str = "") -> str:
    return f"sum by ({by}) ({expression})" if by else f"sum({expression})"


def rate(selector: str, by: str = "", window: str = RATE) -> str:
    return total(f"rate({selector}[{window}])", by)


def per_minute(selector: str, by: str = "") -> str:
    return f"60 * {rate(selector, by)}"


def count(selector: str, by: str = "") -> str:
    """How often it happened in the dashboard's time range."""
    return f"round({total(f'increase({selector}[{RANGE}])', by)})"


def share(metric: str, part: str, by: str = "", window: str = RATE) -> str:
    """The part of a counter's traffic that matches; zero, not absent, while none does."""
    whole = rate(series(metric), by, window)
    return f"({rate(series(metric, part), by, window)} or 0 * {whole}) / ({whole} > 0)"


def quantile(q: float, histogram: str, by: str = "", window: str = RATE) -> str:
    buckets = rate(series(f"{histogram}_bucket"), f"le, {by}" if by else "le", window)
    # The comparison drops the NaN of an idle period.
    return f"histogram_quantile({q}, {buckets}) >= 0"


def check_rank(scope: str = UPSTREAM) -> str:
    """3 failed, 2 risk, 1 passed, 0 not checked: the worst replica wins, and one with evidence beats one without."""
    ranked = " or ".join(
        f"""{rank} * {series("check_state", f'state="{state}"', scope=scope)}"""
        for rank, state in [(3, "failed"), (2, "risk"), (1, "passed")]
    )
    return f"max by (upstream, check) ({ranked})"
