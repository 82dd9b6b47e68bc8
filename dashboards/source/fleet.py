from grafana_foundation_sdk.builders.dashboard import Dashboard, Row

from dashboards.source import parts
from dashboards.source.parts import HOSTS, PROTECTIVE, chart, metric, number, states

UP = f"max by (host) ({parts.UP % HOSTS})"
HOTTEST = metric("temperature_celsius", "host")
THROTTLED = metric("throttled", "host", PROTECTIVE)
LOAD = metric("gpu_utilization_ratio", "host")
MODULE_POWER = metric("module_power_watts", "host")
GPU_POWER = f"sum by (host) ({metric('gpu_power_watts', 'host, gpu')})"
HOT_CELSIUS = 85
TROUBLE = {None: "green", 1: "red"}


def build() -> Dashboard:
    board = parts.board("Fleet", "Who is up, hot, throttled, on battery, and running what.")
    for panel in (
        number("Up", "Hosts that answered their last scrape.", f"sum({UP})", {None: "green"}),
        number("Down", "Hosts that did not.", f"sum(1 - {UP})", TROUBLE),
        number(
            "Hot", f"Hosts with a sensor at {HOT_CELSIUS} °C or more.", f"sum({HOTTEST} >= bool {HOT_CELSIUS})", TROUBLE
        ),
        number(
            "Throttled",
            "Hosts whose clocks are held down by heat or power.",
            f"sum({THROTTLED})",
            {None: "green", 1: "orange"},
        ),
        number(
            "On battery", "Laptops off the mains.", f"sum({metric('on_battery', 'host')})", {None: "green", 1: "orange"}
        ),
        number("Benchmarking", "Hosts with a run under way.", f"sum({metric('run_active', 'host')})"),
        _hosts(),
        parts.table(
            "Running now",
            "The case that has each device.",
            {"progress": (_running(), "percentunit")},
            ["host", "case"],
            6,
        ).no_value("no run is under way"),
    ):
        board.with_panel(panel)
    board.with_row(Row("Over time"))
    power = {"{{host}} module": MODULE_POWER, "{{host}} GPU": f"{GPU_POWER} unless {MODULE_POWER}"}
    for panel in (
        chart("GPU utilization", "The busiest GPU of each host.", "percentunit", {"{{host}}": LOAD}),
        chart("Hottest sensor", "The highest temperature on each host.", "celsius", {"{{host}}": HOTTEST}),
        chart("Power", "A Jetson's whole module, or another host's GPUs alone. The two do not compare.", "watt", power),
        states(
            "Throttling",
            "When clocks were held down.",
            THROTTLED,
            "{{host}}",
            {0: ("free", "green"), 1: ("throttled", "red")},
        ),
        states("Reachability", "When scrapes succeeded.", UP, "{{host}}", {0: ("down", "red"), 1: ("up", "green")}, 24),
    ):
        board.with_panel(panel.data_links([parts.device_link("${__field.labels.host}")]))
    return board


def _hosts() -> object:
    # A Jetson is best known by its module, and anything else by its GPU, or failing that its CPU.
    chip = f"edgebench_device_info{{{HOSTS}}}"
    for label in ("cpu", "gpu_name", "module"):
        chip = f'label_replace({chip}, "device", "$1", "{label}", "(.+)")'
    columns = {
        "status": (UP, "none"),
        "chip": (f"max by (host, device) ({chip})", ""),
        "power mode": (metric("power_mode_info", "host, mode"), ""),
        "GPU load": (LOAD, "percentunit"),
        "hottest": (HOTTEST, "celsius"),
        "module power": (MODULE_POWER, "watt"),
        "GPU power": (GPU_POWER, "watt"),
        "throttled": (THROTTLED, "none"),
        "supply": (metric("on_battery", "host"), "none"),
    }
    panel = parts.table(
        "Hosts", "A dash is a reading that this host does not have.", columns, ["host", "device", "mode"]
    )
    parts.coloured(panel, "hottest", {None: "text", HOT_CELSIUS - 10: "orange", HOT_CELSIUS: "red"})
    for field, words in (
        ("status", {0: ("down", "red"), 1: ("up", "green")}),
        ("throttled", {0: ("no", "text"), 1: ("yes", "red")}),
        ("supply", {0: ("mains", "text"), 1: ("battery", "orange")}),
    ):
        parts.coloured(panel, field, {None: "text"}, mappings=[parts.in_words(words)])
    return panel


def _running() -> str:
    return f"{metric('case_running', 'host, case')} * on (host) group_left () {metric('run_progress_ratio', 'host')}"
