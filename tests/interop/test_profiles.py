"""Real clients get a corpus of odd lists and results. What their profiles predict must be what happens."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from common.processes import Processes, wait_until
from harness.lookout import Lookout
from harness.paths import binary
from harness.peers import Client, Era
from harness.reports import report
from oddities.agents import AGENTS
from oddities.corpus import CASES
from oddities.outcomes import differences, plan, predictions
from oddities.server import serving

DRIVERS = {
    "typescript-sdk-1": "odd-ts1.mjs",
    "typescript-sdk-2": "odd-ts2.mjs",
    "python-sdk-1": "odd_sdk_py1.py",
    "python-sdk-2": "odd_sdk_py2.py",
    "ai-sdk": "odd-ai-sdk.mjs",
    "fastmcp": "odd_fastmcp_py2.py",
    "langchain": "odd_langchain_py1.py",
    "openai-agents": "odd_openai_py2.py",
}
# These and the agents take a gigabyte to install, so only oddities/run has them.
FURTHER_DRIVERS = {"llama-index": "odd_llama_index_py3.py", "mastra": "odd-mastra.mjs", "strands": "odd_strands_py3.py"}
HAS_FURTHER = "MASTRA_MODULES" in os.environ
KEYS = {case.name: key for key, case in CASES.items()}


@pytest.fixture(scope="module")
def origin():
    with serving() as address:
        yield address


@pytest.fixture(scope="module")
def predicted(origin, tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("probes")) as processes, ThreadPoolExecutor(2) as pool:
        return dict(zip(CASES, pool.map(lambda key: predictions(processes, origin, key), CASES), strict=True))


@pytest.fixture(scope="module")
def profiles(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("profiles")) as processes:
        listed = processes.start("clients", [binary(), "clients", "--format", "json"]).output()
    return {profile["client"]: profile for profile in json.loads(listed)}


def drive(processes, client, cases):
    command = Client(client, Era.LEGACY, (DRIVERS | FURTHER_DRIVERS)[client]).command(
        processes.file("plan.json", cases)
    )
    # Without it, each Python client would load every root certificate for every case.
    lines = processes.start(client, command, {"SSL_CERT_DIR": str(processes.folder), "SSL_CERT_FILE": ""}).output()
    return {seen["key"]: seen for seen in map(json.loads, lines.splitlines())}


def row(processes, admin_url, client):
    return next(row for row in report(processes, "report", admin_url)["compatibility"] if row["client"] == client)


@pytest.mark.parametrize("client", [*DRIVERS, *(FURTHER_DRIVERS if HAS_FURTHER else [])])
def test_library_does_as_predicted(processes, origin, predicted, client):
    assert differences(client, drive(processes, client, plan(origin)), predicted) == []


if HAS_FURTHER:

    @pytest.mark.parametrize("client", AGENTS)
    def test_agent_does_as_predicted_and_is_recognised(processes, origin, predicted, client):
        lookout = Lookout(processes, f"{origin}/{KEYS['nothing odd']}/mcp")
        seen = AGENTS[client].play(processes, f"http://127.0.0.1:{lookout.port}")
        assert differences(client, seen, predicted) == []
        assert row(processes, lookout.admin_url, client)["seen"]


def test_every_limit_that_says_measured_has_a_case_and_a_client(predicted, profiles):
    measured = {name for name, profile in profiles.items() if profile["measured"]}
    assert measured == {*DRIVERS, *FURTHER_DRIVERS, *AGENTS}
    claimed = {(name, limit["limit"]) for name in profiles for limit in profiles[name]["limits"] if limit["measured"]}
    met = {(name, reason["limit"]) for case in predicted.values() for name in measured for reason in case[name]}
    assert claimed - met == set()


@pytest.mark.parametrize(
    ("client", "case", "rule"),
    [
        ("python-sdk-1", r"output: ^\p{L}+$", "client-limit-on-tools"),
        ("python-sdk-2", r"output: ^\p{L}+$", "client-limit-on-tools"),
        ("fastmcp", r"output: ^\p{L}+$", "client-limit-on-tools"),
        ("ai-sdk", "result: structured content alone", "client-limit-on-result"),
    ],
)
def test_only_the_client_in_traffic_draws_a_warning(processes, origin, profiles, client, case, rule):
    lookout = Lookout(processes, f"{origin}/{KEYS[case]}/mcp")
    drive(processes, client, plan(f"http://127.0.0.1:{lookout.port}", [KEYS[case]]))
    wait_until(lambda: lookout.total("tool_calls_total"), "the call is counted")
    assert row(processes, lookout.admin_url, client)["seen"]
    loud = [line for line in lookout.stop() if line["check"] == "compatibility" and line["severity"] != "info"]
    assert {line["rule"] for line in loud} == {rule}
    assert all(line["message"].startswith(profiles[client]["title"]) for line in loud)
