"""The Prometheus files, and the docs that alerts send people to."""

import json
import re

import yaml

from project import BINARY, PROMETHEUS_CONFIG, ROOT, run

GROUPS = yaml.safe_load((PROMETHEUS_CONFIG / "alerts.yml").read_text())["groups"]
ALERTS = [rule for group in GROUPS for rule in group["rules"] if "alert" in rule]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", (ROOT / "docs" / page).read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def rule_ids():
    return {rule["id"] for rule in json.loads(run(BINARY, "rules", "--format", "json"))}


def test_promtool_accepts_the_config_and_the_alerts_pass_their_tests():
    run("promtool", "check", "config", PROMETHEUS_CONFIG / "prometheus.yml")
    run("promtool", "test", "rules", PROMETHEUS_CONFIG / "alerts.test.yml")


def test_every_alert_is_tested_and_documented():
    for text in (PROMETHEUS_CONFIG / "alerts.test.yml").read_text(), (ROOT / "docs/guides/dashboards.md").read_text():
        assert [alert["alert"] for alert in ALERTS if alert["alert"] not in text] == []


def test_every_alert_links_to_a_heading_that_exists():
    for alert in ALERTS:
        page, anchor = re.search(r"/(\w+\.md)#(.*)", alert["annotations"]["runbook_url"]).groups()
        assert (rule_ids() if anchor == "{{ $labels.rule }}" else {anchor}) <= anchors(page)


def test_the_incident_guide_links_to_rules_that_exist():
    linked = set(re.findall(r"rules\.md#([\w-]+)", (ROOT / "docs/incidents.md").read_text()))
    assert linked
    assert linked <= rule_ids()


def test_alerts_name_rules_that_exist() -> None:
    lists = re.findall(r'\brule[=!]~?=?"([^"]*)"', (PROMETHEUS_CONFIG / "alerts.yml").read_text())
    assert lists
    assert set("|".join(lists).split("|")) <= rule_ids()
