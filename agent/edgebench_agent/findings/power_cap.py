"""Clocks held down by the power limit."""

from __future__ import annotations

from edgebench_agent.findings.evidence import Evidence
from edgebench_agent.journal.result import Finding, select
from edgebench_agent.sensors import names

_NOTABLE_SHARE = 0.25


def find(evidence: Evidence) -> Finding | None:
    share = evidence.throttled_share("power_cap", "power_brake")
    if share < _NOTABLE_SHARE:
        return None
    limits = select(evidence.case.telemetry, names.GPU_POWER_LIMIT)
    limit = f"The {limits[0].mean:.0f} W power limit" if len(limits) == 1 else "The power limit"
    advice = "On a laptop, plug in and pick the performance profile."
    if "sustain" not in evidence.case.params:
        advice = f"Add 'sustain: 1m' to see where it settles. {advice}"
    return Finding(
        "power-capped",
        f"{limit} held the clock down for {share:.0%} of the time{evidence.clock_clause()}. {advice}",
    )
