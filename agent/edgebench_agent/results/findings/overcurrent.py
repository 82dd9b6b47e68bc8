"""Current spikes, each of which cuts a Jetson's clocks without showing in them."""

from __future__ import annotations

from edgebench_agent.core import names
from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding, select

_ALARMS = {"oc1": "under-voltage", "oc2": "average power", "oc3": "instantaneous power"}


def find(evidence: Evidence) -> Finding | None:
    counts = [
        f"{one.increase:.0f} of {one.labels['alarm']} ({_ALARMS.get(one.labels['alarm'], 'unknown cause')})"
        for one in select(evidence.case.telemetry, names.OVERCURRENT_EVENTS)
        if one.increase
    ]
    if not counts:
        return None
    return Finding(
        "over-current",
        f"Over-current alarms cut the clocks, which the clock readings do not show: {' and '.join(counts)}. "
        "Check the power supply, or choose a lower power mode.",
    )
