"""Telemetry over time, with the cases and the throttling shaded."""

from __future__ import annotations

from edgebench.report.blocks import Block, Chart, figure
from edgebench.store.traces import Trace, Traces
from edgebench_agent.display.cases import case_label
from edgebench_agent.journal.result import HostResult
from edgebench_agent.sensors import names

# The unit of its panel, the scale to that, and its name.
_DRAWN = {
    names.GPU_UTILIZATION: ("% busy", 100, "GPU {gpu} load"),
    names.CPU_UTILIZATION: ("% busy", 100, "CPU load"),
    names.GPU_CLOCK: ("MHz", 1e-6, "GPU {gpu} clock"),
    names.GPU_CLOCK_LIMIT: ("MHz", 1e-6, "GPU {gpu} cap"),
    names.CPU_CLOCK: ("MHz", 1e-6, "CPU {cpu} clock"),
    names.MODULE_POWER: ("W", 1, "module power"),
    names.GPU_POWER: ("W", 1, "GPU {gpu} power"),
    names.TEMPERATURE: ("°C", 1, "{sensor}{gpu} heat"),
}


def telemetry_blocks(host: HostResult, traces: Traces) -> list[Block]:
    lines = [_line(trace) for trace in traces.series if len(trace.times) > 1]
    labels = [case_label(case.workload, case.params) for case in host.cases]
    data = {"lines": lines, "labels": labels, "cases": traces.cases, "throttles": traces.throttles}
    note = "Grey bands are the cases' rounds" + ", and red ones throttling" * bool(traces.throttles) + ". Drag to zoom."
    return [Chart("", "telemetry", data, note)] if lines else []


def _line(trace: Trace) -> dict[str, object]:
    unit, scale, name = _DRAWN[trace.name]
    return {
        "name": name.format_map({"gpu": "", "cpu": "", "sensor": "", **trace.labels}).strip(),
        "unit": unit,
        "isLimit": trace.name == names.GPU_CLOCK_LIMIT,
        "x": trace.times,
        "y": [figure(value * scale) for value in trace.values],
    }
