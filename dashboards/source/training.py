from grafana_foundation_sdk.builders.dashboard import Dashboard, Row

from dashboards.source import parts
from dashboards.source.parts import HOSTS, PROTECTIVE, chart, metric

TRACKERS = 'tracker=~"$tracker"'
WHO = "{{host}} · {{tracker}}"


def tracked(name: str, also_by: str = "") -> str:
    return metric(name, f"host, tracker{also_by}", TRACKERS)


def rate(name: str, also_by: str = "") -> str:
    return parts.rate(name, f"host, tracker{also_by}", TRACKERS)


def build() -> Dashboard:
    board = parts.board("Training", "Users' own loops, as PerformanceTracker records them.")
    names = f"label_values(edgebench_training_alerts{{{HOSTS}}}, tracker)"
    board.with_variable(parts.variable("tracker", "Tracker", names).all_value(".*")).with_panel(_trackers())
    for title, panels in (("Learning", _learning()), ("Speed", _speed()), ("Inference and operations", _operations())):
        board.with_row(Row(title))
        for panel in panels:
            board.with_panel(panel)
    return board


def _trackers() -> object:
    columns = {
        "loss": (tracked("training_loss"), "short"),
        "step": (tracked("training_step_duration_seconds"), "s"),
        "steps": (tracked("training_steps_total"), "locale"),
        "epochs": (tracked("training_epochs_total"), "locale"),
        "alerts": (tracked("training_alerts"), "none"),
    }
    panel = parts.table("Running trackers", "One row for each.", columns, ["host", "tracker"], 6)
    parts.coloured(panel, "alerts", {None: "green", 1: "red"})
    return panel


def _learning() -> list[object]:
    trend = {1: ("improving", "green"), 0: ("flat", "blue"), -1: ("worsening", "red")}
    rates = {
        f"{WHO} {{{{kind}}}} norm": tracked("training_norm", ", kind"),
        f"{WHO} learning rate": tracked("training_learning_rate"),
    }
    return [
        chart("Loss", "The median of the last few values.", "short", {WHO: tracked("training_loss")}, 8),
        chart(
            "Validation",
            "As of the last epoch.",
            "short",
            {WHO + " {{figure}}": tracked("training_validation", ", figure")},
            8,
        ),
        parts.on_log_scale(chart("Norms and learning rate", "On a log scale.", "sci", rates, 8)),
        parts.states(
            "Trends",
            "Over each tracker's trend window.",
            tracked("training_trend", ", series"),
            WHO + " {{series}}",
            trend,
        ),
        parts.states(
            "Alerts",
            "Each kind, while it holds.",
            tracked("training_alert_active", ", code"),
            WHO + " {{code}}",
            {1: ("raised", "red")},
        ).no_value("no alert"),
    ]


def _speed() -> list[object]:
    is_training = f"and on (host) {tracked('training_alerts')}"
    device = {
        "{{host}} GPU busy": f"{metric('gpu_utilization_ratio', 'host')} {is_training}",
        "{{host}} throttled": f"{parts.rate('throttle_seconds_total', 'host', PROTECTIVE)} {is_training}",
    }
    return [
        chart("Step time", "The median of the last 20.", "s", {WHO: tracked("training_step_duration_seconds")}).min(0),
        chart("The device meanwhile", "Steps that slow while this rises are being throttled.", "percentunit", device),
        chart("Throughput", "Of the last epoch.", "si:samples/s", {WHO: tracked("training_samples_per_second")}).min(0),
        chart(
            "Memory",
            "A steady rise is a leak.",
            "bytes",
            {WHO + " {{kind}}": tracked("training_memory_bytes", ", kind")},
        ).min(0),
    ]


def _operations() -> list[object]:
    size, operation = WHO + " size {{input_size}}", WHO + " {{operation}}"
    latency = {size + " p{{percentile}}": tracked("inference_duration_seconds", ", input_size, percentile")}
    each = f"{rate('operation_seconds_total', ', operation')} / {rate('operation_calls_total', ', operation')}"
    return [
        chart("Inference latency", "Percentiles since the tracker began.", "s", latency, 8).min(0),
        chart(
            "Inference rate", "Calls per second.", "ops", {size: rate("inference_calls_total", ", input_size")}, 8
        ).min(0),
        chart(
            "Output quality",
            "The mean so far, in the user's own measure.",
            "short",
            {size: tracked("inference_quality", ", input_size")},
            8,
        ),
        chart("Time of an operation", "The mean of recent calls.", "s", {operation: each}).min(0),
        chart(
            "Operations that raised", "Per second.", "ops", {operation: rate("operation_errors_total", ", operation")}
        ).min(0),
    ]
