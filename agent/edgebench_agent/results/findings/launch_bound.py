"""A time that says how fast the host issues work, not how fast the device does it."""

from __future__ import annotations

from edgebench_agent.base.units import format_seconds
from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding
from edgebench_agent.workloads.registry import workload_named


def find(evidence: Evidence) -> Finding | None:
    case = evidence.case
    if case.details.get("bound") != "launch" or workload_named(case.workload).shows_launch_cost or case.seconds is None:
        return None
    launching, kernels = case.metrics.get("launch_seconds"), case.metrics.get("kernel_seconds")
    if kernels is not None and kernels <= case.seconds.median / 2:
        proof = f"the GPU works for only {format_seconds(kernels)}"
    else:
        proof = f"the same call on no data takes {format_seconds(launching or 0)}"
    return Finding(
        "launch-bound",
        f"An iteration takes {format_seconds(case.seconds.median)}, and {proof}, so this measures the host. "
        "Give each call more work: a larger size or batch, or a CUDA graph.",
    )
