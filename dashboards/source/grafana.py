"""Builds Grafana's JSON: a function per kind of panel, and the dashboard around them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from promql import UPSTREAM, increase, series

Json = dict[str, Any]
Steps = list[tuple[float | None, str]]
Queries = dict[str, str]  # legend or column title -> PromQL

DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
TAG = "mcp-lookout"
COLUMNS = 24
NEUTRAL: Steps = [(None, "text")]
# The labels by which the status page can be filtered.
PAGE_FILTERS = ["upstream", "rule", "check", "severity", "party", "tool", "client", "method", "outcome"]
LAST_VALUE = {"calcs": ["lastNotNull"], "fields": "", "values": False}


@dataclass
class Line:
    """Panels side by side. They share the width equally unless `widths` says otherwise."""

    height: int
    panels: list[Json]
    widths: list[int] = field(default_factory=list)


def bad_from(limit: float, colour: str = "red") -> Steps:
    return [(None, "green"), (limit, colour)]


def _panel(kind: str, title: str, description: str, queries: Queries, *, instant: bool = False) -> Json:
    targets = [
        {"refId": chr(ord("A") + index), "expr": expr, "legendFormat": legend, "instant": instant, "range": not instant}
        for index, (legend, expr) in enumerate(queries.items())
    ]
    return {"type": kind, "title": title, "description": description, "datasource": DATASOURCE, "targets": targets}


def _page_url(filters: dict[str, str]) -> str:
    """Each filter's value is the name of a Grafana variable."""
    chosen = {"upstream": "${upstream:text}"} | {name: f"${{{value}:percentencode}}" for name, value in filters.items()}
    pairs = "&".join(f"{name}={value}" for name, value in chosen.items())
    return f"${{status_page:raw}}/#{pairs}&since=${{__from:date:iso}}&until=${{__to:date:iso}}"


def _page_links(filters: dict[str, str]) -> list[Json]:
    return [{"title": "Show these calls on the status page", "url": _page_url(filters), "targetBlank": True}]


def _series_links(legends: Iterable[str]) -> list[Json]:
    """A series leads to the page with the labels that every legend of its panel has."""
    named = [set(re.findall(r"\{\{(\w+)\}\}", legend)) for legend in legends]
    shared = [label for label in PAGE_FILTERS if all(label in labels for labels in named)]
    return _page_links({label: f"__field.labels.{label}" for label in shared})


def _thresholds(steps: Steps) -> Json:
    thresholds = {"mode": "absolute", "steps": [{"value": value, "color": colour} for value, colour in steps]}
    return {"color": {"mode": "thresholds"}, "thresholds": thresholds}


def _override(name: str, setting: str, value: object) -> Json:
    """A name between slashes is a regular expression."""
    matcher = {"id": "byRegexp" if name.startswith("/") else "byName", "options": name}
    return {"matcher": matcher, "properties": [{"id": setting, "value": value}]}


def _colour(name: str, colour: str) -> Json:
    """The several series that a pattern matches get shades of its colour."""
    return _override(name, "color", {"mode": "shades" if name.startswith("/") else "fixed", "fixedColor": colour})


def mappings(values: dict[str, tuple[str, str]]) -> list[Json]:
    """Shows each value as a text in a colour."""
    options = {value: {"text": text, "color": colour} for value, (text, colour) in values.items()}
    return [{"type": "value", "options": options}]


def stat(title: str, description: str, expr: str, unit: str = "short", steps: Steps = NEUTRAL) -> Json:
    return _panel("stat", title, description, {title: expr}, instant=True) | {
        "fieldConfig": {"defaults": {"unit": unit, "noValue": "none", **_thresholds(steps)}, "overrides": []},
        "options": {
            "reduceOptions": LAST_VALUE,
            "orientation": "auto",
            "colorMode": "value",
            "graphMode": "none",
            "justifyMode": "center",
            "textMode": "value",
            "wideLayout": True,
            "showPercentChange": False,
            "percentChangeColorMode": "standard",
        },
    }


def tiles(title: str, description: str, legend: str, expr: str, states: list[Json]) -> Json:
    """A grid of coloured tiles, one per series, repeated for each upstream."""
    panel = stat(title, description, expr)
    panel |= {"repeat": "upstream", "repeatDirection": "v"}
    panel["targets"][0]["legendFormat"] = legend
    panel["fieldConfig"]["defaults"] |= {"mappings": states, "links": _series_links([legend])}
    panel["options"] |= {
        "colorMode": "background_solid",
        "textMode": "value_and_name",
        "wideLayout": False,
        "text": {"titleSize": 14, "valueSize": 18},
    }
    return panel


def timeline(title: str, description: str, queries: Queries, states: list[Json]) -> Json:
    # With colours from thresholds, this panel would show their ranges instead of the mappings.
    defaults: Json = {
        "color": {"mode": "fixed", "fixedColor": "gray"},
        "mappings": states,
        "custom": {"fillOpacity": 80},
    }
    defaults["links"] = _series_links(queries)
    return _panel("state-timeline", title, description, queries) | {
        "fieldConfig": {"defaults": defaults, "overrides": []},
        "options": {
            "mergeValues": True,
            "rowHeight": 0.8,
            "showValue": "never",
            "legend": {"showLegend": True, "displayMode": "list", "placement": "bottom", "calcs": []},
            "tooltip": {"mode": "single", "sort": "none"},
        },
    }


