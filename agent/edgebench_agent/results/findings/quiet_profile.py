"""A platform profile that trades speed for silence or battery life."""

from __future__ import annotations

from edgebench_agent.core import names
from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding, select

_QUIET = ("low-power", "quiet", "cool")


def find(evidence: Evidence) -> Finding | None:
    profiles = (one.labels["profile"] for one in select(evidence.case.telemetry, names.PLATFORM_PROFILE))
    quiet = next((profile for profile in profiles if profile in _QUIET), None)
    if quiet is None:
        return None
    return Finding(
        "quiet-profile",
        f"The power profile was '{quiet}', which can halve a GPU's power. "
        "Choose the performance profile in the system's power settings, and run again.",
    )
