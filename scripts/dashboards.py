"""Builds the Grafana dashboards with Grafana's Foundation SDK: python -m scripts.dashboards"""

import json
from pathlib import Path
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.common import BigValueGraphMode, LegendDisplayMode, LegendPlacement
from grafana_foundation_sdk.models.common import VisibilityMode as Visibility
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

FOLDER = Path(__file__).parent.parent / "deploy" / "grafana" / "dashboards"
PROMETHEUS = model.DataSourceRef(type_val="prometheus", uid="${datasource}")
COLOURS = {"emergency": "red", "popular": "blue", "general": "#8e96a3"}

BOARD = 'board=~"$board"'
POWER = f"burstwatch_topic_power{{{BOARD}}}"


def bursting() -> dashboard.Dashboard:
    # A topic's type and terms are labels that change. Joined to their last values, its line stays whole.
    latest = f"topk by (topic_id) (1, {POWER} @ end()) * 0 + 1"
    power = f"max by (board, topic_id) ({POWER}) * on (board, topic_id) group_left (terms) ({latest})"
    board = (
        dashboard.QueryVariable("board")
        .label("Board")
        .datasource(PROMETHEUS)
        .query("label_values(burstwatch_open_topics, board)")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .multi(True)
        .include_all(True)
        .all_value(".*")
        .current(model.VariableOption(selected=True, text="All", value="$__all"))
    )
    emergencies = f"last_over_time(burstwatch_emergency_timestamp_seconds{{{BOARD}}}[$__range] @ end())"
    annotation = (
        dashboard.AnnotationQuery()
        .name("Emergencies")
        .datasource(PROMETHEUS)
        .icon_color(COLOURS["emergency"])
        .expr(f"topk by (topic_id) (1, {emergencies}) * 1000")
    )
    page = _dashboard("burstwatch-topics", "What is bursting", "now-6h").with_variable(board)
    for kind, colour in COLOURS.items():
        count = f'sum(burstwatch_open_topics{{{BOARD}, type="{kind}"}}) or 0 * count(burstwatch_boards)'
        page.with_panel(_number(f"Open topics: {kind}", count, colour_from=1, colour=colour).span(8))
    by_type = _chart(
        "Open topics by type", {"{{type}}": f"sum by (type) (burstwatch_open_topics{{{BOARD}}})"}
    )
    for kind, colour in COLOURS.items():
        by_type.override_by_name(
            kind, [model.DynamicConfigValue("color", {"mode": "fixed", "fixedColor": colour})]
        )
    return (
        page.annotation(annotation)
        .with_panel(_top_topics())
        .with_panel(
            _chart("Outbreak power of the top topics", {"{{board}}: {{terms}}": power})
            .description("A day's power so far. It starts again at the board's midnight.")
            .span(24)
            .height(10)
        )
        .with_panel(by_type.span(12))
        .with_panel(
            _chart(
                "Open topics by board",
                {"{{board}}": f'sum by (board) (burstwatch_open_topics{{{BOARD}, board!=""}})'},
            ).span(12)
        )
        .with_panel(_counts("New bursty terms, all boards", "bursty_terms", "kind").span(12))
        .with_panel(_counts("Relabels, all boards", "relabels", "previous", "type").span(12))
    )


def health() -> dashboard.Dashboard:
    def rate(name: str) -> str:
        return f"sum(rate(burstwatch_{name}_total[$__rate_interval]))"

    def quantile(share: float, name: str, *labels: str) -> str:
        buckets = f"rate(burstwatch_{name}_seconds_bucket[15m])"
        return f"histogram_quantile({share}, sum by ({', '.join([*labels, 'le'])}) ({buckets}))"

    lag = "max by (agent, partition) (burstwatch_consumer_lag)"
    source_age = "time() - max by (source) (burstwatch_source_fresh_timestamp_seconds)"
    posts = {kind: rate(f"{kind}_posts") for kind in ("late", "duplicate", "forwarded")}
    latency = {"median": quantile(0.5, "post_to_event"), "99%": quantile(0.99, "post_to_event")}
    panels = [
        _number("Processes up", 'sum(up{job="burstwatch"})'),
        _number("Boards", "sum(burstwatch_boards)"),
        _number("Records waiting", f"sum({lag})", colour_from=10_000),
        _number("Dead letters, last hour", "round(sum(increase(burstwatch_dead_letters_total[1h])))", 1),
        _chart("Posts a second", {"read": rate("posts"), **posts}),
        _chart("Consumer lag", {"{{agent}}": f"sum by (agent) ({lag})"}),
        _chart("From post to event, over 15 minutes", latency).unit("s"),
        _chart("Time since a source answered", {"{{source}}": source_age}).unit("s"),
        _counts("Posts fetched", "source_posts", "source"),
        _counts("Failed polls", "source_failures", "source"),
        _counts("Events", "events", "type"),
        _counts("Notifications", "notifications", "outcome"),
        _counts("Dead letters", "dead_letters", "reason"),
        _chart("Checkpoint time, 99%", {"{{agent}}": quantile(0.99, "checkpoint", "agent")}).unit("s"),
        _counts("Store failures and lost partitions", "failures", "cause"),
        _counts("Evictions", "evictions"),
        _chart("Stored boards", {"{{instance}}": "burstwatch_state_bytes"}).unit("bytes"),
        _chart("Memory", {"{{instance}}": 'process_resident_memory_bytes{job="burstwatch"}'}).unit("bytes"),
        _chart(
            "CPU", {"{{instance}}": 'rate(process_cpu_seconds_total{job="burstwatch"}[$__rate_interval])'}
        ).unit("percentunit"),
    ]
    page = _dashboard("burstwatch-health", "Pipeline health", "now-1h")
    for panel in panels:
        page.with_panel(panel)
    return page


