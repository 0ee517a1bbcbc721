"""Other people's parsers read the reports, in which the server has put markup of every kind."""

import json

import jsonschema
import junitparser
import pytest
from markdown_it import MarkdownIt

from common.processes import Processes
from harness.flawed import FLAWED_CLIENT, FLAWED_SERVER, FLAWS
from harness.lookout import Lookout
from harness.paths import SUITE
from harness.reports import printed, report

SARIF_SCHEMA = SUITE / "node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
MARKUP = '<img src=x> & "]]>" `a` |'


@pytest.fixture(scope="module")
def render(tmp_path_factory):
    """Prints a proxy's report, with the parts that only `probe` adds."""
    with Processes(tmp_path_factory.mktemp("reports")) as processes:
        lookout = Lookout(processes, FLAWED_SERVER.serve(processes))
        FLAWED_CLIENT.start(processes, lookout.url).output()
        checklist = report(processes, "report", lookout.admin_url)
        checklist["cases"] = [{"name": MARKUP, "passed": False, "expected": MARKUP, "observed": MARKUP}]
        checklist["revisions"] = [{"revision": "2024-11-05", "accepted": False, "answer": MARKUP}]
        saved = processes.file("report.json", json.dumps(checklist))
        yield lambda name: printed(processes, ["report", saved, "--fail-on", "warning"], name)


def test_junit(render):
    xml = junitparser.JUnitXml.fromstring(render("junit").encode())
    failed = {case.name: case.result[0] for suite in xml for case in suite if case.is_failure}
    assert failed.keys() == {*FLAWS, MARKUP}
    assert MARKUP in failed["tool-name-invalid"].text

    def totals():
        return [(xml.tests, xml.failures), *((suite.tests, suite.failures, suite.skipped) for suite in xml)]

    stated = totals()
    xml.update_statistics()
    assert stated == totals()
    names = [(case.classname, case.name) for suite in xml for case in suite]
    assert len(set(names)) == len(names)


def test_sarif(render):
    log = json.loads(render("sarif"))
    jsonschema.validate(log, json.loads(SARIF_SCHEMA.read_text()), format_checker=jsonschema.FormatChecker())
    (run,) = log["runs"]
    described = {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert (
        {result["ruleId"] for result in run["results"]}
        == described
        == {*FLAWS, "case-failed", "tool-schema-unportable"}
    )
    identities = [result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]]
    assert len(set(identities)) == len(identities)


def test_markdown(render):
    tokens = MarkdownIt("commonmark").enable("table").parse(render("markdown"))
    inline = [child for token in tokens for child in token.children or []]
    assert not [token for token in tokens + inline if token.type in ("html_block", "html_inline", "image")]
    assert all(token.attrs["href"].startswith("https://") for token in inline if token.type == "link_open")
    assert [token.type for token in inline if token.content == MARKUP] == ["code_inline"] * 5
    assert {token.content for token in inline} >= FLAWS
