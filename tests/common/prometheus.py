"""A real Prometheus that scrapes proxies."""

import json
import time
from collections.abc import Sequence
from urllib.parse import urlencode
from urllib.request import Request

from harness import web
from harness.lookout import Lookout
from harness.processes import Processes, free_port, wait_until


class Prometheus:
    def __init__(self, processes: Processes, targets: Sequence[Lookout]) -> None:
        port = free_port()
        self._url = f"http://127.0.0.1:{port}"
        job = {
            "job_name": "mcp-lookout",
            "static_configs": [{"targets": [f"127.0.0.1:{t.admin_port}" for t in targets]}],
        }
        # JSON is YAML.
        config = json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]})
        command = [
            "prometheus",
            f"--config.file={processes.file('prometheus.yml', config)}",
            f"--storage.tsdb.path={processes.path('tsdb')}",
            f"--web.listen-address=127.0.0.1:{port}",
        ]
        processes.start("prometheus", command).wait_for_port(port)
        wait_until(lambda: web.send(Request(f"{self._url}/-/ready")).status == 200, "Prometheus is ready")
        self._targets = len(targets)

    def value(self, query: str) -> float | None:
        """The value of a query that gives one series or none."""
        series = json.loads(web.get(f"{self._url}/api/v1/query?{urlencode({'query': query})}"))["data"]["result"]
        assert len(series) <= 1, series
        return float(series[0]["value"][1]) if series else None

    def catch_up(self) -> None:
        """Waits until every target has been scraped since this call."""
        fresh = f"count(timestamp(up) > {time.time()} and up == 1)"
        wait_until(lambda: self.value(fresh) == self._targets, "every target is scraped")