def _dashboard(uid: str, title: str, since: str) -> dashboard.Dashboard:
    others = (
        dashboard.DashboardLink("burstwatch").type(model.DashboardLinkType.DASHBOARDS).tags(["burstwatch"])
    )
    return (
        dashboard.Dashboard(title)
        .uid(uid)
        .tags(["burstwatch"])
        .time(since, "now")
        .refresh("10s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others)
        .with_variable(dashboard.DatasourceVariable("datasource").label("Prometheus").type("prometheus"))
    )


def _number(title: str, query: str, colour_from: float | None = None, colour: str = "orange") -> stat.Panel:
    steps = [model.Threshold(None, "text"), *([model.Threshold(colour_from, colour)] if colour_from else [])]
    return (
        stat.Panel()
        .title(title)
        .datasource(PROMETHEUS)
        .with_target(prometheus.Dataquery().ref_id("A").expr(query).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(BigValueGraphMode.NONE)
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .span(6)
        .height(4)
    )


def _chart(title: str, queries: dict[str, str]) -> timeseries.Panel:
    """`queries` maps each legend to its query."""
    legend = common.VizLegendOptions().display_mode(LegendDisplayMode.LIST).placement(LegendPlacement.BOTTOM)
    panel = timeseries.Panel().title(title).datasource(PROMETHEUS).legend(legend.show_legend(True))
    for letter, (name, query) in zip("ABCDEF", queries.items(), strict=False):
        panel.with_target(prometheus.Dataquery().ref_id(letter).expr(query).legend_format(name).range())
    return panel.min(0).fill_opacity(10).show_points(Visibility.NEVER).span(8).height(8)


def _counts(title: str, counter: str, *labels: str) -> timeseries.Panel:
    legend = " → ".join(f"{{{{{label}}}}}" for label in labels) or counter
    query = f"sum by ({', '.join(labels)}) (increase(burstwatch_{counter}_total[5m]))"
    return _chart(title, {legend: query}).description("In the 5 minutes before each point.")


def _top_topics() -> table.Panel:
    labels = "topic_id, board, type, terms"
    started = f"burstwatch_topic_started_timestamp_seconds{{{BOARD}}} * 1000"
    targets = [
        prometheus.Dataquery()
        .ref_id(letter)
        .expr(f"max by ({labels}) ({query})")
        .instant()
        .format(PromQueryFormat.TABLE)
        for letter, query in {"A": POWER, "B": started}.items()
    ]
    names = {
        "type": "Type",
        "board": "Board",
        "terms": "Terms",
        "Value #A": "Power today",
        "Value #B": "Started",
    }
    columns = {
        "excludeByName": {"Time": True, "topic_id": True},
        "indexByName": {name: place for place, name in enumerate(names)},
        "renameByName": names,
    }
    colours = [{"type": "value", "options": {kind: {"color": colour} for kind, colour in COLOURS.items()}}]
    setting = model.DynamicConfigValue
    return (
        table.Panel()
        .title("Top topics")
        .datasource(PROMETHEUS)
        .targets(targets)
        .with_transformation(model.DataTransformerConfig(id_val="merge", options={}))
        .with_transformation(model.DataTransformerConfig(id_val="organize", options=columns))
        .sort_by([common.TableSortByFieldState().display_name("Type")])
        .override_by_name(
            "Type", [setting("mappings", colours), setting("custom.cellOptions", {"type": "color-text"})]
        )
        .override_by_name("Terms", [setting("custom.width", 520)])
        .override_by_name("Started", [setting("unit", "dateTimeFromNow")])
        .span(24)
        .height(9)
    )


def dashboards() -> dict[Path, dict[str, Any]]:
    pages = {"bursting": bursting(), "health": health()}
    built = {name: json.loads(JSONEncoder().encode(page.build())) for name, page in pages.items()}
    # The SDK lacks the fields that Prometheus adds to an annotation. With these its value is its time.
    for annotation in built["bursting"]["annotations"]["list"]:
        annotation |= {"useValueForTime": True, "titleFormat": "{{board}}", "textFormat": "{{terms}}"}
    for page in built.values():
        for number, panel in enumerate(page["panels"], 1):
            panel["id"] = number
    return {FOLDER / f"{name}.json": page for name, page in built.items()}


if __name__ == "__main__":
    for path, page in dashboards().items():
        path.write_text(json.dumps(page, indent=2) + "\n")
