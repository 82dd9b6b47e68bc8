"""A device's measured copy rate, which other workloads' traffic is held against."""

from __future__ import annotations

from edgebench_agent.core.result import CaseResult


def copy_rates(cases: list[CaseResult]) -> dict[str, float]:
    """Bytes per second by device. The largest copy is the one least helped by caches."""
    copies = [case for case in cases if case.workload == "memory" and case.params["direction"] == "device"]
    return {
        case.device: case.metrics["bytes_per_second"]
        for case in sorted(copies, key=lambda case: case.params["bytes"])
        if "bytes_per_second" in case.metrics
    }


def add_bandwidth_ratios(cases: list[CaseResult]) -> list[CaseResult]:
    rates = copy_rates(cases)
    return [
        case.with_metrics(bandwidth_ratio=case.metrics["bytes_per_second"] / rates[case.device])
        if "bytes_per_second" in case.metrics and case.device in rates and case.workload != "memory"
        else case
        for case in cases
    ]
