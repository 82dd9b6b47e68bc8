"""Matrix products against the peaks, the precision audit, and the roofline."""

from __future__ import annotations

from typing import Any

from edgebench.report.case_cells import CaseCells, columns
from edgebench_agent.base.units import with_prefix
from edgebench_agent.core.document import Block, Cell, Chart, Column, figure, table
from edgebench_agent.core.result import CaseResult
from edgebench_agent.views.cases import case_label

_FIGURES = ("time", "±", "rate", "peak", "MHz", "W", "change")
_NOMINAL_BITS = {"fp64": 52, "fp32": 23, "fp32-default": 23, "tf32": 10, "fp16": 10, "bf16": 7, "fp8": 3}


def matmul_blocks(cases: list[CaseResult], cells: CaseCells) -> list[Block]:
    products = [case for case in cases if case.workload == "matmul"]
    timed = [case for case in products if "flops_per_second" in case.metrics]
    rows = [[case.params["dtype"], _size(case), *cells.of(case, *_FIGURES)] for case in products]
    return [
        *_rates(timed),
        *table("", [Column("precision"), Column("size"), *columns(*_FIGURES)], rows),
        *_audit(timed),
        *_roofline(cases),
    ]


def _size(case: CaseResult) -> str:
    return case_label(case.workload, case.params).removeprefix(f"matmul {case.params['dtype']} ")


def _rates(timed: list[CaseResult]) -> list[Block]:
    series: dict[str, dict[str, Any]] = {}
    for case in timed:
        one = series.setdefault(_size(case), {"name": _size(case), "x": [], "y": [], "peak": []})
        peak = case.metrics.get("peak_flops_per_second")
        for key, value in (
            ("x", case.params["dtype"]),
            ("y", figure(case.metrics["flops_per_second"])),
            ("peak", peak and figure(peak)),
        ):
            one[key].append(value)
    has_peaks = any("peak_flops_per_second" in case.metrics for case in timed)
    note = "An outline is the dense peak for the arithmetic that was measured, at the clock that was seen." * has_peaks
    data = {"series": list(series.values()), "unit": "FLOP/s", "legend": "size"}
    return [Chart("Rate by precision and size", "groupedBars", data, note)] if len(timed) > 1 or has_peaks else []


def _audit(timed: list[CaseResult]) -> list[Block]:
    rows: dict[tuple[object, ...], list[Cell | str]] = {}
    for case in sorted(timed, key=lambda case: case.metrics.get("relative_error", 0)):
        dtype, bits = case.params["dtype"], case.metrics.get("mantissa_bits")
        nominal, error = _NOMINAL_BITS.get(dtype), case.metrics.get("relative_error")
        is_short = bits is not None and nominal is not None and bits < nominal
        measured = Cell("" if bits is None else f"{bits:.0f}", "bad" * is_short)
        ran_as = Cell(case.details.get("arithmetic", ""), "bad" * is_short)
        rows[dtype, bits] = [dtype, ran_as, str(nominal or ""), measured, "" if error is None else f"{error:.1e}"]
    heads = [
        Column("asked for"),
        Column("ran as"),
        *(Column(title, True) for title in ("bits expected", "bits measured", "worst error")),
    ]
    return table("Precision audit", heads, list(rows.values()))


def _roofline(cases: list[CaseResult]) -> list[Block]:
    copies = [
        case
        for case in cases
        if case.workload == "memory" and case.params["direction"] == "device" and "bytes_per_second" in case.metrics
    ]
    placed = [
        (case, moved)
        for case in cases
        if {"flops", "flops_per_second"} <= case.metrics.keys() and (moved := case.metrics.get("bytes"))
    ]
    roofs: dict[str, float] = {}
    for case, _ in placed:
        if case.workload == "matmul":
            kind = case.details.get("arithmetic", case.params["dtype"])
            roofs[kind] = max(roofs.get(kind, 0), figure(case.metrics["flops_per_second"]))
    if not copies or not roofs:
        return []
    bandwidth = max(copies, key=lambda case: case.params["bytes"]).metrics["bytes_per_second"]
    points = [
        [
            figure(case.metrics["flops"] / moved),
            figure(case.metrics["flops_per_second"]),
            case_label(case.workload, case.params),
            case.details.get("arithmetic", ""),
        ]
        for case, moved in placed
    ]
    note = (
        f"The slope is the measured copy rate, {with_prefix(bandwidth, 'B/s')}. "
        f"Each roof is the best product measured in that arithmetic."
    )
    return [Chart("Roofline", "roofline", {"bandwidth": figure(bandwidth), "roofs": roofs, "points": points}, note)]
