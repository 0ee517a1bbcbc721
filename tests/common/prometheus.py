"""A real Prometheus."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request

from common import web
from common.processes import Processes, free_port, wait_until


class Prometheus:
    """Scrapes these ports every second. `config` gives its other settings."""

    def __init__(self, processes: Processes, ports: Sequence[int], config: Mapping[str, Any] | None = None) -> None:
        port = free_port()
        settings: dict[str, Any] = {"global": {}, "scrape_configs": [{"job_name": "mcp-lookout"}], **(config or {})}
        settings["global"] |= {"scrape_interval": "1s", "evaluation_interval": "1s"}
        settings["scrape_configs"][0]["static_configs"] = [{"targets": [f"127.0.0.1:{each}" for each in ports]}]
        command = [
            "prometheus",
            # JSON is YAML.
            f"--config.file={processes.file('prometheus.yml', json.dumps(settings))}",
            f"--storage.tsdb.path={processes.path('tsdb')}",
            f"--web.listen-address=127.0.0.1:{port}",
        ]
        self._url, self._targets, self.started = f"http://127.0.0.1:{port}", len(ports), time.time()
        processes.start("prometheus", command).wait_for_port(port)
        wait_until(lambda: web.send(Request(f"{self._url}/-/ready")).status == 200, "Prometheus is ready")

    def get(self, path: str, **parameters: str | float) -> Any:
        """The data that a route of its API gives."""
        return json.loads(web.get(f"{self._url}/api/v1/{path}?{urlencode(parameters)}"))["data"]

    def value(self, query: str) -> float | None:
        """The value of a query that gives one series or none."""
        series = self.get("query", query=query)["result"]
        assert len(series) <= 1, series
        return float(series[0]["value"][1]) if series else None

    def catch_up(self) -> None:
        """Waits until every target has been scraped since this call."""
        fresh = f"count(timestamp(up) > {time.time()} and up == 1)"
        wait_until(lambda: self.value(fresh) == self._targets, "every target is scraped")
