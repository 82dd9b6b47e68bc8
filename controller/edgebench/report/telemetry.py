"""Telemetry over time, with the cases and the throttling shaded."""

from edgebench.store.traces import DRAWN, Trace, Traces
from edgebench_agent.core import names
from edgebench_agent.core.document import Block, Chart, figure
from edgebench_agent.core.result import HostResult
from edgebench_agent.views.cases import case_label


def telemetry_blocks(host: HostResult, traces: Traces) -> list[Block]:
    lines = [_line(trace) for trace in traces.series if len(trace.times) > 1]
    labels = [case_label(case.workload, case.params) for case in host.cases]
    data = {"lines": lines, "labels": labels, "cases": traces.cases, "throttles": traces.throttles}
    note = "Grey bands are the cases' rounds" + ", and red ones throttling" * bool(traces.throttles) + ". Drag to zoom."
    return [Chart("", "telemetry", data, note)] if lines else []


def _line(trace: Trace) -> dict[str, object]:
    unit, scale, name = DRAWN[trace.name]
    return {
        "name": name.format_map({"gpu": "", "cpu": "", "sensor": "", **trace.labels}).strip(),
        "unit": unit,
        "isLimit": trace.name == names.GPU_CLOCK_LIMIT,
        "x": trace.times,
        "y": [figure(value * scale) for value in trace.values],
    }
