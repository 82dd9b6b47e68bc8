"""The rules for any workload. Each gives its evidence and a next step, and stays quiet about a healthy case."""

from __future__ import annotations

from edgebench_agent.core.evidence import Evidence
from edgebench_agent.core.result import Finding
from edgebench_agent.results.findings import (
    above_peak,
    battery,
    busy,
    launch_bound,
    no_cuda,
    noise,
    overcurrent,
    power_cap,
    power_mode,
    quiet_profile,
    thermal,
    unpinned,
)
from edgebench_agent.workloads.registry import workload_named

RULES = (
    above_peak.find,
    no_cuda.find,
    power_mode.find,
    battery.find,
    quiet_profile.find,
    busy.find,
    thermal.find,
    power_cap.find,
    overcurrent.find,
    unpinned.find,
    launch_bound.find,
    noise.find,
)


def findings_for(evidence: Evidence) -> list[Finding]:
    if evidence.case.seconds is None:
        return []
    rules = (*workload_named(evidence.case.workload).findings, *RULES)
    return [finding for rule in rules if (finding := rule(evidence))]
