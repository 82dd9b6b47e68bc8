"""What all dashboards share: variables, links, and the few kinds of panel."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, statetimeline, timeseries
from grafana_foundation_sdk.builders import table as tables
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = model.DataSourceRef(type_val="prometheus", uid="${datasource}")
HOSTS = 'host=~"$host"'
UP = 'up{job=~"edgebench.*", %s}'
# Some limits on clocks are settings, and no sign of trouble.
PROTECTIVE = 'reason!~"application_clocks|sync_boost|display_clocks|reliability"'
TO_DEVICE = "/d/edgebench-device?${__url_time_range}&${datasource:queryparam}&var-host="
Steps = Mapping[float | None, str]
NEUTRAL: Steps = {None: "blue"}


def metric(name: str, by: str, *filters: str) -> str:
    """A host may be scraped both directly and through the relay, and must show once."""
    return f"max by ({by}) (edgebench_{name}{{{', '.join([HOSTS, *filters])}}})"


def rate(name: str, by: str, *filters: str) -> str:
    return f"max by ({by}) (rate(edgebench_{name}{{{', '.join([HOSTS, *filters])}}}[$__rate_interval]))"


def board(name: str, description: str, since: str = "now-1h", one_host: bool = False) -> dashboard.Dashboard:
    source = dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
    # A host's groups share one label, with commas between them.
    group = (
        variable("group", "Group", "label_values(" + UP % 'groups!=""' + ", groups)")
        .regex("/([^,]+)/g")
        .all_value(".*")
    )
    host = variable(
        "host", "Host", "label_values(" + UP % 'host!="", groups=~"(.*,)?($group)(,.*)?"' + ", host)", not one_host
    )
    others = dashboard.DashboardLink("edgebench").type(model.DashboardLinkType.DASHBOARDS).tags(["edgebench"])
    return (
        dashboard.Dashboard(f"edgebench / {name}")
        .uid(f"edgebench-{name.lower()}")
        .description(description)
        .tags(["edgebench"])
        .time(since, "now")
        .refresh("10s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .variables([source, group, host])
        .link(others.keep_time(True).include_vars(True))
    )


def variable(name: str, label: str, query: str, has_all: bool = True) -> dashboard.QueryVariable:
    made = (
        dashboard.QueryVariable(name)
        .label(label)
        .datasource(SOURCE)
        .query(query)
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.NATURAL_ASC)
    )
    everything = model.VariableOption(selected=True, text="All", value="$__all")
    return made.multi(True).include_all(True).current(everything) if has_all else made


def chart(title: str, description: str, unit: str, queries: Mapping[str, str], width: int = 12) -> timeseries.Panel:
    """`queries` are by their legends."""
    legend = common.VizLegendOptions().show_legend(True).display_mode(kinds.LegendDisplayMode.LIST)
    panel = (
        _described(timeseries.Panel(), title, description, width, 8)
        .unit(unit)
        .fill_opacity(8)
        .legend(legend.placement(kinds.LegendPlacement.BOTTOM))
        .tooltip(common.VizTooltipOptions().mode(kinds.TooltipDisplayMode.MULTI).sort(kinds.SortOrder.DESCENDING))
        .targets([_query(number, expr).legend_format(name) for number, (name, expr) in enumerate(queries.items())])
    )
    return panel.min(0).max(1) if unit == "percentunit" else panel


def number(
    title: str, description: str, expr: str, steps: Steps = NEUTRAL, unit: str = "none", width: int = 4
) -> stat.Panel:
    return (
        _described(stat.Panel(), title, description, width, 4)
        .unit(unit)
        .graph_mode(kinds.BigValueGraphMode.NONE)
        .reduce_options(_latest())
        .thresholds(thresholds(steps))
        .with_target(_query(0, expr).instant())
    )


def word(title: str, description: str, expr: str, legend: str, width: int = 4) -> stat.Panel:
    """Shows a series' labels in place of its value."""
    panel = number(title, description, expr, width=width).text_mode(kinds.BigValueTextMode.NAME)
    return panel.targets([_query(0, expr).instant().legend_format(legend)])


