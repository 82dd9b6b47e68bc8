"""A Jetson whose clocks follow the load."""

from __future__ import annotations

from edgebench_agent.core import names
from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding, select


def find(evidence: Evidence) -> Finding | None:
    if all(one.min for one in select(evidence.case.telemetry, names.CLOCKS_PINNED)):
        return None
    return Finding(
        "clocks-unpinned",
        "The clocks were not pinned: their minimum was below their maximum, so short or light work may run slower. "
        "Add 'pin_clocks: true' to the plan, or run 'sudo jetson_clocks'.",
    )
