"""A laptop off the mains."""

from __future__ import annotations

from edgebench_agent.core import names
from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding, select


def find(evidence: Evidence) -> Finding | None:
    share = max((one.mean for one in select(evidence.case.telemetry, names.ON_BATTERY)), default=0)
    if not share:
        return None
    return Finding(
        "on-battery",
        f"The device was on battery for {max(share, 0.01):.0%} of the time, which can halve a GPU's power. "
        "Plug it in, and run again.",
    )