def ranking(title: str, description: str, unit: str, expr: str, legend: str, steps: Steps = NEUTRAL) -> bargauge.Panel:
    return (
        _described(bargauge.Panel(), title, description, 12, 10)
        .unit(unit)
        .min(0)
        .orientation(kinds.VizOrientation.HORIZONTAL)
        .display_mode(kinds.BarGaugeDisplayMode.BASIC)
        .name_placement(kinds.BarGaugeNamePlacement.LEFT)
        .reduce_options(_latest())
        .thresholds(thresholds(steps))
        .data_links([device_link("${__field.labels.host}")])
        .with_target(_query(0, expr).instant().legend_format(legend))
    )


def states(
    title: str, description: str, expr: str, legend: str, words: Mapping[int, tuple[str, str]], width: int = 12
) -> statetimeline.Panel:
    return (
        _described(statetimeline.Panel(), title, description, width, 8)
        .unit("none")
        .show_value(kinds.VisibilityMode.NEVER)
        .merge_values(True)
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .mappings([in_words(words)])
        .with_target(_query(0, expr).legend_format(legend))
    )


def table(
    title: str, description: str, columns: Mapping[str, tuple[str, str]], labels: list[str], height: int = 10
) -> tables.Panel:
    """`columns` gives each title a query and a unit; a unit of "" hides it. Rows are joined on shared labels."""
    fields = {title: "Value" if len(columns) == 1 else f"Value #{_letter(n)}" for n, title in enumerate(columns)}
    organized = {
        "excludeByName": {"Time": True, **{fields[title]: True for title, (_, unit) in columns.items() if not unit}},
        "indexByName": {name: position for position, name in enumerate([*labels, *fields.values()])},
        "renameByName": {field: title for title, field in fields.items()},
    }
    queries = [_query(n, expr).instant().format(PromQueryFormat.TABLE) for n, (expr, _) in enumerate(columns.values())]
    panel = (
        _described(tables.Panel(), title, description, 24, height)
        .targets(list(queries))
        .filterable(True)
        .no_value("–")
        .with_transformation(model.DataTransformerConfig(id_val="merge", options={}))
        .with_transformation(model.DataTransformerConfig(id_val="organize", options=organized))
    )
    style(panel, "host", links=[{"title": "Device", "url": TO_DEVICE + "${__value.text:percentencode}"}])
    for name, (_, unit) in columns.items():
        if unit:
            style(panel, name, unit=unit)
    return panel


def on_log_scale(panel: timeseries.Panel) -> timeseries.Panel:
    return panel.scale_distribution(common.ScaleDistributionConfig().type(kinds.ScaleDistribution.LOG).log(10))


def style(panel: Any, field: str, **properties: object) -> None:
    settings = [
        model.DynamicConfigValue(id_val=name.replace("_", "."), value=value) for name, value in properties.items()
    ]
    panel.override_by_name(field, settings)


def coloured(panel: Any, field: str, steps: Steps, **more: object) -> None:
    style(panel, field, thresholds=thresholds(steps).build(), custom_cellOptions={"type": "color-text"}, **more)


def in_words(words: Mapping[int, tuple[str, str]]) -> model.ValueMap:
    return model.ValueMap(
        {str(value): model.ValueMappingResult(text, colour) for value, (text, colour) in words.items()}
    )


def thresholds(steps: Steps) -> dashboard.ThresholdsConfig:
    levels = [model.Threshold(value, colour) for value, colour in steps.items()]
    return dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(levels)


def device_link(host: str) -> dashboard.DashboardLink:
    return dashboard.DashboardLink("Device").url(TO_DEVICE + host)


def _described(panel: Any, title: str, description: str, width: int, height: int) -> Any:
    # A mixed fleet has panels that a given host cannot fill.
    described = panel.title(title).description(description).no_value("not reported")
    return described.datasource(SOURCE).span(width).height(height)


def _latest() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def _query(position: int, expr: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(_letter(position)).datasource(SOURCE).expr(expr)


def _letter(position: int) -> str:
    return chr(ord("A") + position)
