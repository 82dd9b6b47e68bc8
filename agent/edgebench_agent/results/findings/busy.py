"""Other work on the device before the run began."""

from __future__ import annotations

from edgebench_agent.core import names
from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding, select

# A desktop keeps a GPU a little busy, and daemons a CPU.
_BUSY_GPU = 0.2
_BUSY_CPU = 0.35


def find(evidence: Evidence) -> Finding | None:
    own_gpus = [one.labels for one in select(evidence.case.telemetry, names.GPU_UTILIZATION)]
    # The lowest sample: a GPU's utilization lags, so the first may still show the run before this one.
    loads = [
        (f"GPU {one.labels['gpu']}", one)
        for one in select(evidence.idle, names.GPU_UTILIZATION)
        if one.labels in own_gpus and one.min >= _BUSY_GPU
    ]
    loads += [("the CPU", one) for one in select(evidence.idle, names.CPU_UTILIZATION) if one.min >= _BUSY_CPU]
    if not loads:
        return None
    shares = " and ".join(f"{part} was {load.mean:.0%} busy" for part, load in loads)
    return Finding("device-busy", f"Before the run began, {shares}. Stop the other work, and run again.")