def graph(
    title: str,
    description: str,
    queries: Queries,
    unit: str = "short",
    *,
    stacked: bool = False,
    colours: dict[str, str] | None = None,
    empty: str = "Nothing in this time range",
) -> Json:
    custom = {
        "fillOpacity": 35 if stacked else 8,
        "lineWidth": 1,
        "showPoints": "auto",
        "stacking": {"mode": "normal" if stacked else "none"},
    }
    defaults = {"unit": unit, "min": 0, "noValue": empty, "color": {"mode": "palette-classic"}, "custom": custom}
    defaults["links"] = _series_links(queries)
    fixed = [_colour(name, colour) for name, colour in (colours or {}).items()]
    return _panel("timeseries", title, description, queries) | {
        "fieldConfig": {"defaults": defaults, "overrides": fixed},
        "options": {
            "legend": {"showLegend": True, "displayMode": "list", "placement": "bottom", "calcs": []},
            "tooltip": {"mode": "multi", "sort": "desc"},
        },
    }


def table(
    title: str,
    description: str,
    labels: list[str],
    columns: Queries,
    units: dict[str, str] | None = None,
    words: list[Json] | None = None,
    *,
    descending: bool = True,
) -> Json:
    """A row per combination of `labels`, sorted by the first column. `words` colours the values of labels."""
    panel = _panel("table", title, description, columns, instant=True)
    for target in panel["targets"]:
        target |= {"format": "table", "legendFormat": "__auto"}
    # Grafana numbers the value fields only when there are several queries.
    values = [f"Value #{target['refId']}" for target in panel["targets"]] if len(columns) > 1 else ["Value"]
    organize = {
        "excludeByName": {"Time": True},
        "indexByName": {name: index for index, name in enumerate([*labels, *values])},
        "renameByName": {label: label.capitalize() for label in labels} | dict(zip(values, columns, strict=True)),
    }
    custom = {"align": "auto", "cellOptions": {"type": "color-text"}, "inspect": False, "filterable": True}
    defaults = {"mappings": words or [], "custom": custom, **_thresholds(NEUTRAL)}
    filters = {label: f"__data.fields.{label.capitalize()}" for label in labels if label in PAGE_FILTERS}
    defaults["links"] = _page_links(filters)
    overrides = [_override(column, "unit", unit) for column, unit in (units or {}).items()]
    return panel | {
        "transformations": [{"id": "merge", "options": {}}, {"id": "organize", "options": organize}],
        "fieldConfig": {"defaults": defaults, "overrides": overrides},
        "options": {
            "frameIndex": 0,
            "showHeader": True,
            "cellHeight": "sm",
            "sortBy": [{"displayName": next(iter(columns)), "desc": descending}],
        },
    }


def label_variable(label: str, selector: str) -> Json:
    return {
        "type": "query",
        "name": label,
        "label": label.capitalize(),
        "datasource": DATASOURCE,
        "query": f"label_values({selector}, {label})",
        "multi": True,
        "includeAll": True,
        "current": {"text": "All", "value": "$__all"},
        "refresh": 2,  # whenever the time range changes
        "sort": 1,  # alphabetically
    }


def _annotation(name: str, colour: str, expr: str, text: str) -> Json:
    shown = {"name": name, "enable": True, "iconColor": colour, "titleFormat": name, "textFormat": text}
    return shown | {"datasource": DATASOURCE, "expr": expr, "step": "15s"}


def _annotations() -> list[Json]:
    lists, versions = (
        f"{increase(series(metric), 'upstream')} > 0" for metric in ("toolset_changes_total", "server_changes_total")
    )
    # The start time itself, because a replaced pod is a new series and never changes.
    starts = (
        f"1000 * mcp_lookout_process_start_time_seconds and on (job, instance) mcp_lookout_check_state{{{UPSTREAM}}}"
    )
    return [
        _annotation("Tool set changed", "purple", lists, "{{upstream}}"),
        _annotation("Server version changed", "orange", versions, "{{upstream}}"),
        _annotation("Proxy started", "blue", starts, "{{instance}}") | {"useValueForTime": True},
    ]


def _lay_out(sections: dict[str, list[Line]]) -> list[Json]:
    panels: list[Json] = []
    y = 0
    for title, lines in sections.items():
        heading = {"type": "row", "title": title, "collapsed": False, "panels": []}
        for line in [Line(1, [heading]), *lines]:
            widths = line.widths or [COLUMNS // len(line.panels)] * len(line.panels)
            for index, (panel, width) in enumerate(zip(line.panels, widths, strict=True)):
                position = {"x": sum(widths[:index]), "y": y, "w": width, "h": line.height}
                panels.append({"id": len(panels) + 1, "gridPos": position} | panel)
            y += line.height
    return panels


def dashboard(name: str, title: str, description: str, sections: dict[str, list[Line]], *variables: Json) -> Json:
    datasource = {"type": "datasource", "name": "datasource", "label": "Data source", "query": "prometheus"}
    address = "http://127.0.0.1:9464"
    page = {"type": "textbox", "name": "status_page", "label": "Status page", "query": address}
    page_choice = {"current": {"text": address, "value": address}}
    upstream = label_variable("upstream", "mcp_lookout_check_state")
    siblings = {"type": "dashboards", "title": TAG, "tags": [TAG], "icon": "dashboard", "tooltip": ""}
    return {
        "uid": f"{TAG}-{name}",
        "title": f"{TAG}: {title}",
        "description": description,
        "tags": [TAG],
        "schemaVersion": 39,
        "editable": True,
        "graphTooltip": 1,  # one crosshair across all panels
        "refresh": "30s",
        "time": {"from": "now-1h", "to": "now"},
        "links": [siblings | {"asDropdown": False, "includeVars": True, "keepTime": True, "targetBlank": False}],
        "templating": {"list": [datasource, upstream, *variables, page | page_choice]},
        "annotations": {"list": _annotations()},
        "panels": _lay_out(sections),
    }
