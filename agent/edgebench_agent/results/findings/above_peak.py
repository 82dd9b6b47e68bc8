"""A rate that the hardware cannot reach."""

from __future__ import annotations

from edgebench_agent.base.units import with_prefix
from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding
from edgebench_agent.devices.peaks import MEASURED_PEAK_TOLERANCE


def find(evidence: Evidence) -> Finding | None:
    metrics = evidence.case.metrics
    if metrics.get("peak_ratio", 0) <= MEASURED_PEAK_TOLERANCE:
        return None
    return Finding(
        "above-peak",
        f"{with_prefix(metrics['flops_per_second'], 'FLOP/s')} is {metrics['peak_ratio']:.0%} of the "
        f"{evidence.case.details['arithmetic']} peak for {metrics['sm_count']:.0f} SMs at "
        f"{metrics['peak_clock_hertz'] / 1e6:.0f} MHz. The clock reading or the peak table is off for this "
        "device: do not quote the share, and run it again with a longer budget.",
    )
