"""Clocks held down by heat."""

from __future__ import annotations

from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding, hottest_celsius

# Laptops raise the software thermal bit together with the power cap, even when cold.
_HOT_CELSIUS = 70


def find(evidence: Evidence) -> Finding | None:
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
