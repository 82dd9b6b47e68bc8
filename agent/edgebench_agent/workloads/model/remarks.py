"""What a table's row does not say of a model's case."""

from __future__ import annotations

from typing import Iterator

from edgebench_agent.base.text import counted
from edgebench_agent.base.units import format_bytes, format_seconds
from edgebench_agent.core.result import CaseResult
from edgebench_agent.timing.calls import CALLS_NEEDED


def remarks(case: CaseResult) -> Iterator[str]:
    metrics, details = case.metrics, case.details
    if case.seconds is None:
        return
    if "inputs" in details:
        yield f"given {details['inputs']}"
    if case.device != "cpu":
        yield f"copies to and from {case.device} {'not ' * ('copies' in case.params)}included"
    if "build_seconds" in metrics:
        earlier = " earlier" if details.get("was_cached") else ""
        yield f"built{earlier} in {format_seconds(metrics['build_seconds'])}"
    if "load_seconds" in metrics:
        yield f"loaded in {format_seconds(metrics['load_seconds'])}"
    if "first_call_seconds" in metrics:
        compiling = ", compiling included" * (case.params.get("runtime") == "compiled")
        yield f"first call {format_seconds(metrics['first_call_seconds'])}{compiling}"
    if "peak_memory_bytes" in metrics:
        yield f"peak memory {format_bytes(metrics['peak_memory_bytes'])}"
    if share := metrics.get("fallback_ratio"):
        yield f"{share:.1%} of the nodes ran on the {'GPU' if case.device.startswith('dla') else 'CPU'}"
    if "calls" in details and "latency_p99_seconds" not in metrics:
        yield f"no p99 from {counted(details['calls'], 'call')}: raise the budget to reach {CALLS_NEEDED[99]}"
