"""A team takes a FastMCP server from release 1 to release 2, with the recipes of the manual."""

import json
import shutil
import signal

import junitparser
import pytest
import yaml

from common.processes import Processes, free_port, wait_until
from harness.lookout import Lookout
from harness.paths import INSTALLED, binary
from harness.recipes import ROOT, Manual
from harness.releases import INTEGRATION_TEST, start_releases
from harness.reports import fired


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("releases")) as started:
        yield start_releases(started, (1, "/mcp"), (2, "/mcp"))


@pytest.fixture
def manual(processes, releases):
    page = Manual(processes, "docs/guides/ci.md", {3000: releases[0]})
    page.give_integration_test(INTEGRATION_TEST)
    return page


def test_release_two_fails_only_on_the_fault_that_it_adds(manual, releases, tmp_path):
    # With the added tool the test makes over 30 calls, which a fast machine sends as a burst.
    (tmp_path / "lookout.toml").write_text("rules.burst-unthrottled.count = 100")
    manual.env["MCP_LOOKOUT_CONFIG"] = "lookout.toml"
    manual.run("make-baseline")
    assert "tool-error-without-message" in fired(json.loads((tmp_path / "mcp-baseline.json").read_text()))
    assert "0 new, 0 fixed" in manual.run("use-baseline")

    manual.ports[3000] = releases[1]
    printed = manual.run("use-baseline", expected_code=1)
    compared = [line.split() for line in printed.split("Against the baseline\n")[1].splitlines() if line]
    assert [line[2] for line in compared if line[:2] == ["new", "error"]] == ["tool-failing"]
    assert not [line for line in compared if line[:2] == ["new", "warning"]]
    known = {(line[0], line[-1]) for line in compared if "tool-error-without-message" in line}
    assert known == {("fixed", "check_stock]"), ("unchanged", "find_coupon]")}
    rows = {line.split()[0]: line for line in printed.split("Changes to the tools")[1].splitlines()[1:6]}
    assert "added" in rows["rate_order"] and "0 -> 7 (88%)" in rows["track_order"]


def test_a_job_that_misses_the_proxy_is_red(manual, processes, releases):
    manual.run("run")
    manual.give_integration_test(["true"])
    assert "No MCP traffic passed" in manual.run("run", expected_code=1)

    lookout = Lookout(processes, f"http://127.0.0.1:{releases[0]}/mcp")
    manual.ports[9464] = lookout.admin_port
    assert "The required check `clients` was not checked" in manual.run("require", expected_code=1)


def test_since_proves_a_rollback(manual, processes, releases):
    port, admin, config = free_port(), free_port(), processes.path("lookout.toml")

    def deploy(release):
        config.write_text(f'name = "shop"\nupstream = "http://127.0.0.1:{release}/mcp"\n')

    deploy(releases[1])
    addresses = ["--listen", f"127.0.0.1:{port}", "--admin", f"127.0.0.1:{admin}"]
    proxy = processes.start("lookout", [binary(), "proxy", "--config", config, *addresses])
    proxy.wait_for_port(admin)
    manual.ports |= {8080: port, 9464: admin}
    assert "tool-failing" in manual.run("since", expected_code=1)

    deploy(releases[0])
    proxy.signal(signal.SIGHUP)
    wait_until(lambda: "configuration reloaded" in proxy.stderr, "the rollback")
    assert "tool-failing" not in manual.run("since")
    assert "tool-failing" in manual.run("require", expected_code=1)


def test_a_pin_accepts_an_added_tool_and_not_a_removed_one(manual, releases):
    manual.ports[3000] = releases[1]
    manual.run("pin")
    manual.ports[3000] = releases[0]
    assert "error: toolset-differs-from-pin" in manual.run("use-pin", expected_code=1)

    manual.run("pin")
    manual.ports[3000] = releases[1]
    manual.give_integration_test([*INTEGRATION_TEST[:-1], 1])
    assert "info: toolset-differs-from-pin" in manual.run("use-pin")


