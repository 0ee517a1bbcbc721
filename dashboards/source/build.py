"""Writes the dashboards' JSON files into the folder above, or into the one given."""

import json
import sys
from pathlib import Path

import overview
import proxy
import streams_and_tools

if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    for dashboard in (overview.DASHBOARD, streams_and_tools.DASHBOARD, proxy.DASHBOARD):
        (folder / f"{dashboard['uid']}.json").write_text(json.dumps(dashboard, indent=2) + "\n", encoding="utf-8")
