"""The files under test, and running programs on them."""

import json
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ["MCP_LOOKOUT_BINARY"]
PROMETHEUS_CONFIG = ROOT / "config/prometheus"
DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(ROOT.glob("dashboards/*.json"))}


def run(*command, **options):
    """Returns what a command printed, and fails the test with that if the command fails."""
    done = subprocess.run(command, text=True, capture_output=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def queries():
    """Every panel's and annotation's query, with a name for it."""
    for uid, dashboard in DASHBOARDS.items():
        for panel in dashboard["panels"]:
            for target in panel.get("targets", []):
                yield f"{uid}/{panel['title']}/{target['refId']}", target
        for annotation in dashboard["annotations"]["list"]:
            yield f"{uid}/{annotation['name']}", annotation


def interpolate(expr, **variables):
    return re.sub(r"\$(\w+)", lambda name: variables[name[1]], expr)


def time_variables(range_seconds: int, rate_seconds: int) -> dict[str, str]:
    """Grafana's own variables for this time range and rate interval."""
    return {
        "__range": f"{range_seconds}s",
        "__range_s": str(range_seconds),
        "__rate_interval": f"{rate_seconds}s",
        "__rate_interval_ms": str(1000 * rate_seconds),
    }
