"""Clocks that were held down."""

from __future__ import annotations

from edgebench_agent.core import names
from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding, hottest_celsius, select, torch_device

# Laptops raise the software thermal bit together with the power cap, even when cold.
_HOT_CELSIUS = 70
_NOTABLE_SHARE = 0.25


def by_heat(evidence: Evidence) -> Finding | None:
    hottest = hottest_celsius(evidence.case.telemetry)
    share = evidence.throttled_share("hardware_thermal", "thermal")
    if hottest is not None and hottest >= _HOT_CELSIUS:
        share = max(share, evidence.throttled_share("software_thermal"))
    if not share:
        return None
    heat = "" if hottest is None else f" and up to {hottest:.0f} °C"
    return Finding(
        "thermally-throttled",
        f"Heat held the clocks down for {max(share, 0.01):.0%} of the time{evidence.clock_clause()}{heat}. "
        "Check the fan and the airflow, or let the device cool.",
    )


def by_power_cap(evidence: Evidence) -> Finding | None:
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
        "power-capped", f"{limit} held the clock down for {share:.0%} of the time{evidence.clock_clause()}. {advice}"
    )
