"""Clocks held down by the power limit."""

from __future__ import annotations

from edgebench_agent.core import names
from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding, select, torch_device

_NOTABLE_SHARE = 0.25


def find(evidence: Evidence) -> Finding | None:
    share = evidence.throttled_share("power_cap", "power_brake")
    if share < _NOTABLE_SHARE:
        return None
    limits = select(evidence.case.telemetry, names.GPU_POWER_LIMIT)
    limit = f"The {limits[0].mean:.0f} W power limit" if len(limits) == 1 else "The power limit"
    if "Laptop" in torch_device(evidence.system, evidence.case.device).get("name", ""):
        advice = "Plug in and pick the performance profile to raise it."
    elif "sustain" in evidence.case.params:
        advice = "Compare only with results under the same limit."
    else:
        advice = "Add 'sustain: 1m' to see where it settles."
    return Finding(
        "power-capped",
        f"{limit} held the clock down for {share:.0%} of the time{evidence.clock_clause()}. {advice}",
    )
