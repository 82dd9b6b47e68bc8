"""An interval too wide to compare by."""

from __future__ import annotations

from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding

_WIDE = 0.15


def find(evidence: Evidence) -> Finding | None:
    case = evidence.case
    half_width = case.seconds.relative_half_width if case.seconds else None
    is_one_profiled_run = case.details.get("stop") == "exit"
    if is_one_profiled_run or (half_width is not None and half_width <= _WIDE):
        return None
    if half_width is None:
        return Finding("too-noisy", "One round gives no interval. Allow more: raise the timeout.")
    reference = case.reference_seconds
    # The fixed reference tells a disturbed machine from a workload that varies by itself.
    disturbed = len(reference) > 1 and max(reference) / min(reference) > 1 + _WIDE
    advice = "The fixed reference varied too: stop other work" if disturbed else "Raise the budget"
    return Finding(
        "too-noisy",
        f"The median is only known to ±{half_width:.0%} after {len(case.samples)} rounds. {advice}, and run again.",
    )
