"""One row of figures per case, for people."""

from __future__ import annotations

from typing import Any, Mapping

from edgebench_agent.base.text import counted, shorten
from edgebench_agent.base.units import format_bytes, format_seconds, three_digits, with_prefix
from edgebench_agent.core import names
from edgebench_agent.core.case import TRACKER_WORKLOAD, case_id, is_gpu
from edgebench_agent.core.document import Column
from edgebench_agent.core.result import CaseResult, hottest_celsius, own_view, select
from edgebench_agent.workloads.pinn import NO_FUSED_KERNELS
from edgebench_agent.workloads.registry import WORKLOADS

_LABEL_WIDTH = 44
COLUMNS = (
    Column("case"),
    Column("time", is_number=True),
    Column("±", is_number=True),
    Column("rate", is_number=True),
    Column("traffic", is_number=True, drop_order=7),
    Column("gain", is_number=True, drop_order=11),
    Column("peak", is_number=True, drop_order=10),
    Column("bits", is_number=True, drop_order=9),
    Column("bound", drop_order=4),
    Column("memory", is_number=True, drop_order=1),
    Column("load", is_number=True, drop_order=3),
    Column("MHz", is_number=True, drop_order=8),
    Column("W", is_number=True, drop_order=6),
    Column("°C", is_number=True, drop_order=5),
)


def case_label(workload: str, params: Mapping[str, Any]) -> str:
    if workload == TRACKER_WORKLOAD:
        return shorten(" ".join(map(str, params.values())) + " (profiled)" * ("operation" in params), _LABEL_WIDTH)
    # A later release's result may hold a workload that this one lacks.
    label = WORKLOADS[workload].label(params) if workload in WORKLOADS else case_id(workload, params)
    if "sustain" in params:
        label += f" for {params['sustain']:g} s"
    label += f" in {params['power_mode']}" if "power_mode" in params else ""
    label += " pinned" if "pin_clocks" in params else ""
    return shorten(label, _LABEL_WIDTH)


def case_row(case: CaseResult) -> list[str]:
    case = own_view(case)
    label = case_label(case.workload, case.params)
    if case.seconds is None:
        return [label, case.status, *[""] * (len(COLUMNS) - 2)]
    metrics, half_width = case.metrics, case.seconds.relative_half_width
    on_gpu, celsius = is_gpu(case.device), hottest_celsius(case.telemetry)
    return [
        label + (" (partial)" if case.status == "partial" else ""),
        format_seconds(case.seconds.median),
        "" if half_width is None else f"{half_width:.{int(half_width < 0.0995)}%}",
        rate(case),
        with_prefix(metrics["bytes_per_second"], "B/s") if case.workload == "ops" else "",
        f"{metrics['speedup']:.{int(metrics['speedup'] < 100)}f}×" if "speedup" in metrics else "",
        f"{metrics['peak_ratio']:.0%}" if "peak_ratio" in metrics else "",
        f"{metrics['mantissa_bits']:.0f}" if "mantissa_bits" in metrics else "",
        case.details.get("bound", ""),
        format_bytes(metrics["peak_memory_bytes"]) if "peak_memory_bytes" in metrics else "",
        _mean(case, names.GPU_UTILIZATION if on_gpu else names.CPU_UTILIZATION, 100, "%"),
        _mean(case, names.GPU_CLOCK, 1e-6, domain="sm") if on_gpu else _mean(case, names.CPU_CLOCK, 1e-6),
        _mean(case, names.MODULE_POWER, 1) or _mean(case, names.GPU_POWER, 1),
        "" if celsius is None else f"{celsius:.0f}",
    ]


def rate(case: CaseResult, stage: str = "") -> str:
    for unit in ("flops", "items", "bytes", "iterations"):
        if value := case.metrics.get(f"{stage}{unit}_per_second"):
            return with_prefix(value, f"{unit_name(case, unit)}/s")
    return ""


def case_remarks(case: CaseResult) -> list[str]:
    """What does not fit a column."""
    metrics, remarks = case.metrics, []
    if case.reason:
        remarks.append(f"{case.status}: {case.reason}")
    if case.params.get("size") == "best" and "shape" in case.details:
        remarks.append(f"fastest at {'x'.join(map(str, case.details['shape']))}")
    if discarded := case.details.get("discarded_rounds"):
        remarks.append(f"{counted(discarded, 'round')} discarded, because the device slept")
    if "steps" in metrics:
        remarks.append(f"{metrics['solution_error']:.2%} error after {metrics['steps']:.0f} steps")
    if "compile_seconds" in metrics:
        remarks.append(f"compiled in {format_seconds(metrics['compile_seconds'])}")
    if NO_FUSED_KERNELS in case.details.get("implementation", ""):
        remarks.append(f"ran as {case.details['implementation']}")
    if "settled_ratio" in metrics:
        remarks.append(
            f"burst {rate(case, 'burst_')}, settled {rate(case, 'settled_')} ({metrics['settled_ratio']:.0%})"
        )
    if "first_throttle_seconds" in metrics:
        after = format_seconds(metrics["first_throttle_seconds"])
        remarks.append(f"first throttled after {after} by {case.details['first_throttle_reason']}")
    if "best_work_per_joule" in case.details:
        remarks.append("the best work per joule of these power modes, by the module's energy")
    remarks += [f"{name} = {value:g}" for name, value in (case.figures or {}).items()]
    return remarks


ENERGY_COLUMNS = (
    Column("energy"),
    Column("scope"),
    Column("per iteration", True),
    Column("work per joule", True),
)


def energy_rows(case: CaseResult) -> list[list[str]]:
    rows = []
    for energy in case.energy:
        unit, work = ("flops", energy.flops_per_joule) if energy.flops_per_joule else ("items", energy.items_per_joule)
        efficiency = with_prefix(work, f"{unit_name(case, unit)}/J") if work else ""
        rows.append(
            [
                case_label(case.workload, case.params),
                energy.scope,
                with_prefix(energy.joules, "J"),
                efficiency,
            ]
        )
    return rows


def unit_name(case: CaseResult, unit: str) -> str:
    if unit == "flops":
        return "OP" if case.params.get("dtype") == "int8" else "FLOP"
    if unit == "items":
        return {"point": "pt", "element": "elem"}.get(case.details.get("item", ""), "item")
    return "B" if unit == "bytes" else "run"


def _mean(case: CaseResult, name: str, scale: float, unit: str = "", **labels: str) -> str:
    series = select(case.telemetry, name, **labels)
    if not series:
        return ""
    value = scale * sum(one.mean for one in series) / len(series)
    return (three_digits(value) if name.endswith("watts") else f"{value:.0f}") + unit
