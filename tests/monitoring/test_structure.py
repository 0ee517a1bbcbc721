"""The dashboards' JSON, without data."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from project import DASHBOARDS, ROOT, run

each_dashboard = pytest.mark.parametrize("dashboard", DASHBOARDS.values(), ids=list(DASHBOARDS))


def type_check(text):
    """tsc is strict about unknown keys only in a literal, so the JSON becomes one."""
    schema = Path(shutil.which("tsc")).parents[2]
    with tempfile.NamedTemporaryFile("w", suffix=".ts", dir=schema) as source:
        source.write(f'import type {{ Dashboard }} from "./dashboard";\nexport const checked: Dashboard = {text};\n')
        source.flush()
        run("tsc", "--strict", "--noEmit", "--skipLibCheck", "--target", "es2022", "--module", "preserve", source.name)


def test_json_is_what_the_source_builds(tmp_path):
    run(sys.executable, ROOT / "dashboards/source/build.py", tmp_path)
    built = {path.stem: json.loads(path.read_text()) for path in tmp_path.iterdir()}
    assert built == DASHBOARDS, "run python3 dashboards/source/build.py"


@each_dashboard
def test_conforms_to_grafanas_types(dashboard):
    type_check(json.dumps(dashboard, indent=1))


@pytest.mark.parametrize(("right", "wrong"), [('"fillOpacity"', '"fillOpaque"'), ('"background_solid"', '"solid"')])
def test_the_type_check_sees_a_wrong_key_or_value(right, wrong):
    with pytest.raises(AssertionError, match=wrong.strip('"')):
        type_check(json.dumps(DASHBOARDS["mcp-lookout-overview"], indent=1).replace(right, wrong))


@each_dashboard
def test_imports_without_edits(dashboard):
    chooser, *variables, page = dashboard["templating"]["list"]
    panels = [panel for panel in dashboard["panels"] if panel["type"] != "row"]
    assert (chooser["type"], page["type"]) == ("datasource", "textbox")
    assert {part["datasource"]["uid"] for part in panels + variables + dashboard["annotations"]["list"]} == {
        f"${{{chooser['name']}}}"
    }


def test_a_row_or_series_links_to_the_status_page_with_its_labels():
    panels = {panel["title"]: panel for dashboard in DASHBOARDS.values() for panel in dashboard["panels"]}
    for title, part in [
        ("Clients and their steps", "client=${__data.fields.Client:percentencode}"),
        ("Tools that fail or have slowed", "tool=${__data.fields.Tool:percentencode}&rule=${__data.fields.Rule:"),
        ("Errors by tool", "tool=${__field.labels.tool:percentencode}"),
    ]:
        (link,) = panels[title]["fieldConfig"]["defaults"]["links"]
        assert link["url"].startswith("${status_page:raw}/#upstream=") and part in link["url"]


@each_dashboard
def test_panels_fill_the_grid_without_overlap(dashboard):
    boxes = [panel["gridPos"] for panel in dashboard["panels"]]
    cells = [(b["x"] + x, b["y"] + y) for b in boxes for x in range(b["w"]) for y in range(b["h"])]
    height = max(y for _, y in cells) + 1
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(height)]
