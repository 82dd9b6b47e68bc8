"""Every rule. Each gives its evidence and a next step, and stays quiet about a healthy case."""

from __future__ import annotations

from edgebench_agent.findings import (
    above_peak,
    busy,
    launch_bound,
    no_cuda,
    noise,
    power_cap,
    precision,
    thermal,
)
from edgebench_agent.findings.evidence import Evidence
from edgebench_agent.journal.result import Finding

RULES = (
    precision.find,
    above_peak.find,
    no_cuda.find,
    busy.find,
    thermal.find,
    power_cap.find,
    launch_bound.find,
    noise.find,
)


def findings_for(evidence: Evidence) -> list[Finding]:
    if evidence.case.seconds is None:
        return []
    return [finding for rule in RULES if (finding := rule(evidence))]
