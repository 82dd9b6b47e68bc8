"""Figures that one case gets from another in the same run."""

from __future__ import annotations

import json
from dataclasses import replace

from edgebench_agent.core.result import CaseResult

# On the CPU, launching and working add up. On a GPU they overlap, and the longer of the two sets the time.
_LAUNCH_SHARE_ON_CPU, _LAUNCH_SHARE_ON_GPU = 0.5, 0.8
_KERNEL_SHARE = 0.5
_MEMORY_SHARE = 0.6


def relate(cases: list[CaseResult]) -> list[CaseResult]:
    standard_seconds = {
        _key_without("variant", case): case.seconds.median
        for case in cases
        if case.workload == "pinn" and case.params["variant"] == "standard" and case.seconds
    }
    # The largest copy is the one least helped by caches.
    copies = [case for case in cases if case.workload == "memory" and case.params["direction"] == "device"]
    bandwidth = {
        case.device: case.metrics["bytes_per_second"]
        for case in sorted(copies, key=lambda case: case.params["bytes"])
        if case.seconds
    }
    thriftiest = _thriftiest_modes(cases)
    related = []
    for case in cases:
        metrics, details = dict(case.metrics), dict(case.details)
        if case.seconds:
            if case.workload == "pinn" and (standard := standard_seconds.get(_key_without("variant", case))):
                metrics["speedup"] = standard / case.seconds.median
            if "bytes_per_second" in metrics and case.device in bandwidth and case.workload != "memory":
                metrics["bandwidth_ratio"] = metrics["bytes_per_second"] / bandwidth[case.device]
            if bound := _bound(metrics, case.seconds.median, case.device):
                details["bound"] = bound
        if (case.device, case.id) in thriftiest:
            details["best_work_per_joule"] = True
        related.append(replace(case, metrics=metrics, details=details))
    return related


def _key_without(parameter: str, case: CaseResult) -> str:
    return json.dumps([case.device, case.workload, {**case.params, parameter: None}], sort_keys=True)


def _thriftiest_modes(cases: list[CaseResult]) -> set[tuple[str, str]]:
    """For each sweep of power modes, the device and id of the case that took the least energy."""
    sweeps: dict[str, list[tuple[float, CaseResult]]] = {}
    for case in cases:
        for energy in case.energy:
            # A mode changes the CPU and the memory too, so only the whole module's energy can rank them.
            if "power_mode" in case.params and energy.scope == "module":
                sweeps.setdefault(_key_without("power_mode", case), []).append((energy.joules, case))
    best = (min(sweep, key=lambda entry: entry[0])[1] for sweep in sweeps.values() if len(sweep) > 1)
    return {(case.device, case.id) for case in best}


def _bound(metrics: dict[str, float], seconds: float, device: str) -> str | None:
    # Either the same calls on no data take about as long, or the GPU's kernels leave most of the time empty.
    launch_share = _LAUNCH_SHARE_ON_CPU if device == "cpu" else _LAUNCH_SHARE_ON_GPU
    if metrics.get("launch_seconds", 0) >= launch_share * seconds:
        return "launch"
    if metrics.get("kernel_seconds", seconds) <= _KERNEL_SHARE * seconds:
        return "launch"
    if "bandwidth_ratio" not in metrics:
        return None
    return "memory" if metrics["bandwidth_ratio"] >= _MEMORY_SHARE else "compute"