def test_expectations(processes, releases):
    manual = Manual(processes, "docs/guides/expectations.md", {3000: releases[0]})
    manual.give_integration_test(INTEGRATION_TEST)
    manual.save("lookout.toml")
    assert "passed       expectations" in manual.run("run")

    manual.ports[3000] = releases[1]
    printed = manual.run("run", expected_code=1)
    assert "its max_failure_rate is 5%" in printed and "Customers' addresses must stay in the CRM" in printed
    assert "ann@" not in printed
    processes.start("check", [binary(), "config", "check", manual.save("thresholds.toml")]).output()


def failed_tests(folder):
    suites = junitparser.JUnitXml.fromfile(str(folder / "mcp-lookout-report/junit.xml"))
    return {case.name for suite in suites for case in suite if case.is_failure}


def run_action(processes, manual, given):
    """Runs the action's steps as a runner does. Returns the exit code of the last."""
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {name: given.get(name, spec.get("default", "")) for name, spec in action["inputs"].items()}
    runner = {"GITHUB_ACTION_PATH": str(ROOT), "GITHUB_STEP_SUMMARY": str(processes.folder / "summary.md")}
    codes = []
    for step in action["runs"]["steps"]:
        own = {name: inputs[text.strip("${} ").removeprefix("inputs.")] for name, text in step.get("env", {}).items()}
        script = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        codes.append(processes.start("step", script, manual.env | runner | own).wait())
    assert not any(codes[:-1])
    return codes[-1]


def test_github_action(manual, processes, releases, tmp_path):
    (tmp_path / "vendor/mcp-lookout").mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path / "vendor/mcp-lookout")
    (tmp_path / ".git").mkdir()
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".github/workflows/mcp.yml").write_text(manual.block("github"))
    processes.start("actionlint", [INSTALLED / "actionlint/env/bin/actionlint"]).output()

    def step():
        return yaml.safe_load(manual.block("github"))["jobs"]["audit"]["steps"][1]["with"]

    manual.run("make-baseline")
    manual.run("pin")
    assert run_action(processes, manual, step()) == 0
    assert run_action(processes, manual, step() | {"test": "exit 7"}) == 7
    assert "The command failed with exit code 7." in failed_tests(tmp_path)

    manual.ports[3000] = releases[1]
    assert run_action(processes, manual, step() | {"pin": "./tools.pin.json"}) == 1
    assert failed_tests(tmp_path) == {"tool-failing", "toolset-differs-from-pin"}
    assert "Serious, and new" in (tmp_path / "summary.md").read_text()
    (run,) = json.loads((tmp_path / "mcp-lookout-report/report.sarif").read_text())["runs"]
    result = next(result for result in run["results"] if result["ruleId"] == "tool-failing")
    place = result["locations"][0]["physicalLocation"]
    line = (tmp_path / place["artifactLocation"]["uri"]).read_text().splitlines()[place["region"]["startLine"] - 1]
    assert (result["baselineState"], line.strip()) == ("new", '"name": "track_order",')

    assert run_action(processes, manual, {"upstream": step()["upstream"], "require": "rate-limits"}) == 1
    assert json.loads((tmp_path / "mcp-lookout-report/report.json").read_text())["revisions"]


def test_gitlab_job(manual, processes, releases, tmp_path):
    template = ROOT / "deploy/gitlab-ci.yml"
    files = [template, processes.file("gitlab-ci.yml", manual.block("gitlab"))]
    processes.start("schema", ["check-jsonschema", "--builtin-schema", "vendor.gitlab-ci", *files]).output()
    job = yaml.safe_load(template.read_text())[".mcp-lookout"]
    script = processes.file("job.sh", "\n".join(job["script"]))
    processes.start("shellcheck", ["shellcheck", "--shell=sh", script]).output()

    def run_job():
        variables = job["variables"] | yaml.safe_load(manual.block("gitlab"))["mcp"]["variables"]
        return processes.start("job", ["sh", "-e", script], manual.env | variables).wait()

    manual.run("make-baseline")
    assert (run_job(), failed_tests(tmp_path)) == (0, set())
    manual.ports[3000] = releases[1]
    assert (run_job(), failed_tests(tmp_path)) == (1, {"tool-failing"})
