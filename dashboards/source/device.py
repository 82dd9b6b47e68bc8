from grafana_foundation_sdk.builders.dashboard import AnnotationQuery, Dashboard, Row
from grafana_foundation_sdk.builders.timeseries import Panel
from grafana_foundation_sdk.models.dashboard import DynamicConfigValue as Setting

from dashboards.source import parts
from dashboards.source.parts import chart, states, word


class CaseAnnotations(AnnotationQuery):
    """Prometheus's own fields, which the SDK's builder lacks."""

    def build(self) -> dict[str, object]:
        own = {"titleFormat": "{{case}}", "tagKeys": "host", "step": "5s"}
        return {**super().build().to_json(), **own}


def metric(name: str, by: str, *filters: str) -> str:
    return _of_one_host(parts.metric(name, by, *filters))


def rate(name: str, by: str) -> str:
    return _of_one_host(parts.rate(name, by))


def _of_one_host(query: str) -> str:
    """Grafana escapes a variable for a regular expression only if it may have several values."""
    return query.replace(parts.HOSTS, 'host="$host"')


def build() -> Dashboard:
    board = parts.board("Device", "One host's load, clocks, power and heat.", since="now-30m", one_host=True)
    running = CaseAnnotations().name("Running case").datasource(parts.SOURCE).enable(True).icon_color("purple")
    board.annotation(running.expr(metric("case_running", "host, case")))
    software = metric("device_info", "os, torch, driver, l4t")
    mode = f"{metric('power_mode_info', 'mode')} or {metric('platform_profile_info', 'profile')}"
    for panel in (
        word("GPU", "What this device is.", metric("device_info", "gpu_name, module"), "{{gpu_name}} {{module}}", 8),
        word(
            "Software",
            "The system, its driver or L4T release, and torch.",
            software,
            "{{os}} {{driver}}{{l4t}} · torch {{torch}}",
            8,
        ),
        word("Power mode", "A Jetson's mode, or a laptop's profile.", mode, "{{mode}}{{profile}}"),
        parts.number(
            "Hottest",
            "The highest temperature now.",
            metric("temperature_celsius", "host"),
            {None: "green", 75: "orange", 85: "red"},
            "celsius",
        ),
    ):
        board.with_panel(panel)
    for title, panels in (("Load and clocks", _load()), ("Power and heat", _power()), ("Exporter", _exporter())):
        board.with_row(Row(title))
        for panel in panels:
            board.with_panel(panel)
    return board


def _load() -> list[object]:
    load = {"GPU {{gpu}}": metric("gpu_utilization_ratio", "gpu"), "CPU": metric("cpu_utilization_ratio", "host")}
    clocks = {
        "GPU {{gpu}}": metric("gpu_clock_hertz", "gpu", 'domain="sm"'),
        "cap {{gpu}}": metric("gpu_clock_limit_hertz", "gpu"),
    }
    cpus = metric("cpu_clock_hertz", "cpu")
    memory = {
        "host": metric("memory_used_bytes", "host"),
        "host total": metric("memory_total_bytes", "host"),
        "GPU {{gpu}}": metric("gpu_memory_used_bytes", "gpu"),
        "GPU {{gpu}} total": metric("gpu_memory_total_bytes", "gpu"),
    }
    return [
        chart("Utilization", "The share of time that the GPU and the CPUs were busy.", "percentunit", load),
        _dashed(
            chart("GPU clock against its cap", "A busy GPU below its cap is being held back.", "hertz", clocks).min(0),
            "cap.*",
        ),
        chart(
            "CPU clocks",
            "Of the online CPUs.",
            "hertz",
            {"fastest": f"max({cpus})", "mean": f"avg({cpus})", "slowest": f"min({cpus})"},
        ).min(0),
        _dashed(chart("Memory", "A Jetson's GPU shares the host's.", "bytes", memory).min(0), ".*total"),
    ]


def _power() -> list[object]:
    power = {
        "module": metric("module_power_watts", "host"),
        "{{rail}}": metric("rail_power_watts", "rail"),
        "GPU {{gpu}}": metric("gpu_power_watts", "gpu"),
        "limit {{gpu}}": metric("gpu_power_limit_watts", "gpu"),
    }
    heat = {"{{sensor}} {{gpu}}": metric("temperature_celsius", "sensor, gpu")}
    throttled = {"{{reason}}": rate("throttle_seconds_total", "reason")}
    return [
        _dashed(
            chart("Power", "A Jetson's rails by their own names, or a GPU against its limit.", "watt", power).min(0),
            "limit.*",
        ),
        chart("Temperatures", "Every zone that answers.", "celsius", heat),
        states(
            "Throttle reasons",
            "What held the clocks down at each scrape.",
            metric("throttled", "reason"),
            "{{reason}}",
            {0: ("no", "green"), 1: ("yes", "red")},
        ),
        chart(
            "Time throttled", "Counted each second, so it sees what falls between scrapes.", "percentunit", throttled
        ),
        chart(
            "Mean power from energy",
            "By scope. Scopes overlap, so do not add them.",
            "watt",
            {"{{scope}} {{gpu}}": rate("energy_joules_total", "scope, gpu")},
            8,
        ).min(0),
        chart(
            "Over-current alarms",
            "Spikes too short for the rail monitor. Orin only.",
            "cps",
            {"{{alarm}}": rate("overcurrent_events_total", "alarm")},
            8,
        ).min(0),
        chart(
            "Fan", "Its drive, as a share of the highest.", "percentunit", {"fan": metric("fan_speed_ratio", "host")}, 8
        ),
    ]


def _exporter() -> list[object]:
    return [
        states(
            "Sensors",
            "Which sources answered. On Orin, NVML never does.",
            metric("sensor_up", "sensor"),
            "{{sensor}}",
            {0: ("silent", "orange"), 1: ("answering", "green")},
        ),
        chart(
            "Scrape time",
            "How long the device took to gather a scrape.",
            "s",
            {"scrape": metric("scrape_duration_seconds", "host")},
        ).min(0),
    ]


def _dashed(panel: Panel, pattern: str) -> Panel:
    dashes = Setting(id_val="custom.lineStyle", value={"fill": "dash", "dash": [10, 10]})
    return panel.override_by_regexp(pattern, [dashes, Setting(id_val="custom.fillOpacity", value=0)])
