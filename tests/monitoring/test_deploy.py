"""What can be said about deploy/ without a container engine, a cluster or a running systemd."""

import json
import re
import shutil
import tomllib
from pathlib import Path

import pytest
import yaml

from project import BINARY, ROOT, run

DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
IMAGE_ENVIRONMENT = dict(re.findall(r"(MCP_LOOKOUT_\w+)=(\S+)", DOCKERFILE))
SECRET = "0123456789abcdef0123456789abcdef"


def check_config(path, environment):
    """As the container would see it. A misspelt variable is only a warning, so none may be printed."""
    printed = run(BINARY, "config", "check", path, env=IMAGE_ENVIRONMENT | environment)
    assert "warning" not in printed
    return printed


def compose(*files):
    variables = {"MCP_LOOKOUT_UPSTREAM": "http://server:3000/mcp", "MCP_LOOKOUT_ADMIN_TOKEN": SECRET}
    flags = [f"--file={DEPLOY / file}" for file in files]
    return json.loads(run(shutil.which("docker-compose"), *flags, "config", "--format=json", env=variables))["services"]


def mounted(service, target):
    """The file of this repository that a container sees at `target`."""
    volume = next(volume for volume in service["volumes"] if Path(target).is_relative_to(volume["target"]))
    return Path(volume["source"]) / Path(target).relative_to(volume["target"])


@pytest.fixture(scope="module")
def services():
    return compose("compose.yml")


def test_compose_configures_the_proxy(services, tmp_path):
    (tmp_path / "empty.toml").touch()
    printed = check_config(tmp_path / "empty.toml", services["mcp-lookout"]["environment"])
    assert IMAGE_ENVIRONMENT["MCP_LOOKOUT_LISTEN"] in printed
    assert compose("compose.yml", "compose.demo.yml")["mcp-lookout"]["command"] == ["demo"]


def test_compose_publishes_on_loopback_only(services):
    assert {port["host_ip"] for service in services.values() for port in service["ports"]} == {"127.0.0.1"}


def test_composes_prometheus_scrapes_the_admin_port(services, tmp_path):
    for name in "prometheus.yml", "alerts.yml":
        shutil.copy(mounted(services["prometheus"], f"/etc/prometheus/{name}"), tmp_path / name)
    run("promtool", "check", "config", tmp_path / "prometheus.yml")
    (job,) = yaml.safe_load((tmp_path / "prometheus.yml").read_text())["scrape_configs"]
    assert job["static_configs"][0]["targets"] == [
        IMAGE_ENVIRONMENT["MCP_LOOKOUT_ADMIN"].replace("0.0.0.0", "mcp-lookout")
    ]


def test_composes_grafana_finds_its_data_source_and_dashboards(services):
    grafana = services["grafana"]

    def provisioned(kind):
        return yaml.safe_load(mounted(grafana, f"/etc/grafana/provisioning/{kind}/mcp-lookout.yml").read_text())

    assert provisioned("datasources")["datasources"][0]["url"].removeprefix("$") in grafana["environment"]
    assert mounted(grafana, provisioned("dashboards")["providers"][0]["options"]["path"]) == ROOT / "dashboards"
    assert mounted(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]).is_file()


def test_kubernetes_objects_fit_their_schemas():
    printed = run("kubernetes-validate", "--strict", DEPLOY / "kubernetes.yml")
    assert "WARN" not in printed


def test_kubernetes_config_is_valid_and_drains_in_time(tmp_path):
    manifest = (DEPLOY / "kubernetes.yml").read_text()
    objects = {one["kind"]: one for one in yaml.safe_load_all(manifest)}
    config = objects["ConfigMap"]["data"]["mcp-lookout.toml"]
    (tmp_path / "config.toml").write_text(config)
    check_config(tmp_path / "config.toml", dict.fromkeys(re.findall(r"--from-literal=(\w+)", manifest), SECRET))
    draining = sum(int(tomllib.loads(config)[key].removesuffix("s")) for key in ("shutdown_delay", "shutdown_deadline"))
    assert draining < objects["Deployment"]["spec"]["template"]["spec"]["terminationGracePeriodSeconds"]


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "mcp-lookout.service"
    unit.write_text((DEPLOY / unit.name).read_text().replace("/usr/local/bin/mcp-lookout", BINARY))
    # An unknown key is reported, but does not change the exit status.
    assert unit.name not in run("systemd-analyze", "verify", unit)
